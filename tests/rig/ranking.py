"""Sources for the ranker, and a way to ask them without a worker."""

import json
import re

from gateway.retrieval.analysis.analysis import analyse
from gateway.retrieval.answering import Ranking
from gateway.retrieval.candidate import Candidate
from gateway.retrieval.passages import Source
from gateway.retrieval.query import Query

FILLER = "".join(f"## Chapter {n}\n\nThe gardeners watered bed number {n} and raked its gravel.\n\n" for n in range(60))


def markdown(content, name="page"):
    headings = [(each.start(), len(each[1]), each[2]) for each in re.finditer(r"^(#{1,6}) (.*)", content, re.MULTILINE)]
    return Source(name, content, headings)


def json_source(document, **layout):
    return Source("json", document if isinstance(document, str) else json.dumps(document, **layout), [], is_json=True)


def passages(sources, question, room=1000):
    candidates = [Candidate(source, analyse(source)) for source in sources]
    return Ranking(candidates, Query(question), None).answer(room, [0] * len(sources)).passages


def ask(source, question, room=1000):
    """The heading and text of each passage."""
    source = markdown(source) if isinstance(source, str) else source
    return [(each.heading, source.content[each.start : each.end]) for each in passages([source], question, room)]


def text(source, question, room=1000):
    return "\n".join(content for _, content in ask(source, question, room))
