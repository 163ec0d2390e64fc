"""Replies in the providers' wire formats."""

import json
import threading
import time
from urllib.parse import parse_qs, urlsplit

from rig.web import response

URLS = ("https://a.example/one", "https://b.example/two")


def as_json(document, status=200, headers=None):
    return response(json.dumps(document), status, "application/json", headers)


def exa_results(urls=URLS):
    return [
        {
            "url": url,
            "title": f"Title {n}",
            "publishedDate": "2026-01-05T00:00:00.000Z",
            "highlights": [f"Passage {n}."],
        }
        for n, url in enumerate(urls)
    ]


def exa(urls=URLS):
    return as_json({"requestId": "r", "results": exa_results(urls), "costDollars": {"total": 0.007}})


def exa_error(status, tag, text="it went wrong", headers=None):
    return as_json({"requestId": "r", "error": text, "tag": tag}, status, headers)


def mcp(text, **result):
    message = {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": text}], **result}}
    return response(f"event: message\ndata: {json.dumps(message, ensure_ascii=False)}\n\n", type="text/event-stream")


def keyless(urls=URLS):
    return mcp(json.dumps({"requestId": "r", "results": exa_results(urls)}))


def brave(urls=URLS, headers=None):
    results = [
        {"url": url, "title": f"Title {n}", "description": f"Passage {n}.", "page_age": "2026-01-05T09:30:00"}
        for n, url in enumerate(urls)
    ]
    fast = {"X-RateLimit-Limit": "50, 0", "X-RateLimit-Remaining": "49, 0", "X-RateLimit-Reset": "1, 86400"}
    return as_json({"type": "search", "web": {"results": results}}, headers=headers or fast)


def brave_error(status, code, meta=None, headers=None):
    error = {"status": status, "code": code, "detail": "it went wrong", "meta": meta or {}}
    return as_json({"type": "ErrorResponse", "error": error}, status, headers)


def parameters(request):
    return {name: value for name, [value] in parse_qs(urlsplit(request.target).query).items()}


def in_order(*replies):
    """A route that gives each reply once, and the last from then on."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def one_a_second(accepted, refused):
    lock, last = threading.Lock(), [-1.0]

    def route(request):
        with lock:
            if time.monotonic() - last[0] < 1:
                return refused
            last[0] = time.monotonic()
            return accepted

    return route
