"""No agent sends a key or a token in a URL or a query, unless it is allowed to."""

import base64
import json
import random
import string
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.policy.credentials import Credentials
from rig import code, providers

_random = random.Random(7)


def noise(length):
    return "".join(_random.choices(string.ascii_letters + string.digits, k=length))


OWN = noise(31)
TOKENS = {
    "own": OWN,
    "github": "ghp_" + noise(36),
    "github fine-grained": f"github_pat_{noise(22)}_{noise(59)}",
    "anthropic": f"sk-ant-api03-{noise(93)}AA",
    "openai": f"sk-{noise(20)}T3BlbkFJ{noise(20)}",
    "openai project": f"sk-proj-{noise(120)}",
    "slack": "xoxb-" + f"123456789012-1234567890123-{noise(24)}",
    "stripe": "sk_live_" + noise(24),
    "private key": "-----BEGIN " + "OPENSSH PRIVATE KEY-----",
    "agent token": "ww_" + noise(43),
}
ENCODINGS = {
    "plain": lambda text: text,
    "percent": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "base64": lambda text: quote(base64.b64encode(text.encode())),
    "base64url": lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "hex": lambda text: text.encode().hex(),
    "HEX": lambda text: text.encode().hex().upper(),
}
CREDENTIALS = Credentials([OWN])


@given(
    st.sampled_from(list(TOKENS.values())),
    st.lists(st.sampled_from(list(ENCODINGS.values())), min_size=1, max_size=2),
    st.sampled_from(["", "k=", "my key: ", '{"a":"']),
    st.sampled_from(
        ["https://a.example/{}", "https://a.example/v1/{}/x", "https://a.example/?d={}&e=1", "find {} now"]
    ),
)
def test_a_credential_is_found_and_masked_under_any_two_encodings(token, encodings, before, place):
    hidden = before + token
    for encode in encodings:
        hidden = encode(hidden)
    masked = CREDENTIALS.mask(place.format(hidden))
    assert CREDENTIALS.kind_in(place.format(hidden))
    assert not CREDENTIALS.kind_in(masked)
    assert hidden[-16:] not in masked


def test_a_credential_spread_over_subdomains_is_found():
    digits = TOKENS["github"].encode().hex()
    url = f"https://{digits[:50]}.{digits[50:]}.evil.example/"
    assert (CREDENTIALS.kind_in(url), CREDENTIALS.mask(url)) == ("a GitHub token", "https://***.evil.example/***")


@pytest.mark.parametrize(
    "text",
    [
        "https://github.com/python/cpython/commit/9a5f0c1e6d7b4c3aa2f81e07d5c4b3a291807f6e",
        "https://a.example/items/123e4567-e89b-42d3-a456-426614174000",
        f"https://b.s3.amazonaws.com/f?X-Amz-Credential=AKIA{noise(16).upper()}%2F20260101&X-Amz-Signature={'9f' * 32}",
        f"https://c.blob.core.windows.net/f?sv=2024-11-04&sig={quote(base64.b64encode(noise(32).encode()))}",
        "https://a.example/blog/helpdesk-admin-guide-for-small-teams-that-have-outgrown-their-shared-inbox",
        "https://a.example/risk_test_procedureforallnewsuppliers",
        "what does the ghp_ prefix mean, and sk-ant-api03?",
        "-----BEGIN PUBLIC KEY----- format",
    ],
)
def test_what_only_looks_secret_passes(text):
    assert (CREDENTIALS.kind_in(text), CREDENTIALS.mask(text)) == (None, text)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_daemon_sends_and_repeats_none(gateway, origin, mocks, dns, encoding):
    gateway.configure(exaApiKey=OWN)
    for token in TOKENS.values():
        hidden = ENCODINGS[encoding](token)
        replies = [gateway.fetch(origin.url(f"/?k={hidden}")), gateway.search(f"about {hidden}")]
        rows = gateway.audit(2)
        assert [*map(code, replies), *(row["code"] for row in rows)] == ["exfiltration_blocked"] * 4
        assert hidden[-16:] not in json.dumps([replies, rows, gateway.admin("explain", url=origin.url(f"/{hidden}"))])
    assert (dns.queries, origin.requests, mocks.requests, gateway.spent()) == ([], [], [], 0)


def test_filters_padding_and_bad_arguments_are_no_way_out(gateway, origin, mocks):
    token = TOKENS["stripe"]
    replies = [
        gateway.search("x", domainFilter=[f"{token}.example"]),
        gateway.search("x", domainFilter=["a.example" + " " * 20_000, f"{token}.example"]),
        gateway.fetch(origin.url("/" + "\t" * 20_000 + token)),
        gateway.search(token, numResults="many"),
    ]
    assert [code(reply) for reply in replies] == ["exfiltration_blocked"] * 4
    assert (mocks.requests, origin.requests, token in json.dumps(replies)) == ([], [], False)


def test_every_field_of_the_audit_is_masked(gateway):
    token = TOKENS["github"]
    gateway.call(tool=token, agent=token, run=token)
    gateway.get("x" * 30 + token)
    assert token[4:20].lower() not in json.dumps(gateway.audit(2)).lower()


def test_an_exempt_agent_may_send_one_and_the_audit_still_masks_it(gateway, origin, mocks):
    token = TOKENS["github"]
    mocks.routes["/mcp"] = providers.keyless()
    assert gateway.cli("agent", "add", "ci", "--allow-credentials").returncode == 0
    url = origin.serve("/", "page") + f"?t={token}"
    assert [code(gateway.fetch(url, agent="ci")), code(gateway.search(token, agent="ci"))] == ["ok", "ok"]
    assert origin.requests[0].target == f"/?t={token}"
    assert [row["target"] for row in gateway.audit(2)] == [origin.url("/?t=***"), "***"]
    assert code(gateway.fetch(url)) == "exfiltration_blocked"
