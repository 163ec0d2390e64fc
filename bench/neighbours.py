"""A quiet agent's hits and fetches beside each kind of hostile neighbour, and the memory over a long mix of calls."""

import asyncio
import itertools
import multiprocessing
import resource
import socket
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import mean, quantiles

from bench.speed.clients import AGENTS, line, outcome, pss_mib, round_trips, swarm
from gateway.policy.agents import token_hash
from rig import floods, mcp_http, numbered, programs
from rig.daemon import Client, Gateway
from rig.dns import Dns
from rig.web import Origin, response

SECONDS = 6
SOAK_CALLS = 100_000

Connect = Callable[[], Client]


def dripping(_: object) -> Iterator[bytes]:
    yield response(headers={"Content-Length": 10**7}) + b"a" * 1_500_000
    for _ in range(10 * SECONDS):
        time.sleep(0.2)
        yield b"a"


def half_lines(connect: Connect, origin: Origin, count: int = 500, size: int = 10**6) -> None:
    for _ in range(count):
        with suppress(OSError):
            connect().socket.sendall(b"{" + b" " * size)


def idle_half_lines(connect: Connect, origin: Origin) -> None:
    half_lines(connect, origin, 2048, 0)


def never_reading(connect: Connect, origin: Origin) -> None:
    url = origin.serve("/long", numbered(1000))
    for _ in range(400):
        with suppress(OSError):
            connect().socket.sendall(b"".join(line(url, "flood", number) for number in range(100)))


def fetching(reply: object, count: int, agents: int = 2) -> Callable[[Connect, Origin], None]:
    def attack(connect: Connect, origin: Origin) -> None:
        origin.route("/", reply() if reply is floods.bomb else reply)
        client = connect()
        for number in range(count):
            client.start_fetch(origin.url(f"/?{number}", f"site{number % 11}.test"), agent=f"flood{number % agents}")

    return attack


def hanging_up(connect: Connect, origin: Origin) -> None:
    origin.route("/", dripping)
    for attempt in range(12):
        with connect() as client:
            for number in range(24):
                client.start_fetch(origin.url(f"/?{attempt}-{number}", f"site{number}.test"), agent="flood")
            time.sleep(SECONDS / 15)


NEIGHBOURS = {
    "500 half lines of 1 MB": half_lines,
    "2,048 idle half lines": idle_half_lines,
    "400 clients that never read": never_reading,
    "2 agents with 256 slow fetches each": fetching(dripping, 512),
    "48 compression bombs": fetching(floods.bomb, 48),
    "16 bodies in one-byte chunks": fetching(floods.in_tiny_chunks(b"a" * 200_000), 16),
    "callers that hang up on downloads": hanging_up,
}


def misbehave(name: str, path: Path, done: Event) -> None:
    with ExitStack() as held, closing(Origin()) as origin:
        NEIGHBOURS[name](lambda: held.enter_context(Client(path)), origin)
        done.wait()


def memory(gateway: Gateway) -> float:
    return pss_mib([gateway.process.pid, *gateway.workers()])


def observe(gateway: Gateway, origin: Origin) -> tuple[float, Counter[str], float]:
    """The p99 of a quiet agent's hits, what came of its fetches, and the most memory."""
    hits, fetches, peak, until = [], Counter[str](), 0.0, time.monotonic() + SECONDS
    while time.monotonic() < until:
        hits += round_trips(gateway.socket, [line(origin.url("/hit"), "quiet")] * 50, 0.004)
        fetches[outcome(gateway.fetch(origin.url(f"/new?{time.time()}"), agent="quiet"))] += 1
        peak = max(peak, memory(gateway))
    return quantiles(hits, n=100)[-1], fetches, peak


def soak(gateway: Gateway, origin: Origin) -> str:
    """One call in ten is for a new page, one is refused, and the rest are hits."""
    origin.route("/soak", lambda request: response(f"{request.target}\n{numbered(500)}"))
    kinds = ["/soak?{}", "ftp://refused/{}", *["/soak?hit{}"] * 8]
    paths = (kind.format(n % 50 if "hit" in kind else n) for n, kind in zip(range(SOAK_CALLS), itertools.cycle(kinds)))
    urls, sizes = [origin.url(path) if path[0] == "/" else path for path in paths], []
    for first in range(0, SOAK_CALLS, SOAK_CALLS // 20):
        asyncio.run(swarm(gateway.socket, AGENTS, urls[first : first + SOAK_CALLS // 20]))
        sizes.append(pss_mib([gateway.process.pid]))
    quarters = ", ".join(f"{mean(sizes[first : first + 5]):.0f}" for first in range(0, 20, 5))
    return f"The daemon's PSS in each quarter of {SOAK_CALLS:,} mixed calls: {quarters} MiB"


def resident_mib(gateway: Gateway, field: str) -> float:
    status = Path(f"/proc/{gateway.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def over_http(batches: int, bodies: int, *, is_late: bool = False) -> str:
    """Each case has a new daemon, since memory that an earlier case freed would hide its growth."""
    with closing(Dns()) as dns, closing(Origin()) as origin, closing(Gateway(dns, origin.url(""))) as gateway:
        port, token = programs.free_port(), "a-token"
        gateway.configure(mcp={"listen": f"127.0.0.1:{port}"}, agents={"flood": {"tokenSha256": token_hash(token)}})
        urls, batch = mcp_http.image_batch(origin)
        assert gateway.start().fetch(*urls)["ok"]
        if is_late:  # Every call waits for one slow page, so all have started and all end together.
            batch[0]["params"]["arguments"]["urls"] = [*urls[:4], origin.hold("/slow")]
        idle = resident_mib(gateway, "VmRSS")
        with ExitStack() as held:
            for _ in range(batches):
                held.enter_context(mcp_http.unread(port, token, batch))
            for _ in range(bodies):
                held.enter_context(mcp_http.half_sent(port, token))
            time.sleep(SECONDS / 2)
            origin.gate.set()
            time.sleep(SECONDS / 2)
            assert gateway.fetch(*urls, agent="quiet")["ok"]
            peak = resident_mib(gateway, "VmHWM")  # The kernel's own record, which misses no short peak.
    case = f"{batches} unread MCP batches of 50 image calls and {bodies} half-sent bodies"
    case += ", the calls ending together" if is_late else ""
    return f"{case}: idle {idle:.0f} MiB, peak {peak:.0f}, added {peak - idle:.0f} (the target is under 100)"


def main() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    socket.setdefaulttimeout(60)
    for batches, bodies in ((6, 0), (0, 250), (6, 250)):
        print(over_http(batches, bodies), flush=True)
    print(over_http(6, 0, is_late=True), flush=True)
    if "--only-mcp" in sys.argv:
        return
    with closing(Dns()) as dns, closing(Origin()) as origin, closing(Gateway(dns, origin.url(""))) as gateway:
        gateway.configure(budget={"perHour": None}, cache={"maxEntries": 2000})
        origin.serve("/new", "a new page")
        gateway.start().fetch(origin.serve("/hit", numbered(300)))
        calm, _, _ = observe(gateway, origin)
        print(
            f"In calm, a hit's p99 is {calm * 1000:.1f} ms. The targets are 10 times that, and 1,024 MiB.", flush=True
        )
        for name in NEIGHBOURS:
            done = multiprocessing.Event()
            (
                neighbour := multiprocessing.Process(target=misbehave, args=(name, gateway.socket, done), daemon=True)
            ).start()
            tail, fetches, peak = observe(gateway, origin)
            done.set()
            neighbour.join()
            time.sleep(3)
            figures = f"p99 {tail * 1000:.1f} ms ({tail / calm:.1f}x), fetches {dict(fetches)}, at most {peak:.0f} MiB"
            print(f"Beside {name}: {figures}, and {memory(gateway):.0f} after", flush=True)
        if "--no-soak" not in sys.argv:
            print(soak(gateway, origin))


if __name__ == "__main__":
    main()
