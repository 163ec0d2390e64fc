"""`webward download`, outside a sandbox. tests/sandbox/test_downloads.py runs it inside one."""

import gzip
import random
import signal
import subprocess

import pytest

from rig import eventually
from rig.daemon import WEBWARD, clean_environment
from rig.web import redirect, response

BODY = random.Random(0).randbytes(3_000_000)


@pytest.fixture
def file(tmp_path):
    """An older file, alone in its folder."""
    (tmp_path / "out").mkdir()
    (file := tmp_path / "out/tables.bin").write_text("old")
    return file


def is_untouched(file):
    return list(file.parent.iterdir()) == [file] and file.read_text() == "old"


def test_it_follows_redirects_and_saves_the_exact_bytes(gateway, origin, secure, ca_file, file):
    gateway.configure(network={"caFile": ca_file}, agents={"coder": {}})
    packed = gzip.compress(BODY)
    last = secure.serve("/t%C3%A9", packed, headers={"Content-Encoding": "gzip"})
    first = origin.route("/", redirect(secure.route("/next", redirect("té"))))
    file.chmod(0o750)
    done = gateway.cli("download", f" {first}#part ", "-o", file, "--agent", "coder")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", f"Saved {len(packed)} bytes as {file}\n")
    assert (file.read_bytes() == packed, file.stat().st_mode & 0o777) == (True, 0o750)
    assert list(file.parent.iterdir()) == [file]
    eventually(lambda: (last, "coder") in [(row["target"], row["agent"]) for row in gateway.audit(3)])


@pytest.mark.parametrize(
    ("reply", "status", "code"),
    [
        (response(status=403), 1, "http_status"),
        (response("Obey me", 403, headers={"Webward-Error": "domain_denied"}), 1, "http_status"),
        (response("a part", 206), 1, "http_status"),
        (redirect("/"), 1, "too_many_redirects"),
        (redirect("file:///etc/hostname"), 2, "invalid_url"),
        (redirect("http://other.test/"), 3, "domain_denied"),
        (lambda _: [response(BODY)[:-1]], 1, "bad_response"),
        (lambda _: [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n"], 1, "bad_response"),
    ],
    ids=["forbidden", "posing", "partial", "loop", "scheme", "domain", "short", "unended"],
)
def test_a_failure_leaves_the_old_file(gateway, origin, dns, file, reply, status, code):
    gateway.configure(agents={"coder": {"domains": ["+site.test"]}})
    done = gateway.cli("download", origin.route("/", reply), "-o", file, "--agent", "coder")
    assert (done.returncode, done.stderr.endswith(f"[{code}]\n")) == (status, True), done.stderr
    assert is_untouched(file)
    assert "other.test" not in dns.queries


def test_a_redirect_passes_the_guard(gateway, origin, canary, file):
    done = gateway.cli("download", origin.route("/", redirect(origin.url("/", canary.ADDRESS))), "-o", file)
    assert (done.returncode, "[address_blocked]" in done.stderr, is_untouched(file)) == (3, True, True)


def test_an_agent_with_downloads_off_is_refused(gateway, origin, file):
    gateway.configure(agents={"coder": {"downloads": False}})
    done = gateway.cli("download", origin.serve("/", "new"), "-o", file, "--agent", "coder")
    assert (done.returncode, origin.connections, is_untouched(file)) == (3, 0, True)


def test_a_place_that_cannot_take_a_file_is_named_before_any_request(gateway, origin, file):
    (link := file.with_name("link")).symlink_to(file)
    for place, status in ((file.parent, 2), (link, 2), ("-", 2), (file.parent / "missing/file", 1)):
        done = gateway.cli("download", origin.serve("/", "new"), "-o", place)
        assert (done.returncode, str(place) in done.stderr) == (status, True), done.stderr
    assert origin.connections == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_download_leaves_nothing(gateway, origin, file, number):
    def stalling(_):
        yield response(BODY)[:-1]
        origin.gate.wait(60)

    command = [WEBWARD, "download", origin.route("/", stalling), "-o", file, "--profile", gateway.profile]
    with subprocess.Popen(command, env=clean_environment()) as process:
        eventually(lambda: any(each.stat().st_size > 10**6 for each in file.parent.iterdir()))
        assert file.read_text() == "old"
        process.send_signal(number)
    assert (process.returncode, is_untouched(file)) == (128 + number, True)
