"""DNS that refuses, is gone, or says nothing."""

from contextlib import closing

import pytest

from rig import code, eventually, numbered, page, providers
from rig.dns import Dns


@pytest.mark.parametrize("outage", ["NXDOMAIN", "SERVFAIL", "REFUSED"])
def test_the_call_after_a_dns_outage_works(gateway, origin, dns, outage):
    dns.answers["site.test"] = outage
    assert code(gateway.fetch(url := origin.serve("/", "back"))) == "dns_failed"
    del dns.answers["site.test"]
    assert page(gateway.fetch(url))["content"] == "back"


def test_a_daemon_started_offline_follows_new_nameservers(unstarted, origin):
    (gone := Dns()).close()
    unstarted.configure(network={"nameservers": [gone.address]})
    assert code(unstarted.start().fetch(url := origin.serve("/", "back"))) == "dns_failed"
    unstarted.configure()
    assert page(unstarted.fetch(url))["content"] == "back"


@pytest.mark.slow
def test_silent_dns_ends_each_call_by_its_deadline_while_the_cache_is_served(gateway, origin, mocks, key):
    mocks.route("/exa", providers.exa())
    with closing(Dns()) as dns, gateway.connect() as client:
        settings = {"network": {"nameservers": [dns.address]}, "exaApiKey": key}
        gateway.configure(**settings)
        stored = gateway.fetch(cached := origin.serve("/", numbered(1000)))["data"]["responseId"]
        dns.is_silent = True
        gateway.configure(**settings, fetch={"timeout": 1})
        for number in range(20):
            client.start_fetch(origin.url(host=f"h{number}.test"))
        client.send(tool="web_search", args={"query": "cats"})
        assert page(gateway.fetch(cached))["cached"]
        assert gateway.get(stored, offset=20_000)["ok"]
        replies = client.read_rest()
        assert [reply["id"] for reply in replies] == list(range(1, 22))
        assert set(map(code, replies[:20])) <= {"timeout", "dns_failed"}
        assert code(replies[20]) in ("timeout", "provider_failed", "provider_limited")
        dns.is_silent = False
        gateway.configure(**settings)
        assert [code(gateway.fetch(origin.url(host="h0.test"))), code(gateway.search("cats"))] == ["ok", "ok"]


def test_a_long_outage_holds_no_descriptors(unstarted, origin, dns):
    gateway = unstarted.start()
    dns.answers["site.test"] = "SERVFAIL"
    with gateway.connect() as client:
        client.sync()
        before = len(gateway.descriptors())
        for _ in range(100):
            assert code(client.call(tool="fetch_content", args={"url": origin.url()})) == "dns_failed"
            eventually(lambda: len(gateway.descriptors()) <= before + 8)  # Channels close in another thread.
