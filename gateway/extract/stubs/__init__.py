"""Recognises pages that stand in place of content: bot walls, empty shells and redirects."""

STUB_CHARS = 1000
"""A page that shows more is read for itself. An article about walls uses a wall's words, but at length."""
