"""What went wrong while a local page ran, for whoever develops it. All of it is the page's own text."""

from typing import Literal

from gateway.common.text import one_line
from gateway.common.wire import Json

Kind = Literal["uncaught", "request", "console"]

MAX_OF_A_KIND = 5
MAX_CHARS = 300
EVENTS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

_PLACE_CHARS = 120
_MAX_COUNTED = 1000
_ARGUMENTS = 10


class Problems:
    def __init__(self) -> None:
        # Each kind has its own room, so that a noisy console cannot hide the error that stopped the page.
        self._found: dict[Kind, dict[str, None]] = {"uncaught": {}, "request": {}, "console": {}}

    def add(self, kind: Kind, message: str, place: str = "") -> None:
        place = place and f" (at {one_line(place, _PLACE_CHARS)})"
        if len(found := self._found[kind]) < _MAX_COUNTED:
            found[one_line(message, MAX_CHARS - len(place)) + place] = None

    def add_event(self, name: str, event: Json) -> None:
        """`name` is one of EVENTS."""
        if name == "Runtime.exceptionThrown":
            details = event["exceptionDetails"]
            thrown = _text(details["exception"]) if "exception" in details else details["text"]
            self.add("uncaught", thrown, _place(details))
        elif name == "Runtime.consoleAPICalled":
            if event["type"] in ("error", "assert"):
                self.add("console", " ".join(map(_text, event["args"][:_ARGUMENTS])), _place(event))
        # The browser's own complaints, such as those about CORS. The fetcher knows better why a request failed.
        elif (entry := event["entry"])["level"] == "error" and entry["source"] != "network":
            self.add("console", entry["text"])

    def report(self) -> Json:
        """The fields that a page, or its error, has in a reply."""
        listed = [
            {"kind": kind, "message": message}
            for kind, found in self._found.items()
            for message in list(found)[:MAX_OF_A_KIND]
        ]
        more = sum(map(len, self._found.values())) - len(listed)
        return {"problems": listed} | ({"moreProblems": more} if more else {})


def _text(value: Json) -> str:
    """A value of the page's, as a console would show it, but without an error's stack."""
    match value:
        case {"subtype": "error", "description": str(description)}:
            return description.partition("\n    at ")[0]
        case {"preview": {"properties": list(properties)}}:
            return "{" + ", ".join(f"{each['name']}: {each.get('value')}" for each in properties) + "}"
        case {"value": str(text)} | {"description": str(text)}:
            return text
        case {"value": None}:
            return "null"
    return str(value.get("value", "undefined")).lower()


def _place(source: Json) -> str:
    top = next(iter(source.get("stackTrace", {}).get("callFrames", ())), source)
    return f"{top['url']}:{top['lineNumber'] + 1}:{top['columnNumber'] + 1}" if top.get("url") else ""
