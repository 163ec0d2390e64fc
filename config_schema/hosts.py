"""The one spelling of a host that URLs, rules and the guard all compare."""

import re
from ipaddress import IPv6Address

import ada_url

_LABEL = re.compile(r"[a-z0-9_-]{1,63}")
_HOST_ALONE = re.compile(r"\[[0-9A-Fa-f:.]+\]|[^\s/\\:@?#]+")


def normalise_host(text: str) -> str:
    """Return `text` as a browser would look it up: lower case, IDNA, no trailing dot.

    IPv4 comes back dotted-decimal whatever its spelling, IPv4-mapped IPv6 included, and IPv6 compressed in brackets.
    Raises ValueError if `text` is anything more or less than a host.
    """
    if not _HOST_ALONE.fullmatch(text):
        raise ValueError("not a host name")
    host = ada_url.URL(f"http://{text}/").hostname.removesuffix(".")
    if host.startswith("["):
        return str(IPv6Address(host[1:-1]).ipv4_mapped or host)
    if len(host) > 253 or not all(map(_LABEL.fullmatch, host.split("."))):
        raise ValueError("not a host name")
    return host
