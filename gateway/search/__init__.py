"""Search providers. Each has a file of pure functions that word a request and read a reply."""
