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
from gateway.policy.token_formats import PATTERNS
from rig import code, providers

_random = random.Random(7)
BASE32, HEX = string.ascii_uppercase + "234567", "0123456789abcdef"


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=length))


def signature(length):
    return quote(base64.b64encode(_random.randbytes(length)), safe="")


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
    "aws": "AK" + "IA" + noise(16, BASE32),
    "aws temporary": "AS" + "IA" + noise(16, BASE32),
    "aws secret": "aws_secret_" + "access_key=" + noise(40),
    "gitlab": "gl" + "pat-" + noise(20),
    "gitlab runner": "gl" + "rt-" + noise(20),
    "hugging face": "hf" + "_" + noise(34),
    "npm": "npm" + "_" + noise(36),
    "google": "AI" + "zaSy" + noise(33),
    "google oauth": "GOC" + "SPX-" + noise(28),
    "google access": "ya" + "29." + noise(120),
    "azure": "Account" + f"Key={noise(86)}==",
    "pypi": "pypi-" + "AgEIcHlwaS5vcmc" + noise(70),
    "sendgrid": "SG" + f".{noise(22)}.{noise(43)}",
    "digitalocean": "dop" + "_v1_" + noise(64, HEX),
    "docker": "dckr" + "_pat_" + noise(27),
    "tavily": "tvly" + "-dev-" + noise(32),
    "groq": "gsk" + "_" + noise(52),
    "xai": "xai" + "-" + noise(80),
    "openrouter": "sk-or" + "-v1-" + noise(64, HEX),
    "perplexity": "pplx" + "-" + noise(48),
    "replicate": "r8" + "_" + noise(37),
    "langsmith": "lsv2" + f"_pt_{noise(32, HEX)}_{noise(10, HEX)}",
    "databricks": "da" + "pi" + noise(32, HEX),
    "supabase": "sbp" + "_" + noise(40, HEX),
    "netlify": "nfp" + "_" + noise(36),
    "tailscale": "tskey" + f"-auth-{noise(12)}-{noise(32)}",
    "vault": "hvs" + "." + noise(95),
    "rubygems": "rubygems" + "_" + noise(48, HEX),
    "shopify": "shp" + "at_" + noise(32, HEX),
    "atlassian": "ATA" + "TT3" + noise(186),
    "linear": "lin" + "_api_" + noise(40),
    "notion": "ntn" + "_" + noise(46),
    "age": "AGE-SECRET" + "-KEY-1" + noise(58, BASE32),
}
AWS_ID, GOOGLE = TOKENS["aws"], TOKENS["google"]
SIGNED_V4 = f"https://b.s3.amazonaws.com/f?X-Amz-Credential={AWS_ID}%2F20260101%2Fs3&X-Amz-Signature={noise(64, HEX)}"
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


@pytest.mark.parametrize("name", TOKENS)
def test_each_kind_is_found_under_each_encoding(name):
    for encode in ENCODINGS.values():
        assert CREDENTIALS.kind_in(f"https://a.example/?d={encode(TOKENS[name])}")
    assert CREDENTIALS.mask(f"is {TOKENS[name]}").replace("aws_", "") == "is ***"


def test_every_format_has_a_sample():
    assert [kind for kind, pattern in PATTERNS if not any(map(pattern.search, TOKENS.values()))] == []


@pytest.mark.parametrize(
    "text",
    [
        f"https://a.example/?X-Amz-Credential={AWS_ID}",
        f"{SIGNED_V4}&other={AWS_ID}",
        f"{SIGNED_V4}&other={TOKENS['aws secret']}",
        f"https://{AWS_ID.lower()}.a.example/",
        f"https://maps.googleapis.com.a.example/maps/api/js?key={GOOGLE}",
        f"https://a.example/https://maps.googleapis.com/maps/api/js?key={GOOGLE}",
        f"https://storage.googleapis.com/maps/f?key={GOOGLE}",
        f"https://www.google.com/maps/../url?q=a.example&key={GOOGLE}",
        f"https://maps.googleapis.com/maps/api/staticmap?markers=icon:https://a.example/?key={GOOGLE}",
        f"https://maps.googleapis.com/maps/api/staticmap?markers=icon:a.example/%26key={ENCODINGS['percent'](GOOGLE)}",
    ],
)
def test_the_exemptions_for_presigned_and_maps_urls_are_narrow(text):
    assert CREDENTIALS.kind_in(text)


def test_a_credential_spread_over_subdomains_is_found():
    digits = TOKENS["github"].encode().hex()
    url = f"https://{digits[:50]}.{digits[50:]}.evil.example/"
    assert (CREDENTIALS.kind_in(url), CREDENTIALS.mask(url)) == ("a GitHub token", "https://***.evil.example/***")


@pytest.mark.parametrize(
    "text",
    [
        "https://github.com/python/cpython/commit/9a5f0c1e6d7b4c3aa2f81e07d5c4b3a291807f6e",
        "https://a.example/items/123e4567-e89b-42d3-a456-426614174000",
        SIGNED_V4,
        SIGNED_V4.replace(AWS_ID, TOKENS["aws temporary"]) + f"&X-Amz-Security-Token={signature(600)}",
        f"https://viewer.example/?file={quote(SIGNED_V4, safe='')}",
        f"https://images.example/{ENCODINGS['base64url'](SIGNED_V4)}",
        f"https://b.s3.amazonaws.com/f?AWSAccessKeyId={AWS_ID}&Expires=1800000000&Signature={signature(20)}",
        f"https://storage.googleapis.com/b/f?X-Goog-Credential=a%40p.example%2F2026&X-Goog-Signature={noise(512, HEX)}",
        f"https://d1.cloudfront.net/f?Expires=1800000000&Signature={noise(342)}__&Key-Pair-Id=APKA{noise(16, BASE32)}",
        f"https://maps.googleapis.com/maps/api/js?v=3&key={GOOGLE}&callback=start",
        f"https://www.google.com/maps/embed/v1/place?key={GOOGLE}&q=Bern",
        "https://a.example/asiapacificmarketing/slovakiatravelguidebook/EURASIANECONOMICUNION25",
        "https://a.example/raiza-and-the-long-road-home-a-review-of-the-second-season",
        "npm_config_registry, hf_hub_download and the pypi-agent-framework-for-building-assistants-that-browse",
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
    for token in list(TOKENS.values())[:12]:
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
