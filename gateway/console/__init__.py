"""The operator's web page. It runs in the `webward console` command, and is a client of the admin socket."""
