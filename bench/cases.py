"""Serves small pages to a real daemon, and checks what must and must not be in the text that comes back.

A case file is a JSON list. Each case has a `name`, a `body` or `bodyBase64` with its `contentType`, and the regular
expressions `must` and `mustNot`. It may have a `path`, further pages in `also`, and `args` for the fetch. An HTML page
is read a second time with 20 KB of script in its head, and must read the same.
"""

import argparse
import base64
import json
import re
import sys
from contextlib import closing
from pathlib import Path

from rig.daemon import Gateway
from rig.dns import Dns
from rig.web import HTML, Origin

_SCRIPT = b'<script>var bulk = "%s";</script>' % (b"x" * 20_000)
_HEAD_END = re.compile(rb"</head>|<body|\Z", re.IGNORECASE)


def with_script(html: bytes) -> bytes:
    return _HEAD_END.sub(lambda end: _SCRIPT + end[0], html, count=1)


def fetch(gateway: Gateway, origin: Origin, case: dict, body: bytes) -> tuple[bool, str]:
    """Whether the fetch worked, and its whole text or its error."""
    for path, html in case.get("also", {}).items():
        origin.serve(path, html, type=HTML)
    url = origin.serve(case.get("path", f"/{case['name']}"), body, type=case["contentType"])
    gateway.admin("budget_reset")
    reply = gateway.call(tool="fetch_content", args={"url": url, **case.get("args", {})}, fresh=True)
    if not reply["ok"]:
        return False, f"{reply['error']['code']}: {reply['error']['message']}"
    pieces = reply["data"]["pages"]
    while (offset := pieces[-1].get("nextOffset")) is not None:
        pieces.append(gateway.get(reply["data"]["responseId"], offset=offset)["data"])
    return True, "".join(piece["content"] for piece in pieces)


def check(gateway: Gateway, origin: Origin, case: dict) -> tuple[list[str], str]:
    """The case's faults, and the text that was read."""
    body = case["body"].encode() if "body" in case else base64.b64decode(case["bodyBase64"])
    worked, text = fetch(gateway, origin, case, body)
    if not worked:
        return [text], ""
    faults = [f"lacks {pattern}" for pattern in case["must"] if not re.search(pattern, text, re.DOTALL)]
    faults += [f"has {pattern}" for pattern in case["mustNot"] if re.search(pattern, text, re.DOTALL)]
    if "html" in case["contentType"] and fetch(gateway, origin, case, with_script(body)) != (True, text):
        faults.append("reads differently with 20 KB of script in its head")
    return faults, text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--only", default="", help="run the cases whose names match this, and print their text")
    options = parser.parse_args()
    cases = [case for file in options.files for case in json.loads(file.read_bytes())]
    cases = [case for case in cases if re.search(options.only, case["name"])]
    passed = 0
    with closing(Dns()) as dns, closing(Origin()) as origin, closing(Gateway(dns, origin.url(""))) as gateway:
        gateway.start()
        for case in cases:
            faults, text = check(gateway, origin, case)
            passed += not faults
            print("FAIL" if faults else "ok  ", case["name"], *(f"\n     {fault[:150]}" for fault in faults))
            if options.only:
                print(text, end="\n\n")
    print(f"{passed} of {len(cases)} pass")
    sys.exit(passed < len(cases))


if __name__ == "__main__":
    main()
