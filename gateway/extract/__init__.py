"""Turns a downloaded body into text, in worker processes. The daemon imports only `job` and `pool`."""
