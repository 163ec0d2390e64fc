"""Reads a reply's body whole or not at all, in bounded memory."""

from collections.abc import Callable

import aiohttp

from gateway.common.wire import Code, GatewayError
from gateway.extract.formats import HEAD_BYTES
from gateway.net.codings import CodingError, Decoder

MAX_BODY_BYTES = 5 * 2**20

_MAX_CODINGS = 2
_MAX_LISTED = 8  # With those that mean no coding. The rest of a longer list is left unsplit, as one unknown coding.
_MAX_SENT_BYTES = MAX_BODY_BYTES + 2**16  # Compression can add a little.


async def read_body(response: aiohttp.ClientResponse, check_head: Callable[[bytes], object] | None = None) -> bytes:
    """The decoded body. `check_head` sees its start as soon as that has come, and may raise to end the download."""
    body = bytearray()
    sent = 0
    try:
        decoders = _decoders(response)
        async for chunk in response.content.iter_chunked(2**16):
            sent += len(chunk)
            for decoder in decoders:
                chunk = decoder.feed(chunk)
            body += chunk
            if check_head and len(body) >= HEAD_BYTES:
                check_head(bytes(body[:HEAD_BYTES]))
                check_head = None
            known_size = max(sent, response.content_length or 0) if len(body) >= HEAD_BYTES else sent
            if len(body) > MAX_BODY_BYTES or known_size > _MAX_SENT_BYTES or any(d.overflowed for d in decoders):
                raise GatewayError(
                    Code.TOO_LARGE,
                    f"The reply from {response.url.raw_host} is over the limit of {MAX_BODY_BYTES // 2**20} MiB, "
                    "decompressed. Look for a smaller page or a single section.",
                )
        for decoder in decoders:
            decoder.finish()
    except CodingError as error:
        raise GatewayError(
            Code.BAD_RESPONSE,
            f"The reply from {response.url.raw_host} cannot be read: {error}. Try again, or use another source.",
        ) from error
    if check_head:
        check_head(bytes(body))
    return bytes(body)


def _decoders(response: aiohttp.ClientResponse) -> list[Decoder]:
    def listed(header: str) -> list[str]:
        names = ",".join(response.headers.getall(header, ())).lower().split(",", _MAX_LISTED)
        return [name for name in map(str.strip, names) if name not in ("", "identity", "none", "chunked")]

    codings = listed("Content-Encoding") + listed("Transfer-Encoding")
    if len(codings) > _MAX_CODINGS:
        raise CodingError(f"it is compressed more than {_MAX_CODINGS} times over")
    return [Decoder(coding, MAX_BODY_BYTES) for coding in reversed(codings)]
