"""Starts the command under bubblewrap, serves its connections, passes signals on, and waits for it."""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from gateway.common.wire import Code, GatewayError
from gateway.sandbox import seccomp
from gateway.sandbox.mounts import Mounts
from gateway.sandbox.relay import Relay, accept_in_background, join
from gateway.system.paths import SANDBOX_SOCKET

_PASSED_ON = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
_FROM_THE_KERNEL = 0x80
_MAX_OPEN_FILES = 8192


def find_bubblewrap() -> str:
    if found := shutil.which("bwrap"):
        return found
    raise GatewayError(
        Code.INTERNAL, "Nothing was run, because the sandbox needs bubblewrap. On Debian: sudo apt install bubblewrap"
    )


def supervise(
    command: Sequence[str], environment: Mapping[str, str], mounts: Mounts, relay: Relay, ports: Sequence[int]
) -> int:
    """The command's exit status."""
    with ExitStack() as stack:
        published = {port: stack.enter_context(_listen(port)) for port in ports}
        control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        stack.enter_context(control)
        signal.pthread_sigmask(signal.SIG_BLOCK, (*_PASSED_ON, signal.SIGCHLD))  # bubblewrap inherits this, and lives.
        with theirs:
            inside = [
                sys.executable,
                "-IS",
                str(Path(__file__).with_name("inside.py")),
                str(theirs.fileno()),
                str(SANDBOX_SOCKET),
                str(len(ports)),
            ]
            process = _start([*mounts.arguments(), "--", *inside, *command], environment, theirs.fileno())
        stack.callback(process.kill)
        if not (descriptors := socket.recv_fds(control, 16, 3)[1]):
            process.wait()
            raise GatewayError(
                Code.INTERNAL,
                "Nothing was run, because the sandbox could not be made. It needs Linux 5.3 or newer, and unprivileged "
                "user namespaces. docs/sandbox.md has the setting for each system.",
            )
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(_MAX_OPEN_FILES, most_files), most_files))
        proxy, calls, pidfd = descriptors
        accept_in_background(socket.socket(fileno=calls), relay.calls)
        accept_in_background(socket.socket(fileno=proxy), relay.tunnel)
        dialling = threading.Lock()
        for port, listener in published.items():
            accept_in_background(listener, partial(_forward, control, dialling, port))
        return _wait(process, pidfd)


def _start(arguments: Sequence[str], environment: Mapping[str, str], control: int) -> "subprocess.Popen[bytes]":
    confining = [
        "--unshare-all",
        "--unshare-user",
        "--cap-drop",
        "ALL",
        "--die-with-parent",
        "--chdir",
        str(Path.cwd()),
    ]
    with open(os.memfd_create("seccomp"), "wb", buffering=0) as rules:  # noqa: PTH123
        if program := seccomp.program():
            rules.write(program)
            rules.seek(0)
        # Without the filter, only losing the terminal keeps the command from typing into it.
        confining += ["--seccomp", str(rules.fileno())] if program else ["--new-session"]
        return subprocess.Popen(
            [find_bubblewrap(), *confining, *arguments], env=environment, pass_fds=(control, rules.fileno())
        )


def _wait(process: "subprocess.Popen[bytes]", command: int) -> int:
    """`command` is a pidfd."""
    while (status := process.poll()) is None:
        received = signal.sigwaitinfo((*_PASSED_ON, signal.SIGCHLD))
        is_from_keys = received.si_code == _FROM_THE_KERNEL and received.si_signo != signal.SIGHUP
        if received.si_signo != signal.SIGCHLD and not is_from_keys:  # The terminal has told the command itself.
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(command, received.si_signo)
    return status if status >= 0 else 128 - status


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise GatewayError(Code.INVALID_ARGUMENTS, f"Cannot publish port {port}: {why}. Choose another.") from None


def _forward(control: socket.socket, dialling: threading.Lock, port: int, client: socket.socket) -> None:
    with dialling:
        control.send(b"%d" % port)
        _, descriptors, _, _ = socket.recv_fds(control, 16, 1)
    for descriptor in descriptors:
        with socket.socket(fileno=descriptor) as server:
            join(client, server)
