"""The CONNECT proxy that commands under `webward run` use. It opens only the hosts in their agent's `tunnels`."""
