"""The error for a response that is not a page, with the origin's own explanation, and what it means for a copy."""

import asyncio
from collections.abc import Sequence
from http.client import responses

from gateway.common.text import duration
from gateway.common.wire import Code, GatewayError
from gateway.extract.job import Job
from gateway.extract.pool import Pool
from gateway.fetch.echoes import masked_reading
from gateway.fetch.fetcher import Download
from gateway.net.messages import Response
from gateway.net.urls import Url

_BOT_WALL_STATUSES = (401, 403, 503)
_READING_SECONDS = 5
# A captive portal, as in a hotel, shows itself as a failure of TLS.
_UNREACHABLE = (Code.DNS_FAILED, Code.CONNECT_FAILED, Code.TLS_FAILED, Code.TIMEOUT, Code.BAD_RESPONSE)


def is_outage(error: GatewayError) -> bool:
    """Whether the origin could not be reached, or said that the fault is its own."""
    if error.details.get("reason") == "proxy_refused":  # That is somebody's rule, and no outage.
        return False
    return error.code in _UNREACHABLE or (error.code is Code.HTTP_STATUS and error.details["status"] >= 500)


def is_gone(error: GatewayError) -> bool:
    return error.code is Code.HTTP_STATUS and error.details["status"] in (404, 410)


async def explain_status(
    url: Url, download: Download, workers: Pool, deadline: float, secrets: Sequence[str]
) -> GatewayError:
    """An http_status error, or bot_wall if the body is a check for human visitors."""
    response, agent, explanation = download.response, download.agent, ""
    if response.body:
        try:
            # The status is worth more than its explanation, so busy workers must not turn it into a timeout.
            async with asyncio.timeout(min(_READING_SECONDS, (deadline - asyncio.get_running_loop().time()) / 2)):
                reading = await workers.read(Job(str(url), response.content_type), response.body, agent)
            explanation = "" if reading.image else masked_reading(reading, secrets).content
        except TimeoutError:
            pass
        except GatewayError as error:
            if error.code is Code.BOT_WALL and response.status in _BOT_WALL_STATUSES:
                return error
    # The reason phrase is the standard one, because the server's own is untrusted text.
    answer = f"{response.status} {responses.get(response.status, '')}".strip()
    return GatewayError(
        Code.HTTP_STATUS,
        f"{url.authority} answered HTTP {answer}. {_advice(response, is_explained=bool(explanation))}.",
        quote=explanation,
        status=response.status,
        retryAfter=response.retry_after,
    )


def _advice(response: Response, *, is_explained: bool) -> str:
    if (wait := response.retry_after) is not None:
        return f"It asks for a wait of {wait} s (Retry-After); try again in {duration(wait)}"
    if response.status in (408, 429) or response.status >= 500:
        return "Try again later"
    if is_explained and response.status not in (404, 410):
        return "Correct the request if its explanation says how, or use another source"
    if response.status in (401, 403, 407):
        return "The page needs a login or turns away automated readers; use another source, or ask for a credential"
    return "Check the URL"
