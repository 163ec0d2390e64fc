"""get_search_content with a question alone: ask every kept page that the caller may read."""

from functools import partial

from gateway.calls.context import Call
from gateway.calls.kept_pages import readable_pages
from gateway.common.text import one_line
from gateway.common.wire import Json
from gateway.tools.arguments import Arguments
from gateway.tools.domain_filter import domain_filter
from gateway.tools.viewing import view_options
from gateway.views.library import ask_library

_SUGGESTED_CHARS = 300


async def search_library(call: Call, arguments: Arguments) -> Json:
    if not arguments.get("question"):
        _refuse(arguments)
    entry = call.new_audit_entry("library")
    view, domains = view_options(call, arguments, is_fetch=False), domain_filter(call, arguments)
    arguments.settle()
    pages = await readable_pages(call, domains)
    ask = partial(ask_library, call, pages, is_filtered=bool(arguments.get("domainFilter")))
    reply = await ask(view)
    while smaller := view.within_bytes(reply["text"], call.max_bytes):
        reply = await ask(view := smaller)
    entry.target = " ".join(["library", *dict.fromkeys(passage["url"] for passage in reply["data"]["passages"])])
    entry.bytes = len(reply["text"].encode())
    return reply


def _refuse(arguments: Arguments) -> None:
    if words := one_line(arguments.get("findText") or arguments.get("query") or "", _SUGGESTED_CHARS):
        arguments.values = {"question": words}
        arguments.fault("Without $responseId or $url, only a $question can be put to the library")
    else:
        arguments.fault(
            "$responseId is needed, or $url, or $question",
            responseId="<the responseId of an earlier reply>",
            domainFilter=None,
        )
    arguments.settle()
