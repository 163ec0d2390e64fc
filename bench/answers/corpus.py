"""The questions' pages and manuals, read and indexed in this process, for the program that fits the weights."""

import gzip
import sqlite3
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from gateway.common.wire import GatewayError
from gateway.extract.job import Job
from gateway.extract.reading import read
from gateway.retrieval.analysis.analysis import analyse
from gateway.retrieval.answering import Ranking
from gateway.retrieval.candidate import Candidate
from gateway.retrieval.candidates import ENTRY, MOST_TEXTS, Catalogue, Postings, shortlist
from gateway.retrieval.passages import Source
from gateway.retrieval.query import Query
from gateway.retrieval.store import Store

Asked = tuple[list[Candidate], Ranking]


def read_source(root: Path, path: str) -> Source:
    body = (root / path).read_bytes()
    text = read(Job(f"http://site.test/{path}", "text/html"), gzip.decompress(body) if path.endswith(".gz") else body)
    return Source(path, text.content, text.headings, text.title, text.is_json, text.sections)


class Corpus:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.page, self._manual = cache(self._read_page), cache(self._index_manual)

    def ask_page(self, question: dict, query: Query) -> Asked:
        candidates = [self.page(question["path"])]
        return candidates, Ranking(candidates, query, None)

    def ask_manual(self, question: dict, query: Query) -> Asked:
        candidates, catalogue, store = self._manual(question["root"])
        statistics = None
        if len(candidates) > MOST_TEXTS:
            positions, statistics = shortlist(catalogue, store, query)
            candidates = [candidates[each] for each in positions]
        return candidates, Ranking(candidates, query, statistics)

    def _read_page(self, path: str) -> Candidate:
        source = read_source(self._root, path)
        return Candidate(source, analyse(source))

    def _index_manual(self, folder: str) -> tuple[list[Candidate], Catalogue, Store]:
        candidates = []
        for file in sorted((self._root / folder).rglob("*.html")):
            with suppress(GatewayError, OSError):  # A page with no text, or a link to another package's file.
                candidates.append(self.page(str(file.relative_to(self._root))))
        store = Store(sqlite3.connect(":memory:", isolation_level=None))
        store.create(1)
        store.add((each.source.id, each.analysis) for each in candidates)
        indexed = store.texts().values()
        languages = sorted({each.language for each in indexed})
        entries = np.array([(*each[:3], languages.index(each.language)) for each in indexed], ENTRY)
        return candidates, Catalogue(entries, languages, Postings()), store
