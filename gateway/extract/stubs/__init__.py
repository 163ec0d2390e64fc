"""Recognises pages that stand in place of content: bot walls, empty shells and redirects."""
