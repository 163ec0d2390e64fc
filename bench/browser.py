"""Render time and memory, beside plain Playwright on the same Chromium and the same pages."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from statistics import median

from playwright.sync_api import sync_playwright

from bench.speed.clients import pss_mib
from rig import apps, page
from rig.console import BROWSER_FLAGS
from rig.daemon import Gateway
from rig.dns import Dns
from rig.processes import descendants
from rig.web import Origin

ROUNDS = 9
SITES = {apps.docsify: "lighthouse", apps.swagger: "Reserve a berth", apps.react: "flowerpot"}


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def compare(dns: Dns, url: str, words: str) -> str:
    """Playwright waits for the network to be idle, since a reader of any page cannot know which words to wait for."""
    with closing(Gateway(dns, url)) as gateway, sync_playwright() as playwright:
        gateway.configure(browser={"enabled": True})
        gateway.start().fetch(f"{url}missing")
        unused = [gateway.process.pid, *descendants(gateway.process.pid)]
        before, launched = pss_mib(unused), []

        def ours() -> None:
            # A new query makes it a miss, and leaves the scripts cached.
            assert words in page(gateway.fetch(f"{url}?{time.time()}"))["content"]

        def theirs(wait_until: str = "networkidle") -> None:
            if not launched:
                launched.append(
                    playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)
                )
            with closing(launched[0].new_context()) as context:
                tab = context.new_page()
                tab.goto(url, wait_until=wait_until)
                tab.get_by_text(words).first.wait_for()
                assert words in tab.content()

        cold = timed(ours), timed(theirs)
        rounds = [(timed(ours), timed(theirs), timed(lambda: theirs("commit"))) for _ in range(ROUNDS)]
        warm, idle, knowing = map(median, zip(*rounds, strict=True))
        own = [gateway.process.pid, *descendants(gateway.process.pid)]
        memory = pss_mib(own) - before, pss_mib(set(descendants(os.getpid())) - set(own))
    return (
        f"cold {cold[0]:.2f} s to {cold[1]:.2f}; warm {warm:.2f} s to {idle:.2f} ({warm / idle:.2f}x), or to "
        f"{knowing:.2f} if it knows what to wait for ({warm / knowing:.2f}x); {memory[0]:.0f} MiB to {memory[1]:.0f}"
    )


def main() -> None:
    print("Each pair is webward to Playwright. The target is a warm render in at most 1.5 times its time.")
    with closing(Dns()) as dns, closing(Origin()) as origin:
        for site, words in SITES.items():
            print(f"{site.__name__}: {compare(dns, site(origin).replace('site.test', '127.0.0.1'), words)}", flush=True)


if __name__ == "__main__":
    main()
