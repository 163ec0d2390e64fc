"""web_search through the daemon, against mocks of each provider."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from rig import code, eventually, providers
from rig.daemon import Gateway
from rig.providers import as_json, brave_error, exa_error, in_order, mcp, one_a_second, parameters
from rig.web import DroppingServer, redirect, response

RESULTS = [{"title": f"Title {n}", "url": url, "published": "2026-01-05"} for n, url in enumerate(providers.URLS)]
NOTICE = "You've hit Exa's free MCP rate limit."


def only(reply):
    assert reply["ok"], reply
    [search] = reply["data"]["searches"]
    return search


def test_with_no_settings_search_is_keyless(unstarted, mocks, dns):
    mocks.route("/mcp", providers.keyless())
    reply = unstarted.start().search("tide tables", recencyFilter="week", domainFilter=["example"])
    assert (only(reply)["provider"], only(reply)["results"]) == ("exa", RESULTS)
    [request] = mocks.requests
    assert request.target == "/mcp?tools=web_search_advanced_exa"
    assert request.headers["Accept"] == "application/json, text/event-stream"
    assert request.headers["x-api-key"] is request.headers["Authorization"] is None
    arguments = json.loads(request.body)["params"]["arguments"]
    assert (arguments["includeDomains"], len(arguments["startPublishedDate"])) == (["example"], 10)
    assert None not in arguments.values()
    assert dns.queries == ["provider.test"]  # No result page is visited.


@pytest.mark.parametrize(
    "refusal",
    [
        as_json({"jsonrpc": "2.0", "error": {"code": -32000, "message": NOTICE}}, 429, {"Retry-After": "30000"}),
        mcp(NOTICE, _meta={"ai.exa/rateLimited": True}),
        mcp(NOTICE, isError=True),
    ],
)
def test_each_form_of_the_keyless_limit_names_the_way_out(unstarted, mocks, refusal):
    mocks.route("/mcp", refusal)
    error = unstarted.start().search("cats")["error"]
    tries = 1 if b"Retry-After" in refusal else 3  # A bare notice may be of a limit that passes.
    assert (error["code"], error["reason"], len(mocks.requests)) == ("provider_limited", "quota", tries)
    assert "webward provider add" in error["message"]


def test_text_is_titles_and_urls_and_snippets_are_stored(gateway, mocks, key):
    gateway.configure(exaApiKey=key)
    mocks.route("/exa", providers.exa())
    reply = gateway.search(queries=["cats", "Dogs"])
    stored = reply["data"]["responseId"]
    assert stored in reply["text"]
    assert f"1. Title 0\n   {providers.URLS[0]}" in reply["text"]
    assert "Passage" not in str(reply)
    assert "Passage 1." in gateway.get(stored, query="dogs")["data"]["content"]
    assert len(gateway.get(stored, queryIndex=0, findText="passage")["data"]["matches"]) == 2


def test_the_longest_reply_fits(gateway, mocks, key):
    gateway.configure(exaApiKey=key)
    results = [{"url": f"https://a.example/{n}{'x' * 1900}", "title": "T\n" * 999} for n in range(30)]
    mocks.route("/exa", as_json({"results": results}))
    reply = gateway.search(queries=[letter * 2000 for letter in "abcd"], numResults=10)
    assert len(reply["text"]) <= 16_000
    assert [len(search["results"]) for search in reply["data"]["searches"]] == [10] * 4
    assert reply["data"]["responseId"] in reply["text"]


def test_searches_are_cached_by_every_option(gateway, mocks, key):
    gateway.configure(exaApiKey=key, agents={"swiss": {"webSearch": {"region": "CH"}}})
    mocks.route("/exa", providers.exa())
    variants = [{}, {"numResults": 1}, {"recencyFilter": "day"}, {"domainFilter": ["-b.example"]}, {"agent": "swiss"}]
    assert [only(gateway.search("cats", **options))["cached"] for options in variants] == [False] * 5
    assert [only(gateway.search(" cats ", **options))["cached"] for options in variants] == [True] * 5
    assert not only(gateway.search("cats", fresh=True))["cached"]


@pytest.mark.parametrize(("asked", "days"), [(None, 31), ("year", 31), ("week", 7)])
def test_exa_gets_its_options_and_freshness_is_a_ceiling(gateway, mocks, key, asked, days):
    agent = {"domains": ["+example", "-b.example"], "webSearch": {"freshness": "month", "language": "bg"}}
    gateway.configure(exaApiKey=key, webSearch={"region": "BG"}, agents={"bot": agent})
    mocks.route("/exa", providers.exa())
    search = only(gateway.search("cats", agent="bot", recencyFilter=asked))
    assert (search["results"], search["withheld"]) == (RESULTS[:1], 1)
    [request] = mocks.requests
    sent = json.loads(request.body)
    since = datetime.fromisoformat(sent.pop("startPublishedDate"))
    assert abs(datetime.now(UTC) - timedelta(days) - since) < timedelta(hours=1)
    assert sent.pop("contents").keys() == {"highlights"}
    assert sent == {
        "query": "cats",
        "type": "auto",
        "numResults": 5,
        "includeDomains": ["example"],
        "userLocation": "BG",
    }
    assert request.headers["x-api-key"] == key


def test_brave_is_used_where_only_it_has_a_key(gateway, mocks, key):
    gateway.configure(braveApiKey=key, webSearch={"language": "ja", "region": "IE"})
    mocks.route("/brave", providers.brave())
    reply = gateway.search("a&b=c", recencyFilter="day", domainFilter=["a.example", "c.example", "-x.a.example"])
    assert (only(reply)["provider"], only(reply)["results"], only(reply)["withheld"]) == ("brave", RESULTS[:1], 1)
    sent = parameters(mocks.requests[0])
    assert sent["q"] == "a&b=c (site:a.example OR site:c.example) NOT site:x.a.example"
    assert [sent[name] for name in ("country", "search_lang", "freshness", "count")] == ["ALL", "jp", "pd", "20"]
    assert mocks.requests[0].headers["X-Subscription-Token"] == key


def test_a_filter_outside_the_agents_domains_is_refused_for_free(gateway, mocks, key):
    gateway.configure(exaApiKey=key, agents={"bot": {"domains": ["+a.example"]}})
    assert code(gateway.search("cats", agent="bot", domainFilter=["b.example"])) == "domain_denied"
    assert (mocks.requests, gateway.spent()) == ([], 0)


def test_the_fetch_policy_binds_neither_endpoints_nor_results_but_the_guard_binds_endpoints(gateway, mocks, key):
    mocks.route("/exa", providers.exa())
    gateway.configure(exaApiKey=key, fetchContent={"domainPolicy": {"allow": ["other.example"]}})
    assert only(gateway.search("cats"))["results"] == RESULTS
    gateway.configure(exaApiKey=key, network={"allowRanges": []})
    assert code(gateway.search("dogs")) == "address_blocked"
    assert len(mocks.requests) == 1


LATER = {"Retry-After": "600"}
MISSING_KEY = {"errors": [{"loc": ["header", "x-subscription-token"]}]}


@pytest.mark.parametrize(
    ("name", "reply", "expected"),
    [
        ("exa", exa_error(401, "INVALID_API_KEY"), "provider_auth key"),
        ("exa", exa_error(402, "X402_PAYMENT_REQUIRED"), "provider_auth key"),
        ("exa", exa_error(402, "NO_MORE_CREDITS"), "provider_limited quota"),
        ("exa", exa_error(429, "RATE_LIMIT_EXCEEDED", headers=LATER), "provider_limited rate"),
        ("exa", exa_error(403, "PROHIBITED_CONTENT"), "provider_failed rejected"),
        ("exa", exa_error(400, "INVALID_REQUEST_BODY"), "provider_failed rejected"),
        ("exa", response("<html>Bad gateway</html>", 502), "provider_failed outage"),
        ("exa", response("<html>A captive portal</html>"), "provider_failed rejected"),
        ("exa", lambda request: [], "provider_failed outage"),
        ("brave", brave_error(422, "SUBSCRIPTION_TOKEN_INVALID"), "provider_auth key"),
        ("brave", brave_error(422, "VALIDATION", MISSING_KEY), "provider_auth key"),
        ("brave", brave_error(422, "VALIDATION"), "provider_failed rejected"),
        ("brave", brave_error(429, "QUOTA_LIMITED"), "provider_limited quota"),
        ("brave", brave_error(402, "ANYTHING"), "provider_limited quota"),
        ("brave", brave_error(429, "RATE_LIMITED", headers=LATER), "provider_limited rate"),
        ("brave", brave_error(503, "INTERNAL"), "provider_failed outage"),
    ],
)
@pytest.mark.slow
def test_each_failure_has_its_own_answer_costs_one_and_is_not_cached(gateway, mocks, key, name, reply, expected):
    gateway.configure(**{f"{name}ApiKey": key})
    mocks.route(f"/{name}", reply)
    error = gateway.search("cats")["error"]
    assert (f"{error['code']} {error['reason']}", error["provider"]) == (expected, name)
    assert (gateway.spent(), gateway.admin("cache_list")["entries"]) == (1, [])


@pytest.mark.parametrize(
    ("name", "reply"),
    [("exa", {"results": []}), ("brave", {"type": "search"}), ("brave", {"type": "search", "web": None})],
)
def test_no_hits_is_a_success(gateway, mocks, key, name, reply):
    gateway.configure(**{f"{name}ApiKey": key})
    mocks.route(f"/{name}", as_json(reply))
    found = gateway.search("cats")
    assert (only(found)["results"], "responseId" in found["data"]) == ([], False)
    assert "No results" in found["text"]


def test_a_long_retry_after_is_honoured_by_later_calls_for_free(gateway, mocks, key):
    gateway.configure(exaApiKey=key)
    mocks.route("/exa", exa_error(429, "RATE_LIMIT_EXCEEDED", headers=LATER))
    first, second = (gateway.search(query)["error"] for query in "ab")
    assert (first["retryAfter"], second["reason"]) == (600, "rate")
    assert (len(mocks.requests), gateway.spent()) == (1, 1)


@pytest.mark.parametrize(("status", "reason"), [(429, "rate"), (402, "quota"), (503, "outage"), (403, "rate")])
def test_any_retry_after_holds_the_queue_and_is_reported_in_full(gateway, mocks, key, status, reason):
    gateway.configure(exaApiKey=key)
    mocks.route("/exa", exa_error(status, "", headers={"Retry-After": "30000"}))
    first, second = (gateway.search(query)["error"] for query in "ab")
    assert (first["retryAfter"], second["reason"], len(mocks.requests)) == (30_000, reason, 1)
    assert 29_000 < second["retryAfter"] <= 30_000


@pytest.mark.parametrize("behind_another", [False, True])
@pytest.mark.slow
def test_a_wait_in_our_own_queue_is_a_rate_limit(gateway, mocks, key, behind_another):
    gateway.configure(braveApiKey=key, fetch={"timeout": 120})
    mocks.route("/brave", providers.brave(headers={"X-RateLimit-Limit": "1", "X-RateLimit-Policy": "1;w=60"}))
    assert gateway.search("first")["ok"]
    with gateway.connect() as patient:
        if behind_another:
            patient.send(tool="web_search", args={"query": "patient"})
            patient.sync()
        gateway.configure(braveApiKey=key, fetch={"timeout": 2})
        error = gateway.search("hasty")["error"]
    assert (error["code"], error["reason"], gateway.spent()) == ("provider_limited", "rate", 1)
    assert error["retryAfter"] > 2


def test_a_lost_connection_is_retried(gateway, mocks, key):
    gateway.configure(exaApiKey=key)
    mocks.route("/exa", in_order([providers.exa()[:-9]], providers.exa()))
    assert gateway.search("cats")["ok"]
    assert (len(mocks.requests), gateway.spent()) == (2, 1)


@pytest.mark.slow
def test_a_lost_handshake_is_an_outage_but_a_refused_certificate_is_not(dns, secure):
    with closing(DroppingServer()) as server:
        for endpoint, expected in ((server.url, "provider_failed"), (secure.url(""), "tls_failed")):
            with closing(Gateway(dns, endpoint)) as gateway:
                assert code(gateway.start().search("cats")) == expected
    assert (server.connections, secure.connections) == (2, 1)


@pytest.mark.slow
def test_retries_are_part_of_one_operation(gateway, mocks, key):
    gateway.configure(exaApiKey=key)
    mocks.route(
        "/exa", in_order(response(status=503), exa_error(429, "", headers={"Retry-After": "1"}), providers.exa())
    )
    assert gateway.search("cats")["ok"]
    assert (len(mocks.requests), gateway.spent()) == (3, 1)


def test_failover_follows_only_the_operators_list_and_each_key_stays_with_its_provider(gateway, mocks, key):
    keys = {"exaApiKey": f"exa-{key}", "braveApiKey": f"brave-{key}"}
    mocks.route("/exa", exa_error(402, "NO_MORE_CREDITS"))
    mocks.route("/brave", providers.brave())
    gateway.configure(**keys)
    assert code(gateway.search("cats")) == "provider_limited"
    assert len(mocks.requests) == 1
    gateway.configure(**keys, webSearch={"providers": ["exa", "brave"]})
    reply = gateway.search("cats")
    assert (only(reply)["provider"], gateway.spent()) == ("brave", 3)
    assert "from brave" in reply["text"]
    assert [f"exa-{key}" in str(request.headers) for request in mocks.requests] == [True, True, False]
    assert [f"brave-{key}" in str(request.headers) for request in mocks.requests] == [False, False, True]


@pytest.mark.slow
def test_a_provider_that_hangs_leaves_time_for_the_next(gateway, mocks, key):
    gateway.configure(exaApiKey=key, braveApiKey=key, webSearch={"providers": ["brave", "exa"]}, fetch={"timeout": 4})
    mocks.hold("/brave")
    mocks.route("/exa", providers.exa())
    assert only(gateway.search("cats"))["provider"] == "exa"


def test_a_redirect_does_not_take_the_key_along(gateway, mocks, origin, key):
    gateway.configure(braveApiKey=key)
    mocks.route("/brave", redirect(origin.url(), 307))
    assert code(gateway.search("cats")) == "provider_failed"
    assert origin.connections == 0


ONE_A_SECOND = {"X-RateLimit-Limit": "1, 2000", "X-RateLimit-Policy": "1;w=1, 2000;w=2592000"}


@pytest.mark.parametrize(
    ("name", "route", "most_requests"),
    [
        ("brave", one_a_second(providers.brave(headers=ONE_A_SECOND), brave_error(429, "RATE_LIMITED")), 8),
        ("exa", one_a_second(providers.exa(), exa_error(429, "RATE_LIMIT_EXCEEDED")), 12),
    ],
    ids=["stated", "unstated"],
)
@pytest.mark.slow
def test_five_agents_at_one_a_second_all_get_answers(gateway, mocks, key, name, route, most_requests):
    gateway.configure(**{f"{name}ApiKey": key})
    mocks.route(f"/{name}", route)
    with gateway.connect() as client:
        for agent in "abcde":
            client.send(tool="web_search", args={"query": agent}, agent=agent)
        assert list(map(code, client.read_many(5))) == ["ok"] * 5
    assert len(mocks.requests) <= most_requests
    assert gateway.spent() == 5


@pytest.mark.slow
def test_a_quiet_agent_goes_ahead_of_a_flood(gateway, mocks, key):
    gateway.configure(braveApiKey=key)
    mocks.route("/brave", providers.brave(headers=ONE_A_SECOND))
    with gateway.connect() as flood:
        for number in range(20):
            flood.send(tool="web_search", args={"query": f"flood {number}"}, agent="flood")
        eventually(lambda: mocks.requests)
        assert gateway.search("quiet", agent="quiet")["ok"]
        assert [parameters(request)["q"] for request in mocks.requests].index("quiet") < 6


def test_a_faster_plan_is_learned(gateway, mocks, key):
    """At the starting pace of one a second, these could not all leave before their deadline."""
    gateway.configure(braveApiKey=key, fetch={"timeout": 15})
    mocks.route("/brave", providers.brave())
    with gateway.connect() as client:
        for number in range(30):
            client.send(tool="web_search", args={"query": str(number)})
        assert set(map(code, client.read_many(30))) == {"ok"}


def test_brave_gets_as_many_included_domains_as_fit(gateway, mocks, key):
    gateway.configure(braveApiKey=key)
    mocks.routes["/brave"] = providers.brave()
    gateway.search("tides", domainFilter=[f"harbour-{number:02}.example" for number in range(30)])
    sent = providers.parameters(mocks.requests[0])["q"]
    assert (sent.count("site:"), sent[-1]) == (14, ")")
