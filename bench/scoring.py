"""Scores Markdown as a CommonMark reader would see it: its words, code blocks, table rows and headings."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean

import turbohtml
from markdown_it import MarkdownIt

from bench.labels import words

_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
_IN_CONTENT = 0.8


@dataclass
class Parsed:
    text: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    spans: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)


def parse(markdown: str) -> Parsed:
    parsed, opener = Parsed(), ""
    for token in _PARSER.parse(markdown):
        if token.type in ("fence", "code_block"):
            parsed.code.append(lines(token.content))
            parsed.text.append(token.content)
        elif token.type == "html_block":
            parsed.text.append(turbohtml.parse(token.content).text)
        elif token.type == "tr_open":
            parsed.rows.append([])
        elif token.type == "inline":
            pieces = (
                " " if each.type.endswith("break") else each.content
                for each in token.children
                if each.type != "html_inline"
            )
            parsed.spans += [each.content for each in token.children if each.type == "code_inline"]
            parsed.text.append(text := "".join(pieces))
            if opener == "heading_open":
                parsed.headings.append(letters(text))
            elif opener in ("td_open", "th_open") and letters(text):
                parsed.rows[-1].append(letters(text))
        opener = token.type
    return parsed


def score(markdown: str, html: str, truth: str) -> dict[str, float]:
    """F1, and the share that survives of each kind of structure that the main content has."""
    parsed, wanted = parse(markdown), words(truth)
    got = words(" ".join(parsed.text))
    scores = {"F1": 2 * (Counter(got) & Counter(wanted)).total() / (len(got) + len(wanted))}
    page = turbohtml.parse(html).remove("script, style, template, svg")
    for line_break in page.select("br"):
        line_break.replace_with(turbohtml.Text("\n"))
    runs, phrases = set(zip(wanted, wanted[1:], wanted[2:], strict=False)), f" {' '.join(wanted)} "

    def in_content(selector: str) -> list[turbohtml.Element]:
        return [
            each
            for each in page.select(selector)
            if is_wanted(words(" ".join(each.strings) if each.tag == "tr" else each.text))
        ]

    def is_wanted(said: list[str]) -> bool:
        if len(said) < 5:
            return bool(said) and f" {' '.join(said)} " in phrases
        return fmean(run in runs for run in zip(said, said[1:], said[2:], strict=False)) >= _IN_CONTENT

    rows = (
        [text for cell in row.select("td, th") if (text := letters(cell.text))]
        for row in in_content("tr:not(:has(tr))")
    )
    found = {
        "code": [lines(pre.text) in parsed.code for pre in in_content("pre") if _is_code(pre.text)],
        "rows": [row in parsed.rows for row in rows if len(row) > 1],
        "headings": [letters(heading.text) in parsed.headings for heading in in_content("h2, h3, h4")],
    }
    return scores | {name: fmean(outcomes) for name, outcomes in found.items() if outcomes}


def _is_code(text: str) -> bool:
    """Several lines, and not just their numbers."""
    return "\n" in text.strip() and not letters(text).isdecimal()


def lines(code: str) -> str:
    """Without the blanks that nobody sees."""
    return "\n".join(line.rstrip() for line in code.replace("\xa0", " ").split("\n")).strip("\n")


def letters(text: str) -> str:
    return "".join(words(text))
