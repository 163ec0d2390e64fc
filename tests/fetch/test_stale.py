"""An expired copy stands in for an origin that is down, and for nothing else."""

import pytest

from rig import code, page
from rig.web import redirect, response

DAY = 86_400

pytestmark = pytest.mark.clock


@pytest.fixture
def url(gateway, origin):
    """Of a page that was fetched four days ago."""
    assert gateway.fetch(origin.serve("/", "the old text"))["ok"]
    gateway.advance(4 * DAY)
    return origin.url()


@pytest.mark.parametrize(
    ("reply", "why"),
    [(response(status=502), "answered HTTP 502"), (lambda request: iter(()), "could not be reached (bad_response)")],
    ids=["5xx", "dropped"],
)
def test_an_origin_that_fails_gives_the_copy_with_its_age(gateway, origin, url, reply, why):
    origin.route("/", reply)
    stale = gateway.fetch(url)
    assert (page(stale)["content"], page(stale)["stale"]) == ("the old text", True)
    assert f"Stale copy, 4 days old: the site {why}." in stale["text"]
    assert (gateway.audit()[0]["cache"], gateway.audit()[0]["decision"]) == ("stale", "allowed")
    origin.serve("/", "the new text")
    assert "stale" not in page(gateway.fetch(url))


@pytest.mark.slow
def test_a_site_that_never_answers_gives_the_copy(gateway, origin, url):
    gateway.configure(fetch={"timeout": 1})
    origin.hold("/")
    assert page(gateway.fetch(url))["stale"]


def test_a_name_that_no_longer_resolves_gives_the_copy(gateway, origin, dns):
    assert gateway.fetch(url := origin.serve("/", "the old text", host="laptop.test"))["ok"]
    dns.answers["laptop.test"] = []
    gateway.advance(DAY)
    assert "could not be reached (dns_failed)" in gateway.fetch(url)["text"]


def test_a_fresh_call_gets_the_error(gateway, origin, url):
    origin.serve("/", "", status=500)
    assert code(gateway.fetch(url, fresh=True)) == "http_status"


@pytest.mark.parametrize("status", [401, 403, 404, 410])
def test_an_answer_of_the_origins_is_passed_on_and_a_page_that_is_gone_is_forgotten(gateway, origin, url, status):
    origin.serve("/", "", status=status)
    assert gateway.fetch(url)["error"]["status"] == status
    origin.serve("/", "", status=500)
    assert gateway.fetch(url)["ok"] == gateway.kept(url=url)["ok"] == (status < 404)


def test_no_refusal_is_replaced(gateway, origin, url, dns, canary):
    origin.serve("/", "", status=500)
    gateway.configure(agents={"fenced": {"domains": ["-site.test"]}, "poor": {"budget": {"perHour": 0}}})
    assert code(gateway.fetch(url, agent="fenced")) == "domain_denied"
    assert code(gateway.fetch(url, agent="poor")) == "budget_exhausted"
    dns.answers["site.test"] = [canary.ADDRESS]
    gateway.advance(DAY)
    assert code(gateway.fetch(url)) == "address_blocked"


def test_a_copy_goes_only_to_an_agent_that_may_have_all_its_hops(gateway, origin):
    gateway.configure(agents={"fenced": {"domains": ["-other.test"]}})
    gateway.fetch(url := origin.route("/", redirect(origin.serve("/end", "text", host="other.test"))))
    origin.serve("/", "", status=500)
    assert page(gateway.fetch(url))["stale"]
    assert code(gateway.fetch(url, agent="fenced")) == "http_status"


@pytest.mark.parametrize(("control", "agent"), [("no-store", "a"), ("private", "b")])
def test_what_may_not_be_shared_or_stored_has_no_copy(gateway, origin, control, agent):
    gateway.fetch(url := origin.serve("/", "text", headers={"Cache-Control": control}), agent="a")
    gateway.advance(DAY)
    origin.serve("/", "", status=500)
    assert code(gateway.fetch(url, agent=agent)) == "http_status"


def test_a_dev_server_that_is_down_is_an_error(gateway, origin):
    gateway.configure(agents={"dev": {"fetchContent": {"localHosts": [f"site.test:{origin.port}"]}}})
    assert gateway.fetch(url := origin.serve("/", "text"), agent="dev")["ok"]
    origin.serve("/", "", status=500)
    assert code(gateway.fetch(url, agent="dev")) == "http_status"


@pytest.mark.parametrize(("keep", "is_kept"), [(0, False), (4 * DAY - 4000, False), (4 * DAY, True)])
def test_a_copy_lasts_for_cache_keep(gateway, origin, url, keep, is_kept):
    gateway.configure(cache={"keep": keep})
    origin.serve("/", "", status=500)
    assert gateway.fetch(url)["ok"] == gateway.kept(url=url)["ok"] == is_kept
    assert bool(gateway.admin("cache_list")["entries"]) <= is_kept
    assert bool(gateway.stored_values()) == is_kept
