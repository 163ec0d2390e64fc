"""The extractor's version, which a stored text carries so that a newer extractor reads its page again."""

from pathlib import Path

from gateway.common.source_digest import source_digest

# This is taken at import, since an upgrade may replace the files under a running daemon.
_SOURCE = source_digest(Path(__file__).parent)


def reader_version(extractor: str) -> str:
    """`extractor` is the setting of that name, which changes the text too."""
    return f"{_SOURCE}-{extractor}"
