"""library search: asks the kept pages. Passages go to stdout, and everything about them to stderr."""

from itertools import groupby

import click

from gateway.cli.common import ask_as_caller, counted, json_option, note, show, show_json, spinner, with_paths
from gateway.system.paths import Paths

_CUT = "Only the start of a longer text was kept."


@click.command()
@click.argument("words", metavar="WORDS...", nargs=-1, required=True)
@click.option("--domain", "domains", multiple=True, metavar="HOST", help="Keep to HOST, or leave out -HOST.")
@click.option("--max-chars", type=int, metavar="N", help="The size of the reply. The default is 4000.")
@click.option("--agent", metavar="NAME", help="Ask only the pages that this agent may read.")
@click.option("--run", metavar="ID", help="With --agent: the run whose seen links count.")
@json_option
@with_paths
def search(paths: Paths, words: tuple[str, ...], as_json: bool, **args: object) -> None:
    """Print the passages of all kept pages that best answer a question. It makes no request."""
    with spinner("Searching"):
        found = ask_as_caller(paths, "library_search", question=" ".join(words), **args)
    if as_json:
        show_json(found)
        return
    cut = {passage["url"] for passage in found["passages"] if passage.get("truncated")}
    for (url, title), passages in groupby(found["passages"], lambda passage: (passage["url"], passage["title"])):
        show(f"==> {url} <==", *filter(None, [title, _CUT * (url in cut)]), "")
        for passage in passages:
            show(f"[offset {passage['offset']}] {passage['heading']}".rstrip(), passage["content"].rstrip(), "")
    searched = counted(found["searchedPages"], "page")
    if unindexed := found.get("unindexedPages"):
        note(f"{counted(unindexed, 'page')} not indexed yet. Search again soon.")
    if found["passages"]:
        note(
            f"{counted(len(found['passages']), 'passage')} from a library of {searched}, by {found['ranking']} ranking."
        )
    elif found["searchedPages"]:
        note(f"No passage matches, in a library of {searched}. Use other words.")
    elif not unindexed:
        where = " for that agent or domain" if args["agent"] or args["domains"] or "agent" in found else ""
        note(f"The library has no page{where}. To add a site: webward library add URL")
