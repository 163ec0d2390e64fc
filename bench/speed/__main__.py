import argparse
import platform
import random
import re
import resource
from contextlib import closing
from pathlib import Path

from bench import corpus
from bench.speed import measures, peers, servers
from bench.speed.big_pages import big_pages
from bench.speed.measures import Bench
from rig.dns import Dns

MEASURES = {**measures.MEASURES, "big_pages": big_pages}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("data", type=Path, help="a copy of WCXB")
    parser.add_argument("peer", type=Path, help="the mcp-server-fetch program")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, most_files), most_files))
    samples = corpus.load(options.data)
    random.Random(0).shuffle(samples)
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{peers.CORES} cores of {processor[1] if processor else platform.machine()}", end=", ")
    print(f"Python {platform.python_version()}, {len(samples):,} pages", flush=True)
    with servers.origin(samples) as port, closing(Dns()) as dns:
        bench = Bench(samples, port, dns, options.peer.absolute())
        for name in options.only:
            for measure, figure, target, is_met in MEASURES[name](bench):
                verdict = "" if is_met is None else f"  [target {target}: {'met' if is_met else 'MISSED'}]"
                print(f"{measure}: {figure}{verdict}", flush=True)


if __name__ == "__main__":
    main()
