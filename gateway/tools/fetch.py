"""fetch_content: reads the call's arguments, and hands them to the pipeline."""

import re

from gateway.calls.context import Call
from gateway.common.wire import Json
from gateway.fetch.options import FetchOptions
from gateway.fetch.pipeline import fetch
from gateway.tools.arguments import Arguments
from gateway.tools.site import ask_site, check_site_arguments
from gateway.tools.viewing import view_options

FORMATS = {
    "markdown": FetchOptions(converts=True),
    "links": FetchOptions("links"),
    "raw": FetchOptions("raw"),
    "rendered": FetchOptions(converts=True, fetcher="browser"),
}

_WEB_URL = re.compile(r"\s*(?:https?://|www\.)", re.IGNORECASE)


async def fetch_content(call: Call, arguments: Arguments) -> Json:
    urls = arguments.one_or_many("url", "urls", resembles=_WEB_URL)
    view = view_options(call, arguments, is_fetch=True)
    if arguments.get("format") == "rendered" and not call.settings.browser.enabled:
        advice = "the operator can turn it on with: webward browser on"
        arguments.fault(f"$format rendered needs the browser, which is off; {advice}", format=None)
    if is_site := arguments.get("scope") == "site":
        check_site_arguments(arguments, urls, view)
    arguments.settle()
    call.fresh = call.fresh or bool(arguments.get("fresh"))
    if is_site:
        return await ask_site(call, urls[0], view)
    options = FORMATS.get(arguments.get("format")) or FetchOptions(converts=call.markdown or bool(view.query))
    return await fetch(call, urls, options, view)
