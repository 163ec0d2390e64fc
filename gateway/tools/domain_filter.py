"""The domainFilter argument, which web_search and get_search_content share."""

from contextlib import suppress

from config_schema.values import signed_domain
from gateway.calls.context import Call
from gateway.common.wire import GatewayError
from gateway.net.urls import parse_url
from gateway.policy.domains import Domains
from gateway.tools.arguments import Arguments, quoted

MAX_FILTERS = 100

_DASHES = "-\u2010\u2011\u2012\u2013\u2014\u2212"


def domain_filter(call: Call, arguments: Arguments) -> Domains:
    given = [name for entry in arguments.get("domainFilter") or () for name in entry.split(",") if name.strip()]
    if len(given) > MAX_FILTERS:
        arguments.fault(f"$domainFilter takes at most {MAX_FILTERS} host names")
    entries = []
    for name in map(str.strip, given[:MAX_FILTERS]):
        call.agent.check_outgoing(name, "domainFilter")
        try:
            entries.append(signed_domain(name))
        except ValueError:
            arguments.fault(f"{quoted(name, 60)} in $domainFilter is not a bare host name")
            with suppress(GatewayError, ValueError):
                sign = "-" if name[0] in _DASHES else "+"
                entries.append(signed_domain(sign + parse_url(name.lstrip(f"+*.{_DASHES}")).host))
    for entry in entries:  # IDNA can turn look-alikes into a token.
        call.agent.check_outgoing(entry, "domainFilter")
    domains = Domains.signed(entries)
    if domains.narrowed(Domains()) is None:
        arguments.fault("$domainFilter excludes all that it includes")
        entries = [entry for entry in entries if entry[0] == "+"]
    if given:
        arguments.values["domainFilter"] = [entry.removeprefix("+") for entry in entries]
    return domains
