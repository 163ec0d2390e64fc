"""library: keeps whole sites for agents to ask, and searches what is kept."""

import click


@click.group()
def library() -> None:
    """Keep whole manuals for agents to ask offline, and search the kept pages."""
