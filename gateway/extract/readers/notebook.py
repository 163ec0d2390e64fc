"""A Jupyter notebook. Its JSON passes through, and its conversion has the cells and their outputs as text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from gateway.common.text import clean
from gateway.common.wire import Json
from gateway.extract.job import Job, Reading
from gateway.extract.readers.fragments import html_to_markdown
from gateway.extract.readers.json import read_json
from gateway.extract.readers.markdown import find_headings, tidy
from gateway.extract.writing import fence

_LANGUAGE = re.compile(r"[\w+#-]{1,30}")
_EMBEDDED = re.compile(r"data:[\w/+.-]{1,50};base64,[\w+/=]*")


def read_notebook(job: Job, body: bytes) -> Reading:
    reading = read_json(job, body)
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):  # It is not a notebook's JSON.
        content = "\n\n".join(filter(None, _cells(json.loads(reading.content), job.url)))
        if content.strip():
            headings = find_headings(content)
            return replace(reading, markdown=Reading(headings[0][2] if headings else "", content, headings=headings))
    return reading


def _cells(notebook: Json, url: str) -> Iterator[str]:
    about = notebook.get("metadata", {})
    named = about.get("language_info", {}).get("name") or about.get("kernelspec", {}).get("language") or ""
    language = named.lower() if _LANGUAGE.fullmatch(named) else ""
    # Version 3 has worksheets and heading cells, and calls a code cell's source its input.
    for cell in (cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]):
        source = _text(cell.get("source") or cell.get("input") or "")
        if cell["cell_type"] == "heading":
            yield _prose(f"{'#' * min(cell['level'], 6)} {source}", url)
        elif cell["cell_type"] == "markdown":
            yield _prose(source, url)
        elif source.strip():
            yield fence(source, language if cell["cell_type"] == "code" else "")
        if outputs := [text for output in cell.get("outputs", []) if (text := _output(output, url))]:
            yield "Output:"
            yield from outputs


def _output(output: Json, url: str) -> str:
    data = output.get("data", {})
    if "ename" in output:
        return fence(_text(f"{output['ename']}: {output.get('evalue', '')}"))
    if "text/markdown" in data:
        return _prose(_text(data["text/markdown"]), url)
    if "<table" in (html := _text(data.get("text/html"))):
        return html_to_markdown(html, url, url)
    if any(kind.startswith("image/") for kind in data):
        return "[image]"
    if text := _text(output.get("text") or data.get("text/plain")).strip("\n"):
        return fence(text)
    return html_to_markdown(html, url, url) if html else ""


def _prose(markdown: str, url: str) -> str:
    return tidy(_EMBEDDED.sub("data:", markdown), url).content.strip("\n")


def _text(lines: str | list[str] | None) -> str:
    """Of a line that a progress bar wrote over and over, only the last state is kept."""
    whole = "".join(lines or "")
    return clean("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in whole.split("\n")))
