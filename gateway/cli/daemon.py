"""serve, start and stop; and service install and uninstall."""

import getpass
import os
import shlex
from pathlib import Path

import click

from gateway.cli.common import located, note, reach, show, spinner
from gateway.clients import launch
from gateway.paths import SYSTEM, SYSTEM_GROUP, Paths, locate
from gateway.service.units import all_units, installed_unit, systemctl_words
from gateway.wire import SetupError

_FIRST_CALL = '{"id":1,"tool":"fetch_content","args":{"url":"https://example.com"}}'
_NO_SOCKET = "Leave out --socket and WEBWARD_SOCKET."

_system_option = click.option("--system", is_flag=True, help="The service for the whole machine, not your own.")


def _chosen(paths: Paths, system: bool) -> Paths:
    """Where a new daemon belongs, whichever one clients would find now."""
    if system and paths.options:
        raise click.UsageError(f"The system service has fixed paths. Leave out {paths.options[0]}, and its variable.")
    settings, socket = paths.settings if paths.settings_named else None, paths.socket if paths.socket_named else None
    return SYSTEM if system else locate(paths.profile, settings, socket)


@click.command()
@click.option("--system", is_flag=True, hidden=True)
@located
def serve(paths: Paths, system: bool) -> None:
    """Run the daemon in the foreground. SIGTERM or Ctrl-C lets calls finish; a second one cancels them."""
    from gateway.daemon.lifecycle import Daemon

    paths = _chosen(paths, system)
    if paths.socket.resolve().parent.parent == locate(paths.profile).agents.resolve():
        raise click.UsageError(f"{paths.socket} is an agent's own socket. {_NO_SOCKET}")
    is_by_hand = "LISTEN_FDS" not in os.environ
    if is_by_hand and installed_unit(paths) and paths.admin_socket.exists():
        stop_units = systemctl_words(paths, "stop", *all_units(paths))
        raise SetupError(f"systemd runs this daemon. To run it by hand instead, first: {stop_units}")
    lines = [f"webward is listening on {paths.socket}"]
    if is_by_hand:
        lines.append(f"Try: echo '{_FIRST_CALL}' | socat -t 130 - {shlex.quote(f'UNIX-CONNECT:{paths.socket}')}")
    Daemon(paths).serve(on_ready=lambda: show(*lines))


@click.command()
@located
def start(paths: Paths) -> None:
    """Start a daemon in the background, unless one is running, and print its socket."""
    link = reach(paths)
    link.send(op="ping")
    show(str(link.paths.socket))


@click.command()
@located
def stop(paths: Paths) -> None:
    """End the daemon, once its calls have finished."""
    with spinner("Waiting for calls to finish"):
        daemon = launch.stop(paths)
    if daemon.get("service"):
        for_good = systemctl_words(paths, "stop", *all_units(paths))
        show(f"Stopped. systemd starts it again at the next call. To prevent that: {for_good}")
    elif daemon:
        show("Stopped.")
    elif launch.is_running(paths):
        show("The daemon is starting or stopping, and not listening.")
    else:
        show("No daemon is running.")


@click.group()
def service() -> None:
    """Run the daemon under systemd."""


@service.command()
@_system_option
@located
def install(paths: Paths, system: bool) -> None:
    """Write and enable the units, and take over from a daemon that a command started.

    \b
      webward service install
      sudo /opt/webward/bin/webward service install --system
    """
    from gateway.search.keys import PROVIDERS, variable_for
    from gateway.service import install as installer

    if paths.socket_named:
        raise click.UsageError(f"The service listens where every client looks for it. {_NO_SOCKET}")
    own, paths = locate() if paths.system else paths, _chosen(paths, system)
    with spinner("Installing"):
        files = installer.install(paths, replaced=own)
    show(*(f"Wrote {path}" for path in files), f"The service is running, on {paths.socket}.")
    if fault := launch.ask_if_running(paths, "status").get("settingsError"):
        note(f"Warning: {fault}")
    for provider in PROVIDERS:
        if os.environ.get(variable := variable_for(provider)):
            note(f"A service does not inherit {variable}. Save the key with: webward provider add {provider}")
    if system:
        note(f"To admit a user, who must then log in again: sudo usermod -aG {SYSTEM_GROUP} USER")
        note("A user's own daemon comes first for that user. They can end it with: webward stop")
    elif not Path("/var/lib/systemd/linger", getpass.getuser()).exists():
        note("It runs while you are logged in. To keep it running after that: loginctl enable-linger")


@service.command()
@_system_option
@located
def uninstall(paths: Paths, system: bool) -> None:
    """Stop the service and remove its units. Settings and stored data stay."""
    from gateway.service import install as installer

    sees_system, paths = paths.system, _chosen(paths, system)
    with spinner("Waiting for calls to finish"):
        files = installer.uninstall(paths)
    if files:
        kept = ", ".join(map(str, (paths.settings, paths.state, paths.cache)))
        show(*(f"Removed {path}" for path in files), f"Kept: {kept}")
    else:
        show("No units are installed." + " For the system service, add --system." * (sees_system and not system))
