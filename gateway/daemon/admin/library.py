"""The operator's questions to the library."""

import asyncio
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from config_schema.values import signed_domain
from gateway.calls.context import Call
from gateway.calls.kept_pages import all_pages, readable_pages
from gateway.common.text import one_line
from gateway.common.wire import Json
from gateway.daemon.admin.context import OPERATOR, AdminContext
from gateway.policy.agents import DEFAULT
from gateway.policy.domains import Domains
from gateway.retrieval.query import MAX_QUESTION_CHARS, Query
from gateway.state.audit import Entry
from gateway.tools.library import ask_library
from gateway.tools.viewing import MIN_CHARS
from gateway.views.answers import DEFAULT_ANSWER_CHARS
from gateway.views.view import ViewOptions

Question = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_QUESTION_CHARS)]
SignedDomains = tuple[Annotated[str, AfterValidator(signed_domain)], ...]
MaxChars = Annotated[int, Field(ge=MIN_CHARS)]


async def library_search(
    context: AdminContext,
    question: Question,
    domains: SignedDomains = (),
    max_chars: MaxChars = DEFAULT_ANSWER_CHARS,
    agent: str | None = None,
    run: str | None = None,
) -> Json:
    """Asks all kept pages, or with `agent`, those that it may read. Its run is not taken to have seen their links."""
    settings, registry = context.rules.current()
    who = registry.named(one_line(agent or "", 256).lower() or DEFAULT)
    deadline = asyncio.get_running_loop().time() + settings.fetch.timeout
    entry = Entry(OPERATOR, None, "library_search", agent and who.name, decision="allowed")
    call = Call(context.services, settings, who, deadline, lambda _: entry, run)
    pages = await (readable_pages if agent else all_pages)(call, Domains.signed(domains))
    call.agent = replace(who, name=OPERATOR, only_urls=None)
    view = ViewOptions(min(max_chars, who.page_chars), query=Query(question))
    reply = await ask_library(call, pages, view, is_filtered=bool(domains))
    context.audit.record(entry)
    return dict(reply["data"], text=reply["text"])
