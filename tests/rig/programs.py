"""Real servers from Debian's packages, each on a loopback port of its own."""

import json
import os
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import yaml

from rig import eventually

USER, PASSWORD = "ann", "p@ss w0rd/long-enough"
LOGIN = "ann:p%40ss%20w0rd%2Flong-enough"


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def serving(port, *command, **options):
    with subprocess.Popen(list(map(str, command)), **{"stderr": subprocess.DEVNULL, **options}) as server:
        try:
            eventually(lambda: server.poll() is not None or is_listening(port), 60)
            assert server.poll() is None, f"{command[0]} did not start"
            yield server
        finally:
            server.kill()


@contextmanager
def squid():
    """Gives its port, and a function that lists what it was asked for. It knows one name, and denies port 9."""
    port = free_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o777)  # Started by root, it runs as another user.
        (folder / "hosts").write_text("127.0.0.1 inside.example\n")
        known = f"{USER} {PASSWORD.replace(' ', '%20')}"
        check = f'while read -r login; do [ "$login" = "{known}" ] && echo OK || echo ERR; done'
        (folder / "check").write_text(check)
        lines = [
            *(
                f"http_port 127.0.0.1:{port}",
                f"hosts_file {folder}/hosts",
                "dns_nameservers 127.0.0.1",
                "dns_timeout 1 second",
            ),
            *(
                f"auth_param basic program /bin/sh {folder}/check",
                "acl known proxy_auth REQUIRED",
                "acl discard port 9",
            ),
            *(
                "acl own dst 127.0.0.0/8",
                "http_access deny discard",
                "http_access allow known own",
                "http_access deny all",
            ),
            *(
                "logformat asked %rm %ru",
                f"access_log stdio:{folder}/log asked",
                "cache_log /dev/null",
                "cache deny all",
            ),
            *("pid_filename none", "pinger_enable off", "netdb_filename none", "visible_hostname localhost"),
        ]
        (folder / "squid.conf").write_text("\n".join(lines))
        with serving(port, "/usr/sbin/squid", "-N", "-n", f"test{port}", "-f", folder / "squid.conf"):
            yield port, lambda: [line for line in (folder / "log").read_text().splitlines() if "error:" not in line]


@contextmanager
def microsocks():
    port = free_port()
    with serving(port, "microsocks", "-i", "127.0.0.1", "-p", port, "-u", USER, "-P", PASSWORD):
        yield port


@contextmanager
def behind_tls(context, port):
    """Gives a port at which the server on `port` is reached over TLS."""

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                sink.sendall(data)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(("127.0.0.1", port)) as inner,
            ):
                threading.Thread(target=copy, args=(inner, outer), daemon=True).start()
                copy(outer, inner)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@contextmanager
def searx(engine_url, folder):
    """Its one engine asks `engine_url` for a JSON list of results."""
    port = free_port()
    engine = {"name": "own", "engine": "json_engine", "shortcut": "own", "categories": "general", "enable_http": True}
    engine |= {
        "search_url": f"{engine_url}?q={{query}}",
        "url_query": "url",
        "title_query": "title",
        "content_query": "text",
    }
    settings = yaml.safe_load(Path("/usr/share/doc/searx/examples/settings.yml").read_text())
    settings["server"] |= {"port": port, "secret_key": "test"}
    settings["engines"] = [engine]
    (folder / "searx.yml").write_text(json.dumps(settings))
    environment = {"PATH": os.defpath, "SEARX_SETTINGS_PATH": str(folder / "searx.yml")}
    with serving(port, "searx-run", env=environment, stdout=subprocess.DEVNULL):
        yield f"http://127.0.0.1:{port}"
