"""The proxy through which programs read the web. Each request is judged as a fetch is, and is then made anew."""
