"""The `webward` command. The daemon's libraries are imported only inside the commands that need them."""

import click

from gateway import __version__
from gateway.cli import agents, config, daemon, providers, reading, usage


@click.group(
    commands=[
        *(reading.fetch, reading.search, reading.get),
        *(daemon.serve, daemon.stop, config.config),
        *(agents.agent, agents.explain, providers.provider),
        *(usage.status, usage.log, usage.cache, usage.budget),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="webward")
def main() -> None:
    """One guarded daemon that does the web search and page reading for the AI agents on this machine.

    \b
      webward fetch example.com
      webward search "asyncio task groups"
    """
