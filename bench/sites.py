"""Gathers the manuals that `bench.manuals` reads: unpacks Debian's, and builds small sites with other generators.

It needs apt-get, dpkg-deb and npm, but not root. A step whose output is already in the folder is skipped.
"""

import ast
import json
import os
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

DEBIAN = (
    *("python3.11-doc", "postgresql-doc-15", "python-django-doc", "nodejs-doc", "mkdocs-doc", "git-doc"),
    *("debian-reference-de", "debian-reference-ja", "rust-web-doc", "libcommons-lang3-java-doc", "libeigen3-doc"),
    *(
        "libusb-1.0-doc",
        "golang-golang-x-tools",
        "golang-1.19-src",
        "mandoc",
        "manpages-dev",
        "libpython3.11-stdlib",
        "libpython3.11-minimal",
    ),
)
NPM = (
    *("vitepress@1.6.3", "typedoc@0.27.9", "typescript@5.7.3", "@docusaurus/core@3.7.0"),
    *("@docusaurus/preset-classic@3.7.0", "react@18", "react-dom@18", "webpack@5.97.1"),
)
PYPI = ("mkdocs-material==9.6.14", "mkdocstrings[python]==0.29.1")
MODULES = ("shutil", "statistics", "ipaddress", "configparser", "difflib", "mailbox")
GO_PACKAGES = ("strings", "bufio", "sort", "time", "net/http", "encoding/json", "context", "sync", "os", "io")

_EXAMPLES = 15
_STDLIB = "usr/lib/python3.11"

# Each generator's ways to show code. {0} and {1} are the examples.
_PLAIN = "```python\n{0}\n```"
_VITEPRESS = (
    _PLAIN,
    "```python:line-numbers\n{0}\n```",
    "```python{{2}}\n{0}\n```",
    "::: code-group\n```python [first.py]\n{0}\n```\n```python [second.py]\n{1}\n```\n:::",
    "::: details More\n```python\n{0}\n```\n:::",
)
_DOCUSAURUS = (
    _PLAIN,
    "```python showLineNumbers\n{0}\n```",
    '```python title="first.py" {{2}}\n{0}\n```',
    '<Tabs>\n<TabItem value="first">\n\n```python\n{0}\n```\n\n</TabItem>\n'
    '<TabItem value="second">\n\n```python\n{1}\n```\n\n</TabItem>\n</Tabs>',
    ":::note\n\n```python\n{0}\n```\n\n:::",
)
_MKDOCS = (
    _PLAIN,
    '```python linenums="1"\n{0}\n```',
    '```python title="first.py" hl_lines="2"\n{0}\n```',
    "/// tab | First\n```python\n{0}\n```\n///\n\n/// tab | Second\n```python\n{1}\n```\n///",
    "/// details | More\n```python\n{0}\n```\n///",
)


def run(*command: str | Path, cwd: Path, **environment: str) -> bytes:
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, check=True, stdout=subprocess.PIPE).stdout


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_guides(root: Path, folder: Path, forms: tuple[str, ...], out: Path, preamble: str = "") -> None:
    """Pages whose examples are functions of Python's library. `out` gets each page's examples, as the truth."""
    truth = {}
    for module in MODULES:
        source = (root / _STDLIB / f"{module}.py").read_text()
        lines = source.split("\n")
        functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
        examples = [
            "\n".join(line[node.col_offset :] for line in lines[node.lineno - 1 : node.end_lineno])
            for node in random.Random(1).sample(functions, 2 * _EXAMPLES)
        ]
        parts, truth[module] = [f"{preamble}# Notes on {module}"], []
        for number in range(_EXAMPLES):
            form, pair = forms[number % len(forms)], examples[2 * number : 2 * number + 2]
            parts += [f"## Step {number + 1}", f"This is how {module} does it.", form.format(*pair)]
            truth[module] += pair[: 1 + ("{1}" in form)]
        write(folder / f"{module}.md", "\n\n".join(parts))
    write(out.with_suffix(".json"), json.dumps(truth))


def node_tools(root: Path) -> Path:
    tools = root / "npm"
    if not (tools / "node_modules").is_dir():
        write(tools / "package.json", "{}")
        run("npm", "install", "--no-audit", "--no-fund", *NPM, cwd=tools)
    return tools


def vitepress(root: Path, out: Path) -> None:
    tools = node_tools(root)
    write_guides(root, tools / "vitepress", _VITEPRESS, out)
    theme = {"sidebar": [{"text": f"Notes on {name}", "link": f"/{name}"} for name in MODULES]}
    write(tools / "vitepress/.vitepress/config.mjs", f"export default {json.dumps({'themeConfig': theme})}")
    run("npx", "vitepress", "build", "vitepress", "--outDir", out, cwd=tools)


def docusaurus(root: Path, out: Path) -> None:
    tools = node_tools(root)
    imports = "import Tabs from '@theme/Tabs';\nimport TabItem from '@theme/TabItem';\n\n"
    write_guides(root, tools / "docusaurus/docs", _DOCUSAURUS, out, imports)
    config = {"title": "Notes", "url": "https://example.com", "baseUrl": "/", "trailingSlash": False}
    config |= {"onBrokenLinks": "ignore", "presets": [["classic", {"blog": False}]]}
    write(tools / "docusaurus/docusaurus.config.js", f"module.exports = {json.dumps(config)}")
    write(tools / "docusaurus/package.json", "{}")
    run("npx", "docusaurus", "build", "docusaurus", "--no-minify", "--out-dir", out, cwd=tools)


def typedoc(root: Path, out: Path) -> None:
    tools = node_tools(root)
    write(tools / "typedoc/index.ts", 'export * from "postcss";')
    options = {"compilerOptions": {"module": "nodenext", "types": []}, "files": ["index.ts"]}
    write(tools / "typedoc/tsconfig.json", json.dumps(options))
    run("npx", "typedoc", "index.ts", "--skipErrorChecking", "--readme", "none", "--out", out, cwd=tools / "typedoc")


def mkdocs(root: Path, out: Path) -> None:
    tools = root / "mkdocs"
    write_guides(root, tools / "docs", _MKDOCS, out)
    for module in MODULES:
        write(tools / f"docs/api-{module}.md", f"# {module}\n\n::: {module}")
    handler = {"paths": [str(root / _STDLIB)], "options": {"separate_signature": True}}
    config = {
        "site_name": "Notes",
        "use_directory_urls": False,
        "theme": {"name": "material", "features": ["content.code.copy"]},
        "plugins": [{"mkdocstrings": {"handlers": {"python": handler}}}],
        "markdown_extensions": [
            *("pymdownx.highlight", "pymdownx.superfences", "pymdownx.blocks.details"),
            {"pymdownx.blocks.tab": {"alternate_style": True}},
        ],
    }
    write(tools / "mkdocs.yml", json.dumps(config))
    run(sys.executable, "-m", "venv", "venv", cwd=tools)
    run("venv/bin/pip", "install", "--quiet", *PYPI, cwd=tools)
    run("venv/bin/mkdocs", "build", "--quiet", "--site-dir", out, cwd=tools)


def godoc(root: Path, out: Path) -> None:
    program = root / "usr/bin/godoc", "-goroot", root / "usr/share/go-1.19"
    templates = root / "usr/share/golang-golang-x-tools/godoc/static"
    for package in GO_PACKAGES:
        command = (*program, "-templates", templates, "-url", f"/pkg/{package}/")
        write(out / f"{package.replace('/', '-')}.html", run(*command, cwd=templates, GO111MODULE="off").decode())


def mandoc(root: Path, out: Path) -> None:
    for page in (root / "usr/share/man").glob("man[127]/*.gz"):
        if not page.is_symlink():
            write(out / f"{page.stem}.html", run(root / "usr/bin/mandoc", "-Thtml", page, cwd=page.parents[1]).decode())


BUILDS: tuple[Callable[[Path, Path], None], ...] = (mandoc, typedoc, mkdocs, vitepress, docusaurus, godoc)


def main(root: Path) -> None:
    debs = root / "debs"
    debs.mkdir(parents=True, exist_ok=True)
    for package in DEBIAN:
        if not any(debs.glob(f"{package}_*.deb")):
            run("apt-get", "download", package, cwd=debs)
            run("dpkg-deb", "-x", next(debs.glob(f"{package}_*.deb")), root, cwd=debs)
    for build in BUILDS:
        if not (out := root / "usr/share/built" / build.__name__).is_dir():
            build(root, out)


if __name__ == "__main__":
    main(Path(sys.argv[1]).expanduser().resolve())
