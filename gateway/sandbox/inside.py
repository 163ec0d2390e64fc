"""The first program in the sandbox. It hands its two listening sockets out, and then becomes the command.

It is run as a script, with only the standard library: inside.py CONTROL_DESCRIPTOR SOCKET PUBLISHES COMMAND...
"""

import os
import signal
import socket
import sys
from contextlib import suppress


def main() -> None:
    control, path = socket.socket(fileno=int(sys.argv[1])), sys.argv[2]
    publishes, command = int(sys.argv[3]), sys.argv[4:]
    with control:
        if publishes and not os.fork():
            if not os.fork():  # A grandchild, so that the command has no child that it did not start.
                os.setsid()
                dial_on_request(control)
            os._exit(0)
        if publishes:
            os.wait()
        # Bound in here, it has no name outside, by which another sandbox could call as this agent.
        calls = socket.create_server(path, family=socket.AF_UNIX)
        with calls, socket.create_server(("127.0.0.1", 0), backlog=256) as proxy:
            address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
            socket.send_fds(control, [b"ready"], [proxy.fileno(), calls.fileno(), os.pidfd_open(os.getpid())])
    for name in ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"):
        os.environ[name] = os.environ[name.lower()] = address
    # Python ignores the first two, and bubblewrap was made to ignore the others.
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    try:
        os.execvp(command[0], command)
    except OSError as error:
        advice = "If it is in /tmp or another hidden folder, add --read PATH."
        print(f"Error: Cannot run {command[0]} in the sandbox: {error.strerror}. {advice}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def dial_on_request(control: socket.socket) -> None:
    """Only a process in here can reach this loopback, so this one connects to each port that is asked for."""
    os.closerange(0, 3)
    while port := control.recv(16):
        with suppress(OSError), socket.create_connection(("localhost", int(port)), 5) as server:
            socket.send_fds(control, [b"open"], [server.fileno()])
            continue
        control.send(b"closed")


if __name__ == "__main__":
    main()
