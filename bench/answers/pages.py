"""Questions to one page at a time, beside plain BM25."""

import gzip
import math
import re
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import Stemmer

from bench.answers.scoring import SIZE, Reply, arguments, words
from rig import page
from rig.daemon import Gateway
from rig.web import Origin

_PLAIN_CHUNK = 400
_COSTED_CHARS = 200_000
_EMBEDDING_SECONDS = 300
_stem = cache(Stemmer.Stemmer("english").stemWord)


def plain_bm25(content: str, question: str, size: int) -> str:
    """The baseline: textbook BM25 over stemmed chunks of about 400 characters, with no room spent on labels."""
    chunks = re.findall(rf"(?s).{{1,{_PLAIN_CHUNK}}}(?:\n|\Z)|.{{1,{_PLAIN_CHUNK}}}\s|.{{{_PLAIN_CHUNK}}}", content)
    bags = [Counter(map(_stem, words(chunk))) for chunk in chunks]
    average, scores = statistics.mean(bag.total() for bag in bags), Counter[int]()
    for term in set(map(_stem, words(question))):
        having = [at for at, bag in enumerate(bags) if term in bag]
        rarity = math.log(1 + (len(bags) - len(having) + 0.5) / (len(having) + 0.5))
        for at in having:
            scores[at] += rarity * bags[at][term] / (bags[at][term] + 1.2 * (0.25 + 0.75 * bags[at].total() / average))
    chosen = []
    for at, _ in scores.most_common():
        if (size := size - len(chunks[at])) < 0:
            break
        chosen.append(at)
    return "".join(chunks[at] for at in sorted(chosen))


class Pages:
    def __init__(self, gateway: Gateway, origin: Origin, root: Path, questions: list[dict]) -> None:
        self.gateway, self.origin, self.questions = gateway, origin, questions
        self.urls = {}
        for path in dict.fromkeys(each["path"] for each in questions):
            body = (root / path).read_bytes()
            body = gzip.decompress(body) if path.endswith(".gz") else body
            self.urls[path] = origin.serve(f"/{path}", body, type="text/html")
        self.contents = {path: "".join(self._slices(gateway.fetch(url))) for path, url in self.urls.items()}

    def _slices(self, reply: dict) -> Iterator[str]:
        piece = page(reply)
        yield piece["content"]
        while piece["nextOffset"] is not None:
            piece = self.gateway.get(reply["data"]["responseId"], offset=piece["nextOffset"])["data"]
            yield piece["content"]

    def ask(self, url: str, question: dict, guess: str | None = None) -> dict:
        reply = self.gateway.call(tool="fetch_content", args={"url": url, **arguments(question, guess)})
        assert reply["ok"], reply
        return reply

    def replies(self, guess: str | None) -> list[Reply]:
        replies = (self.ask(self.urls[each["path"]], each, guess) for each in self.questions)
        return [Reply(each["text"], "weak" in page(each)) for each in replies]

    def plain_replies(self) -> list[Reply]:
        return [Reply(plain_bm25(self.contents[each["path"]], each["question"], SIZE)) for each in self.questions]

    def embed(self) -> float:
        """Asks each English page until the model takes part. Gives the characters embedded in a second."""
        english = {each["path"]: each for each in self.questions if each.get("language", "en") == "en"}
        started = time.monotonic()
        for path, question in english.items():
            deadline = time.monotonic() + _EMBEDDING_SECONDS
            while page(self.ask(self.urls[path], question))["ranking"] != "semantic":
                if time.monotonic() > deadline:
                    sys.exit(f"The model took no part in ranking {path}. The daemon's log:\n{self.gateway.log}")
                time.sleep(0.1)
        return sum(len(self.contents[path]) for path in english) / (time.monotonic() - started)

    def second_question_ms(self) -> float:
        """The mean CPU time of the daemon and its workers, on a stored page of 200,000 characters."""
        content = "\n\n".join(self.contents.values())[:_COSTED_CHARS]
        url = self.origin.serve("/costed.md", content, type="text/markdown; charset=utf-8")
        self.ask(url, {"question": "The first question has the page analysed."})
        before = self._cpu_seconds()
        for each in self.questions:
            self.ask(url, each, "expect")
        return 1000 * (self._cpu_seconds() - before) / len(self.questions)

    def _cpu_seconds(self) -> float:
        processes = (self.gateway.process.pid, *self.gateway.workers())
        threads = (path for pid in processes for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9
