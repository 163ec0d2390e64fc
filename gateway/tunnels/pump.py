"""Moves one direction of a tunnel's bytes. The kernel moves them through a pipe, so the event loop copies nothing."""

import asyncio
import fcntl
import os
import socket
from contextlib import suppress

from gateway.net.sockets import ready

_PIPE_BYTES = 2**18


class Pump:
    def __init__(self, source: socket.socket, sink: socket.socket) -> None:
        self.moved = 0
        self._source, self._sink = source, sink

    async def run(self) -> None:
        """Until the source ends, which is passed on. Raises OSError if either side breaks."""
        loop, flags = asyncio.get_running_loop(), os.SPLICE_F_NONBLOCK | os.SPLICE_F_MOVE
        source, sink = self._source.fileno(), self._sink.fileno()
        outlet, inlet = os.pipe()
        try:
            with suppress(OSError):  # The user's share of pipe memory may be spent.
                fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            while True:
                await ready(loop.add_reader, loop.remove_reader, source)  # Also lets other work in between.
                try:
                    if not (waiting := os.splice(source, inlet, _PIPE_BYTES, flags=flags)):
                        break
                except BlockingIOError:
                    continue
                while waiting:
                    try:
                        sent = os.splice(outlet, sink, waiting, flags=flags)
                    except BlockingIOError:
                        await ready(loop.add_writer, loop.remove_writer, sink)
                    else:
                        waiting, self.moved = waiting - sent, self.moved + sent
            self._sink.shutdown(socket.SHUT_WR)
        finally:
            os.close(outlet)
            os.close(inlet)
