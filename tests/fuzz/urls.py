"""URLs, redirects, and the domain rules that are matched against them."""

from contextlib import suppress

from yarl import URL

from config_schema.hosts import normalise_host
from config_schema.values import signed_domain
from fuzz.draw import Draw, assert_safe, assert_sendable
from gateway.common.wire import Code, GatewayError
from gateway.net.urls import MAX_URL_CHARS, parse_url, printable
from gateway.policy.domains import Domains

STARTS = ["https://", "http://", "", "//", "HTTP:", "https:/", "https:\\\\", " ht\ttp://", "ftp://", "\0https://"]
HOST = [
    *"a.a.1.0-_Aß。．１ａ[]:%",
    ".example",
    "localhost",
    "xn--",
    "xn--9ca",
    "0x",
    "%2e",
    "%41",
    "127.0.0.1",
    "[::1]",
]
HOST += ["[::ffff:1.2.3.4]", "a" * 62, "\u05d0", "\u200d", "\u0301"]
PORTS = ["", "", "", ":80", ":443", ":0", ":08080", ":65536", ":"]
PATH = [*"//\\?#@:;.%'\"<>^`{|[ a", "..", "%2e", "%2F", "%zz", "\ud800", "\udce9", "é" * 700]
BASE = parse_url("https://base.example/a/b?c")
PASSWORD = "hunter2"


def check(data):
    draw = Draw(data)
    start, host, rest = draw.pick(STARTS), draw.text(HOST, 5), draw.pick(PORTS) + draw.text(PATH)
    for read in (parse_url, BASE.join):
        if url := _read(read, start + host + rest):
            _check_url(url)
    _check_rule(host)
    _check_lists(draw)

    with_password = f"{start}me:{PASSWORD}@{host}{rest}"
    assert _read(parse_url, with_password) is None
    assert PASSWORD not in printable(with_password)
    assert_safe(printable(start + host + rest))


def _check_rule(host):
    try:
        rule = signed_domain(f"-{host}")
    except ValueError:
        return
    assert signed_domain(rule) == rule
    # However a host is spelt, a rule that is spelt the same way covers it and its subdomains.
    for typed in (f"https://{host.strip()}/", f"https://www.{host.strip()}/"):
        with suppress(GatewayError):
            assert not Domains.signed([rule]).allows(parse_url(typed).host)


def _check_lists(draw):
    def name():
        return [draw.pick(["a", "b", "ab"]) for _ in range(1 + draw.below(3))]

    def allows(rules):
        signs = {sign for sign, labels in rules if host[-len(labels) :] == labels}
        return "-" not in signs and ("+" in signs or all(sign == "-" for sign, _ in rules))

    host, lists = name(), [draw.several(lambda: (draw.pick("+-"), name()), 3) for _ in range(2)]
    first, second = (Domains.signed(sign + ".".join(labels) for sign, labels in rules) for rules in lists)
    both = first.narrowed(second)
    assert first.allows(".".join(host)) == allows(lists[0])
    assert (both is not None and both.allows(".".join(host))) == all(map(allows, lists))


def _read(read, text):
    try:
        return read(text)
    except GatewayError as error:
        assert_sendable(error)
        refusal = error
    assert refusal.code is Code.INVALID_URL
    assert PASSWORD not in refusal.message
    return None


def _check_url(url):
    text = str(url)
    assert parse_url(text) == BASE.join(text) == url
    assert normalise_host(url.host) == url.host
    assert len(text) <= MAX_URL_CHARS
    assert all("!" <= character <= "~" and character != "#" for character in text)
    sent = URL(text, encoded=True)  # What the HTTP client makes of it.
    assert (sent.raw_host, sent.port, sent.raw_path_qs) == (url.host.strip("[]"), url.port, url.target)
    assert url.address is None or not url.has_local_name
