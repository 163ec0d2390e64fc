"""One search that reads its results, beside a search, its snippets and a fetch.

The provider is a mock, and its ranking is made up. It gives the question's page at ranks 1 to 5 in turn, among the four
other pages of the manual that share the most rare words with the question. A snippet is a page's best chunk by BM25.
"""

import gzip
import html
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from bench.answers.pages import plain_bm25
from bench.answers.scoring import holds, words
from rig import providers
from rig.daemon import Gateway
from rig.web import Origin

_RESULTS = 5
_SNIPPET_CHARS = 500
_MARKUP = re.compile(r"<(script|style)\b.*?</\1>|<[^>]*>", re.DOTALL | re.IGNORECASE)
_TITLE = re.compile(r"<title[^>]*>([^<]*)", re.IGNORECASE)


class Trial(NamedTuple):
    rank: int
    calls: int
    operations: int
    chars: int
    is_answered: bool


def _source(file: Path) -> str:
    body = file.read_bytes()
    return (gzip.decompress(body) if file.suffix == ".gz" else body).decode(errors="replace")


def _text(source: str) -> str:
    return " ".join(html.unescape(_MARKUP.sub(" ", source)).split())


@cache
def _manual(folder: Path) -> tuple[dict[Path, set[str]], Counter[str]]:
    """The words of each page, and how many pages have each word."""
    pages = {file: set(words(_text(_source(file)))) for file in sorted(folder.rglob("*.html")) if file.is_file()}
    return pages, Counter(word for own in pages.values() for word in own)


def _results(root: Path, origin: Origin, question: dict, rank: int) -> list[dict]:
    pages, spread = _manual(root / question["root"])
    asked, right = set(words(question["question"])), root / question["path"]

    def likeness(file: Path) -> float:
        return sum(math.log(len(pages) / spread[word]) for word in asked & pages[file])

    def result(file: Path) -> dict:
        title = _TITLE.search(source := _source(file))
        return {
            "url": origin.url(f"/{file.relative_to(root)}"),
            "title": _text(title[1]) if title else "",
            "highlights": [plain_bm25(_text(source) or "-", question["question"], _SNIPPET_CHARS)],
        }

    files = sorted((file for file in pages if file != right), key=likeness, reverse=True)[: _RESULTS - 1]
    files.insert(rank - 1, right)
    return list(map(result, files))


def _one_call(read: int, gateway: Gateway, question: dict, _: str) -> Iterator[dict]:
    yield gateway.search(question["question"], read=read, expect=question.get("expect"))


def _three_calls(gateway: Gateway, question: dict, right_url: str) -> Iterator[dict]:
    """At their best: the caller always picks the right page."""
    yield (found := gateway.search(question["question"]))
    yield gateway.get(found["data"]["responseId"])
    args = {"url": right_url, "question": question["question"], "expect": question.get("expect")}
    yield gateway.call(tool="fetch_content", args=args)


_WAYS: dict[str, Callable[[Gateway, dict, str], Iterator[dict]]] = {
    "search, snippets, and a fetch of the right page": _three_calls,
    "read: 3": partial(_one_call, 3),
    "read: 5": partial(_one_call, 5),
}


def compare(gateway: Gateway, origin: Origin, root: Path, questions: list[dict]) -> list[str]:
    """The lines of a table. Each trial starts with an empty cache, and every reply has its default length."""
    gateway.configure(budget={"perRun": None, "perHour": None, "searchesPerDay": None}, exaApiKey="key-of-the-mock")
    trials: dict[str, list[Trial]] = {name: [] for name in _WAYS}
    asked = [each for each in questions if each["kind"] != "absent" and "root" in each]
    for number, question in enumerate(asked):
        rank = number % _RESULTS + 1
        origin.route("/exa", providers.as_json({"results": _results(root, origin, question, rank)}))
        for name, way in _WAYS.items():
            gateway.admin("cache_clear")
            before = gateway.spent()
            replies = list(way(gateway, question, origin.url(f"/{question['path']}")))
            assert replies[0]["ok"], replies[0]
            texts = [each["text"] if each["ok"] else each["error"]["message"] for each in replies]
            is_answered = any(holds(text, question["evidence"]) for text in texts)
            trials[name].append(Trial(rank, len(texts), gateway.spent() - before, sum(map(len, texts)), is_answered))
    return [
        f"Searches for {len(asked)} questions. A mock provider puts the right page at a made-up rank, 1 to 5 in turn.",
        "| way | calls | operations | mean chars | answered, ranks 1 to 3 | answered, ranks 1 to 5 |",
        "|---" * 6 + "|",
        *(_row(name, own) for name, own in trials.items()),
    ]


def _row(name: str, trials: list[Trial]) -> str:
    _, calls, operations, chars, answered = map(mean, zip(*trials, strict=True))
    near_top = mean(each.is_answered for each in trials if each.rank <= 3)
    return f"| {name} | {calls:.0f} | {operations:.1f} | {chars:,.0f} | {near_top:.2f} | {answered:.2f} |"
