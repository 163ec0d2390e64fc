"""Settings and pages as editors, exports and pasting leave them: the same result, or a message naming the cause."""

import re

import pytest

import config_schema
from gateway.common.wire import GatewayError
from gateway.extract.job import Job
from gateway.extract.reading import read

PAGE = """<!doctype html>
<title>Café crème</title>
<meta property="article:published_time" content="2024-03-05">
<p>Le déjeuner coûte 12 €.</p><p style="display:none">Caché</p>
<pre>a

  b
</pre>
"""
SAME = {
    **{encoding: PAGE.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "utf-16-be": f"\ufeff{PAGE}".encode("utf-16-be"),
    "crlf": PAGE.replace("\n", "\r\n").encode(),
    "cr": PAGE.replace("\n", "\r").encode(),
    "two-marks": f"\ufeff{PAGE}".encode("utf-8-sig"),
    "late-mark": f"\n\ufeff{PAGE}".encode(),
    "capitals": re.sub("<[^>]*>", lambda tag: tag[0].upper(), PAGE).encode(),
    "blanks": PAGE.replace("=", " = ").replace(">", " >").encode(),
}


def reading(body, label):
    return read(Job("https://a.example/", label, "full"), body)


@pytest.mark.parametrize("label", ["text/html", ""])
@pytest.mark.parametrize("form", SAME)
def test_a_page_reads_the_same(form, label):
    found = reading(SAME[form], label)
    assert (found.title, found.date) == ("Café crème", "2024-03-05")
    assert found.content == "Le déjeuner coûte 12 €.\n\n```\na\n\n  b\n```"


def test_a_label_in_capitals_is_still_xhtml():
    assert reading(b'<html><script src="a.js"/><p>Hello</p></html>', "Application/XHTML+XML").content == "Hello"


@pytest.mark.parametrize("front", ["---  \ntitle: T\n---  \n", "\n---\r\ntitle: T\r\n---\r\n"])
def test_front_matter_with_stray_blanks_is_no_heading(front):
    assert [text for _, _, text in reading(f"{front}# Top\n".encode(), "text/markdown").headings] == ["Top"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (PAGE.encode("utf-32"), "binary data"),
        (PAGE.encode("utf-16-le"), "binary data"),
        (PAGE.encode("utf-16-be"), "binary data"),
        (b"\r\n", "empty page"),
    ],
    ids=["utf-32", "utf-16-le", "utf-16-be", "empty"],
)
def test_a_page_that_cannot_be_read_says_why(body, named):
    with pytest.raises(GatewayError, match=named):
        reading(body, "text/html")


@pytest.mark.parametrize(
    ("raw", "named"),
    [
        ('{\n\xa0 "cache": {}}'.encode(), "line 2, column 1: there is an invisible character here (U+00A0, no-break"),
        ("\ufeff{}".encode("utf-8-sig"), "U+FEFF"),
        (b"{}\x1a", "U+001A"),
        (b'{\r"cache": {}\r"fetch": {}}', "line 3, column 1"),
        (b'{\r\n"cache": {}\r\n"fetch": {}}', "line 3, column 1"),
        *[(b'{"cache": {"ttl": %s}}' % number, "plain digits") for number in (b"60s", b"060", b"3,600", b"3 600")],
        (rb'{"network": {"caFile": "C:\certs"}}', "backslash"),
        (b'{"cache" = {}}', "colon"),
        (rb"{\rtf1\ansi \{\}}", "rich text"),
        ('{"network": {"caFile": "/café.pem"}}'.encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_settings_that_cannot_be_read_say_why(raw, named):
    with pytest.raises(config_schema.SettingsError, match=re.escape(named)):
        config_schema.parse(raw)
