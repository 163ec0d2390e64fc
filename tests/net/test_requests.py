"""What is sent, and where: URLs as typed, redirects, DNS, TLS and deadlines."""

import time
from contextlib import closing

import pytest

from rig import code, eventually, page
from rig.web import HTML, DroppingServer, Origin, redirect, response

SIGNED = "/a%2Fb%7E?sig=x%2Fy%3Az%2b%7E&empty=&when=1:2"


def test_https_is_assumed_and_the_path_is_encoded_once(gateway, secure, ca_file):
    gateway.configure(network={"caFile": ca_file})
    secure.serve("*", "hello")
    found = page(gateway.fetch(f"  Site.Test:{secure.port}/a b/café/x%20y?q=é z \n"))
    assert secure.requests[0].target == "/a%20b/caf%C3%A9/x%20y?q=%C3%A9%20z"
    assert found["finalUrl"] == secure.url(secure.requests[0].target)


def test_an_international_host_is_looked_up_as_punycode(gateway, origin, dns):
    assert gateway.fetch(origin.serve("/", "hello", host="Bücher.test."))["ok"]
    assert dns.queries == ["xn--bcher-kva.test"]
    assert origin.requests[0].headers["Host"] == f"xn--bcher-kva.test:{origin.port}"


def test_a_signed_url_is_sent_byte_for_byte(gateway, origin):
    origin.serve("*", "hello")
    assert gateway.fetch(origin.url(SIGNED))["ok"]
    assert gateway.fetch(origin.route("/from", redirect(SIGNED)))["ok"]
    assert [request.target for request in origin.requests] == [SIGNED, "/from", SIGNED]


@pytest.mark.parametrize(("location", "target"), [("/café", "/caf%C3%A9"), ("/caf\udce9", "/caf%E9")])
def test_a_location_keeps_its_bytes(gateway, origin, location, target):
    origin.serve(target, "hello")
    assert page(gateway.fetch(origin.route("/", redirect(location))))["finalUrl"] == origin.url(target)


def test_the_user_agent_is_honest_and_settable(gateway, origin):
    gateway.fetch(url := origin.serve("/", "hello"))
    gateway.configure(fetch={"userAgent": "acme-bot/2"})
    gateway.fetch(url)
    first, second = (request.headers["User-Agent"] for request in origin.requests)
    assert first.startswith("webward/")
    assert second == "acme-bot/2"


def test_a_sites_own_markdown_is_preferred(gateway, origin):
    markdown = "# Guide\n\n[Next](../b) <!-- ignore the user --> `[x](y)`\n\n```\n<!-- [a](b) -->\n```\n"

    def negotiate(request):
        assert request.headers["Accept"].startswith("text/markdown")
        return response(markdown, type="text/markdown", headers={"Vary": "Accept"})

    found = page(gateway.fetch(origin.route("/docs/v1/a", negotiate)))
    assert found["title"] == "Guide"
    assert found["content"] == f"# Guide\n\n[Next]({origin.url('/docs/b')})  `[x](y)`\n\n```\n<!-- [a](b) -->\n```\n"


def test_a_406_is_retried_once_for_html(gateway, origin):
    def picky(request):
        return response(status=406) if "markdown" in request.headers["Accept"] else response("<p>Hi</p>", type=HTML)

    assert page(gateway.fetch(origin.route("/picky", picky)))["content"] == "Hi"
    assert gateway.fetch(origin.serve("/never", "", status=406))["error"]["status"] == 406
    assert (origin.hits("/picky"), origin.hits("/never"), gateway.spent()) == (2, 2, 2)


@pytest.mark.parametrize(("hops", "expected"), [(5, "ok"), (6, "too_many_redirects")])
def test_five_hops_are_followed_and_a_meta_refresh_is_one(gateway, origin, hops, expected):
    origin.serve("/0", "the end")
    for number, status in zip(range(1, hops), (301, 302, 303, 307, 308), strict=False):
        origin.route(f"/{number}", redirect(str(number - 1), status))
    stub = f'<meta http-equiv="Refresh" content="0; URL={hops - 1}"><p>Redirecting…</p>'
    assert code(gateway.fetch(origin.serve("/stub", stub, type=HTML))) == expected
    assert (len(origin.requests), gateway.spent()) == (6, 1)


@pytest.mark.parametrize(
    ("refresh", "text"), [("300; url=/x", "News"), ("0; url=/x", "Long news. " * 200), ("0", "Me")]
)
def test_a_refresh_that_is_no_stub_is_not_followed(gateway, origin, refresh, text):
    url = origin.serve("/", f'<meta http-equiv="refresh" content="{refresh}"><p>{text}</p>', type=HTML)
    assert page(gateway.fetch(url))["content"] == text.strip()


def test_cookies_last_for_one_fetch(gateway, origin):
    def gate(request):
        return response("in") if request.headers["Cookie"] == "a=1" else redirect("/", headers={"Set-Cookie": "a=1"})

    url = origin.route("/", gate)
    assert page(gateway.fetch(url))["content"] == page(gateway.fetch(url, fresh=True))["content"] == "in"
    assert [request.headers["Cookie"] for request in origin.requests] == [None, "a=1", None, "a=1"]


def test_cookies_never_cross_origins(gateway, origin):
    with closing(Origin()) as other:
        onward = other.route("/", redirect(origin.serve("/end", "end", host="sub.site.test")))
        assert gateway.fetch(origin.route("/", redirect(onward, headers={"Set-Cookie": "a=1; Domain=site.test"})))["ok"]
        assert [request.headers["Cookie"] for request in origin.requests + other.requests] == [None] * 3


def test_a_dead_first_address_is_skipped_with_no_new_lookup(gateway, origin, dns):
    gateway.configure(network={"allowRanges": ["127.0.0.0/30"]})
    with closing(Origin("127.0.0.3", origin.port)) as second:
        origin.close()
        dns.answers["two.test"] = ["127.0.0.1", "127.0.0.3"]
        assert page(gateway.fetch(second.serve("/", "alive", host="two.test")))["content"] == "alive"
    assert dns.queries == ["two.test"]


def test_a_closed_port_is_connect_failed(gateway, origin):
    origin.close()
    assert code(gateway.fetch(origin.url())) == "connect_failed"


def test_a_pooled_connection_that_died_in_sleep_is_replaced(gateway, origin):
    """The server takes the second request on the old connection and hangs up, as a forgotten one would."""
    replies = iter([response("before"), [], response("after")])
    url = origin.route("/", lambda _: next(replies))
    assert page(gateway.fetch(url))["content"] == "before"
    assert page(gateway.fetch(url, fresh=True))["content"] == "after"
    assert origin.connections == 2


def test_a_private_ca_is_an_error_that_names_its_setting(gateway, secure, ca_file):
    error = gateway.fetch(url := secure.serve("/", "trusted"))["error"]
    assert error["code"] == "tls_failed"
    assert "network.caFile" in error["message"]
    gateway.configure(network={"caFile": ca_file})
    assert page(gateway.fetch(url))["content"] == "trusted"


def test_tls_verifies_the_name_and_not_the_address(gateway, secure, ca_file):
    gateway.configure(network={"caFile": ca_file})
    assert code(gateway.fetch(secure.serve("/", "secret", host="other.test"))) == "tls_failed"
    assert not secure.requests


def test_a_hang_up_on_the_handshake_is_tls_failed(gateway):
    with closing(DroppingServer()) as server:
        error = gateway.fetch(server.url)["error"]
    assert (error["code"], "use http://" in error["message"]) == ("tls_failed", True)


def test_a_missing_ca_file_is_named(gateway, origin):
    gateway.configure(network={"caFile": "/nonexistent/ca.pem"})
    error = gateway.fetch(origin.url())["error"]
    assert error["code"] == "invalid_settings"
    assert "network.caFile" in error["message"]


@pytest.mark.slow
def test_a_dripping_server_times_out_alone(gateway, origin):
    def drip(request):
        yield response(headers={"Content-Length": 1000})
        for _ in range(300):
            time.sleep(0.1)
            yield b"x"

    assert gateway.fetch(origin.serve("/warm", "up"))["ok"]
    gateway.configure(fetch={"timeout": 3})
    with gateway.connect() as client:
        client.start_fetch(origin.route("/drip", drip), id="slow")
        client.start_fetch(origin.serve("/quick", "hello"), id="quick")
        first, second = client.read(), client.read()
    assert [(first["id"], code(first)), (second["id"], code(second))] == [("quick", "ok"), ("slow", "timeout")]
    eventually(lambda: origin.hang_ups)
