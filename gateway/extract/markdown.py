"""A site's own Markdown, with its links made absolute and its comments removed. Code is left exactly as it is."""

import re
from collections.abc import Iterator

import ada_url
from markdown_it import MarkdownIt

from gateway.extract.job import Reading

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_INLINE = re.compile(
    r"""
      (?P<code> (?<![`\\]) (?P<ticks>`++) (?: [^`\n] | \n(?!\s*\n) | (?!(?P=ticks)(?!`)) `++ ){1,2000}+ (?P=ticks) )
    | (?P<comment> <!-- (?: -?> | .*? (?: --> | \Z ) ) )
    | (?P<lead> \]\([ ]*<? | ^[ ]{0,3}\[(?!\^)[^\]\n]{1,999}\]:[ ]*<? (?=\S+[ ]*(?:\r?$|["'(]))
              | [ ](?:href|src)=["'] )
      (?P<link> (?: [^\s()<>"] (?<!['](?=[\s>/])) | \([^\s()]{0,200}\) )++ )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_TITLE = re.compile(r"^(?:# |title: )[ \"']*(.+)", re.MULTILINE)


def read_markdown(text: str, url: str) -> Reading:
    def rewrite(match: re.Match[str]) -> str:
        if match["comment"]:
            return ""
        if match["code"] or _ABSOLUTE.match(match["link"]):
            return match[0]
        try:
            return match["lead"] + ada_url.join_url(url, match["link"])
        except ValueError:
            return match[0]

    parts = [(part if is_code else _INLINE.sub(rewrite, part), is_code) for part, is_code in _split(text)]
    title = next((found[1] for part, is_code in parts if not is_code and (found := _TITLE.search(part))), "")
    return Reading(title.rstrip("\"'\r "), "".join(part for part, _ in parts))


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
