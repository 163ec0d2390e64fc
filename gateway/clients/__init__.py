"""The clients' side of the socket. It imports nothing of the daemon but the wire types and the paths."""
