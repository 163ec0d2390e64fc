"""serve and stop."""

import shlex
from contextlib import closing, suppress

import click

from gateway.cli.common import located, show, spinner
from gateway.clients.channel import NotListeningError
from gateway.clients.launch import attach, is_running, wait_until_stopped
from gateway.paths import Paths

_FIRST_CALL = '{"id":1,"tool":"fetch_content","args":{"url":"https://example.com"}}'


@click.command()
@located
def serve(paths: Paths) -> None:
    """Run the daemon in the foreground. SIGTERM or Ctrl-C lets calls finish; a second one cancels them."""
    from gateway.daemon.lifecycle import Daemon

    address = shlex.quote(f"UNIX-CONNECT:{paths.socket}")
    Daemon(paths).serve(
        on_ready=lambda: show(
            f"webward is listening on {paths.socket}",
            f"Try: echo '{_FIRST_CALL}' | socat -t 130 - {address}",
        )
    )


@click.command()
@located
def stop(paths: Paths) -> None:
    """End the daemon, once its calls have finished."""
    with suppress(NotListeningError), closing(attach(paths, admin=True)) as admin:
        pid = admin.op("stop")["pid"]
        with spinner("Waiting for calls to finish"):
            wait_until_stopped(paths, pid)
        show("Stopped.")
        return
    show("The daemon is starting or stopping, and not listening." if is_running(paths) else "No daemon is running.")
