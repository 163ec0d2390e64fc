"""The `raw` and `links` outputs, and the limit on a page's text."""

import pytest

from gateway.common.wire import Code, GatewayError
from gateway.extract.job import MAX_TEXT_CHARS, Job, Reading
from gateway.extract.reading import read
from rig.pdf import pdf

SITE = "https://a.example"


def reading(body, label, output, path="/docs/page"):
    return read(Job(SITE + path, label, output=output), body.encode() if isinstance(body, str) else body)


def test_raw_html_is_its_source_in_its_own_charset():
    source = '<meta charset="koi8-r"><!-- note --><p hidden>Привет</p>\n'
    assert reading(source.encode("koi8-r"), "text/html", "raw").content == source


def test_raw_refuses_a_binary_file_with_advice():
    with pytest.raises(GatewayError, match="without `format`") as refusal:
        reading(pdf(["one"]), "", "raw")
    assert refusal.value.code == Code.UNSUPPORTED_TYPE


def test_every_link_of_a_page_is_listed_once():
    found = reading(
        """<title>Gates</title><base href="/v2/"><link rel=stylesheet href=a.css><link rel=NEXT href=two>
        <nav><a href="/"><img alt=Home src=h.png></a> <a href=one rel="nofollow previous">Back</a></nav>
        <p>See <a href="a(1">a [b]</a>, <a href="a(1">again</a>.</p><a href=two><div>Part</div><div>two</div></a>.
        <a href="javascript:go()">Go</a> <a href="/docs/page#top">¶</a><template><a href=never>x</a></template>""",
        "text/html",
        "links",
    )
    assert found.title == "Gates"
    assert found.content.splitlines() == [
        f"- [Part two]({SITE}/v2/two) (rel=next)",
        f"- [Home]({SITE}/)",
        f"- [Back]({SITE}/v2/one) (rel=prev)",
        rf"- [a \[b\]]({SITE}/v2/a%281)",
    ]


def test_the_links_of_markdown_are_inline_referenced_bare_or_in_tags():
    text = "# Gates\n\n[one](1.md), [`two`][2], https://b.example/a_b. `x[0](y)` <a href='/4'>\n\n[2]: ../2.md\n"
    found = reading(text, "text/plain", "links", "/docs/README.md")
    assert found.title == "Gates"
    assert found.content.splitlines() == [
        f"- [one]({SITE}/docs/1.md)",
        f"- [two]({SITE}/2.md)",
        "- <https://b.example/a_b>",
        f"- <{SITE}/4>",
    ]


@pytest.mark.parametrize(
    ("body", "label"),
    [
        ("calls[0](x)  # (see https://b.example/A_(b)).", "text/x-python"),
        (r'{"url": "https:\/\/b.example\/A_(b)"}', "application/json"),
        (pdf(["At https://b.example/A_(b), daily."]), "application/pdf"),
    ],
    ids=["source", "json", "pdf"],
)
def test_addresses_in_text_are_links(body, label):
    assert reading(body, label, "links").content == "- <https://b.example/A_(b)>"


@pytest.mark.parametrize("label", ["text/html", "text/plain", "text/markdown"])
def test_a_page_with_no_links_says_so(label):
    assert reading("Only words.", label, "links").content == "The page has no links."


def test_stubs_and_walls_are_recognised_when_links_are_asked_for():
    assert reading('<meta http-equiv=refresh content="0; url=/new">', "text/html", "links").refresh == f"{SITE}/new"
    with pytest.raises(GatewayError) as refusal:
        reading("<title>Just a moment...</title><form id=challenge-form></form>", "text/html", "links")
    assert refusal.value.code == Code.BOT_WALL


@pytest.mark.parametrize("excess", [0, 1])
def test_text_that_outgrows_its_body_is_cut_exactly_at_the_limit(excess):
    found = read(Job(SITE, ""), b"x", lambda *_: Reading(content="é" * (MAX_TEXT_CHARS + excess)))
    assert (len(found.content), found.is_truncated) == (MAX_TEXT_CHARS, bool(excess))


def test_text_that_is_no_longer_than_its_body_is_never_cut():
    found = reading("x" * (MAX_TEXT_CHARS + 1), "text/plain", "text")
    assert (len(found.content), found.is_truncated) == (MAX_TEXT_CHARS + 1, False)


def test_nothing_points_past_the_cut():
    end = MAX_TEXT_CHARS
    long = Reading(
        content="x" * (end + 9),
        headings=[(0, 1, "In"), (end, 1, "Out")],
        anchors={"in": end - 1, "out": end},
        sections=[(5, end + 5), (end, end + 9)],
    )
    found = read(Job(SITE, ""), b"x", lambda *_: Reading(content="short", markdown=long))
    assert not found.is_truncated
    cut = found.markdown
    assert (cut.headings, cut.anchors, cut.sections) == ([(0, 1, "In")], {"in": end - 1}, [(5, end)])


def test_a_markdown_file_keeps_its_headings_at_any_size():
    text = "".join(f"## Étape `{number}`\r\n\r\n```\n# {'é' * 2000}\n```\n" for number in range(600))
    found = reading(text, "text/plain", "text", "/big.md")
    assert found.content == text
    assert found.headings == [(text.index(f"## Étape `{number}`"), 2, f"Étape {number}") for number in range(600)]
