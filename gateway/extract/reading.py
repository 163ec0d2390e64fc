"""Extraction's one entry point: bytes in, text out."""

from dataclasses import replace

from gateway.common.text import clean, one_line
from gateway.common.wire import Code, GatewayError, Json
from gateway.extract import links, snapshot
from gateway.extract.decoding import decode_text
from gateway.extract.dom import visible_body
from gateway.extract.dom.characters import seen
from gateway.extract.formats import HEAD_BYTES, HTML, Format, Reader, identify
from gateway.extract.job import MAX_TEXT_CHARS, Job, Reading
from gateway.extract.leads import urls_of
from gateway.extract.readers import html
from gateway.extract.scout import pages
from gateway.extract.scout.bounds import within_bounds
from gateway.extract.scout.indexes import read_index
from gateway.extract.stubs.offers import find_offers

MAX_TITLE_CHARS = 200

_RUNS_SCRIPTS = "script:not([type*=json]), body[onload]"


def read(job: Job, body: bytes, reader: Reader | None = None) -> Reading:
    """`reader` replaces the one in the table of formats."""
    if not body.strip():
        raise GatewayError(Code.NO_CONTENT, "The server sent an empty page. Check the URL, or use another source.")
    if job.output == "leads":
        return read_index(job, body)
    if job.is_rendered:
        job, body = replace(job, content_type="text/html; charset=utf-8"), snapshot.to_html(body)
    kind = HTML if reader else identify(job, body[:HEAD_BYTES])
    reading = reader(job, body) if reader else _OUTPUTS[job.output](kind, job, body)
    if job.with_leads:
        reading = _with_leads(kind, job, body, reading)
    if reading.refresh:
        return reading
    if not reading.content.strip():
        about = _about_empty_page(job, body) if kind is HTML else {}
        why = " It may be built by JavaScript." * bool(about.get("appShell"))
        raise GatewayError(Code.NO_CONTENT, f"The page has no readable text.{why} Use another source.", **about)
    # A body that is text already has been admitted by fetch.maxBytes, so a reading of its size is never cut.
    return bounded(reading, MAX_TEXT_CHARS if kind.is_binary else max(MAX_TEXT_CHARS, len(body)))


def _with_leads(kind: Format, job: Job, body: bytes, reading: Reading) -> Reading:
    """A frameset or a menu has no text, so it gets a list of its links. An app's shell is left to the browser."""
    if kind is not HTML:
        is_markdown = reading.markdown or "md" in kind.suffixes.split()
        found = pages.in_markdown((reading.markdown or reading).content, job.url) if is_markdown else ()
        return replace(reading, leads=within_bounds(found)[0])
    page = html.parse(html.decode(job, body))
    is_shell = not job.is_rendered and page.select_one(_RUNS_SCRIPTS) and not page.select_one("frameset")
    leads, _ = within_bounds(pages.in_html(page, job.url))
    if reading.content.strip() or reading.refresh or is_shell:
        return replace(reading, leads=leads)
    frames = [links.Link(url) for url in urls_of(leads, "frame")]
    if not frames and not urls_of(leads, "link"):
        return reading
    title = page.select_one("title")
    name = title.text if title else ""
    shown = {" ".join(each.text.split()) for each in visible_body(page, is_rendered=job.is_rendered).select("a")}
    listed = (each if each.text in shown else replace(each, text="") for each in links.in_html(job, body))
    return Reading(name, links.list_links([*listed, *frames], job.url), leads=leads)


def _about_empty_page(job: Job, body: bytes) -> Json:
    page = html.parse(html.decode(job, body))
    return {"offers": find_offers(page, job.url), "appShell": page.select_one(_RUNS_SCRIPTS) is not None}


def _text(kind: Format, job: Job, body: bytes) -> Reading:
    return kind.load_reader()(job, body)


def _raw(kind: Format, job: Job, body: bytes) -> Reading:
    return Reading(content=clean((html.decode if kind is HTML else decode_text)(job, body)))


def _links(kind: Format, job: Job, body: bytes) -> Reading:
    # The page is read as usual first, which gives its title and recognises a redirect stub or a bot wall.
    reading = _text(kind, replace(job, extractor="full"), body)
    if reading.refresh:
        return reading
    if kind is HTML:
        found = links.in_html(job, body)
    elif kind.is_binary or reading.markdown or "md" in kind.suffixes.split():
        found = links.in_markdown((reading.markdown or reading).content, job.url)
    else:
        found = links.in_text(reading.content, job.url)
    about = reading.markdown or reading
    return Reading(about.title, links.list_links(found, job.url), about.date)


_OUTPUTS = {"text": _text, "raw": _raw, "links": _links}


def bounded(reading: Reading, most: int = MAX_TEXT_CHARS) -> Reading:
    reading = replace(
        reading,
        title=one_line(seen(reading.title), MAX_TITLE_CHARS),
        markdown=reading.markdown and bounded(reading.markdown, most),
    )
    if len(reading.content) <= most:
        return reading
    return replace(
        reading,
        content=reading.content[:most],
        headings=[heading for heading in reading.headings if heading[0] < most],
        anchors={name: offset for name, offset in reading.anchors.items() if offset < most},
        sections=[(start, min(end, most)) for start, end in reading.sections if start < most],
        is_truncated=True,
    )
