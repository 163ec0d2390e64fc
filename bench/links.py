"""Looks for false refusals by the exfiltration rules, over every link of real pages. Nothing is fetched."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from markdown_it import MarkdownIt

from bench import corpus
from gateway.common.wire import GatewayError
from gateway.extract.readers.html import decode, parse
from gateway.extract.reading import read
from gateway.net.urls import Url, parse_url
from gateway.policy.credentials import Credentials
from gateway.policy.links import links


def main(root: Path) -> None:
    markdown = MarkdownIt("commonmark").enable("table")
    markdown.normalizeLink = str  # As a model would copy it.
    written: set[str] = set()
    offered, closed = 0, []
    samples = corpus.load(root, even_empty=True)
    for sample in samples:
        base, body = parse_url(sample.job.url), sample.body()
        page = parse(decode(sample.job, body))
        targets = {element.attr(name) or "" for name in ("href", "src") for element in page.select(f"[{name}]")}
        written |= set(map(str, _fetchable(base, targets)))
        with suppress(GatewayError):
            text = read(sample.job, body).content
            inline = [token for block in markdown.parse(text) for token in block.children or ()]
            shown = set(_fetchable(base, (token.attrs.get("href") or token.attrs.get("src") for token in inline)))
            offered += len(shown)
            closed += shown - set(links(text, 0, len(text), base))
    credentials = Credentials([])
    refused = [(kind, credentials.mask(url)) for url in sorted(written) if (kind := credentials.kind_in(url))]
    print(f"{len(samples):,} pages")
    print(
        f"Distinct URLs in href and src: {len(written):,}. Taken for a credential: {len(refused)}", *refused, sep="\n"
    )
    print(f'Links in the Markdown: {offered:,}. Not opened under "seen": {len(closed)}', *closed, sep="\n")


def _fetchable(base: Url, targets: Iterable[str | None]) -> Iterator[Url]:
    for target in filter(None, targets):
        with suppress(GatewayError):
            yield base.join(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
