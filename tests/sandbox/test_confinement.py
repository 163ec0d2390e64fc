"""What a command under `webward run` can read, write and outlive."""

import fcntl
import os
import pty
import signal
import socket
import struct
import sys
import tempfile
import termios
from contextlib import closing
from pathlib import Path

import pytest

from rig.daemon import run

pytestmark = pytest.mark.slow

CONNECT = """
import socket, sys
for path in sys.argv[1:]:
    if socket.socket(socket.AF_UNIX).connect_ex(path) == 0:
        print(path)
"""
AT_A_TERMINAL = """
import fcntl, os, select, signal, sys, termios
try:
    fcntl.ioctl(0, termios.TIOCSTI, b"x")
except PermissionError:
    print("no typing")
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupted\\n"))
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"%d wide\\n" % os.get_terminal_size().columns))
print("ready", flush=True)
terminal = open("/dev/tty")
# Python would not run the handler of a signal that came just before a blocking read.
while not select.select([terminal], [], [], 0.05)[0]:
    pass
sys.exit(int(terminal.readline()))
"""


def test_webwards_secrets_are_out_of_sight_even_in_folders_that_are_given(box, gateway, key):
    (file := box.home / "wiki-token").write_text(key)
    (box.home / "notes").write_text("plain notes")
    credentials = [
        {"origin": "a.test", "agents": ["coder"], **source} for source in ({"file": str(file)}, {"env": "WIKI"})
    ]
    gateway.configure(agents={"coder": {}}, exaApiKey=key, credentials=credentials)
    look = f"cat {gateway.settings} ~/wiki-token ~/notes /proc/*/environ; ls {gateway.profile}/*; env"
    secrets = dict.fromkeys(("BRAVE_API_KEY", "WIKI", "WEBWARD_TOKEN"), key)
    printed = box.shell(look, environment=secrets, options=["--read", box.home, "--read", gateway.profile]).stdout
    assert (key in printed, "cache.db" in printed, "plain notes" in printed) == (False, False, True)


def test_a_sandbox_that_may_write_to_tmp_has_no_way_into_a_later_one(box):
    sockets = "find /tmp -maxdepth 2 -path '/tmp/webward-*' -newer started -type s"
    with box.start("sh", "-c", f"touch started; echo; read _; {sockets}", options=["--write", "/tmp"]) as first:
        first.stdout.readline()
        with box.start("sh", "-c", "echo; read _") as second:
            second.stdout.readline()
            assert first.communicate("\n", 20)[0] == ""


def test_a_working_folder_that_was_deleted_is_named_as_the_fault(box):
    assert "working folder" in box.run("true", preexec_fn=box.work.rmdir).stderr


def test_no_socket_outside_can_be_opened(box, gateway):
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # Short, for the sockets' sake.
        (work := Path(home, "work")).mkdir()
        names = [f"{home}/agent.sock", f"{work}/docker.sock"]
        with closing(socket.socket(socket.AF_UNIX)) as first, closing(socket.socket(socket.AF_UNIX)) as second:
            for server, name in zip((first, second), names, strict=True):
                server.bind(name)
                server.listen()
            names += [gateway.socket, gateway.profile / "admin.sock"]
            done = box.run("python", "-c", CONNECT, *names, cwd=work, environment={"HOME": home})
    assert (done.returncode, done.stdout) == (0, "")


def test_only_the_named_places_are_writable(box, tmp_path):
    (extra := tmp_path / "extra").mkdir()
    private, package = f"/tmp/{tmp_path.name}-private", Path(__file__).parents[2] / "gateway"
    places = [box.work / "a", extra / "a", private, box.home / ".bashrc", "/etc/a", "/a", package / "a"]
    script = "".join(f"touch {place} && echo {place};" for place in places)
    assert box.shell(script, options=["--write", extra, "--write", package.parent]).stdout.split() == list(
        map(str, places[:4])
    )
    assert [os.path.exists(place) for place in places[:4]] == [True, True, False, False]  # noqa: PTH110


def test_stdin_and_the_exit_status_pass_through(box):
    done = box.shell("cat; yes | head -1; exit 7", stdin="typed\n")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (7, "typed\ny\n", 1)
    assert (box.run("no-such-command").returncode, box.shell("kill -9 $$").returncode) == (127, 137)


def test_the_terminal_passes_through_and_cannot_be_typed_into(box):
    ours, theirs = pty.openpty()
    seen = bytearray()

    def expect(words):
        while words not in seen:
            seen.extend(os.read(ours, 999))

    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY)

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with box.start(
        "python", "-c", AT_A_TERMINAL, start_new_session=True, preexec_fn=take_terminal, **streams
    ) as process:
        expect(b"ready")
        os.write(ours, b"\x03")
        expect(b"interrupted")
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 30, 99, 0, 0))
        expect(b"99 wide")
        os.write(ours, b"5\n")
    assert (process.returncode, seen.count(b"interrupted"), b"no typing" in seen) == (5, 1, True)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 3), (signal.SIGINT, 3), (signal.SIGKILL, -9)])
def test_signals_are_passed_on_and_nothing_outlives_it(box, number, status):
    script = "trap 'exit 3' TERM INT; setsid flock held sh -c 'echo ready; exec sleep 100' & wait"
    with box.start("sh", "-c", script) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert process.wait(20) == status
        assert process.stdout.read() == ""  # It ends only once no process has the pipe.


def test_what_cannot_be_confined_is_never_run(box, tmp_path):
    (broken := tmp_path / "bin/bwrap").parent.mkdir()
    broken.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
    broken.chmod(0o755)
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/unshare").symlink_to("/usr/bin/unshare")
    for more, words in (
        ({"agent": "typo"}, "webward agent add typo"),
        ({"cwd": box.home}, "--write ."),
        ({"cwd": box.gateway.profile}, "webward's own files"),
        ({"environment": {"PATH": str(tmp_path / "bare")}}, "apt install bubblewrap"),
        ({"environment": {"PATH": f"{broken.parent}:/usr/bin"}}, "user namespaces"),
    ):
        done = box.run("/bin/echo", "ran", **more)
        assert (done.returncode > 0, done.stdout, words in done.stderr) == (True, "", True), done.stderr


def test_an_agents_own_socket_admits_another_user_only_where_it_is_mounted(gateway, origin):
    gateway.configure(agents={"boxed": {"socket": True}})
    own = gateway.profile / "agents/boxed/gateway.sock"
    gateway.call(op="tools")  # Any call loads the settings.
    assert [path.stat().st_mode & 0o777 for path in (own, *own.parents[:2])] == [0o666, 0o755, 0o700]
    if os.geteuid() == 0:
        ping = "import os, socket; os.setuid(1234); s = socket.socket(1); s.connect('gateway.sock');"
        ping += """s.sendall(b'{"id":1,"op":"ping"}\\n'); print(s.recv(99))"""
        assert '"ok":true' in run("env", "-C", own.parent, sys.executable, "-c", ping).stdout
