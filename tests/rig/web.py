import socket
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.client import parse_headers

HTML = "text/html; charset=utf-8"


@dataclass
class Request:
    method: str
    target: str
    headers: object
    body: bytes


def response(body=b"", status=200, type="text/plain; charset=utf-8", headers=None):  # noqa: A002
    body = body.encode() if isinstance(body, str) else body
    fields = {"Content-Type": type, "Content-Length": len(body), **(headers or {})}
    lines = [f"HTTP/1.1 {status} Status", *(f"{name}: {value}" for name, value in fields.items() if value is not None)]
    return "\r\n".join([*lines, "", ""]).encode(errors="surrogateescape") + body


def redirect(location, status=302, headers=None):
    return response(status=status, headers={"Location": location, **(headers or {})})


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 512


class Origin:
    """An HTTP server that sends exactly the bytes it is told to.

    A route is bytes, or a function of the request that returns bytes or yields pieces. After pieces it hangs up.
    """

    def __init__(self, address="127.0.0.1", port=0, tls=None):
        self.routes = {}
        self.requests = []
        self.connections = 0
        self.hang_ups = 0
        self.gate = threading.Event()
        self._scheme = "https" if tls else "http"
        outer = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                outer.connections += 1
                try:
                    with tls.wrap_socket(self.request, server_side=True) if tls else self.request as sock:
                        outer._converse(sock)
                except OSError:
                    outer.hang_ups += 1

        self._server = _Server((address, port), Handler)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path="/", host="site.test"):
        return f"{self._scheme}://{host}:{self.port}{path}"

    def route(self, path, reply, host="site.test"):
        self.routes[path] = reply
        return self.url(path, host)

    def serve(self, path, body, host="site.test", **options):
        return self.route(path, response(body, **options), host)

    def hold(self, path, reply=None, host="site.test"):
        """A route that answers only once `gate` is set."""

        def held(request):
            self.gate.wait(60)
            return reply or response("held page")

        return self.route(path, held, host)

    def hits(self, path):
        return sum(request.target.partition("?")[0] == path for request in self.requests)

    def close(self):
        self.gate.set()
        self._server.shutdown()
        self._server.server_close()

    def _converse(self, sock):
        with sock.makefile("rb") as incoming:
            while (line := incoming.readline()).endswith(b" HTTP/1.1\r\n"):
                method, target, _ = line.decode("latin-1").split(" ")
                headers = parse_headers(incoming)
                request = Request(method, target, headers, incoming.read(int(headers.get("Content-Length", 0))))
                self.requests.append(request)
                reply = self.routes.get(target.partition("?")[0]) or self.routes.get("*") or response(status=404)
                reply = reply(request) if callable(reply) else reply
                if not isinstance(reply, bytes):
                    for piece in reply:
                        sock.sendall(piece)
                    return
                sock.sendall(reply)


class DroppingServer:
    """Hangs up on whatever is said first, as some plain HTTP servers do on a TLS greeting."""

    def __init__(self):
        self.connections = 0
        outer = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                outer.connections += 1
                self.request.recv(1)

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.url = f"https://site.test:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Canary:
    """A listener on a refused loopback address. The kernel queues any connection, so none can be missed."""

    ADDRESS = "127.0.0.2"

    def __init__(self, port):
        self.port = port
        self._socket = socket.create_server((self.ADDRESS, port))
        self._socket.setblocking(False)

    def was_dialled(self):
        with suppress(BlockingIOError):
            self._socket.accept()[0].close()
            return True
        return False

    def close(self):
        self._socket.close()
