"""Twelve big pages at once: the memory that they take, and how long another agent's small pages take meanwhile."""

import html
import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

from bench.corpus import Sample
from bench.speed.clients import outcome, pss_mib
from bench.speed.measures import Bench, Row
from rig.daemon import Gateway
from rig.web import HTML, Origin

_PAGES = 12
_BIG_BYTES, _SMALL_BYTES = 4_000_000, 60_000
_CALM_CALLS = 30
_PAUSE_SECONDS = 0.1
_QUESTION = "What does the timeout argument do?"
_MOST_MIB = 1024


def manual(samples: Sequence[Sample], size: int) -> bytes:
    """An API reference with Sphinx's dense markup, around the corpus's own paragraphs."""
    paragraphs = (line for sample in samples for line in sample.truth.splitlines() if len(line) > 150)
    page = bytearray(b"<title>Reference</title><nav><a href=/>Home</a></nav><main><h1>Reference</h1>")
    for number, paragraph in enumerate(itertools.cycle(paragraphs)):
        if len(page) >= size:
            break
        arguments = "".join(f"<em><span class=n><span class=pre>{name}</span></span></em>, " for name in "abc")
        page += (
            f"<dl class='py function'><dt class=sig id=f{number}><span class='sig-name'>f{number}</span>({arguments}"
            f"timeout)<a class=headerlink href=#f{number}>¶</a></dt><dd><p>{html.escape(paragraph)}</p>"
            f"<p>See <a href=other.html#g{number}><code><span class=pre>g{number}()</span></code></a>.</p></dd></dl>"
        ).encode()
    return bytes(page)


def big_pages(bench: Bench) -> Iterator[Row]:
    big, small = manual(bench.samples, _BIG_BYTES), manual(bench.samples, _SMALL_BYTES)
    for name, arguments in (("fetched", {}), ("asked a question", {"question": _QUESTION})):
        with closing(Origin()) as origin, bench.daemon() as gateway:
            yield from _rush(gateway, origin, big, small, name, arguments)


def _rush(gateway: Gateway, origin: Origin, big: bytes, small: bytes, name: str, arguments: dict) -> Iterator[Row]:
    numbers = itertools.count()

    def serve(body: bytes) -> str:
        """No two pages are the same, so none shares another's work."""
        number = next(numbers)
        return origin.serve(f"/{number}", body.replace(b"</h1>", b" %d</h1>" % number), type=HTML)

    def call(url: str, agent: str) -> dict:
        return gateway.call(tool="fetch_content", args={"url": url, **arguments}, agent=agent)

    def small_page_seconds() -> float:
        time.sleep(_PAUSE_SECONDS)
        url, sent = serve(small), time.perf_counter()
        assert (reply := call(url, "small"))["ok"], reply
        return time.perf_counter() - sent

    def peak_mib() -> float:
        peak = 0.0
        while not all(each.done() for each in calls):
            peak = max(peak, pss_mib([gateway.process.pid, *gateway.workers()]))
            time.sleep(_PAUSE_SECONDS)
        return peak

    small_page_seconds()  # Starts the workers that it needs.
    calm, busy = [small_page_seconds() for _ in range(_CALM_CALLS)], []
    urls, began = [serve(big) for _ in range(_PAGES)], time.perf_counter()
    with ThreadPoolExecutor(_PAGES + 1) as threads:
        calls = [threads.submit(call, url, "big") for url in urls]
        peak = threads.submit(peak_mib)
        while not peak.done():
            busy.append(small_page_seconds())
    outcomes = Counter(outcome(each.result()) for each in calls)
    figure = f"{dict(outcomes)} in {time.perf_counter() - began:.1f} s"
    yield f"Twelve 4 MB pages at once, {name}", figure, "all read", outcomes["miss"] == _PAGES
    yield "  peak PSS", f"{peak.result():.0f} MiB", f"{_MOST_MIB:,}", peak.result() < _MOST_MIB
    for label, statistic in (("median", median), ("slowest", max)):
        during, before = statistic(busy), statistic(calm)
        figure = f"{during * 1e3:.0f} ms, {during / before:.1f}x the {before * 1e3:.0f} ms in calm"
        yield f"  another agent's small page, {label} of {len(busy)}", figure, "", None
