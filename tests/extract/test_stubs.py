"""Pages that stand in place of content, and pages that only look as if they did."""

import json

import pytest

from rig import code, page
from rig.pages import article, prose
from rig.web import HTML

SCRIPT = '<script src="/app.js"></script>'
MENU = '<nav><a href="/">Start</a> <a href="/a">Pumpen</a> <a href="/b">Kontakt</a></nav>'
FOOTER = '<footer><p>© 2025 Wasserwerk. Alle Rechte vorbehalten.</p><a href="/i">Impressum</a></footer>'
CHAPTERS = "<ul>" + "".join(f'<li><a href="/c{n}">Chapter {n}</a></li>' for n in range(12)) + "</ul>"


@pytest.fixture
def fetch(gateway, origin):
    return lambda html, path="/", **options: gateway.fetch(origin.serve(path, html, type=HTML, **options), fresh=True)


@pytest.mark.parametrize("status", [200, 403])
@pytest.mark.parametrize(
    "html",
    [
        f'<title>Un instant…</title><p>Vérification.</p><div id="challenge-running"></div>{SCRIPT}',
        f"<title>Just a moment...</title>{SCRIPT}",
        "<title>Attention Required! | Shield</title><h1>Sorry, you have been blocked</h1>" + prose(3),
        f"<title>News - Are you a robot?</title>{MENU}<p>Tick the box to confirm you are not a robot.</p>",
        "<title>Pardon Our Interruption</title><p>Something about your browser looked odd.</p>" + prose(2),
        "<title>site.test</title><p>We see unusual traffic from your network.</p><form></form>",
    ],
)
def test_a_wall_is_an_error_and_is_not_cached(gateway, origin, fetch, html, status):
    assert code(fetch(html, status=status)) == "bot_wall"
    assert gateway.fetch(origin.serve("/", "<p>Now</p>", type=HTML))["ok"]


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Attention required: leaking seals", prose(2)),
        ("Attention required: leaking seals", "<p>Renew them.</p>"),
        ("Attention required | Waterworks", prose(2)),
        ("Just a moment of quiet", "<p>The pump is off.</p>"),
        ("Are you a robot?", "<article><p>Our bots read the meters.</p></article>"),
        ("Signing in", f"{MENU}<article><p>Tick the box to confirm you are human.</p></article>"),
        ("Just a moment", article("<p>Verify you are human, it says.</p>")),
    ],
)
def test_a_page_that_only_sounds_like_a_wall_is_read(fetch, title, body):
    assert code(fetch(f"<title>{title}</title>{body}{SCRIPT}")) == "ok"


@pytest.mark.parametrize("script", ["", SCRIPT], ids=["alone", "with a script"])
@pytest.mark.parametrize(
    "html",
    [
        '<div id="app"></div><noscript>Enable JS</noscript>',
        "Skip to main content",
        '<a href="#inhalt">Siirry sisältöön</a><div id="inhalt"></div>',
        "<p>Loading...</p>",
        "<h1>Loading your pumps…</h1><p>Please wait</p>",
        '<div id="root">Ladataan…</div>',
        '<div class="page-spinner"><span>Betöltés</span></div>',
        MENU,
        MENU + FOOTER,
        f"<header><h1>Wasserwerk</h1>{MENU}</header><main></main>{FOOTER}",
        f'<a href="#m">Skip to content</a><nav>{CHAPTERS}</nav><main id="m"><p>Loading…</p></main>{FOOTER}',
        f'<div class="top-menu">{CHAPTERS}</div><div id="footer">© Wasserwerk</div>',
    ],
)
def test_a_shell_is_an_error_and_is_not_cached(gateway, origin, fetch, html, script):
    assert code(fetch(html + script)) == "no_content"
    assert gateway.fetch(origin.serve("/", "<p>Now</p>", type=HTML))["ok"]


@pytest.mark.parametrize(
    ("html", "said"),
    [
        (f"{MENU}<p>Closed today.</p>{FOOTER}", "Closed today."),
        (f"{MENU}<main><h1>Closed today</h1></main>{FOOTER}", "Closed today"),
        (f"<header><h1>Closed today</h1></header>{FOOTER}", "Closed today"),
        ("<p>Loading bay closed</p>", "Loading bay"),
        ("<p>Coming soon...</p>", "Coming soon"),
        ("<p>👍</p>", "👍"),
        ("<p>If it says unusual traffic from your network, restart the router.</p>" + prose(2), "router"),
        (CHAPTERS, "Chapter 11"),
        (f"<nav>{CHAPTERS}</nav>", "Chapter 11"),
        (f"{MENU}{CHAPTERS}{FOOTER}", "Chapter 11"),
        (f"{MENU}<main><nav>{CHAPTERS}</nav></main>{FOOTER}", "Chapter 11"),
        ('<nav><h1>Contents</h1><ol><li><a href="a">Seals</a></li><li><a href="b">Oil</a></li></ol></nav>', "Seals"),
    ],
)
def test_a_page_with_little_to_say_is_read(fetch, html, said):
    assert said in page(fetch(html + SCRIPT))["content"]


@pytest.mark.parametrize(
    "stub",
    [
        '<meta http-equiv="refresh" content="5; url=/new?a=1"><p>This page has <a href="/new?a=1">moved</a>.</p>',
        f'<meta http-equiv="refresh" content="3;URL=\'/new?a=1\'"><nav>{CHAPTERS * 5}</nav><p>Moved.</p>{FOOTER}',
        "<script>location.replace('/new' + location.search + location.hash)</script>",
        '<script>\n// Moved.\nwindow.location = "\\/new?a=1";\n</script><p>Redirecting</p>',
        "<script>const to = `new`; document.location.assign(to + window.location.search);</script>",
        "<script>setTimeout(function () { top.location.href = '/new?a=1'; }, 2000);</script><p>Moved.</p>",
        "<script>setTimeout(\"location.href='/new?a=1'\", 500)</script>",
        "<script>window.onload = () => { location = '/new?a=1' }</script>",
        "<body onload=\"location.href='/new?a=1'\">",
    ],
)
def test_a_stub_is_followed(gateway, origin, stub):
    origin.serve("/new", "<p>Arrived.</p>", type=HTML)
    assert page(gateway.fetch(origin.serve("/old", stub, type=HTML) + "?a=1"))["content"] == "Arrived."
    assert origin.requests[-1].target == "/new?a=1"


@pytest.mark.parametrize(
    "markup",
    [
        '<meta http-equiv="refresh" content="60; url=/new">',
        '<meta http-equiv="refresh" content="5; url=/new">' + prose(3),
        "<script>if (screen.width < 600) location.href = '/new';</script>",
        "<script>function leave() { location.href = '/new'; }</script>",
        "<script>// location.href = '/new';</script>",
        "<script>location.href = '/new' + language;</script>",
        "<script>setTimeout(() => location.replace('/new'), 600000)</script>",
        "<script>location.href = 'javascript:leave()'</script>",
        "<script>location.href = location.pathname</script>",
        "<script type=text/plain>location.href = '/new'</script>",
        "<script>location.href = '/new'</script>" + prose(3),
    ],
)
def test_a_page_that_may_stay_is_read_itself(origin, fetch, markup):
    assert "Still here." in page(fetch(f"{markup}<p>Still here.</p>"))["content"]
    assert not origin.hits("/new")


ROUTERS = [
    "<script>function show() { app.innerHTML = pages[location.hash.slice(2)] }</script>",
    "<script>addEventListener('hashchange', () => draw(window.location.hash))</script>",
    f'<nav><a href="#/seals">Seals</a></nav>{SCRIPT}',
]


def app(text):
    return f'<div id="app"></div><script>const pages = {json.dumps({"home": text})};</script>'


@pytest.mark.parametrize("router", ROUTERS)
def test_an_app_that_routes_by_fragment_is_not_read_from_its_data(fetch, router):
    assert code(fetch(app(prose(4)) + router)) == "no_content"


def test_an_article_about_routers_is_read_from_its_data(fetch):
    text = prose(4) + "<p>On hashchange, read location.hash and set innerHTML.</p>"
    assert "On hashchange" in page(fetch(app(text) + "<script>track(location.hash)</script>"))["content"]


def test_an_article_from_data_that_was_not_searched_to_its_end_says_so(fetch):
    data = json.dumps([{"body": prose(4)}, [0] * 200_000, {"body": "<p>The end.</p>"}])
    assert "text may be missing" in page(fetch(f'<script type="application/json">{data}</script>'))["content"]


def test_a_scripts_target_is_judged_like_any_redirect(fetch, canary):
    target = f"http://{canary.ADDRESS}:{canary.port}/"
    assert (
        code(fetch(f"<script>location = '{target}'</script>"))
        == code(fetch(f'<meta http-equiv="refresh" content="0;url={target}">'))
        != "ok"
    )
