"""How soon `webward mcp` lists its tools, and the memory of eight connected agents, beside mcp-server-fetch."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from statistics import median

from bench.speed.clients import pss_mib
from rig.daemon import WEBWARD, Gateway
from rig.dns import Dns
from rig.web import HTML, Origin

AGENTS = 8
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def ask(server: subprocess.Popen, method: str, parameters: dict, **fields: int) -> dict:
    server.stdin.write(
        json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters, **fields}).encode() + b"\n"
    )
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"] if fields else {}


def measure(command: list, tool: str, url: str, others: object = list) -> str:
    """`others` gives the ids of the processes that the servers share."""
    seconds, pids = [], []
    with ExitStack() as running:
        for number in range(AGENTS):
            began = time.perf_counter()
            server = running.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            running.callback(server.kill)
            ask(server, "initialize", HELLO, id=0)
            ask(server, "notifications/initialized", {})
            assert ask(server, "tools/list", {}, id=1)["tools"]
            seconds.append(time.perf_counter() - began)
            assert not ask(server, "tools/call", {"name": tool, "arguments": {"url": f"{url}?{number}"}}, id=2).get(
                "isError"
            )
            pids.append(server.pid)
        memory = pss_mib([*pids, *others()])
        return f"tools listed in {median(seconds) * 1000:.0f} ms; {memory:.0f} MiB for {AGENTS} agents"


def main() -> None:
    with closing(Dns()) as dns, closing(Origin()) as origin, closing(Gateway(dns, origin.url(""))) as gateway:
        url = origin.serve("/", "<h1>Tides</h1>" + "<p>The tide turns twice a day.</p>" * 200, "127.0.0.1", type=HTML)
        command = [WEBWARD, "mcp", "--profile", gateway.start().profile]
        ours = measure(command, "fetch_content", url, lambda: [gateway.process.pid, *gateway.workers()])
        print(f"webward, with its daemon and workers: {ours}  [targets: 300 ms and 350 MiB]")
        origin.serve("/", "The tide turns twice a day.")  # For HTML, the peer would install packages from npm.
        peer = [sys.argv[1], "--ignore-robots-txt", "--allow-private-ips"]
        print(f"mcp-server-fetch: {measure(peer, 'fetch', url)}")


if __name__ == "__main__":
    main()
