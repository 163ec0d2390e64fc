"""Chromium in a sandbox with no network. The daemon answers each of its requests over the DevTools protocol."""
