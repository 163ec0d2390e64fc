"""What to tell the person about the hosts that a sandbox was refused."""

from collections.abc import Collection, Mapping

from gateway.common.wire import Json, allow_command

_BACKGROUND = {
    "api.anthropic.com": (
        "statsig.anthropic.com",
        "downloads.claude.ai",
        "cdn.growthbook.io",
        "datadoghq.com",
        "sentry.io",
    ),
    "api.openai.com": ("ab.chatgpt.com", "sentry.io"),
    "api2.cursor.sh": ("downloads.cursor.com", "metrics.cursor.sh", "sentry.io"),
    "cloudcode-pa.googleapis.com": ("play.googleapis.com",),
}
"""The domains of telemetry and updates, by an endpoint of the agent hosts that call them."""


def describe(
    agent: str,
    refused: Mapping[str, bool],
    tunnels: Collection[str],
    endpoints: Collection[str],
    downloads: Collection[Json] = (),
) -> list[str]:
    """`refused` says of each host whether listing it would allow it. `endpoints` are those of a known agent host.

    `downloads` is the `sandbox` op's `refused`.
    """
    domains = tuple(f".{domain}" for endpoint in endpoints for domain in _BACKGROUND.get(endpoint, ()))
    connects = [name for name, is_unlisted in refused.items() if not (is_unlisted and name in tunnels)]
    still = dict.fromkeys([*connects, *(each["host"] for each in downloads)])
    background = [name for name in still if f".{name}".endswith(domains) and name not in endpoints]
    lines = []
    if others := [name for name in still if name not in background]:
        lines.append(f"webward refused these hosts: {', '.join(others)}")
    if unlisted := [name for name in others if refused.get(name)]:
        lines.append(f"To allow those that you trust: {allow_command(agent, *unlisted, tunnel=True)}")
    lines += dict.fromkeys(_advice(each) for each in downloads if each["host"] in others)
    if background:
        lines.append(f"webward refused telemetry and updates, which the work does not need: {', '.join(background)}")
    return lines


def _advice(download: Json) -> str:
    if download["remedy"]:
        return f"If you trust {download['host']}: {download['remedy']}"
    return f"A download from {download['host']} broke the rule {download['rule']}"
