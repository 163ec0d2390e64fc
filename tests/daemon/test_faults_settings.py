"""Settings that are rewritten while calls are under way."""

import json
import random

from rig import code, eventually, page

DENY = {"domainPolicy": {"deny": ["denied.test"]}}


def test_no_rewrite_loses_a_call_or_lets_one_past_a_rule_that_every_version_has(unstarted, origin, dns):
    gateway, chance = unstarted, random.Random(10)
    origin.serve("*", "text")

    def version(number):
        network = gateway.network | {"allowRanges": ["127.0.0.1/32", f"198.18.0.{number % 3}/32"]}
        agents = {"boxed": {"socket": bool(number % 2)}}
        return {"network": network, "fetchContent": DENY, "cache": {"maxEntries": 1 + number % 4}, "agents": agents}

    def in_place(number):
        gateway.settings.write_text(json.dumps(version(number)))

    def half_written(number):
        text = json.dumps(version(number))
        gateway.settings.write_text(text[: chance.randrange(len(text))])

    def replaced(number):
        gateway.configure(**version(number))

    def removed(_):
        gateway.settings.unlink(missing_ok=True)

    replaced(0)
    with gateway.start().connect() as client:
        sent, replies = [], []
        for number in range(200):
            for host in ("denied.test", "site.test"):
                sent.append(client.start_fetch(origin.url(f"/{number // 2}", host)))
            if number % 2:  # The others race with the rewrite.
                replies += client.read_many(2)
            chance.choice([in_place, replaced, replaced, half_written, removed])(number)
            if len(sent) - len(replies) > 8:
                replies += client.read_many(4)
        replies += client.read_rest()
    assert sorted(reply["id"] for reply in replies) == sent
    assert set(map(code, replies)) == {"ok", "domain_denied", "invalid_settings"}
    assert "denied.test" not in dns.queries
    in_place(1)
    assert gateway.spent() == len(origin.requests)
    with gateway.connect(gateway.profile / "agents/boxed/gateway.sock") as boxed:
        assert boxed.call(tool="fetch_content", args={"url": origin.url()})["ok"]


def test_a_call_under_way_ends_by_the_rules_that_it_began_with(gateway, origin):
    with gateway.connect() as client:
        client.start_fetch(url := origin.hold("/", host="denied.test"))
        eventually(lambda: origin.requests)
        gateway.configure(fetchContent=DENY, network={"allowRanges": []})
        assert code(gateway.fetch(url)) == "domain_denied"
        assert code(gateway.fetch(origin.url())) == "address_blocked"
        gateway.settings.write_text("{")
        assert code(gateway.fetch(url)) == "invalid_settings"
        origin.gate.set()
        assert [page(reply)["content"] for reply in client.read_rest()] == ["held page"]
    gateway.configure(network={"allowRanges": []})
    assert code(gateway.fetch(url)) == "address_blocked"
