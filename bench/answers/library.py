"""Questions with no URL: to the questions' own pages, to whole manuals, and to 10,000 kept pages."""

import asyncio
import itertools
import mimetypes
import random
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

from bench.answers.scoring import SIZES
from bench.speed.clients import line, pss_mib, round_trips, swarm
from rig import eventually
from rig.daemon import Gateway
from rig.web import Origin, Request, response

_FEW, _MANY = 100, 10_000
_PAGE_CHARS = 8000
_HITS = 5000
_REST_SECONDS = 4


def ask(gateway: Gateway, question: str) -> dict:
    """Waits until no page is left to index."""

    def whole() -> dict | None:
        reply = gateway.kept(question=question, maxChars=SIZES[0])
        assert reply["ok"], reply
        return None if "unindexedPages" in reply["data"] else reply

    return eventually(whole, 900)


def replies(gateway: Gateway, questions: list[dict]) -> list[str]:
    """A reply that is too long counts as empty."""
    texts = (ask(gateway, each["question"])["text"] for each in questions)
    return [text if len(text) <= SIZES[0] else "" for text in texts]


def add_manuals(gateway: Gateway, origin: Origin, root: Path, questions: list[dict]) -> str:
    """A page's manual is the outermost folder above it that has an index.html."""

    def serve(request: Request) -> bytes:
        path = root / unquote(request.target.partition("?")[0]).lstrip("/")
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            return response(status=404)
        return response(path.read_bytes(), type=mimetypes.guess_type(path)[0] or "text/plain")

    origin.routes = {"*": serve}
    parents = (reversed(Path(each["path"]).parents) for each in questions)
    folders = {next((each for each in above if (root / each / "index.html").exists()), None) for above in parents}
    began = time.monotonic()
    for folder in sorted(filter(None, folders)):
        gateway.admin("library_add", url=origin.url(f"/{folder}/"), max_pages=_MANY)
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
    starts = [draw.randrange(len(source) - _PAGE_CHARS) for _ in range(_MANY)]

    def serve(request: Request) -> bytes:
        number = int(request.target[1:])
        body = f"# Page {number}\n\n{source[starts[number] : starts[number] + _PAGE_CHARS]}"
        return response(body, type="text/markdown; charset=utf-8")

    with closing(Origin()) as origin:
        origin.routes["*"] = serve
        urls = [origin.url(f"/{number}", f"site{number % 50}.test") for number in range(_MANY)]
        memory, asked = [], []
        for gateway, count in ((small, _FEW), (large, _MANY)):
            outcomes = asyncio.run(swarm(gateway.socket, ["default"] * 4, urls[:count])).outcomes
            assert outcomes == {"miss": count}, outcomes
            assert ask(gateway, "What is indexed first?")["data"]["searchedPages"] == count
            asked.append(_question_ms(gateway, questions))
            time.sleep(_REST_SECONDS)
            memory.append((pss_mib([gateway.process.pid]), pss_mib([gateway.process.pid, *gateway.workers()])))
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


def _has_ended(collection: dict) -> bool:
    return collection["state"] not in ("waiting", "reading", "indexing")


def _question_ms(gateway: Gateway, questions: list[dict]) -> str:
    seconds = []
    for each in questions:
        began = time.perf_counter()
        ask(gateway, each["question"])
        seconds.append(time.perf_counter() - began)
    return f"{statistics.median(seconds) * 1e3:.0f} ms at the median"


def _disk(gateway: Gateway) -> str:
    cache, pages, index = (
        sum(path.stat().st_size for path in gateway.profile.glob(f"*/{name}.db*"))
        for name in ("cache", "pages", "index")
    )
    return f"{(cache + pages) / 2**20:.0f} MiB in the stores of pages and {index / 2**20:.0f} MiB in index.db"
