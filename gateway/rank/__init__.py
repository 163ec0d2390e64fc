"""Picks the passages of a page that answer a question. docs/answers.md explains how."""
