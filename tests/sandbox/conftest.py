import os
import subprocess
import sys
from pathlib import Path

import pytest

from rig.daemon import WEBWARD, clean_environment

# For root: drop every privilege but keep the same files, which is how an ordinary user runs bubblewrap.
AS_A_USER = ["unshare", "--map-user=1234", "--map-group=1234"] if os.geteuid() == 0 else []


class Box:
    """Runs commands as the agent coder, in a working folder and with a home of the test's own."""

    def __init__(self, gateway, folder):
        self.gateway, self.work, self.home = gateway, folder / "work", folder / "home"
        self.work.mkdir()
        self.home.mkdir()

    def start(self, *command, options=(), environment=None, agent="coder", **more):
        words = [
            *AS_A_USER,
            WEBWARD,
            "run",
            "--profile",
            self.gateway.profile,
            "--agent",
            agent,
            *options,
            "--",
            *command,
        ]
        own = {"HOME": str(self.home), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = clean_environment(**own | (environment or {}))
        return subprocess.Popen(
            list(map(str, words)), env=environment, text=True, **{"cwd": self.work} | streams | more
        )

    def run(self, *command, stdin="", **more):
        with self.start(*command, **more) as process:
            stdout, stderr = process.communicate(stdin, 90)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def shell(self, script, **more):
        return self.run("sh", "-c", script, **more)


@pytest.fixture
def box(gateway, bwrap, tmp_path):
    gateway.configure(agents={"coder": {}})
    return Box(gateway, tmp_path)
