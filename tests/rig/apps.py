"""Sites that are built by JavaScript, from the real npm packages that `make .venv/npm` installs."""

import json
from pathlib import Path

from rig.web import HTML

PACKAGES = Path(__file__).parents[2] / ".venv/npm/node_modules"
SCRIPT = "text/javascript"
PROSE = "The lighthouse keeper trims the wick at dusk, winds the clockwork, and writes the weather in the log. " * 3

_GUIDE = f"""# Guide

{PROSE}

## Retries

A failed upload is tried again after 45 seconds, at most three times.

```python
client = Client(retries=3)
```

## Limits

{PROSE}
"""
_SPECIFICATION = {
    "openapi": "3.0.0",
    "info": {"title": "Harbour API", "version": "1.0", "description": "Book a berth with `POST /berths`."},
    "paths": {
        "/berths": {
            "post": {"summary": "Reserve a berth for one night", "responses": {"201": {"description": "Made"}}}
        },
        "/tides/{port}": {"get": {"summary": "Read the tide table", "responses": {"200": {"description": "Fine"}}}},
    },
}
_REACT = """
const h = React.createElement;
function App() {
  const [notes, setNotes] = React.useState(null);
  React.useEffect(() => { fetch("notes.json").then((reply) => reply.json()).then(setNotes); }, []);
  if (!notes) return h("p", null, "Loading...");
  return h("main", null, h("h1", null, "Notes"), h("p", null, notes.text), h("pre", null, h("code", null, notes.code)));
}
ReactDOM.createRoot(document.getElementById("root")).render(h(App));
"""


def shell(script, body='<div id="root"></div>'):
    return f"<!doctype html><title>App</title><body>{body}<script>{script}</script>"


def shows(text):
    """A script that puts the value of the expression `text` on the page."""
    return f"document.getElementById('root').innerHTML += `<p>{PROSE}</p><p>${{{text}}}</p>`;"


def docsify(origin):
    origin.serve("/docs/README.md", f"# Home\n\n{PROSE}\n\nRead [the guide](guide.md) first.")
    origin.serve("/docs/guide.md", _GUIDE)
    origin.serve("/docs/_sidebar.md", "- [Home](/)\n- [Guide](guide.md)")
    assets = _assets(origin, "docsify/lib/themes/buble.css", "docsify/lib/docsify.min.js")
    page = f'<title>Docs</title><div id="app"></div><script>window.$docsify = {{loadSidebar: true}}</script>{assets}'
    return origin.serve("/docs/", f"<!doctype html>{page}", type=HTML)


def swagger(origin):
    origin.serve("/api/openapi.json", json.dumps(_SPECIFICATION), type="application/json")
    assets = _assets(origin, "swagger-ui-dist/swagger-ui.css", "swagger-ui-dist/swagger-ui-bundle.js")
    start = 'SwaggerUIBundle({url: "openapi.json", dom_id: "#swagger-ui", validatorUrl: null})'
    return origin.serve("/api/", shell(start, f'<div id="swagger-ui"></div>{assets}'), type=HTML)


def react(origin):
    notes = {"text": f"{PROSE} The spare key is under the third flowerpot.", "code": "npm run dev -- --port 4000"}
    origin.serve("/app/notes.json", json.dumps(notes), type="application/json")
    assets = _assets(origin, "react/umd/react.production.min.js", "react-dom/umd/react-dom.production.min.js")
    return origin.serve("/app/", shell(_REACT, f'<div id="root"></div>{assets}'), type=HTML)


def _assets(origin, *names):
    tags = []
    for name in names:
        is_style = name.endswith(".css")
        body, kind = (PACKAGES / name).read_bytes(), "text/css" if is_style else SCRIPT
        origin.serve(f"/{name}", body, type=f"{kind}; charset=utf-8", headers={"Cache-Control": "max-age=600"})
        tags.append(f'<link rel="stylesheet" href="/{name}">' if is_style else f'<script src="/{name}"></script>')
    return "".join(tags)
