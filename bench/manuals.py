"""Reads every page of seven manuals that Debian packages, none of which the model has seen."""

import argparse
import gzip
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import turbohtml

from bench.corpus import html_job
from bench.scoring import letters, lines, parse
from gateway.common.wire import GatewayError
from gateway.extract.choose import Chooser
from gateway.extract.choose.scorer import MODEL
from gateway.extract.readers.html import read_html
from gateway.extract.reading import read


@dataclass(frozen=True)
class Manual:
    package: str
    pattern: str
    body: str
    sidebars: str


MANUALS = (
    Manual("python3.11-doc", "doc/python3.11/html/**/*.html", "div.body", ".sphinxsidebar, .related, .footer"),
    Manual("postgresql-doc-15", "doc/postgresql-doc-15/html/*.html", "body", ".navheader, .navfooter"),
    Manual("python-django-doc", "doc/python-django-doc/html/**/*.html", "#yui-main", "#sidebar, #hd, #ft"),
    Manual("nodejs-doc", "doc/nodejs/api/*.html*", "#apicontent", "#column2, header"),
    Manual("mkdocs-doc", "doc/mkdocs/html/**/*.html", "[role=main]", ".navbar, .bs-sidebar, footer, .modal"),
    Manual("debian-reference-de", "debian-reference/*.de.html", "body", ".navheader, .navfooter"),
    Manual("debian-reference-ja", "debian-reference/*.ja.html", "body", ".navheader, .navfooter"),
)


def check(manual: Manual, path: Path, model: Path) -> tuple[Counter[str], list[str]]:
    """The page's counts, and what it got wrong."""
    body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    try:
        output = parse(
            read(html_job(f"https://example.com/{path.name}"), body, partial(read_html, chooser=Chooser(model))).content
        )
    except GatewayError as error:
        return Counter(refused=1), [f"{path}: {error.code}"]
    page, text = turbohtml.parse(body).remove("script, style, .headerlink, a.mark"), letters(" ".join(output.text))
    sidebars = [letters(each.text) for each in page.select(manual.sidebars)]
    content = page.remove(manual.sidebars).select_one(manual.body) or turbohtml.Element("div")
    own = letters(content.text)
    outcomes = {
        "code": [(code, code in output.code) for code in _code(content)],
        "paragraphs": [(each.text, letters(each.text) in text) for each in content.select("p") if letters(each.text)],
        "sidebars": [(said, said not in text) for said in sidebars if len(said) > 20 and said not in own],
    }
    counts = Counter(pages=1)
    for name, found in outcomes.items():
        counts.update({name: len(found), f"{name} right": sum(right for _, right in found)})
    return counts, [
        f"{path}: {name}: {said[:100]!r}" for name, found in outcomes.items() for said, right in found if not right
    ]


def _code(content: turbohtml.Element) -> Iterator[str]:
    for pre in content.select("pre"):
        for block in pre.remove("button, input").select("code[class*=language-]") or [pre]:
            if code := lines(block.text):
                yield code


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shares", nargs="*", type=Path, default=[Path("/usr/share")], help="where they are unpacked")
    parser.add_argument("--model", type=Path, default=MODEL)
    parser.add_argument("--misses", type=Path, help="a file to list every miss in")
    options = parser.parse_args()
    misses = []
    print("| manual | pages | refused | code identical | paragraphs kept | sidebars kept |\n|---|---|---|---|---|---|")
    with Pool() as pool:
        for manual in MANUALS:
            paths = sorted(path for share in options.shares for path in share.glob(manual.pattern))
            results = pool.starmap(check, [(manual, path, options.model) for path in paths], 4)
            total = sum((counts for counts, _ in results), Counter())
            misses += [miss for _, missed in results for miss in missed]
            if not paths:
                print(f"| {manual.package} | not installed |")
                continue
            shares = (f"{total[f'{name} right'] / total[name]:.2%} of {total[name]}" for name in ("code", "paragraphs"))
            leaked = f"{total['sidebars'] - total['sidebars right']} of {total['sidebars']}"
            print(f"| {manual.package} | {total['pages']} | {total['refused']} | {' | '.join(shares)} | {leaked} |")
    if options.misses:
        options.misses.write_text("\n".join(misses))


if __name__ == "__main__":
    main()
