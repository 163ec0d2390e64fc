"""What a render reads, what it costs, and when it is reused."""

import pytest

from rig import apps, code, page
from rig.apps import PROSE, SCRIPT, shows
from rig.web import HTML, redirect, response


def ask(gateway, url, agent=None, **args):
    return gateway.call(tool="fetch_content", args={"url": url, **args}, agent=agent)


def test_docsify_gives_each_route_as_its_own_page(gateway, origin, configure, npm):
    url = apps.docsify(origin)
    home, guide = page(gateway.fetch(url)), page(gateway.fetch(f"{url}#/guide"))
    assert "[the guide](#/guide)" in home["content"].replace(url, "")
    assert "```python\nclient = Client(retries=3)\n```" in guide["content"]
    assert (guide["rendered"], guide["finalUrl"]) == (True, f"{url}#/guide")
    section = page(gateway.fetch(f"{url}#/guide?id=retries"))["content"]
    assert ("45 seconds" in section, "lighthouse" in section) == (True, False)
    answer = page(ask(gateway, f"{url}#/guide", question="when is a failed upload tried again?", maxChars=900))
    assert "45 seconds" in answer["passages"][0]["content"]
    assert "45 seconds" in gateway.kept(url=f"{url}#/guide")["text"]
    assert origin.hits("/docsify/lib/docsify.min.js") == 1


@pytest.mark.parametrize(
    ("site", "question", "wanted"),
    [
        (
            apps.swagger,
            "how do I reserve a berth?",
            ["Reserve a berth for one night", "/tides/{port}", "`POST /berths`"],
        ),
        (apps.react, "where is the spare key?", ["third flowerpot", "```\nnpm run dev -- --port 4000\n```"]),
    ],
)
def test_real_apps_give_their_text_and_code(gateway, origin, configure, npm, site, question, wanted):
    url = site(origin)
    content = page(gateway.fetch(url))["content"]
    assert [each for each in wanted if each not in content] == [], content
    assert wanted[0] in ask(gateway, url, question=question)["text"]


@pytest.mark.parametrize(("head", "encoding"), [("", "utf-8"), ('<meta charset="windows-1252">', "cp1252")])
def test_a_page_is_utf8_unless_it_names_another_charset(gateway, origin, configure, head, encoding):
    url = origin.serve("/", (head + apps.shell(shows("'café'"))).encode(encoding), type="text/html")
    assert page(gateway.fetch(url))["content"].endswith("café")


def test_a_shell_is_one_operation_and_one_download_and_then_a_hit(gateway, origin, app):
    url = app(shows("6 * 7"))
    first, second, asked = (
        page(gateway.fetch(url)),
        page(gateway.fetch(url)),
        page(ask(gateway, url, format="rendered")),
    )
    assert first["content"].endswith("42")
    assert [each["cached"] for each in (first, second, asked)] == [False, True, True]
    assert (gateway.spent(), origin.hits("/")) == (1, 1)
    assert [row["cache"] for row in gateway.audit(3)] == ["miss", "hit", "hit"]


LOADS = {
    "data": f"fetch('/data').then((r) => r.text()).then((text) => {{ {shows('text')} }})",
    "script": "document.head.append(Object.assign(document.createElement('script'), {src: '/data'}))",
    "navigation": "fetch('/data').then(() => location.replace('/next'))",
}


@pytest.mark.parametrize(
    ("way", "status", "directive", "is_kept", "is_shared"),
    [
        ("data", 200, "private", True, False),
        ("data", 200, "no-store", False, False),
        ("data", 404, None, True, True),
        ("script", 200, "private, max-age=900", True, False),
        ("navigation", 200, "no-store", False, False),
    ],
)
def test_a_render_is_kept_and_shared_only_as_what_it_loaded_allows(
    gateway, origin, configure, app, way, status, directive, is_kept, is_shared
):
    configure(library={"scope": "box"})
    origin.serve("/data", shows("`balance`"), status=status, type=SCRIPT, headers={"Cache-Control": directive})
    origin.serve("/next", "The balance.")
    url = app(LOADS[way])
    assert "balance" in page(gateway.fetch(url, agent="one"))["content"]
    assert [gateway.kept(agent, url=url)["ok"] for agent in ("one", "two")] == [is_kept, is_shared]
    hits = [page(ask(gateway, url, agent, format="rendered"))["cached"] for agent in ("one", "two")]
    assert hits == [is_kept, is_shared]


@pytest.mark.clock
@pytest.mark.parametrize(("way", "is_hit"), [("data", False), ("script", True)])
def test_a_render_expires_with_its_data(gateway, origin, app, way, is_hit):
    origin.serve("/data", shows("`balance`"), type=SCRIPT, headers={"Cache-Control": "max-age=60"})
    page(gateway.fetch(url := app(LOADS[way])))
    gateway.advance(61)
    assert page(gateway.fetch(url))["cached"] == is_hit


def test_a_page_with_text_is_rendered_only_when_asked(gateway, origin, app):
    url = app(shows("'from a script'"), body=f'<p>{PROSE}</p><div id="root"></div>')
    assert "from a script" in page(ask(gateway, url, format="rendered"))["content"]
    assert "from a script" not in page(gateway.fetch(url))["content"]
    assert page(ask(gateway, origin.serve("/plain", "just text"), format="rendered"))["content"] == "just text"


def test_with_the_browser_off_errors_say_how_to_turn_it_on(gateway, origin):
    url = origin.serve("/", apps.shell(shows("1")), type=HTML)
    shell, asked = gateway.fetch(url), ask(gateway, url, format="rendered")
    assert (code(shell), code(asked)) == ("no_content", "invalid_arguments")
    assert all("webward browser on" in reply["error"]["message"] for reply in (shell, asked))


@pytest.mark.parametrize(
    "script",
    [
        f"setTimeout(() => {{ {shows('`late`')} }}, 1500)",
        f"{shows('`early`')} setTimeout(() => {{ {shows('`late`')} }}, 900)",
        f"let n = 0; const t = setInterval(() => {{ if (++n == 4) {{ clearInterval(t); {shows('`late`')} }} }}, 200)",
        f"{shows('`late`')} setInterval(() => document.title = root.lastChild.textContent = 'late ' + Date.now(), 50)",
        f"fetch('/post', {{method: 'POST', body: 'la'}}).then((r) => r.text()).then((text) => {{ {shows('text')} }})",
        f"new Worker('/worker.js').onmessage = (event) => {{ {shows('event.data')} }}",
        f"alert('hello'); window.open('/other'); {shows('`late`')}",
        "location.replace('/next')",
    ],
    ids=["timer", "second timer", "interval", "clock", "post", "worker", "dialog", "navigation"],
)
def test_it_waits_for_the_content(gateway, origin, app, script):
    origin.route("/post", lambda request: response(request.body + b"te"))
    origin.serve("/worker.js", "fetch('/word').then((r) => r.text()).then(postMessage)", type=SCRIPT)
    origin.serve("/word", "late")
    origin.route("/next", redirect(app(shows("`late`"), "/last")))
    assert "late" in page(ask(gateway, app(script), format="rendered"))["content"]
    assert origin.hits("/other") == 0


def test_shadow_roots_frames_tabs_and_folds_are_read_and_hidden_text_is_not(gateway, origin, app):
    frame = origin.serve("/f/rame", f'<p>In the frame, <a href="next">more</a>. {PROSE}', "www.site.test", type=HTML)
    foreign = origin.serve("/foreign", "<p>SECRET foreign frame", "other.test", type=HTML)
    origin.serve(
        "/a.css", ".a{display:none} .b{position:absolute;left:-9999px} .c{opacity:0} .d{color:#fff}", type="text/css"
    )
    markup = f"""<link rel=stylesheet href=/a.css><main><h1>Title</h1><p>{PROSE}</p>
        <div id=host><b>slotted</b></div><iframe src="{frame}"></iframe><iframe src="{foreign}"></iframe>
        <p class=a>SECRET a</p><p class=b>SECRET b</p><p class=c>SECRET c</p><p>Plain <i class=d>SECRET d</i></p>
        <div role=tablist><button role=tab aria-controls=one>One</button>
        <button role=tab aria-controls=two>Two</button></div>
        <div role=tabpanel id=one><p>The first tab.</p></div>
        <div role=tabpanel id=two class=a><p>The second tab.</p></div>
        <details><summary>More</summary><p>The first fold.</p><p>The second fold.</p></details></main>"""
    script = f"root.innerHTML = `{markup}`;"
    script += "host.attachShadow({mode: 'closed'}).innerHTML = '<p>In shadow, <slot></slot>.</p>'"
    content = page(gateway.fetch(app(script)))["content"]
    wanted = ["In shadow, **slotted**", "In the frame", frame.replace("rame", "next"), "second tab", "second fold"]
    assert [each for each in wanted if each not in content] == [], content
    assert ("SECRET" in content, origin.hits("/foreign")) == (False, 0), content


def test_hidden_text_stays_hidden_in_trees_that_only_a_script_can_build(gateway, app):
    script = """
        const make = (tag, ...nodes) => { const it = document.createElement(tag); it.append(...nodes); return it };
        const hide = (it) => { it.style.display = "none"; return it };
        root.append(
            make("p", "Shown words.", hide(make("span", make("div", "SECRET a")))),
            hide(make("p", make("ul", make("li", "SECRET b")))),
            make("img", "SECRET c"),
            hide(make("h2", make("h3", "SECRET d"))),
            make("ul", make("li", "An item."), hide(make("li", make("li", "SECRET e")))),
            hide(make("tr", make("td", "SECRET f"))),
            hide(make("table", "SECRET g")),
            hide(make("a", make("a", "SECRET h"))),
        )"""
    content = page(gateway.fetch(app(f"{shows('1')};{script}")))["content"]
    assert ("Shown words." in content, "SECRET" in content) == (True, False), content


def test_nothing_lasts_from_one_render_to_the_next(gateway, origin, app):
    url = app(shows("`[${document.cookie}${localStorage.a ?? ''}]`") + "document.cookie = 'a=1'; localStorage.a = 2")
    assert [page(gateway.fetch(url, fresh=True))["content"].endswith("]") for _ in range(2)] == [True, True]
    assert page(gateway.fetch(url, fresh=True))["content"].replace("\\", "").endswith("[]")


def test_a_dev_server_is_rendered_afresh_and_may_call_its_api(gateway, origin, mocks, configure, app):
    hosts = [f"localhost:{origin.port}", f"localhost:{mocks.port}"]
    configure(network={"allowRanges": []}, agents={"default": {"fetchContent": {"localHosts": hosts}}})
    url = app(
        f"fetch('http://{hosts[1]}/api').then((r) => r.text()).then((text) => {{ {shows('text')} }})", host="localhost"
    )
    for word in ("before", "after"):
        mocks.serve("/api", word, headers={"Access-Control-Allow-Origin": "*"})
        assert page(gateway.fetch(url))["content"].endswith(word)


def test_on_and_off_and_doctor(unstarted, chromium):
    gateway = unstarted.start()
    assert "webward browser on" in gateway.cli("doctor", "--offline").stdout
    failed = gateway.cli("browser", "on", "--path", "/bin/true")
    assert (failed.returncode, "did not start" in failed.stderr) == (1, True)
    assert "browser" not in gateway.settings.read_text()
    assert "renders" in gateway.cli("browser", "on").stdout
    assert "renders, with no network" in gateway.cli("doctor", "--offline").stdout
    assert gateway.cli("browser", "off").stdout == "The browser is off.\n"
    assert "browser" not in gateway.settings.read_text()


def test_without_bubblewrap_a_render_is_refused_and_costs_nothing(unstarted, origin, chromium, tmp_path):
    unstarted.configure(browser={"enabled": True, "path": chromium})
    reply = ask(unstarted.start(PATH=str(tmp_path)), origin.serve("/", apps.shell(""), type=HTML), format="rendered")
    assert "apt install bubblewrap" in reply["error"]["message"]
    assert (unstarted.spent(), origin.requests) == (0, [])


def test_an_app_that_holds_its_pages_as_strings_is_rendered_for_each_route(gateway, origin, configure):
    pages = f'{{"#/a": "<p>Anchors. {PROSE}</p><p>{PROSE}</p>", "#/b": "<p>Buoys. {PROSE}</p>"}}'
    script = f"<script>const pages = {pages}; app.innerHTML = pages[location.hash]</script>"
    url = origin.serve("/", f'<div id="app"></div>{script}', type=HTML)
    assert [page(gateway.fetch(f"{url}#/{route}"))["content"].split(".")[0] for route in "ab"] == ["Anchors", "Buoys"]


def test_a_route_is_rendered_though_the_page_was_read_from_its_data(gateway, origin, configure):
    pages = f'{{"#/a": "<p>Anchors. {PROSE}</p><p>{PROSE}</p>", "#/b": "<p>Buoys. {PROSE}</p>"}}'
    origin.serve("/router.js", "app.innerHTML = pages[location.hash]", type="text/javascript")
    scripts = f'<script>const pages = {pages}</script><script src="/router.js"></script>'
    url = origin.serve("/", f'<div id="app"></div>{scripts}', type=HTML)
    assert page(gateway.fetch(f"{url}#/b"))["content"].startswith("Buoys.")
    assert not page(gateway.fetch(url)).get("rendered")
    assert page(gateway.fetch(f"{url}#/b"))["content"].startswith("Buoys.")
    assert origin.hits("/") == 2
    assert code(gateway.kept(url=f"{url}#/a")) != "ok"
    assert page(gateway.fetch(f"{url}#/a"))["rendered"]
