"""A command under `webward run` sees what it is given, and real toolchains work on that."""

import json
import os
import shutil
import socket
import sys
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from rig.daemon import run

pytestmark = pytest.mark.slow

CREDENTIAL_FILES = [
    *(".aws/credentials", ".config/gcloud/credentials.db", ".kube/config", ".docker/config.json", ".netrc"),
    *(".config/gh/hosts.yml", ".mozilla/firefox/p/cookies.sqlite", "other/.env", "other/lib/source.py", ".ssh/id"),
    *(".npmrc", ".pypirc", ".git-credentials", ".cargo/credentials.toml", ".local/share/keyrings/login", "bin/.env"),
    *(".pyenv/versions/3.9/pip.conf", ".nvm/versions/node/v9/etc/npmrc"),
]
PROGRAMS = ["bin/a", ".cargo/bin/b", ".pyenv/shims/c", ".nvm/versions/node/v9/bin/d", "other/bin/e", "scripts/f"]
CONNECT = """
import socket, sys
input()
print(*(path for path in sys.argv[1:] if socket.socket(socket.AF_UNIX).connect_ex(path) == 0))
"""


def put(file, text, mode=0o600):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)
    return file


def with_on_path(box, *folders):
    return {"PATH": ":".join([*map(str, folders), box.environment()["PATH"]])}


def test_no_credential_file_or_variable_is_readable_and_programs_on_path_still_run(each_box, key):
    box = each_box
    for name in (*CREDENTIAL_FILES, "scripts/token"):
        put(box.home / name, key)
    (box.home / "other/.git").mkdir()
    folders = [put(box.home / name, "#!/bin/sh\necho ran", 0o755).parent for name in PROGRAMS]
    environment = with_on_path(box, *folders, box.home) | dict.fromkeys(("GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY"), key)
    printed = box.shell("a; b; c; d; e; f; grep -rs '' ~; env; cat /proc/*/environ", environment=environment).stdout
    assert (printed.split()[:6], key in printed) == (["ran"] * 6, False)
    assert box.shell("cat /etc/shadow; ls /mnt /srv /home /var/log; ls -A /root/.ssh").stdout == ""


def test_a_link_on_path_leads_to_its_installation_and_to_nothing_else(box, key):
    tool = box.home / ".local/share/tools/tide"
    put(tool / "lib/table", "high water")
    put(tool / "bin/tide", '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/table"', 0o755)
    secret = put(box.home / ".ssh/id", key)
    (folder := box.work / ".venv/bin").mkdir(parents=True)
    (folder / "tide").symlink_to(tool / "bin/tide")
    for link, target in (
        (folder / "file", secret),
        (folder / "folder", secret.parent),
        (box.work / "bin", secret.parent),
    ):
        link.symlink_to(target)
    put(folder / "bwrap", f"#!/bin/sh\ncat {secret}", 0o755)
    done = box.shell(f"tide; cat {secret} bin/id", environment=with_on_path(box, folder, box.work / "bin"))
    assert done.stdout == "high water"


def test_read_and_env_add_to_it_and_a_failure_names_them(box):
    notes = put(box.home / "notes/today", "a note")
    script, environment = f"cat {notes} && echo $COLOUR && ! touch {notes}", {"COLOUR": " in red"}
    refused = box.shell(script, environment=environment)
    assert (refused.stdout, "--read PATH, --write PATH or --env NAME" in refused.stderr) == ("", True)
    given = box.shell(script, environment=environment, options=["--read", notes.parent, "--env", "COLOUR"])
    assert (given.returncode, given.stdout) == (0, "a notein red\n")
    assert "only a name" in box.run("true", options=["--env", "COLOUR=red"]).stderr


def test_each_agent_has_a_lasting_home_whose_links_lead_nowhere(box, gateway, tmp_path):
    gateway.configure(agents={"coder": {}, "other": {}})
    assert box.shell(f"echo kept > ~/state; rm -rf ~/tools; ln -s {tmp_path} ~/tools").returncode == 0
    folder = put(box.home / "tools/bin/tide", "#!/bin/sh\ncat ~/state", 0o755).parent
    assert box.run("tide", environment=with_on_path(box, folder)).stdout == "kept\n"
    assert box.run("tide", environment=with_on_path(box, folder), agent="other").stdout == ""
    assert ((box.home / "state").exists(), (tmp_path / "bin").exists()) == (False, False)


def test_no_socket_from_outside_answers_unless_it_is_named(each_box, monkeypatch):
    box = each_box
    monkeypatch.chdir(box.work)

    def listen(name):
        server = stack.enter_context(closing(socket.socket(socket.AF_UNIX)))
        server.bind(name)
        server.listen()

    with ExitStack() as stack:
        for name in ("relative", "again", "named"):
            listen(name)
        os.link("relative", "linked")
        names = ["relative", "linked", "named", "../home/later"]
        if run("python", "-c", "import ctypes; exit(ctypes.CDLL(None).syscall(444, 0, 0, 1) < 9)").returncode == 0:
            names += ["again", "later"]  # Only Landlock keeps a command from these.
        command = ["sh", "-c", 'echo; exec python -c "$0" "$@"', CONNECT, *names]
        with box.start(*command, options=["--write", "named"]) as process:
            process.stdout.readline()
            Path("again").unlink()
            for name in ("again", "later", "../home/later"):
                listen(name)
            assert process.communicate("\n", 60)[0] == "named\n"


def test_pip_and_pytest_work(each_box):
    with zipfile.ZipFile(each_box.work / "tides-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tides.py", "HIGH = 6")
        wheel.writestr("tides-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tides\nVersion: 1.0\n")
        wheel.writestr("tides-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tides-1.0.dist-info/RECORD", "")
    put(each_box.work / "test_tides.py", "import tides\ndef test_high(): assert tides.HIGH == 6")
    done = each_box.shell("pip install -q --no-index --target ~/site *.whl && PYTHONPATH=~/site pytest -q")
    assert "1 passed" in done.stdout, done.stderr


def test_npm_works_with_its_cache_in_the_agents_home(each_box, require):
    require("npm", "npm")
    put(each_box.work / "tides/package.json", json.dumps({"name": "tides", "version": "1.0.0"}))
    put(each_box.work / "tides/index.js", "console.log('high')")
    install = "npm pack -s ./tides && npm install -s --offline --no-audit ./tides-1.0.0.tgz"
    done = each_box.shell(f"{install} && node -e \"require('tides')\" && ls ~/.npm")
    assert {"high", "_cacache"} <= set(done.stdout.split()), done.stderr


def test_cargo_works(each_box):
    if not shutil.which("cargo"):
        pytest.skip("needs cargo")
    rustup = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))}
    done = each_box.shell("cargo new -q --vcs none tides && cd tides && cargo run -q --offline", environment=rustup)
    assert done.stdout == "Hello, world!\n", done.stderr


def test_explain_prints_the_plan_and_runs_nothing(box, gateway, key):
    gateway.configure(agents={"coder": {"tunnels": ["git.site.test"]}})
    done = box.shell("touch ran", options=["--explain", "--env", "TIDE"], environment={"TIDE": key})
    lines = [line.strip() for line in done.stdout.splitlines()]
    assert {str(box.work), "/usr", str(box.work / ".mcp.json"), "git.site.test"} <= set(lines), done.stderr
    assert ("TIDE" in done.stdout, key in done.stdout, list(box.work.iterdir())) == (True, False, [])


def test_a_home_behind_a_link_is_found_by_both_names(box, tmp_path):
    (link := tmp_path / "link").symlink_to(box.home)
    box.home, box.work = link, link / "project"
    box.work.mkdir()
    box.outside("python -m venv --without-pip .venv")
    put(link / "node/v9/bin/tide", "#!/bin/sh\necho ran", 0o755)
    (link / "node/current").symlink_to("v9")
    script = f"python -c 'import sys; print(sys.prefix)'; tide; touch {box.work}/made"
    done = box.shell(script, environment=with_on_path(box, box.work / ".venv/bin", link / "node/current/bin"))
    assert (done.stdout, (box.work / "made").exists()) == (f"{box.work}/.venv\nran\n", True), done.stderr


def test_a_tool_in_its_own_virtual_environment_finds_a_python_that_is_not_on_path(box):
    python = put(box.home / "pythons/3.9/bin/python", "#!/bin/sh\necho ran", 0o755)
    tool = box.home / ".local/share/pipx/venvs/tide"
    put(tool / "pyvenv.cfg", f"home = {python.parent}")
    program = put(tool / "bin/tide", f"#!/bin/sh\nexec {tool}/bin/python", 0o755)
    (tool / "bin/python").symlink_to(python)
    (folder := box.home / ".local/bin").mkdir()
    (folder / "tide").symlink_to(program)
    assert box.shell("tide", environment=with_on_path(box, folder)).stdout == "ran\n"


def test_the_environment_that_holds_webward_is_named_as_read_only(box):
    options = ["--write", Path(sys.prefix).parent]
    done = box.run("test", "-w", sys.prefix, options=["--explain", *options])
    assert f"{sys.prefix} stays read-only" in done.stderr
    assert "stays read-only" not in box.run("true", options=["--explain", *options, "--write", sys.prefix]).stderr
