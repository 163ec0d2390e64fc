"""From a URL to a reply. Start at `pipeline`."""
