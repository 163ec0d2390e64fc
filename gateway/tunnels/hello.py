"""Reads the host that a TLS hello names. OpenSSL does the parsing, and the handshake goes no further."""

import ssl
from contextlib import suppress

from gateway.net.sockets import TLS_RECORDS

MAX_HELLO_BYTES = 2**16


class HelloReader:
    def __init__(self) -> None:
        self.is_done = False
        self.is_valid = True
        self.name: str | None = None
        """None if the client names no host, or does not speak TLS."""
        self._received = 0

    def feed(self, data: bytes) -> None:
        if not self._received:
            if data[0] not in TLS_RECORDS:
                self.is_done = True
                return
            context, self._incoming = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO()
            context.sni_callback = self._note_name
            self._server = context.wrap_bio(self._incoming, ssl.MemoryBIO(), server_side=True)
        self._received += len(data)
        self._incoming.write(data)
        with suppress(ssl.SSLError):
            try:
                self._server.do_handshake()
            except ssl.SSLWantReadError:
                if self._received <= MAX_HELLO_BYTES:
                    return
        self.is_valid, self.is_done = self.is_done, True

    def _note_name(self, _server: object, name: str | None, _context: object) -> int:
        self.name, self.is_done = name and name.lower().removesuffix("."), True
        return ssl.ALERT_DESCRIPTION_HANDSHAKE_FAILURE
