"""Nothing reaches a refused address. The `canary` fixture fails its test if it was ever dialled."""

import asyncio
import itertools
import ssl
from contextlib import closing

import aiohttp
import pytest

from config_schema import Network
from gateway.common.wire import GatewayError
from gateway.net.connector import PinningConnector
from gateway.net.dialler import Dialler
from gateway.net.resolver import Resolver
from rig import code, numbered, page
from rig.web import HTML, Canary, Origin, redirect, response

SPELLINGS = [
    *("127.0.0.2", "127.0.0.2.", "127.2", "127.0.2", "2130706434", "0x7f000002", "0x7f.0.0.2", "0177.0.0.02"),
    *("017700000002", "１２７.０.０.２", "127。0。0。2", "①②⑦.0.0.②", "%31%32%37.0.0.2", "127.0.\t0.2"),
    *("[::ffff:127.0.0.2]", "[::FFFF:7f00:2]", "[0:0:0:0:0:ffff:7f00:0002]"),
]


@pytest.mark.slow
def test_the_canary_would_notice(gateway, origin):
    gateway.configure(network={"allowRanges": ["127.0.0.2"]}, fetch={"timeout": 1})
    with closing(Canary(origin.port)) as listener:
        gateway.fetch(origin.url(host=Canary.ADDRESS))
        assert listener.was_dialled()


@pytest.mark.parametrize("host", SPELLINGS)
def test_odd_spellings_are_refused_however_they_arrive(gateway, origin, canary, host):
    target = origin.url(host=host)
    refresh = origin.serve("/refresh", f'<meta http-equiv="refresh" content="0;url={target}">', type=HTML)
    reply = gateway.fetch(target, origin.route("/redirect", redirect(target)), refresh)
    assert list(map(code, reply["data"]["pages"])) == ["address_blocked"] * 3


def test_rebinding_has_no_window(gateway, origin, canary, dns):
    answers = itertools.chain([["127.0.0.1"]], itertools.repeat([canary.ADDRESS]))
    dns.answers["rebind.test"] = lambda: next(answers)
    url = origin.route("/", lambda _: [response("checked", headers={"Connection": "close"})], host="rebind.test")
    assert page(gateway.fetch(url))["content"] == "checked"
    assert dns.queries == ["rebind.test"]
    assert code(gateway.fetch(url, fresh=True)) == "address_blocked"


@pytest.mark.parametrize(
    "answers",
    [["127.0.0.2"], ["127.0.0.1", "127.0.0.2"], ["127.0.0.2", "127.0.0.1"], ["127.0.0.1", "::ffff:7f00:2"]],
)
def test_one_refused_answer_refuses_the_name(gateway, origin, canary, dns, answers):
    dns.answers["mixed.test"] = answers
    url = origin.serve("/", "hello", host="mixed.test")
    error = gateway.fetch(url)["error"]
    assert error["code"] == "address_blocked"
    assert "network.allowRanges" in error["message"]
    assert code(gateway.fetch(origin.route("/from", redirect(url)))) == "address_blocked"
    assert origin.hits("/") == 0


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST.", "a.localhost", "printer.local", "db.internal", "nas.home.arpa", "x.lan", "wiki"]
)
def test_local_names_are_refused_unasked_even_if_their_range_is_allowed(gateway, origin, dns, host):
    assert code(gateway.fetch(origin.url(host=host))) == "address_blocked"
    assert (dns.queries, origin.connections, gateway.spent()) == ([], 0, 0)


@pytest.mark.parametrize(
    "url",
    [
        *("file:///etc/passwd", "ftp://site.test/", "javascript:alert(1)", "data:text/html,hi", "http://"),
        *("http://me:hunter2@site.test/", "http://site.test@127.0.0.2/", "http://a b.test/", "http://[::1/"),
        *("http://site.test:0/", "http://site.test:65536/", "http://a..test/", "http://1.2.3.4.5/"),
    ],
)
def test_bad_urls_are_invalid_directly_and_in_a_redirect(gateway, origin, dns, url):
    reply = gateway.fetch(url, origin.route("/", redirect(url)))
    assert list(map(code, reply["data"]["pages"])) == ["invalid_url"] * 2
    assert "hunter2" not in str([reply, gateway.audit(2)])
    assert dns.queries == ["site.test"]


def test_the_connector_refuses_by_itself_what_no_earlier_check_saw(canary, dns):
    async def dial():
        tls = ssl.create_default_context()
        connector = PinningConnector(Dialler(Network(), Resolver([dns.address]), tls, local=False), tls)
        async with aiohttp.ClientSession(connector=connector) as session:
            await session.get(f"http://{canary.ADDRESS}:{canary.port}/", timeout=aiohttp.ClientTimeout(5))

    with pytest.raises(GatewayError, match="loopback address"):
        asyncio.run(dial())


def test_proxy_variables_and_netrc_are_ignored(unstarted, origin, canary, tmp_path):
    (netrc := tmp_path / "netrc").write_text("default login me password hunter2")
    proxy = origin.url(host=canary.ADDRESS)
    gateway = unstarted.start(http_proxy=proxy, HTTP_PROXY=proxy, all_proxy=proxy, NETRC=str(netrc))
    assert gateway.fetch(origin.serve("/", "direct"))["ok"]
    assert origin.requests[0].headers["Authorization"] is None


def test_a_narrower_network_drops_pooled_connections_and_cached_pages(gateway, origin):
    assert gateway.fetch(url := origin.serve("/", "hello"))["ok"]
    gateway.configure(network={"allowRanges": []})
    assert code(gateway.fetch(url)) == "address_blocked"
    gateway.configure()
    assert not page(gateway.fetch(url))["cached"]
    assert origin.connections == 2


@pytest.mark.parametrize("denied", ["127.0.0.1", "[::ffff:127.0.0.1]"])
def test_a_rule_on_an_address_covers_its_mapped_form(gateway, origin, denied):
    gateway.configure(fetchContent={"domainPolicy": {"deny": [denied]}})
    reply = gateway.fetch(origin.url(host="127.0.0.1"), origin.url(host="[::ffff:7f00:1]"))
    assert list(map(code, reply["data"]["pages"])) == ["domain_denied"] * 2


class TestLocalHosts:
    @pytest.fixture
    def listed(self, gateway, origin, dns):
        dns.answers["wiki.corp.internal"] = ["127.0.0.1"]
        own = {"fetchContent": {"localHosts": [f"localhost:{origin.port}", f"Wiki.corp.internal:{origin.port}"]}}
        gateway.configure(agents={"default": own, "coder": own, "other": {}})

    def test_an_unlisted_dev_server_is_refused_by_name(self, gateway, origin):
        error = gateway.fetch(f"localhost:{origin.port}/x")["error"]
        assert error["code"] == "address_blocked"
        assert "localHosts" in error["message"]

    def test_a_listed_one_is_read_over_http_and_never_from_the_cache(self, gateway, origin, listed):
        origin.route("/x", redirect("/y"))
        for version in ("first", "second"):
            origin.serve("/y", version)
            found = page(gateway.fetch(f"localhost:{origin.port}/x"))
            assert (found["content"], found["cached"]) == (version, False)

    def test_it_needs_no_allowed_range_and_opens_only_its_own_port(self, gateway, origin):
        with closing(Origin()) as other:
            own = {"fetchContent": {"localHosts": [f"site.test:{origin.port}"]}}
            gateway.configure(network={"allowRanges": []}, agents={"coder": own})
            url = origin.serve("/", "mine")
            assert gateway.fetch(url, agent="coder")["ok"]
            assert code(gateway.fetch(url)) == "address_blocked"  # Though a connection to it is pooled.
            assert code(gateway.fetch(origin.route("/on", redirect(other.url())), agent="coder")) == "address_blocked"
            assert other.connections == 0

    @pytest.mark.parametrize("sender", ["site.test", "wiki.corp.internal"])
    def test_no_other_host_can_redirect_to_it(self, gateway, origin, listed, sender):
        url = origin.route("/", redirect(origin.serve("/admin", "secret", host="localhost")), host=sender)
        assert code(gateway.fetch(url)) == "address_blocked"
        assert (origin.hits("/"), origin.hits("/admin")) == (1, 0)

    @pytest.mark.parametrize("kept", [0, 1])
    def test_revoking_any_hop_closes_a_stored_page_even_under_a_public_name(self, gateway, origin, kept):
        with closing(Origin()) as other:
            hosts = [f"site.test:{origin.port}", f"site.test:{other.port}"]
            gateway.configure(agents={"coder": {"fetchContent": {"localHosts": hosts}}})
            url = origin.route("/", redirect(other.serve("/", numbered(1000))))
            stored = gateway.fetch(url, agent="coder")["data"]["responseId"]
        assert gateway.get(stored, agent="coder")["ok"]
        gateway.configure(agents={"coder": {"fetchContent": {"localHosts": [hosts[kept]]}}})
        assert code(gateway.get(stored, agent="coder")) == "domain_denied"

    def test_its_pages_reach_no_other_agent(self, gateway, origin, listed):
        stored = gateway.fetch(origin.serve("/", numbered(1000), host="localhost"), agent="coder")["data"]["responseId"]
        assert gateway.get(stored, agent="coder")["ok"]
        assert [code(gateway.get(stored, agent=name)) for name in ("other", "default")] == ["domain_denied"] * 2
        gateway.configure(agents={"coder": {}})
        assert code(gateway.get(stored, agent="coder")) == "domain_denied"
