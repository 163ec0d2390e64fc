"""A provider that is added as CONTRIBUTING.md says is known everywhere."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from rig.daemon import clean_environment, run
from rig.providers import as_json, keyless

ROOT = Path(__file__).parents[2]
PRINT_UNIT = """from gateway.cli.installer import unit_texts; from gateway.system.paths import SYSTEM
print(unit_texts(SYSTEM)["webward.service"])"""


@pytest.fixture
def with_acme(tmp_path):
    """The environment in which a copy of the package, with one more provider, is the one that loads."""
    for folder in ("gateway", "config_schema", "systemd"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    recipe = (ROOT / "CONTRIBUTING.md").read_text().partition("## Adding a search provider")[2]
    line, module = re.findall(r"```python\n(.*?)```", recipe, re.DOTALL)[:2]
    table = tmp_path / "config_schema/providers.py"
    table.write_text(table.read_text().replace("\n}\n", f"\n{line}}}\n"))
    (tmp_path / "gateway/search/providers/acme.py").write_text(module)
    return {"PYTHONPATH": str(tmp_path)}


def test_one_file_and_one_line_add_a_provider(unstarted, mocks, key, with_acme):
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
    row = {"name": "acme", "title": "Acme", "keyless": None, "keySource": "settings"}
    assert row in gateway.admin("provider_list")["providers"]
    unit = run(sys.executable, "-P", "-c", PRINT_UNIT, env=clean_environment(**with_acme)).stdout
    assert "LoadCredential=acme-api-key:/etc/webward/acme-api-key\n" in unit
