"""The `webward` command. The daemon's libraries are imported only inside the commands that need them."""

import os
import sys
from typing import Any

import click

from gateway import __version__
from gateway.cli import (
    agents,
    browser,
    config,
    console,
    credentials,
    daemon,
    doctor,
    hosts,
    library,
    model,
    providers,
    reading,
    run,
    service,
    usage,
)
from gateway.cli.common import Exit, fail, note


class _Program(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        _keep_summaries_whole(self)
        try:
            return super().main(*args, **options)
        except OSError as error:
            if error.filename:
                fail(f"Cannot use {error.filename}: {error.strerror}. Put that right, and try again.", Exit.FAILED)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or the flush at exit would fail in the same way.
            fail(f"Cannot write the output: {error.strerror}. Make room, or send it elsewhere.", Exit.FAILED)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):  # A prompt turns the first into the second.
            note("")
            sys.exit(Exit.INTERRUPTED)


def _keep_summaries_whole(group: click.Group) -> None:
    """click cuts a summary that it makes itself at the end of the line, but wraps one that it is given."""
    for command in group.commands.values():
        command.short_help = command.get_short_help_str(limit=sys.maxsize)
        if isinstance(command, click.Group):
            _keep_summaries_whole(command)


@click.group(
    cls=_Program,
    commands=[
        *(reading.fetch, reading.search, reading.get, library.library),
        *(daemon.serve, daemon.start, daemon.stop, service.service, config.config),
        *(run.run, hosts.mcp, hosts.setup, hosts.completion, doctor.doctor),
        *(
            agents.agent,
            agents.explain,
            providers.provider,
            credentials.credential,
            model.model,
            browser.browser,
            console.console,
        ),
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
      webward setup claude-code
      webward service install
      webward doctor
    """
