"""The daemon, with its providers at the test's mocks: `launcher.py PROFILE MOCK_ORIGIN`."""

import sys
from pathlib import Path

from gateway.daemon.lifecycle import Daemon
from gateway.paths import locate
from gateway.search.providers import Endpoints

profile, mocks = sys.argv[1:]
endpoints = Endpoints(exa=f"{mocks}/exa", exa_keyless=f"{mocks}/mcp", brave=f"{mocks}/brave")
Daemon(locate(Path(profile)), endpoints).serve(on_ready=lambda: print("ready", flush=True))
