"""A site's own Markdown, with its links made absolute and its comments removed. Code is left exactly as it is."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

import ada_url
from markdown_it import MarkdownIt

from gateway.common.text import clean, one_line
from gateway.extract.decoding import decode_text
from gateway.extract.dom.characters import seen
from gateway.extract.job import MAX_ANCHORS, MAX_HEADING_CHARS, MAX_TEXT_CHARS, Heading, Job, Reading

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_INLINE = re.compile(
    r"""
      (?P<code> (?<![`\\]) (?P<ticks>`++) (?: [^`\n] | \n(?!\s*\n) | (?!(?P=ticks)(?!`)) `++ ){1,2000}+ (?P=ticks) )
    | (?P<comment> (?<![^\n]) [ ]{0,3} <!-- (?: -?> | .*? (?: --> | \Z ) ) )
    | (?P<remark> <!-- (?: -?> | .*? (?: --> | (?=\n[ \r]*\n) | \Z ) ) )  # Amid text, it must close in its paragraph.
    | (?P<lead> \]\([ ]*<? | ^[ ]{0,3}\[(?!\^)[^\]\n]{1,999}\]:[ ]*<? (?=\S+[ ]*(?:\r?$|["'(]))
              | [ ](?:href|src)=["'] )
      (?P<link> (?: [^\s()<>"] (?<!['](?=[\s>/])) | \([^\s()]{0,200}\) )++ )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\s*+---[ \t\r]*+\n.{0,5000}?\n---[ \t\r]*+\n", re.DOTALL)
_MARKUP = re.compile(r"\]\([^)]*\)|[`*\[]")
_TITLE = re.compile(r"^(?:# |title: )[ \"']*(.+)", re.MULTILINE)


def read_markdown(job: Job, body: bytes) -> Reading:
    is_file = job.suffix in ("md", "markdown", "mdx") and not job.is_negotiated
    if is_file or not job.media_type.endswith("markdown"):
        return _read_file(job, body)
    text = seen(decode_text(job, body))

    def rewrite(match: re.Match[str]) -> str:
        if match["comment"] or (match["remark"] or "").endswith("-->"):
            return ""
        if not match["link"] or _ABSOLUTE.match(match["link"]):
            return match[0]
        try:
            return match["lead"] + ada_url.join_url(job.url, match["link"])
        except ValueError:
            return match[0]

    parts = [(part if is_code else _INLINE.sub(rewrite, part), is_code) for part, is_code in _split(text)]
    title = next((found[1] for part, is_code in parts if not is_code and (found := _TITLE.search(part))), "")
    content = "".join(part for part, _ in parts)
    return Reading(title.rstrip("\"'\r "), content, headings=_headings(content))


def _read_file(job: Job, body: bytes) -> Reading:
    """A file is wanted as it was written."""
    text = clean(decode_text(job, body))
    return Reading(content=text, headings=_headings(text))


def _headings(text: str) -> list[Heading]:
    if len(text) > MAX_TEXT_CHARS:
        return []
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    front = _FRONT_MATTER.match(text)  # Its last line would look like an underlined heading.
    headings = [
        (starts[token.map[0]], int(token.tag[1]), one_line(_MARKUP.sub("", words.content[:1000]), MAX_HEADING_CHARS))
        for token, words in pairwise(_BLOCKS.parse(text))
        if token.type == "heading_open" and token.map and starts[token.map[0]] >= (front.end() if front else 0)
    ]
    return headings[:MAX_ANCHORS]


def _split(text: str) -> Iterator[tuple[str, bool]]:
    """`text` in order and complete, each part marked with whether it is a code block."""
    lines = re.split(r"(?<=\n)", text)
    done = 0
    for token in _BLOCKS.parse(text):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            yield "".join(lines[done:start]), False
            yield "".join(lines[start:end]), True
            done = end
    yield "".join(lines[done:]), False
