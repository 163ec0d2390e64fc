"""The warnings about valid settings."""

import json

import pytest
from hypothesis import example, given, reject
from hypothesis import strategies as st

from config_schema import SettingsError, parse
from gateway.policy.review import warnings

ADDRESSES = ["203.0.113.7", "10.0.0.1", "0x7f.1", "2130706433", "0", "[::1]", "[2001:db8::7]", "[::ffff:10.0.0.1]"]
LONGEST_NAME = ".".join(["a" * 63] * 3 + ["a" * 61])

labels = st.sampled_from(["a", "7", "0x7", "1e3", "_", "a-", "é", "xn--9ca"])
suffixes = st.sampled_from(["com", "corp", "localhost", "7a", "test."])
names = st.builds(lambda first, last: ".".join([*first, last]), st.lists(labels, max_size=2), suffixes)
hosts = st.sampled_from([*ADDRESSES, LONGEST_NAME]) | names
ports = st.sampled_from(["", ":80", ":443", ":65535"])
limits = st.sampled_from([None, 0, 5, 10**12])


def some(items):
    return st.lists(items, max_size=3)


def section(**keys):
    return st.fixed_dictionaries({}, optional=keys)


def joined(*parts):
    return st.tuples(*parts).map("".join)


budgets = section(perRun=limits, perHour=limits, searchesPerDay=limits)
searches = section(providers=st.lists(st.sampled_from(["exa", "brave"]), min_size=1, max_size=3))
urls = joined(st.sampled_from(["http://", "https://u:p@"]), hosts, ports | st.just(":0"), st.sampled_from(["", "/%ff"]))
agents = section(
    tokenSha256=st.just("0" * 64),
    socket=st.booleans(),
    sensitiveData=st.booleans(),
    allowCredentials=st.booleans(),
    tools=some(st.sampled_from(["web_search", "fetch_content", "get_search_content"])),
    domains=some(joined(st.sampled_from(["", "+", "-"]), hosts)),
    budget=budgets,
    webSearch=searches,
    fetchContent=section(localHosts=some(joined(hosts, ports)), urls=st.just("seen"), startUrls=some(urls)),
)
documents = st.fixed_dictionaries(
    {"agents": st.fixed_dictionaries({"a": agents}, optional={"default": agents})},
    optional={
        "fetchContent": section(domainPolicy=section(allow=some(hosts), deny=some(hosts))),
        "network": section(allowRanges=some(st.sampled_from(["10.0.0.0/8", "::1/128"]))),
        "budget": budgets,
        "webSearch": searches,
    },
)


@given(documents)
@example({"agents": {"a": {"domains": [*ADDRESSES, LONGEST_NAME], "fetchContent": {"localHosts": ADDRESSES}}}})
def test_valid_settings_can_always_be_reviewed(document):
    try:
        settings = parse(json.dumps(document).encode())
    except SettingsError:
        reject()
    assert {*warnings(settings, "a"), *warnings(settings, "default")} <= set(warnings(settings))


@pytest.mark.parametrize("address", ["203.0.113.7", "[2001:db8::7]"])
def test_an_address_can_stand_in_an_agents_domains(gateway, address):
    added = gateway.cli("agent", "add", "x", "--domains", f"+{address}")
    assert (added.returncode, "local name" in added.stderr) == (0, False)
    assert f"+{address}" in gateway.admin("agent_list")["agents"][1]["domains"]
    assert gateway.cli("config", "check").returncode == 0


@pytest.mark.parametrize(
    ("default", "agent", "ways"),
    [
        ({"tools": []}, {}, "tools"),
        ({"tools": []}, {"socket": True}, "tools"),
        ({"tokenSha256": "ab" * 32}, {"domains": ["+a.example"]}, "tools"),
        ({"domains": ["+a.example"], "budget": {"perHour": 5}}, {}, "domains, budget"),
        ({"fetchContent": {"urls": "seen"}}, {}, "URLs"),
        ({}, {"allowCredentials": True, "fetchContent": {"localHosts": ["localhost:1"]}}, "credentials, local hosts"),
        ({"tools": []}, {"tokenSha256": "ab" * 32}, None),
        ({"tools": []}, {"tools": []}, None),
        ({}, {"domains": ["+a.example"]}, None),
        ({}, {}, None),
    ],
)
def test_an_agent_that_anyone_can_name_is_warned_of_if_it_has_more_than_default(default, agent, ways):
    settings = parse(json.dumps({"agents": {"default": default, "a": agent}}).encode())
    for about in (None, "a", "default"):
        found = [text for text in warnings(settings, about) if "has no token" in text]
        assert [f"default allows ({ways})" in text for text in found] == [True] * bool(ways)
