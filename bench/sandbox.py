"""What `webward run` adds to a command's start, and a tunnel's throughput beside tinyproxy's."""

import itertools
import multiprocessing
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from bench.speed.clients import line, round_trips
from rig import programs
from rig.daemon import WEBWARD, Gateway
from rig.dns import Dns
from rig.web import Origin

GIGABYTE = 10**9


def serve_gigabytes(listener: socket.socket) -> None:
    piece = bytes(10**6)
    while True:
        with listener.accept()[0] as client:
            client.recv(9999)
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % GIGABYTE)
            for _ in range(GIGABYTE // len(piece)):
                client.sendall(piece)


def seconds(command: list, folder: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    return time.perf_counter() - began


def main() -> None:
    listener, tiny = socket.create_server(("127.0.0.1", 0)), programs.free_port()
    multiprocessing.Process(target=serve_gigabytes, args=(listener,), daemon=True).start()
    host = f"127.0.0.1:{listener.getsockname()[1]}"
    curl = ["curl", "-sSf", "-p", "--noproxy", "", "-o", "/dev/null", "-w", "%{speed_download}", f"http://{host}/"]
    with (
        closing(Dns()) as dns,
        closing(Origin()) as origin,
        closing(Gateway(dns, origin.url(""))) as gateway,
        tempfile.TemporaryDirectory() as folder,
    ):
        gateway.configure(agents={"coder": {"tunnels": [host]}})
        inside = [WEBWARD, "run", "--profile", gateway.start().profile, "--agent", "coder", "--"]
        extra = median(seconds([*inside, "true"], folder) - seconds(["true"], folder) for _ in range(20))
        print(f"Start: {extra * 1000:.0f} ms more than the bare command  [aim: 300 ms]")

        Path(folder, "tiny.conf").write_text(f"Port {tiny}\nListen 127.0.0.1\nLogLevel Critical\n")
        with programs.serving(tiny, "tinyproxy", "-d", "-c", Path(folder, "tiny.conf")):
            commands = [*inside, *curl], [*curl, "-x", f"127.0.0.1:{tiny}"]
            rounds = [[float(subprocess.check_output(each, cwd=folder)) / 1e6 for each in commands] for _ in range(5)]
        print("1 GB: {:,.0f} MB/s, to tinyproxy's {:,.0f}".format(*map(median, zip(*rounds, strict=True))))

        gateway.fetch(url := origin.serve("/", "a line of a page\n" * 500))
        calm = round_trips(gateway.socket, [line(url, "reader")] * 1000, 0.001)
        with subprocess.Popen(
            [*inside, *curl, *["-o", "/dev/null", curl[-1]] * 4], cwd=folder, stdout=subprocess.DEVNULL
        ) as transfer:
            busy = round_trips(
                gateway.socket,
                itertools.takewhile(lambda _: transfer.poll() is None, itertools.repeat(line(url, "reader"))),
                0.001,
            )
        for name, times in (("calm", calm), ("during transfers", busy)):
            print(
                f"A hit, {name}: median {median(times) * 1000:.2f} ms, p99 {quantiles(times, n=100)[-1] * 1000:.2f} ms"
            )


if __name__ == "__main__":
    main()
