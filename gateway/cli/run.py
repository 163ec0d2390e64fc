"""run: a command whose only network is the daemon."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from config_schema.providers import PROVIDERS, key_variable
from gateway.cli.common import ask_admin, daemon_channel, note, with_paths
from gateway.clients.channel import data_of
from gateway.clients.tokens import read_token, token_file
from gateway.common.wire import tunnel_command
from gateway.system.paths import SANDBOX_SOCKET, Paths

# Each leads to a program outside the sandbox, or would send a tool past the daemon's proxy.
_WITHHELD = ("WEBWARD_", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "DBUS_", "DOCKER_HOST", "CONTAINER_HOST", "GPG_AGENT_INFO")
_WITHHELD_TOO = ("DISPLAY", "WAYLAND_DISPLAY", "TMUX", "CREDENTIALS_DIRECTORY", *map(key_variable, PROVIDERS))
_LOOPBACK = "localhost,127.0.0.1,::1"
_EXISTING = click.Path(exists=True, path_type=Path)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--agent", required=True, metavar="NAME", help="Whose rules and tunnels apply.")
@click.option("--write", multiple=True, type=_EXISTING, help="Make this writable, as the working folder is.")
@click.option("--read", multiple=True, type=_EXISTING, help="Show this, though it is in a hidden folder such as /tmp.")
@click.option(
    "--publish",
    multiple=True,
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="Open a port inside to this machine.",
)
@click.option("--yes", is_flag=True, help="Add a known host's endpoints to the agent's tunnels, unasked.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@with_paths
def run(
    paths: Paths,
    agent: str,
    write: tuple[Path, ...],
    read: tuple[Path, ...],
    publish: tuple[int, ...],
    yes: bool,
    command: tuple[str, ...],
) -> None:
    """Run a command in a sandbox whose only ways out are webward's tools and the agent's tunnels.

    \b
      webward run --agent coder -- claude
    """
    from gateway.sandbox.hosts import HOSTS, prepared_paths
    from gateway.sandbox.mounts import Mounts
    from gateway.sandbox.relay import Relay
    from gateway.sandbox.supervisor import find_bubblewrap, supervise

    find_bubblewrap()
    try:
        Path.cwd()
    except FileNotFoundError:
        raise click.UsageError("The working folder has been deleted. Change to one that exists.") from None
    if Path.home().resolve().is_relative_to(Path.cwd()) and Path.cwd() not in map(Path.resolve, write):
        why = "The working folder holds your home folder, where a command could plant something that runs later."
        raise click.UsageError(f"{why} Change to a project's folder, or if you accept that, add: --write .")
    agent = agent.strip().lower()
    # Whoever may use the admin socket may be any agent. Others need the agent's token, as for any call.
    is_admin = not (paths.socket_named or (paths.system and os.geteuid()))
    token = None if is_admin else os.environ.get("WEBWARD_TOKEN") or read_token(token_file(paths, agent))
    link, identity = daemon_channel(paths, admin=is_admin), {"agent": agent, "token": token}
    about = data_of(link.send(op="sandbox", **identity))

    if (host := HOSTS.get(Path(command[0]).name)) and set(host.endpoints).isdisjoint(about["tunnels"]):
        _offer(paths, agent, about["tunnels"], host.endpoints, may_ask=is_admin, is_wanted=yes)
    mounts = Mounts([Path.cwd(), *write, *(prepared_paths(host) if host else ())], read)
    mounts.hide_webward(link.paths._replace(settings=Path(about["settings"])), map(Path, about["file"]))
    mounts.hide_sockets()
    relay = Relay(link, identity)
    status = supervise(command, _environment(about["env"]), mounts, relay, list(dict.fromkeys(publish)))
    if relay.refused:
        note(f"webward refused these hosts: {', '.join(relay.refused)}")
    if unlisted := [name for name, is_unlisted in relay.refused.items() if is_unlisted]:
        note(f"To allow those that you trust: {tunnel_command(agent, *unlisted)}")
    sys.exit(status)


def _offer(
    paths: Paths, agent: str, listed: list[str], endpoints: tuple[str, ...], *, may_ask: bool, is_wanted: bool
) -> None:
    offer = f"To reach its model and log in, this host needs tunnels to {', '.join(endpoints)}."
    if may_ask and (is_wanted or (sys.stdin.isatty() and click.confirm(f"{offer} Add them?", default=True, err=True))):
        ask_admin(paths, "agent_set", name=agent, values={"tunnels": [*listed, *endpoints]}, confirm=is_wanted)
    else:
        note(f"{offer} To add them: {tunnel_command(agent, *endpoints)}")


def _environment(secrets: Iterable[str]) -> dict[str, str]:
    withheld = {*_WITHHELD_TOO, *secrets}
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (name in withheld or name.startswith(_WITHHELD) or name.lower().endswith("_proxy"))
    }
    # Node obeys the proxy variables only when told to.
    own = {"WEBWARD_SOCKET": str(SANDBOX_SOCKET), "TMPDIR": "/tmp", "NODE_USE_ENV_PROXY": "1"}
    return kept | own | {"NO_PROXY": _LOOPBACK, "no_proxy": _LOOPBACK}
