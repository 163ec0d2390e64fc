"""mcp, setup and completion: what plugs webward into other programs."""

import os
import sys
from pathlib import Path

import click

from gateway.cli.common import ask_admin, located, note, show, write
from gateway.clients import hosts
from gateway.common.wire import PREFIX, Code, GatewayError
from gateway.system.paths import Paths


def _prefix(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if (text := text.strip()) and not PREFIX.fullmatch(text):
        raise click.BadParameter("Use up to 32 letters, digits, dashes and underscores, starting with a letter.")
    return text


_prefix_option = click.option(
    "--prefix", default="", metavar="P", callback=_prefix, help="Put this before each tool's name, such as ww_."
)


@click.command()
@click.option("--agent", metavar="NAME", help="Whose rules apply. Its token comes from WEBWARD_TOKEN.")
@_prefix_option
@located
def mcp(paths: Paths, agent: str | None, prefix: str) -> None:
    """Serve the three tools to an MCP host, on stdin and stdout. `webward setup` says how to add it to one."""
    import asyncio

    from gateway.clients.bridge import serve
    from gateway.clients.client import AsyncClient

    client = AsyncClient(agent, prefix=prefix)
    client.link.paths = paths
    if sys.stdin.isatty():
        note("Waiting for an MCP host on stdin. To add this to a host, run: webward setup --help")
    asyncio.new_event_loop().run_until_complete(serve(client, prefix))
    os._exit(0)  # A thread may still be waiting for a daemon to start.


@click.command()
@click.argument("host", type=click.Choice([*hosts.MCP_HOSTS, "pi"], case_sensitive=False))
@click.option("--agent", metavar="NAME", help="The name that the host's calls carry. By default, the host's own.")
@_prefix_option
@click.option("--extension", is_flag=True, help="For pi: print the extension itself.")
@click.option("--import/--no-import", "imports", default=None, help="For pi: take pi-web-access's settings, unasked.")
@located
def setup(paths: Paths, host: str, agent: str | None, prefix: str, extension: bool, imports: bool | None) -> None:
    """Print what adds webward to an agent host, and what turns off that host's own web tools.

    \b
      webward setup claude-code
      webward setup codex --agent reviewer
    """
    from config_schema.values import agent_name

    try:
        agent = agent_name((agent or "").strip() or host)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="--agent") from None
    if host != "pi" and (extension or imports is not None):
        raise click.UsageError("--extension and --import are for pi alone.")
    if host == "pi" and prefix:
        raise click.UsageError("Pi's extension keeps the names of pi-web-access. Leave out --prefix.")
    if extension:
        return write(hosts.pi_extension(paths, agent))
    bridge = hosts.command(paths, "mcp", "--agent", agent, *(["--prefix", prefix] if prefix else []))
    for what, text in hosts.pi_steps(paths, agent) if host == "pi" else hosts.MCP_HOSTS[host](bridge):
        show(what, "", *(f"    {line}" for line in text.split("\n")), "")
    show(f"Then restart {host}. Its calls are named {agent}. To give them rules: webward agent add {agent} --help")
    place = "Pi's environment" if host == "pi" else "the environment of the host's entry for webward"
    show(f"If you give that agent a token, set WEBWARD_TOKEN to it in {place}.")
    if host == "pi" and imports is not False:
        _offer_import(paths, hosts.pi_folder() / "pi-web-access/settings.json", is_wanted=bool(imports))
    return None


def _offer_import(paths: Paths, source: Path, *, is_wanted: bool) -> None:
    if not is_wanted:
        if not source.exists():
            return
        offer = f"\n{source} has pi-web-access's key, limits and domain policy, which would bind every agent here."
        if not sys.stdin.isatty():
            show(f"{offer} To import them, add --import.")
            return
        if not click.confirm(f"{offer} Import them?"):
            return
    from config_schema.document import SettingsError, decode

    try:
        outcome = ask_admin(paths, "settings_import", document=decode(source.read_bytes()))
    except SettingsError as error:
        raise GatewayError(Code.INVALID_SETTINGS, f"Nothing was imported from {source}: {error}.") from None
    labels = {"imported": "Imported", "kept": "Set here already, and kept", "ignored": "Not webward's, and left out"}
    lines = [f"{label}: {', '.join(outcome[key])}." for key, label in labels.items() if outcome[key]]
    show(*lines or ["It sets nothing."])


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@located
def completion(paths: Paths, shell: str) -> None:
    """Print a shell's completion script.

    \b
      eval "$(webward completion bash)"    # in ~/.bashrc; likewise for zsh, after compinit
      webward completion fish > ~/.config/fish/completions/webward.fish
    """
    from click.shell_completion import get_completion_class

    program = click.get_current_context().find_root().command
    if completer := get_completion_class(shell):
        show(completer(program, {}, "webward", "_WEBWARD_COMPLETE").source())
