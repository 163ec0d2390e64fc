"""A full disk."""

import os
import resource
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from rig import eventually, numbered, page
from rig.daemon import WEBWARD, clean_environment, run

TEXT = numbered(1000)


def on_small_disks(gateway):
    """Start with the cache and the state each on a file system of its own, which only the daemon sees."""
    mount = 'for d in cache state; do mkdir -p "$0/$d" && mount -t tmpfs -o size=2m,mode=700 none "$0/$d" || exit; done'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mount}; exec "$@"', gateway.profile]
    if not shutil.which("unshare") or run(*wrapper, "true").returncode:
        pytest.skip("needs the right to make namespaces")
    gateway.command = wrapper + gateway.command
    return gateway.start()


@contextmanager
def filled(gateway, folders=("cache", "state"), *, has_reserve=False):
    fillers = [Path(f"/proc/{gateway.process.pid}/root{gateway.profile}", folder, "filler") for folder in folders]
    for filler in fillers:
        if not has_reserve:
            filler.with_name("reserve").write_bytes(b"")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2**21))
    yield
    for filler in fillers:
        filler.unlink()


@contextmanager
def no_file_may_grow(gateway):
    """Needs no rights, and stops the daemon's log too."""
    before = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    yield
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("full", [filled, no_file_may_grow])
def test_on_a_full_disk_nothing_leaves_unpaid_reading_goes_on_and_no_restart_is_needed(unstarted, origin, full):
    gateway = on_small_disks(unstarted) if full is filled else unstarted.start()
    stored = gateway.fetch(cached := origin.serve("/cached", TEXT))["data"]["responseId"]
    with gateway.connect() as client:
        client.start_fetch(origin.hold("/paid"))
        eventually(lambda: origin.hits("/paid"))
        with full(gateway):
            origin.gate.set()
            assert [page(reply)["content"] for reply in client.read_rest()] == ["held page"]
            error = gateway.fetch(url := origin.serve("/unpaid", "later"))["error"]
            assert (error["code"], "free space" in error["message"], origin.hits("/unpaid")) == ("internal", True, 0)
            assert gateway.fetch(cached)["data"]["responseId"] == stored
            assert gateway.get(stored, offset=30_000)["data"]["content"] == TEXT[30_000:]
    assert [page(gateway.fetch(url))["cached"] for _ in range(2)] == [False, True]
    assert gateway.spent() == len(origin.requests) == 3
    assert [row["code"] for row in gateway.audit(10)] == [None, None, "internal", None, None, None, None]
    assert not list(Path(f"/proc/{gateway.process.pid}/root{gateway.profile}").rglob("*.damaged"))
    assert gateway.stop() == 0


def test_the_reserve_lets_fetches_go_on_and_the_operator_see_and_mend_a_full_disk(unstarted, origin):
    gateway = on_small_disks(unstarted)
    for number in range(8):
        gateway.fetch(origin.serve(f"/{number}", os.urandom(30_000).hex()))
    with filled(gateway, has_reserve=True):
        assert page(gateway.fetch(origin.serve("/new", "fetched")))["content"] == "fetched"
        assert (gateway.cli("status").returncode, "/new" in gateway.cli("log").stdout) == (0, True)
        failed = [
            line.split()[1] for line in gateway.cli("doctor", "--offline").stdout.splitlines() if line[:4] == "fail"
        ]
        assert failed == ["disk"]
        assert gateway.admin("cache_clear")["removed"] == 8


def test_a_deleted_cache_folder_is_made_again_and_what_follows_is_kept(unstarted, origin):
    gateway = unstarted.start()
    gateway.fetch(origin.serve("/old", "The old lighthouse stands on the cliff."))
    assert "cliff" in gateway.kept(question="old lighthouse")["text"]
    shutil.rmtree(gateway.profile / "cache")
    eventually(lambda: "was deleted" in gateway.log and (gateway.profile / "cache/cache.db").exists())
    gateway.fetch(url := origin.serve("/new", "The new lighthouse stands on the pier."))
    assert [each["url"] for each in gateway.kept(question="lighthouse")["data"]["passages"]] == [url]
    gateway.stop()
    assert page(gateway.start().fetch(url))["cached"]


def test_with_only_the_caches_disk_full_pages_are_served_without_an_id(unstarted, origin):
    gateway = on_small_disks(unstarted)
    assert gateway.fetch(origin.serve("/warm", "up"))["ok"]
    with filled(gateway, ["cache"]):
        reply = gateway.fetch(url := origin.serve("/", TEXT))
        assert TEXT.startswith(page(reply)["content"])
        assert "responseId" not in reply["data"]
    assert gateway.get(gateway.fetch(url)["data"]["responseId"])["ok"]


def test_a_start_on_a_full_disk_says_so_and_leaves_nothing_in_the_way(unstarted, origin):
    environment = clean_environment(PYTHONDONTWRITEBYTECODE="1")
    for room in (0, 1000, 40_000):
        refused = run("prlimit", f"--fsize={room}", WEBWARD, "serve", "--profile", unstarted.profile, env=environment)
        assert (refused.returncode, "free space" in refused.stderr) == (4, True), refused.stderr
    assert unstarted.start().fetch(origin.serve("/", "fine"))["ok"]
    assert not list(unstarted.profile.rglob("*.damaged"))
