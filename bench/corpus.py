"""The development split of WCXB, the Web Content Extraction Benchmark by Murrough Foley (CC BY 4.0)."""

import gzip
import json
import re
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from gateway.extract.job import Job

FOLDS = 5
PAGE_TYPES = ("article", "collection", "documentation", "forum", "listing", "product", "service")

_LANGUAGE = re.compile(r"<html\b[^>]{0,500}?\slang=[\"']?([a-z]{2})", re.IGNORECASE)
_ENGLISH_WORDS = frozenset({"the", "and", "of", "to", "with", "for", "you", "your", "that", "this"})


def is_english(html: str, content: str) -> bool:
    """False only if the page declares another language and its content agrees, since many declarations are wrong."""
    declared, words = _LANGUAGE.search(html), content.lower().split()
    return not declared or declared[1].lower() == "en" or sum(map(_ENGLISH_WORDS.__contains__, words)) > len(words) / 40


def html_job(url: str) -> Job:
    return Job(url, "text/html; charset=utf-8")


@dataclass(frozen=True)
class Sample:
    path: Path
    url: str
    kind: str
    truth: str

    @property
    def site(self) -> str:
        """The registered name, roughly, so that a site's subdomains stay together."""
        labels = (urlsplit(self.url).hostname or self.path.name).split(".")
        return ".".join(
            labels[-3:] if len(labels) > 2 and labels[-2] in ("co", "com", "org", "ac", "gov") else labels[-2:]
        )

    @property
    def fold(self) -> int:
        return zlib.crc32(self.site.encode()) % FOLDS

    @property
    def job(self) -> Job:
        return html_job(self.url or "https://example.com/")

    def body(self) -> bytes:
        return gzip.decompress(self.path.read_bytes())


def load(root: Path, *, even_empty: bool = False) -> list[Sample]:
    """`root` is a copy of the public repository. Pages with no main content are left out, unless `even_empty`."""
    split = next((path for path in (root / "dev", root / "wcxb/dev", root) if (path / "ground-truth").is_dir()), None)
    if split is None:
        sys.exit(f"{root} has no dev/ground-truth folder. Give a copy of WCXB, as in: make bench-extract DATA=~/wcxb")
    samples = []
    for path in sorted(split.glob("ground-truth/*.json")):
        record = json.loads(path.read_bytes())
        if (truth := record["ground_truth"].get("main_content") or "").strip() or even_empty:
            kind = record["_internal"]["page_type"]["primary"]
            samples.append(Sample(split / f"html/{path.stem}.html.gz", record["url"], kind, truth))
    return samples
