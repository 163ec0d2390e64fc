"""webward as a systemd service: its units, and installing them."""
