"""The server: sockets, framing, dispatch and the daemon's life from start to drain."""
