"""Questions with no URL: to whole manuals, and to 20,000 kept pages."""

import asyncio
import itertools
import random
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from bench.answers.scoring import Reply, arguments
from bench.speed.clients import line, pss_mib, round_trips, swarm
from rig import eventually
from rig.daemon import Gateway
from rig.web import Origin, Request, response

_FEW, _MANY = 100, 20_000
_FETCHED_MEANWHILE = 10_000
"""The most, by each pair of agents."""
_SHARING, _APART = ["first", "second"], ["third", "fourth"]
SETTINGS = {
    "budget": {"perRun": None, "perHour": None},
    "cache": {"maxEntries": 50_000, "maxBytes": 2**30},
    "agents": {name: {} for name in _APART},
}
_PAGE_CHARS = 8000
_HITS = 5000
_REST_SECONDS = 4


def ask(gateway: Gateway, **args: object) -> dict:
    """Waits until no page is left to index."""

    def whole() -> dict | None:
        reply = gateway.kept(**args)
        assert reply["ok"], reply
        return None if "unindexedPages" in reply["data"] else reply

    return eventually(whole, 900)


def replies(gateway: Gateway, origin: Origin, questions: list[dict], guess: str | None) -> list[Reply | None]:
    """Each question is put to its own manual."""

    def one(question: dict) -> Reply:
        reply = ask(gateway, **arguments(question, guess), domainFilter=[origin.url(f"/{question['root']}")])
        return Reply(reply["text"], "weak" in reply["data"])

    return [one(each) if "root" in each else None for each in questions]


def add_manuals(gateway: Gateway, origin: Origin, questions: list[dict]) -> str:
    folders = {each["root"] for each in questions if "root" in each}
    began = time.monotonic()
    for folder in sorted(folders):
        gateway.admin("library_add", url=origin.url(f"/{folder}"), max_pages=_MANY)
        eventually(lambda: time.sleep(0.2) or all(map(_has_ended, gateway.admin("library_list")["collections"])), 1800)
    seconds, collections = time.monotonic() - began, gateway.admin("library_list")["collections"]
    pages, text = (sum(each[name] for each in collections) for name in ("pages", "bytes"))
    return (
        f"Adding {len(collections)} manuals of {pages:,} pages took {seconds:.0f} s. "
        f"Their {text / 2**20:.0f} MiB of text take {_disk(gateway)}. "
        f"A question takes {_question_ms(gateway, questions)}."
    )


def scale(small: Gateway, large: Gateway, texts: list[str], questions: list[dict]) -> Iterator[str]:
    """Each page is a different stretch of `texts`. The two daemons take turns, so that both meet the same drift."""
    source, draw = "\n\n".join(texts), random.Random(0)
    starts = [draw.randrange(len(source) - _PAGE_CHARS) for _ in range(_MANY + 2 * _FETCHED_MEANWHILE)]

    def serve(request: Request) -> bytes:
        number = int(request.target[1:])
        body = f"# Page {number}\n\n{source[starts[number] : starts[number] + _PAGE_CHARS]}"
        return response(body, type="text/markdown; charset=utf-8")

    with closing(Origin()) as origin:
        origin.routes["*"] = serve
        urls = [origin.url(f"/{number}", f"site{number % 50}.test") for number in range(len(starts))]
        memory, asked = [], []
        for gateway, count in ((small, _FEW), (large, _MANY)):
            outcomes = asyncio.run(swarm(gateway.socket, ["default"] * 4, urls[:count])).outcomes
            assert outcomes == {"miss": count}, outcomes
            assert ask(gateway, question="What is indexed first?")["data"]["searchedPages"] == count
            asked.append(_question_ms(gateway, questions))
            time.sleep(_REST_SECONDS)
            memory.append((pss_mib([gateway.process.pid]), pss_mib([gateway.process.pid, *gateway.workers()])))
        meanwhile = list(while_others_fetch(large, urls[_MANY:], questions))
    hits: tuple[list[float], list[float]] = [], []
    for _, (gateway, seconds) in itertools.product(range(_HITS // _FEW), zip((small, large), hits, strict=True)):
        seconds += round_trips(gateway.socket, (line(url, "default") for url in urls[:_FEW]))
    for gateway, count, question, seconds, (own, total) in zip(
        (small, large), (_FEW, _MANY), asked, hits, memory, strict=True
    ):
        yield (
            f"With {count:,} pages: a question takes {question}, and a hit {statistics.median(seconds) * 1e6:.0f} µs. "
            f"PSS is {own:.0f} MiB, and {total:.0f} MiB with the workers. They take {_disk(gateway)}."
        )
    yield from meanwhile


def while_others_fetch(gateway: Gateway, urls: list[str], questions: list[dict]) -> Iterator[str]:
    """Names that are not configured share one library, which is the asker's too."""
    for agents, own, where in ((_APART, urls[::2], "their own libraries"), (_SHARING, urls[1::2], "the same library")):
        with _fetching(gateway, agents, own) as fetched:
            took = _question_ms(gateway, questions)
        assert len(fetched) < len(own), "The agents ran out of pages before the last question."
        yield f"While two agents fetch {len(fetched):,} pages into {where} without a pause, a question takes {took}."


@contextmanager
def _fetching(gateway: Gateway, agents: list[str], urls: list[str]) -> Iterator[list[str]]:
    is_done, fetched = threading.Event(), []
    until_done = itertools.takewhile(lambda _: not is_done.is_set(), urls)
    fetching = swarm(gateway.socket, agents, until_done, lambda url, _: fetched.append(url))
    others = threading.Thread(target=asyncio.run, args=(fetching,))
    others.start()
    try:
        yield fetched
    finally:
        is_done.set()
        others.join()


def _has_ended(collection: dict) -> bool:
    return collection["state"] not in ("waiting", "reading", "indexing")


def _question_ms(gateway: Gateway, questions: list[dict]) -> str:
    """Each question is one call, whatever is left to index."""
    times, unindexed = [], 0
    for each in questions:
        began = time.perf_counter()
        reply = gateway.kept(**arguments(each, "expect"))
        times.append((time.perf_counter() - began) * 1e3)
        assert reply["ok"], reply
        unindexed = max(unindexed, reply["data"].get("unindexedPages", 0))
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
    left_out = f", with up to {unindexed:,} pages not indexed yet" if unindexed else ""
    return f"{median:.0f} ms at the median, {p95:.0f} ms at p95 and {max(times):.0f} ms at most{left_out}"


def _disk(gateway: Gateway) -> str:
    cache, pages, index = (
        sum(path.stat().st_size for path in gateway.profile.glob(f"*/{name}.db*"))
        for name in ("cache", "pages", "index")
    )
    return f"{(cache + pages) / 2**20:.0f} MiB in the stores of pages and {index / 2**20:.0f} MiB in index.db"
