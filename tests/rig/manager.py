"""A real systemd user manager, in a cgroup and a mount namespace of its own, that knows only the test's units."""

import os
import subprocess
from pathlib import Path

from rig import eventually
from rig.daemon import run

# systemd refuses to run unless /run says that it booted the machine. Credentials need shared mounts.
_INSIDE = """mount --make-rshared / && mount -t tmpfs tmpfs /run &&
    mkdir -p /run/systemd/system /run/systemd/unit-root && mount -t cgroup2 none /sys/fs/cgroup &&
    exec /lib/systemd/systemd --user"""


class UnavailableError(Exception):
    pass


class Manager:
    def __init__(self, environment):
        self._environment = environment
        home = Path(environment["HOME"])
        self.units, stubs = home / ".config/systemd/user", home / "stubs"
        stubs.mkdir()
        for target in ("default", "basic", "sockets"):
            (stubs / f"{target}.target").write_text("[Unit]\nDescription=stub\n")
        self._cgroup = _new_cgroup(home.name)
        generators = dict.fromkeys(("SYSTEMD_GENERATOR_PATH", "SYSTEMD_ENVIRONMENT_GENERATOR_PATH"), "/run/none")
        enter = 'echo $$ > "$0/cgroup.procs" && exec unshare --mount --cgroup sh -c "$1"'
        self._process = subprocess.Popen(
            ["sh", "-c", enter, self._cgroup, _INSIDE],
            env=environment | generators | {"SYSTEMD_UNIT_PATH": f"{self.units}:{stubs}"},
        )
        eventually(lambda: self._process.poll() is not None or self.show("ActiveState", "default.target") == "active")
        if self._process.poll() is not None:
            self.close()
            raise UnavailableError

    def ctl(self, *words):
        return run("systemctl", "--user", *words, env=self._environment)

    def show(self, name, unit="webward.service"):
        return self.ctl("show", "--value", f"--property={name}", unit).stdout.strip()

    def close(self):
        (self._cgroup / "cgroup.kill").write_text("1")
        self._process.wait()
        eventually(lambda: "populated 0" in (self._cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            Path(folder).rmdir()


def _new_cgroup(name):
    mounts = run("findmnt", "--noheadings", "--types", "cgroup2", "--output", "TARGET").stdout.split()
    own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    if os.geteuid() or not mounts:
        raise UnavailableError
    cgroup = Path(mounts[0] + own, name)
    try:
        cgroup.mkdir()
    except OSError as error:
        raise UnavailableError from error
    if not (cgroup / "cgroup.kill").exists():
        cgroup.rmdir()
        raise UnavailableError
    return cgroup
