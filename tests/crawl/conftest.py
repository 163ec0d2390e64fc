import pytest

from rig import eventually
from rig.sites import Site, remove_collections


@pytest.fixture
def gateway(gateway):
    yield gateway
    gateway.configure()
    remove_collections(gateway)


@pytest.fixture
def site(origin):
    return Site(origin)


@pytest.fixture
def crawl(gateway):
    """Runs `library_add`, or another op, and gives the collection once its crawl has ended."""

    def run(url, op="library_add", **args):
        name = gateway.admin(op, url=url, **args)["url"]

        def ended():
            [found] = gateway.admin("library_list", url=name)["collections"]
            return found["state"] not in ("waiting", "reading", "indexing") and found

        return eventually(ended, 90)

    return run
