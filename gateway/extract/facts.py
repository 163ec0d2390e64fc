"""What a page says about itself: its title, summary and date, and whether it is a wall or only a frame for scripts."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from turbohtml import Document

from gateway.extract.dom.elements import line

_DATE = re.compile(r"\s*([12]\d{3})[-/]?([01]\d)[-/]?([0-3]\d)(?![0-9]{1,5}\b)")
_PUBLISHED = (
    "meta[property='article:published_time' i], meta[name='article:published_time' i], [itemprop=datePublished], "
    "meta[name=date i], meta[name='dc.date' i], meta[name='dcterms.issued' i], meta[name=citation_publication_date i], "
    "meta[name=pubdate i]"
)
_MODIFIED = "meta[property='article:modified_time' i], [itemprop=dateModified], meta[name='dcterms.modified' i]"
_IN_JSON = {key: re.compile(rf'"{key}"\s*:\s*"([^"]{{8,40}})"') for key in ("datePublished", "dateModified")}

_WALL_CHARS = 1000
_WALL_LINKS = 30
_WALL_TITLE = re.compile(
    r"just a moment|attention required|pardon our interruption|are you a (?:human|robot)|robot (?:check|or human)"
    r"|checking your browser|(?:human|bot) verification|making sure you.re not a bot|ddos-guard|client challenge"
    r"|vercel security checkpoint|access to this page has been denied|verif(?:y|ying) (?:that )?you are (?:a )?human",
    re.IGNORECASE,
)
_WALL_TEXT = re.compile(
    r"(?:verify(?:ing)?|confirm|prove|make sure) (?:that )?you(?: are|.re) (?:a human|human|not a (?:ro)?bot)"
    r"|checking (?:your browser|if the site connection is secure)|enable javascript and cookies to continue"
    r"|unusual traffic from your|complete the (?:security check|captcha)|incapsula incident id",
    re.IGNORECASE,
)
_WALL_PARTS = (
    "#challenge-form, #challenge-running, #challenge-error-text, #cf-challenge-running, .cf-browser-verification, "
    "#px-captcha, #anubis_challenge, #sec-if-cpt-container, script[src*='captcha-delivery.com'], "
    "iframe[src*='captcha-delivery.com'], iframe[src*=_Incapsula_Resource], script[src*='/orchestrate/chl_page']"
)
_PLACEHOLDER = re.compile(
    r"\W*(?:(?:loading|please wait)\W*)*"
    r"(?:[^.]{0,80}(?:(?:enable|requires?|without|turn on|needs?) javascript|javascript is (?:required|disabled))"
    r".{0,120})?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Facts:
    title: str
    summary: str
    date: str
    has_challenge: bool
    has_scripts: bool
    has_form: bool

    def is_wall(self, visible: str) -> bool:
        """An article about walls says the same things, but at length."""
        if len(visible) > _WALL_CHARS:
            return False
        titled, worded = bool(_WALL_TITLE.match(self.title)), bool(_WALL_TEXT.search(visible))
        return (
            self.has_challenge
            or (titled and (worded or self.has_scripts or len(visible) < 200))
            or (worded and len(visible) < 400 and (self.has_scripts or self.has_form))
        )

    def is_shell(self, visible: str) -> bool:
        return self.has_scripts and len(visible) < 250 and _PLACEHOLDER.fullmatch(visible) is not None


def read_facts(page: Document) -> Facts:
    title = page.select_one("title:not(svg title)")
    summary = page.select_one("meta[name=description i], meta[property='og:description']")
    data = " ".join(script.text for script in page.select("script[type='application/ld+json']"))
    published = _date(page, _PUBLISHED, data, "datePublished")
    modified = _date(page, _MODIFIED, data, "dateModified")
    if not published and len(times := page.select("article time[datetime], main time[datetime]")) in (1, 2):
        published = iso_date(times[0].attr("datetime"))  # Among many, none is the page's own.
    return Facts(
        line(title) if title else "",
        " ".join((summary.attr("content") or "").split())[:500] if summary else "",
        f"{published} (updated {modified})" if published and modified > published else published or modified,
        has_challenge=len(page.select("a")) < _WALL_LINKS and page.select_one(_WALL_PARTS) is not None,
        has_scripts=page.select_one("script") is not None,
        has_form=page.select_one("form, iframe") is not None,
    )


def _date(page: Document, selector: str, data: str, key: str) -> str:
    element, in_data = page.select_one(selector), _IN_JSON[key].search(data)
    stated = iso_date(element.attr("content") or element.attr("datetime")) if element else ""
    return stated or (iso_date(in_data[1]) if in_data else "")


def iso_date(text: str | None) -> str:
    if found := _DATE.match(text or ""):
        with suppress(ValueError):
            return date(*map(int, found.groups())).isoformat()
    return ""
