"""The proxy that commands under `webward run` use. A host in their agent's `tunnels` gets a tunnel, and no other."""
