"""webward: one guarded daemon that does the web reading for the AI agents on a dev box."""

__version__ = "0.1.0"
