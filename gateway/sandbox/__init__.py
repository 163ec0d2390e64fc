"""`webward run`: a command in a sandbox whose only way out is the daemon. This runs in the user's own process."""
