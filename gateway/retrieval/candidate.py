"""A text whose chunks are scored, with its analysis."""

from typing import NamedTuple

from gateway.retrieval.analysis.analysis import Analysis, words_between
from gateway.retrieval.analysis.json_layout import pointer
from gateway.retrieval.passages import PATH_SEPARATOR, Source


class Candidate(NamedTuple):
    source: Source
    analysis: Analysis

    def words(self, chunk: int) -> str:
        return words_between(self.source, self.analysis.layout.starts[chunk], self.analysis.layout.ends[chunk])

    def heading(self, chunk: int) -> str:
        path = self.analysis.layout.path(chunk)
        return pointer(path) if self.source.is_json else PATH_SEPARATOR.join(path)
