"""Finds leads, in a worker: those of a page, and those of an index file."""
