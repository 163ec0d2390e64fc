"""Connects to ports in the sandbox, for the daemon's fetches and for `--publish`.

A socket belongs to the network in which it was made. So a child process joins the sandbox's network, and makes
sockets on request. It is outside the sandbox in every other way, so the command can neither see it nor end it.
"""

import ctypes
import fcntl
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from gateway.common.wire import Dialled
from gateway.sandbox.relay import join

_NS_GET_USERNS = 0xB701
_CONNECT_SECONDS = 5
_V4, _V6 = (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")
_ADDRESSES = {"localhost": (_V4, _V6), "127.0.0.1": (_V4,), "[::1]": (_V6,)}


class Loopback:
    def __init__(self, network: int, proxy_port: int) -> None:
        """`network` is a descriptor of the sandbox's network namespace. Make this before any thread is started."""
        self._proxy_port, self._asking = proxy_port, threading.Lock()
        self._maker, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._pid = os.fork() or _make_sockets(network, theirs)

    def close(self) -> None:
        self._maker.shutdown(socket.SHUT_RDWR)
        os.waitpid(self._pid, 0)

    def publish(self, port: int, client: socket.socket) -> None:
        if server := self._connect("localhost", port):
            with server:
                join(client, server)

    def serve_in_background(self, link: socket.socket) -> None:
        """Answer the daemon's requests on `link`, until it hangs up. `net/dev_servers.py` is the other side."""
        threading.Thread(target=self._serve, args=(link,), daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        with link, suppress(OSError):
            link.setblocking(True)
            link.sendall(b"\n")
            # Each request carries a descriptor, so one read never takes in two of them.
            while (request := socket.recv_fds(link, 64, 1))[0]:
                host, port = request[0].decode().split()
                for descriptor in request[1]:
                    threading.Thread(target=self._answer, args=(host, int(port), descriptor), daemon=True).start()

    def _answer(self, host: str, port: int, descriptor: int) -> None:
        with socket.socket(fileno=descriptor) as daemon, suppress(OSError):
            if port == self._proxy_port:
                daemon.sendall(Dialled.PROXY.value)
            elif server := self._connect(host, port):
                with server:
                    daemon.sendall(Dialled.OPEN.value)
                    join(daemon, server)
            else:
                daemon.sendall(Dialled.CLOSED.value)

    def _connect(self, host: str, port: int) -> socket.socket | None:
        for family, address in _ADDRESSES[host]:
            with self._asking:
                self._maker.send(bytes([family]))
                descriptors = socket.recv_fds(self._maker, 1, 1)[1]
            for descriptor in descriptors:
                server = socket.socket(fileno=descriptor)
                server.settimeout(_CONNECT_SECONDS)
                if not server.connect_ex((address, port)):
                    return server
                server.close()
        return None


def _make_sockets(network: int, requests: socket.socket) -> NoReturn:
    try:
        # A socket or a pipe that stayed open here would hide the end of `webward run` from its other side.
        inherited = {int(each.name) for each in Path("/proc/self/fd").iterdir()}
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in inherited - {network, requests.fileno()}:
            os.dup2(nothing, descriptor)
        setns = ctypes.CDLL(None).setns
        # If it cannot join, it ends, since its sockets would lead to this machine's own ports.
        if setns(fcntl.ioctl(network, _NS_GET_USERNS), 0) == 0 and setns(network, 0) == 0:
            while family := requests.recv(1):
                with suppress(OSError), socket.socket(family[0]) as made:  # A kernel may have no IPv6.
                    socket.send_fds(requests, [b"+"], [made.fileno()])
                    continue
                requests.send(b"-")
    finally:
        os._exit(0)
