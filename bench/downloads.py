"""Downloads in the sandbox, beside direct and beside mitmproxy: `downloads.py MITMDUMP`.

Each program is timed by a shell next to it, so the sandbox's start, which bench/sandbox.py measures, is left out.
"""

import itertools
import json
import multiprocessing
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import trustme

from bench.speed.clients import line, round_trips
from rig import programs, registries
from rig.daemon import WEBWARD, Gateway
from rig.dns import Dns
from rig.web import Origin, response

GIGABYTE, PACKAGES, ROUNDS = 10**9, 200, 3
HOSTS = ("localhost", "site.test")  # Only the daemon knows the second, and in a sandbox the first is the sandbox.
NAMES = [f"tides{number}" for number in range(PACKAGES)]
TIMED = """own=$(mktemp -d -p /dev/shm) && cd "$own" || exit; trap 'rm -r "$own"' EXIT
began=$(date +%s%N); {} >&2 && echo $(($(date +%s%N) - began))"""


class Way(NamedTuple):
    prefix: list
    variables: dict[str, str]
    pid: int | None = None
    """The proxy's."""


def gigabyte(_request: object) -> Iterator[bytes]:
    yield response(headers={"Content-Length": GIGABYTE})
    yield from itertools.repeat(bytes(10**6), GIGABYTE // 10**6)


def serve(authority: trustme.CA, results: multiprocessing.Queue) -> None:
    """Runs in a process of its own, so that it does not delay the timing of hits."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*HOSTS).configure_cert(context)
    for host in HOSTS:
        origin = Origin(tls=context)
        origin._server.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        origin.route("/large", gigabyte)
        for name in NAMES:
            registries.python_index(origin, name, host)
            registries.npm_registry(origin, name, host)
        results.put({"ORIGIN": origin.url("", host)})
    threading.Event().wait()


def trusting(file: Path) -> dict[str, str]:
    return dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE", "PIP_CERT", "npm_config_cafile"), str(file))


def with_roots(file: Path) -> Path:
    """Every way has the usual roots too, since programs take time to load them."""
    bundle = file.with_suffix(".bundle")
    bundle.write_text(file.read_text() + Path("/etc/ssl/certs/ca-certificates.crt").read_text())
    return bundle


@contextmanager
def mitmproxy(program: str, folder: Path, ca_file: Path, origin: dict[str, str]) -> Iterator[Way]:
    """It streams large bodies, as it must to pass a gigabyte in bounded memory."""
    port = programs.free_port()
    options = (f"confdir={folder}", f"ssl_verify_upstream_trusted_ca={ca_file}", "stream_large_bodies=1m")
    command = [program, "-q", "--listen-host", "127.0.0.1", "-p", port, *(f"--set={each}" for each in options)]
    with programs.serving(port, *command) as server:
        variables = origin | trusting(with_roots(folder / "mitmproxy-ca-cert.pem"))
        yield Way([], variables | {"HTTPS_PROXY": f"http://127.0.0.1:{port}"}, server.pid)


def start(way: Way, script: str, folder: Path) -> subprocess.Popen:
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "HOME": str(folder / "home")}
    command = [*way.prefix, "sh", "-c", TIMED.format(script)]
    return subprocess.Popen(command, cwd=folder / "work", env=environment | way.variables, stdout=subprocess.PIPE)


def seconds(process: subprocess.Popen) -> float:
    printed, _ = process.communicate()
    if process.returncode:
        raise RuntimeError(f"Failed: {process.args}")
    return int(printed) / 1e9


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def compare_large(ways: dict[str, Way], script: str, folder: Path) -> None:
    """The memory is the proxy's greatest, less what it had before its first download."""
    pids = {name: way.pid for name, way in ways.items() if way.pid}
    before = {name: resident_mib(pid) for name, pid in pids.items()}
    most, times = dict(before), {name: [] for name in ways}
    for _, (name, way) in itertools.product(range(ROUNDS), ways.items()):
        process = start(way, script, folder)
        while way.pid and process.poll() is None:
            most[name] = max(most[name], resident_mib(way.pid))
            time.sleep(0.02)
        times[name].append(seconds(process))
    print("1 GB over TLS  [aim: as fast as mitmproxy, and under 50 MiB more]")
    for name in ways:
        memory = f", {most[name] - before[name]:.0f} MiB more than its {before[name]:.0f}" if name in pids else ""
        print(f"  {name}: {GIGABYTE / 1e6 / median(times[name]):,.0f} MB/s{memory}", flush=True)


def compare_install(ways: dict[str, Way], program: str, script: str, folder: Path) -> None:
    rounds = [[seconds(start(way, script, folder)) for way in ways.values()] for _ in range(ROUNDS)]
    times = dict(zip(ways, map(median, zip(*rounds, strict=True)), strict=True))
    print(f"{program}, {PACKAGES} small packages  [aim: 1.5 times direct]")
    for name, taken in times.items():
        print(f"  {name}: {taken:.2f} s, {taken / times['direct']:.2f} times direct", flush=True)


def show_hits(name: str, times: list[float]) -> None:
    print(f"A hit, {name}: median {median(times) * 1000:.2f} ms, p99 {quantiles(times, n=100)[-1] * 1000:.2f} ms")


def while_running(process: subprocess.Popen, request: bytes) -> Iterator[bytes]:
    while process.poll() is None:
        yield request
    seconds(process)


def main() -> None:
    authority, results = trustme.CA(), multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(authority, results), daemon=True).start()
    for_others, for_webward = results.get(), results.get()
    curl, names = "curl -sSf -o /dev/null $ORIGIN/large", " ".join(NAMES)
    manifest = json.dumps({"dependencies": dict.fromkeys(NAMES, "1.0.0")})
    installs = {
        "pip": f"pip --isolated --disable-pip-version-check --no-cache-dir install -q --root-user-action ignore "
        f"--cert $PIP_CERT -t lib -i $ORIGIN/simple {names}",
        "npm": f"echo '{manifest}' > package.json; "
        f"npm install --loglevel silent --fetch-retries 0 --no-audit --no-update-notifier "
        "--cache cache --registry $ORIGIN/npm/",
        "uv": f"uv pip install -q --cache-dir cache -p {sys.executable} --target lib "
        f"--default-index $ORIGIN/simple {names}",
    }
    with (
        closing(Dns()) as dns,
        closing(Origin()) as origin,
        closing(Gateway(dns, origin.url(""))) as gateway,
        tempfile.TemporaryDirectory() as temporary,
    ):
        folder = Path(temporary)
        for name in ("home", "work"):
            (folder / name).mkdir()
        authority.cert_pem.write_to_path(ca_file := folder / "ca.pem")
        gateway.configure(network={"caFile": str(ca_file)}, agents={"coder": {}})
        gateway.start().fetch(url := origin.serve("/", "a line of a page\n" * 500))
        run = [WEBWARD, "run", "--profile", gateway.profile, "--agent", "coder", "--env", "ORIGIN", "--"]
        inside, direct = Way(run, for_webward, gateway.process.pid), Way([], for_others | trusting(with_roots(ca_file)))
        with mitmproxy(sys.argv[1], folder, ca_file, for_others) as peer:
            ways = {"direct": direct, "mitmproxy": peer, "webward": inside}
            compare_large(ways, curl, folder)
            for program, script in installs.items():
                compare_install(ways, program, script, folder)
        hit = line(url, "reader")
        show_hits("calm", round_trips(gateway.socket, [hit] * 1000, 0.001))
        for name, script in (("during 1 GB", curl), ("during npm's install", installs["npm"])):
            show_hits(name, round_trips(gateway.socket, while_running(start(inside, script, folder), hit), 0.001))


if __name__ == "__main__":
    main()
