"""Masks a credential that a site sends back, in its response and again in the text that is made of it."""

from collections.abc import Sequence
from dataclasses import replace

import orjson

from gateway.extract.job import Reading
from gateway.net.messages import Response
from gateway.policy.site_credentials import masked


def masked_response(response: Response, secrets: Sequence[str]) -> Response:

    def text(value: str) -> str:
        return masked(value.encode(errors="surrogateescape"), secrets).decode(errors="surrogateescape")

    return replace(
        response,
        body=masked(response.body, secrets),
        location=response.location and text(response.location),
        content_type=text(response.content_type),
        cache_headers={name: text(value) for name, value in response.cache_headers.items()},
        raw_headers=[(name, masked(value, secrets)) for name, value in response.raw_headers],
    )


def masked_reading(reading: Reading, secrets: Sequence[str]) -> Reading:
    """An echo may show only once entities, a charset or a document's compression are undone."""
    if not secrets:
        return reading
    in_markdown = [secret.replace("_", "\\_") for secret in secrets]
    return Reading.from_json(orjson.loads(masked(orjson.dumps(reading), [*secrets, *in_markdown])))
