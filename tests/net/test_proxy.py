"""Through real proxies: Debian's squid, plain and behind TLS, and microsocks."""

import ssl
from contextlib import closing

import pytest
import trustme

from rig import apps, code, eventually, page, programs
from rig.programs import LOGIN, PASSWORD
from rig.providers import keyless
from rig.web import HTML, Origin, redirect

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def squid(require):
    require("/usr/sbin/squid", "squid")
    with programs.squid() as running:
        yield running


@pytest.fixture(params=["http", "https", "socks5"])
def proxy(request, squid, require, tmp_path, secure, ca_file):
    """A URL in which {} stands for the login."""
    if request.param == "http":
        yield f"http://{{}}proxy.test:{squid[0]}"
    elif request.param == "socks5":
        require("microsocks", "microsocks")
        with programs.microsocks() as port:
            yield f"socks5://{{}}127.0.0.1:{port}"
    else:
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.cert_pem.write_to_path(ca_file, append=True)
        authority.issue_cert("proxy.test").configure_cert(context)
        with programs.behind_tls(context, squid[0]) as port:
            yield f"https://{{}}proxy.test:{port}"


def through(gateway, squid, settings=None, **proxy):
    gateway.configure({"proxy": {"url": f"http://{LOGIN}@127.0.0.1:{squid[0]}", **proxy}}, **settings or {})


def test_pages_and_searches_go_through_and_the_guard_holds(gateway, origin, secure, ca_file, mocks, dns, canary, proxy):
    gateway.configure({"proxy": {"url": proxy.format(f"{LOGIN}@")}, "caFile": ca_file})
    mocks.route("/mcp", keyless())
    assert page(gateway.fetch(origin.serve("/", "plain")))["content"] == "plain"
    assert page(gateway.fetch(secure.serve("/", "sealed " * 50_000)))["totalChars"] == 350_000
    assert code(gateway.search("tides")) == "ok"
    assert code(gateway.fetch(secure.url("/", "other.test"))) == "tls_failed"
    assert origin.requests[0].headers["Host"] == f"site.test:{origin.port}"
    assert "Proxy-Authorization" not in origin.requests[0].headers

    answers = iter([["127.0.0.1"], [canary.ADDRESS]])
    dns.answers |= {"private.test": [canary.ADDRESS], "mixed.test": ["127.0.0.1", canary.ADDRESS]}
    dns.answers["rebound.test"] = lambda: next(answers)
    assert code(gateway.fetch(origin.url("/", "rebound.test"))) == "ok"
    for host in (canary.ADDRESS, "0x7f000002", "private.test", "mixed.test", "localhost"):
        assert code(gateway.fetch(origin.url("/", host))) == "address_blocked"
        assert code(gateway.fetch(origin.route("/hop", redirect(origin.url("/", host))))) == "address_blocked"


@pytest.mark.parametrize("login", ["", "ann:wrong@"])
def test_a_bad_login_has_its_own_error(gateway, origin, ca_file, proxy, login):
    gateway.configure({"proxy": {"url": proxy.format(login)}, "caFile": ca_file})
    error = gateway.fetch(origin.serve("/", "page"))["error"]
    assert (error["reason"], "wrong" in error["message"], origin.connections) == ("proxy_authentication", False, 0)


def test_a_dead_or_refusing_proxy_never_means_a_direct_connection(gateway, origin, mocks, squid):
    gateway.configure({"proxy": {"url": f"http://127.0.0.1:{programs.free_port()}"}})
    assert gateway.fetch(origin.serve("/", "page"))["error"]["reason"] == "proxy_unreachable"
    assert "network.proxy" in gateway.search("tides")["error"]["message"]
    assert (origin.connections, mocks.requests) == (0, [])
    through(gateway, squid)
    assert gateway.fetch("http://site.test:9/")["error"]["reason"] == "proxy_refused"
    assert "could not connect" in gateway.fetch(f"http://site.test:{programs.free_port()}/")["error"]["message"]
    assert PASSWORD not in (shown := gateway.cli("config", "show").stdout)
    assert LOGIN not in shown


def test_the_proxy_is_asked_only_for_checked_addresses_even_by_the_browser(gateway, origin, canary, squid, chromium):
    through(gateway, squid, {"browser": {"enabled": True}})
    asked_before = len(squid[1]())
    script = f"fetch('{origin.url('/', canary.ADDRESS)}'); fetch('{origin.url('/', 'cdn.test')}'); {apps.shows('1')}"
    assert page(gateway.fetch(origin.serve("/app", apps.shell(script), type=HTML)))["rendered"]
    gateway.configure()  # Squid writes a tunnel down when it closes.
    gateway.fetch(origin.url("/"))
    eventually(lambda: squid[1]()[asked_before:].count(f"CONNECT 127.0.0.1:{origin.port}") == 2)
    assert {line.rpartition(":")[0] for line in squid[1]()[asked_before:]} == {"CONNECT 127.0.0.1"}


def test_with_the_proxy_resolving_names_and_literals_are_still_judged(gateway, origin, canary, dns, squid):
    through(gateway, squid, resolve="proxy")
    assert page(gateway.fetch(origin.serve("/", "page", "inside.example")))["content"] == "page"
    assert {code(gateway.fetch(origin.url("/", host))) for host in (canary.ADDRESS, "localhost")} == {"address_blocked"}
    assert dns.queries == []
    assert "falls to the proxy" in gateway.cli("config", "check").stdout


def test_bypassed_domains_and_local_hosts_are_direct_and_the_proxy_is_open_to_no_fetch(gateway, origin):
    with closing(Origin()) as proxy:
        network = {"proxy": {"url": proxy.url("", "127.0.0.1"), "bypass": ["site.test"]}}
        gateway.configure(network, agents={"default": {"fetchContent": {"localHosts": [f"localhost:{origin.port}"]}}})
        assert {code(gateway.fetch(origin.serve("/", "page", host))) for host in ("a.site.test", "localhost")} == {"ok"}
        gateway.configure(network | {"allowRanges": []})
        assert (code(gateway.fetch(proxy.url("/", "127.0.0.1"))), proxy.connections) == ("address_blocked", 0)


def test_doctor_turns_a_proxy_variable_into_the_setting(gateway):
    printed = gateway.cli("doctor", "--offline", https_proxy="http://ann:hunter22@proxy.corp:3128").stdout
    assert '{"network": {"proxy": {"url": "http://USER:PASSWORD@proxy.corp:3128"}}}' in printed


def test_a_short_local_name_follows_the_search_domains_and_a_public_one_does_not(unstarted, origin, dns):
    unstarted.configure(agents={"default": {"fetchContent": {"localHosts": [f"wiki:{origin.port}"]}}})
    gateway = unstarted.start(LOCALDOMAIN="corp.test")
    assert code(gateway.fetch(origin.serve("/", "page", "wiki"))) == "ok"
    assert code(gateway.fetch(origin.url("/", "absent.example"))) == "dns_failed"
    assert dns.queries == ["wiki.corp.test", "absent.example"]
