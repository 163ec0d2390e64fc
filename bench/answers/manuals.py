"""Serves the questions' manuals from the files of their Debian packages."""

import mimetypes
from pathlib import Path
from urllib.parse import unquote

from rig.web import Request, response


def serve_file(root: Path, request: Request) -> bytes:
    path = root / unquote(request.target.partition("?")[0]).lstrip("/")
    path = path / "index.html" if path.is_dir() else path
    if not path.is_file():
        return response(status=404)
    return response(path.read_bytes(), type=mimetypes.guess_type(path)[0] or "text/plain")


def with_roots(root: Path, questions: list[dict]) -> list[dict]:
    """In a set that names no manuals, a page's is the outermost folder above it that has an index.html."""
    if any("root" in each for each in questions):
        return questions

    def rooted(question: dict) -> dict:
        above = (each for each in reversed(Path(question["path"]).parents) if (root / each / "index.html").exists())
        return question | ({"root": f"{folder}/"} if (folder := next(above, None)) else {})

    return list(map(rooted, questions))
