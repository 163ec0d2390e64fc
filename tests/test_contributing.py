"""The recipes in CONTRIBUTING.md work."""

import json
import re
import shutil
import sys
from pathlib import Path

from rig import page
from rig.daemon import clean_environment, run
from rig.providers import as_json, keyless

ROOT = Path(__file__).parents[1]
PRINT_UNIT = """from gateway.cli.installer import unit_texts; from gateway.system.paths import SYSTEM
print(unit_texts(SYSTEM)["webward.service"])"""


def follow_recipe(heading, copy, table, row_before, new_module):
    """Returns the environment in which a copy of the package, changed as the recipe says, is the one that loads."""
    for folder in ("gateway", "config_schema", "systemd"):
        shutil.copytree(ROOT / folder, copy / folder)
    recipe = (ROOT / "CONTRIBUTING.md").read_text().partition(f"## {heading}\n")[2]
    assert (f"`{table}`" in recipe, f"`{new_module}`" in recipe) == (True, True)
    line, module = re.findall(r"```\w+\n(.*?)```", recipe, re.DOTALL)[:2]
    before, found, after = (copy / table).read_text().partition(row_before)
    (copy / table).write_text(before + found + line + after)
    (copy / new_module).write_text(module)
    return {"PYTHONPATH": str(copy)}


def test_one_file_and_one_line_add_a_provider(unstarted, mocks, key, tmp_path):
    table, module = "config_schema/providers.py", "gateway/search/providers/acme.py"
    with_acme = follow_recipe("Adding a search provider", tmp_path, table, 'Provider("Brave"),\n', module)

    def cli(*words, stdin=""):
        done = unstarted.cli(*words, stdin=stdin, **with_acme)
        assert done.returncode == 0, done.stderr
        return done.stdout

    mocks.route("/mcp", keyless())
    mocks.route("/acme", as_json({"results": [{"url": "https://a.example/", "title": "Tides", "text": "Twice daily"}]}))
    unstarted.configure(webSearch={"providers": ["acme"]})
    gateway = unstarted.start(**with_acme)
    assert gateway.search("tides")["error"]["reason"] == "key"
    assert "ACME_API_KEY" in cli("config", "check")

    gateway.configure()
    assert gateway.search("tides")["data"]["searches"][0]["provider"] == "exa"
    cli("provider", "add", "acme", stdin=key)
    [search] = gateway.search("tides")["data"]["searches"]
    assert (search["provider"], search["results"][0]["title"]) == ("acme", "Tides")
    assert mocks.requests[-1].headers["authorization"] == f"Bearer {key}"

    assert json.loads(cli("config", "show"))["acmeApiKey"] == "********"
    assert gateway.fetch(f"http://site.test/?{key}")["error"]["code"] == "exfiltration_blocked"
    row = {"name": "acme", "title": "Acme", "keyless": None, "is_self_hosted": False, "keySource": "settings"}
    assert row in gateway.admin("provider_list")["providers"]
    unit = run(sys.executable, "-P", "-c", PRINT_UNIT, env=clean_environment(**with_acme)).stdout
    assert "LoadCredential=acme-api-key:/etc/webward/acme-api-key\n" in unit


def test_one_file_and_one_line_add_a_reader(unstarted, origin, tmp_path):
    table, module = "gateway/extract/formats.py", "gateway/extract/readers/memo.py"
    gateway = unstarted.start(**follow_recipe("Adding a reader", tmp_path, table, "FORMATS = (\n", module))
    for number, media_type in enumerate(["application/x-memo", "application/octet-stream"]):
        read = page(gateway.fetch(origin.serve(f"/{number}", "MEMO1\nTides\nHigh at noon.", type=media_type)))
        assert (read["title"], read["content"]) == ("Tides", "High at noon.")
