"""The reply to fetch_content: the chosen View of its pages, and what is known about each."""

from collections.abc import Sequence
from functools import partial

from gateway.calls import batch
from gateway.calls.context import Call
from gateway.common.text import duration
from gateway.common.wire import GatewayError, Json
from gateway.state.documents import Page
from gateway.views.frame import Failure, Frame, Part
from gateway.views.table import show
from gateway.views.view import ViewOptions


async def reply(call: Call, urls: Sequence[str], outcomes: Sequence[batch.Outcome[Page]], view: ViewOptions) -> Json:
    parts = [part_of(index, outcome, urls[index]) for index, outcome in enumerate(outcomes)]
    store = partial(batch.store_response, call, "url", outcomes)
    shown = await show(call, Frame(parts, call.retrieval_tool, "urlIndex" if len(parts) > 1 else None, store), view)
    data: Json = {"pages": [_describe(outcome, shown.data.get(index, {})) for index, outcome in enumerate(outcomes)]}
    if shown.response_id:
        data["responseId"] = shown.response_id
    return {"ok": True, "text": shown.text, "data": data}


def part_of(index: int, outcome: batch.Outcome[Page], asked: str) -> Part | Failure:
    page = outcome.result
    if isinstance(page, GatewayError):
        return Failure(index, outcome.name, page)
    return Part(
        index,
        page.chain[-1],
        page,
        title=page.title,
        date=page.date,
        age=duration(page.age) if outcome.cached and not outcome.outage else "",
        stale=_stale_notice(page, outcome.outage) if outcome.outage else "",
        fragment=asked.strip().partition("#")[2] or page.fragment,
        problems=page.report.get("problems", ()),
        more_problems=page.report.get("moreProblems", 0),
    )


def _stale_notice(page: Page, outage: GatewayError) -> str:
    status = outage.details.get("status")
    why = f"answered HTTP {status}" if status else f"could not be reached ({outage.code})"
    return f"Stale copy, {duration(page.age)} old: the site {why}."


def _describe(outcome: batch.Outcome[Page], viewed: Json) -> Json:
    page = outcome.result
    if isinstance(page, GatewayError):
        return batch.failed("url", outcome.name, page)
    about: Json = {"url": outcome.name, "ok": True, "finalUrl": page.chain[-1], "title": page.title}
    if page.date:
        about["date"] = page.date
    if outcome.outage:
        about["stale"] = True
    if page.is_rendered:
        about["rendered"] = True
    if image := page.image:  # Its reader bounds each one, and a call has few URLs.
        about["image"] = {"mimeType": image["mime_type"]} | {name: image[name] for name in ("data", "width", "height")}
    return about | page.report | viewed | {"cached": outcome.cached}
