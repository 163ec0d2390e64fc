"""fetch_content: reads the call's arguments, and hands them to the pipeline."""

import re

from gateway.calls.context import Call
from gateway.common.wire import Json
from gateway.fetch.pipeline import FetchOptions, fetch
from gateway.tools.arguments import Arguments
from gateway.tools.viewing import view_options

FORMATS = {
    "markdown": FetchOptions(converts=True),
    "links": FetchOptions("links"),
    "raw": FetchOptions("raw"),
}

_WEB_URL = re.compile(r"\s*(?:https?://|www\.)", re.IGNORECASE)


async def fetch_content(call: Call, arguments: Arguments) -> Json:
    urls = arguments.one_or_many("url", "urls", resembles=_WEB_URL)
    view = view_options(call, arguments, is_fetch=True)
    arguments.settle()
    call.fresh = call.fresh or bool(arguments.get("fresh"))
    options = FORMATS.get(arguments.get("format")) or FetchOptions(converts=call.markdown or bool(view.question))
    return await fetch(call, urls, options, view)
