"""The table of views, and the one way in which a view is run."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager

from gateway.calls import seen_urls
from gateway.calls.context import Call
from gateway.common.wire import Code, GatewayError
from gateway.net.urls import Url, parse_url
from gateway.policy.links import links
from gateway.state.documents import Page
from gateway.views.answers import answer_question
from gateway.views.frame import Frame
from gateway.views.matches import find_text
from gateway.views.slices import read_slices
from gateway.views.view import Shown, View, ViewOptions

_LEAST_SECONDS = 5  # A page that came just before the deadline has been paid for, and should still be shown.

VIEWS: tuple[tuple[View, Callable[[ViewOptions], object]], ...] = (
    (answer_question, lambda options: options.question),
    (find_text, lambda options: options.find_text),
    (read_slices, lambda options: True),
)
"""Each view, and when it is used. The first that applies is chosen."""


async def show(call: Call, frame: Frame, options: ViewOptions, typed: Sequence[str] = ()) -> Shown:
    """`typed` is what an agent typed to get these documents. A URL in it does not count as one that it was shown."""
    view = next(view for view, applies in VIEWS if applies(options))
    async with within_deadline(call):
        shown = await view(call, frame, options)
        while smaller := options.within_bytes(shown.text, call.max_bytes):
            shown = await view(call, frame, options := smaller)
    if call.agent.only_urls is not None:
        await seen_urls.record_shown(call, _urls_in(frame, shown), [options.question, options.find_text, *typed])
    return shown


@asynccontextmanager
async def within_deadline(call: Call) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(max(call.deadline, asyncio.get_running_loop().time() + _LEAST_SECONDS)):
            yield
    except TimeoutError:
        raise GatewayError(
            Code.TIMEOUT,
            f"Gave up after {call.settings.fetch.timeout} s (fetch.timeout), while searching the text. Try again.",
        ) from None


def _urls_in(frame: Frame, shown: Shown) -> Iterator[Url]:
    for part in frame.parts:
        document, base = part.document, None
        if isinstance(document, Page):
            yield (base := parse_url(document.chain[-1]))
            for span in shown.left_out_spans.get(part.index, ()):
                yield from links(document.left_out, *span, base)
        for span in shown.spans.get(part.index, ()):
            yield from links(document.content, *span, base)
