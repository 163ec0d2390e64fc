"""Questions to a site, from its front page alone and an empty cache, with the delay of a real network."""

import time
from collections.abc import Callable
from statistics import mean, median

from bench.answers.scoring import Reply, arguments
from rig.daemon import Gateway
from rig.web import Origin, Request

_LATENCY_SECONDS = 0.1


def ask_sites(gateway: Gateway, origin: Origin, questions: list[dict], guess: str | None) -> tuple[list, str]:
    """The replies, and a note on what they cost."""
    serve: Callable[[Request], bytes] = origin.routes["*"]
    origin.routes["*"] = lambda request: time.sleep(_LATENCY_SECONDS) or serve(request)
    replies, costs = [], []
    for each in questions:
        if "root" not in each:
            replies.append(None)
            continue
        gateway.admin("cache_clear")
        args = {"url": origin.url(f"/{each['root']}index.html"), "scope": "site", **arguments(each, guess)}
        began = time.perf_counter()
        reply = gateway.call(tool="fetch_content", args=args)
        assert reply["ok"], reply
        replies.append(Reply(reply["text"], "weak" in reply["data"]))
        if each["kind"] != "absent":
            costs.append((len(reply["data"]["pagesRead"]), time.perf_counter() - began))
    origin.routes["*"] = serve
    pages, seconds = zip(*costs, strict=True)
    return replies, f"reads {mean(pages):.1f} pages on average, and takes {median(seconds):.1f} s at the median"
