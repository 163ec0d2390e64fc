"""This machine: where files are, systemd units, the environment and the heap."""
