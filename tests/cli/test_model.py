"""webward model add and remove, and what doctor and setup say of the model."""

import hashlib
import json
from pathlib import Path

import pytest

from gateway.cli.model import FILES, REPOSITORY, REVISION
from rig import eventually, page
from rig.ranking import FILLER
from rig.web import response

pytestmark = pytest.mark.slow

ANSWER = "Passengers who feel nauseous should ask the steward for ginger tablets."


def saved(gateway):
    return json.loads(gateway.settings.read_text()).get("answers", {}).get("model")


def finding(gateway):
    findings = json.loads(gateway.cli("doctor", "--offline", "--json").stdout)["findings"]
    [only] = [each for each in findings if each["topic"] == "model"]
    return only["level"], only["text"]


def ask(gateway, url, question):
    return page(gateway.call(tool="fetch_content", args={"url": url, "question": question, "maxChars": 1000}))


def hub(origin, tmp_path):
    """The environment that points the Hugging Face client at the test's own server."""
    return {"HF_ENDPOINT": origin.url("", "127.0.0.1"), "HF_HOME": str(tmp_path), "NO_PROXY": "127.0.0.1"}


def test_add_downloads_the_pinned_model_and_remove_undoes_it(gateway, origin, model, tmp_path):
    for name in FILES:
        body = Path(model, name).read_bytes()
        headers = {"X-Repo-Commit": REVISION, "ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
        whole = response(body, type="application/octet-stream", headers=headers)
        origin.route(
            f"/{REPOSITORY}/resolve/{REVISION}/{name}",
            lambda request, whole=whole, body=body: whole.removesuffix(body) if request.method == "HEAD" else whole,
        )
    added = gateway.cli("model", "add", **hub(origin, tmp_path))
    assert added.returncode == 0, added.stderr
    folder = Path(saved(gateway))
    assert folder.is_relative_to(gateway.profile)
    assert finding(gateway) == ("ok", f"The model in {folder} works.")

    url = origin.serve("/page", f"{FILLER}## Aboard\n\n{ANSWER}\n", type="text/markdown")
    eventually(lambda: ask(gateway, url, "gravel")["ranking"] == "semantic", 60)
    assert ANSWER in [each["content"] for each in ask(gateway, url, "Any remedy against travel sickness?")["passages"]]

    assert gateway.cli("model", "remove").returncode == 0
    assert (saved(gateway), folder.exists()) == (None, False)
    assert ask(gateway, url, "gravel")["ranking"] == "lexical"


def test_a_folder_of_ones_own_is_used_and_kept(gateway, model, tmp_path):
    for name in FILES:
        (tmp_path / Path(name).name).symlink_to(Path(model, name))
    assert gateway.cli("model", "add", tmp_path).returncode == 0
    assert saved(gateway) == str(tmp_path)
    assert gateway.cli("model", "remove").returncode == 0
    assert (saved(gateway), (tmp_path / "tokenizer.json").exists()) == (None, True)


def test_a_failed_download_says_what_to_do(gateway, origin, tmp_path):
    failed = gateway.cli("model", "add", **hub(origin, tmp_path), HF_HUB_OFFLINE="1")
    assert (failed.returncode, saved(gateway)) == (1, None)
    assert "could not be downloaded" in failed.stderr
    assert "webward model add FOLDER" in failed.stderr


def test_add_without_the_extra_names_it(gateway, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['onnxruntime'] = None")
    failed = gateway.cli("model", "add", PYTHONPATH=str(tmp_path))
    assert failed.returncode == 1
    assert "install --force '.[semantic]'" in failed.stderr


def test_a_folder_without_a_model_is_not_saved(gateway, tmp_path):
    failed = gateway.cli("model", "add", tmp_path)
    assert (failed.returncode, saved(gateway)) == (2, None)
    assert "it needs tokenizer.json" in failed.stderr


def test_doctor_and_setup_suggest_the_model_and_doctor_reports_a_lost_one(gateway, origin, tmp_path):
    assert "webward model add" in gateway.cli("setup", "codex", "--print-only").stdout
    level, text = finding(gateway)
    assert (level, "webward model add" in text) == ("ok", True)

    gateway.configure(answers={"model": str(tmp_path / "gone")})
    level, text = finding(gateway)
    assert (level, text.startswith("Ranking is lexical"), "gone" in text) == ("warn", True, True)
    found = ask(gateway, origin.serve("/page", f"{FILLER}{ANSWER}"), "ginger")
    assert (found["ranking"], ANSWER in found["passages"][-1]["content"]) == ("lexical", True)
