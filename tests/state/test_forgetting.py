"""Which entries go when the origin says that a URL is gone."""

import asyncio
import time
from contextlib import closing

import pytest

import config_schema
from gateway.state.cache import Cache
from gateway.state.documents import Page

GONE, OTHER = "https://site.test/gone", "https://site.test/gone-not"
ENTRIES = {
    "text": {"chain": [GONE]},
    "raw": {"chain": [GONE], "output": "raw"},
    "rendered": {"chain": [f"{GONE}#key=a"], "is_rendered": True},
    "end": {"chain": [OTHER, GONE]},
    "hop": {"chain": [OTHER, GONE, OTHER]},
    "private": {"chain": [GONE], "owner": "ann"},
    "login": {"chain": [GONE], "owner": "ann", "logins": ["https://site.test"]},
    "local": {"chain": [GONE], "owner": "bob", "local_hops": 1},
    "other": {"chain": [OTHER]},
}


@pytest.mark.parametrize(
    ("owner", "since", "dropped"),
    [
        (None, None, {"text", "raw", "rendered", "end", "hop", "private"}),
        ("ann", None, {"private", "login"}),
        ("bob", 60, {"local"}),
        (None, -60, set()),
    ],
)
def test_every_form_of_a_url_is_forgotten_for_those_whom_the_answer_concerns(tmp_path, owner, since, dropped):
    async def run(cache):
        for key, facts in ENTRIES.items():
            page = Page(title="", content=key, key=key, **facts)
            await cache.put([], page.chain[0], page, config_schema.Cache(), unless_since=None)
        await cache.forget(GONE, owner=owner, unless_since=since and time.time() + since)
        return {key for key in ENTRIES if not cache.find(key)}

    with closing(Cache(tmp_path / "cache.db", tmp_path / "pages.db")) as cache:
        assert asyncio.run(run(cache)) == dropped
