"""setup, doctor and completion."""

import json
import shlex
import textwrap
from pathlib import Path

import pytest

from config_schema import Settings
from gateway.policy.keys import find_key
from gateway.search.searcher import Searcher
from rig.daemon import WEBWARD, clean_environment, run
from rig.providers import exa_error, keyless

pytestmark = pytest.mark.slow


def first_snippet(printed):
    return textwrap.dedent(printed.split("\n\n")[1])


def findings(gateway, *words, **environment):
    done = gateway.cli("doctor", "--json", *words, **environment)
    found = json.loads(done.stdout)["findings"]
    assert done.returncode == any(each["level"] == "fail" for each in found)
    return {(each["level"], each["topic"]): each["text"] for each in found if each["level"] != "ok"}


@pytest.mark.parametrize(
    ("host", "command_in"),
    [
        ("claude-code", lambda text: shlex.split(text.partition(" -- ")[2])),
        ("codex", lambda text: shlex.split(text.partition(" -- ")[2])),
        ("cursor", lambda text: [(server := json.loads(text)["mcpServers"]["webward"])["command"], *server["args"]]),
        ("gemini", lambda text: [(server := json.loads(text)["mcpServers"]["webward"])["command"], *server["args"]]),
        ("opencode", lambda text: json.loads(text)["mcp"]["webward"]["command"]),
    ],
)
def test_a_host_gets_absolute_paths_and_its_own_name(host, command_in):
    profile = "/a b/it's $HOME"
    printed = run(WEBWARD, "setup", host.upper(), "--print-only", "--profile", profile, env=clean_environment()).stdout
    assert command_in(first_snippet(printed)) == [WEBWARD, "mcp", "--agent", host, "--profile", profile]


@pytest.mark.parametrize("words", [["--agent", "My Agent!"], ["--prefix", "a b"], ["--profile", "~nobody-here/a"]])
def test_setup_refuses_what_could_not_work(words):
    done = run(WEBWARD, "setup", "codex", *words, env=clean_environment())
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)


def test_the_command_for_pi_writes_the_extension(unstarted, tmp_path):
    folder = tmp_path / "my pi"
    printed = unstarted.cli("setup", "pi", PI_CODING_AGENT_DIR=str(folder)).stdout
    assert run("sh", "-c", first_snippet(printed), env=clean_environment()).returncode == 0
    assert f'"socket": "{unstarted.socket}"' in (folder / "extensions/webward.ts").read_text()


def test_pi_web_access_settings_are_offered_and_overwrite_nothing(gateway, tmp_path):
    source = tmp_path / "extensions/pi-web-access/settings.json"
    source.parent.mkdir(parents=True)
    theirs = {"ExaApiKey": "their-key", "fetch": {"timeout": 9}, "maxInlineContentChars": 999, "curator": True}
    source.write_text(json.dumps(theirs), encoding="utf-8-sig")
    gateway.configure(maxInlineContentChars=4000)
    assert "add --import" in gateway.cli("setup", "pi", PI_CODING_AGENT_DIR=str(tmp_path)).stdout
    assert "their-key" not in gateway.settings.read_text()

    printed = gateway.cli("setup", "pi", "--import", PI_CODING_AGENT_DIR=str(tmp_path)).stdout
    assert "Imported: exaApiKey, fetch.timeout.\n" in printed
    assert ("left out: curator" in printed, "their-key" in printed) == (True, False)
    saved = json.loads(gateway.settings.read_text())
    assert (saved["exaApiKey"], saved["fetch"], saved["maxInlineContentChars"]) == ("their-key", {"timeout": 9}, 4000)

    source.write_text('{"fetch": {"timeout": 0}}')
    refused = gateway.cli("setup", "pi", "--import", PI_CODING_AGENT_DIR=str(tmp_path))
    assert (refused.returncode, "fetch.timeout" in refused.stderr) == (5, True)


@pytest.fixture
def healthy(gateway, mocks, monkeypatch):
    for name in ("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)
    mocks.route("/mcp", keyless())
    gateway.settings.chmod(0o600)
    return gateway


def test_doctor_finds_nothing_wrong_with_a_healthy_daemon(healthy, mocks, dns):
    assert findings(healthy, "--offline") == {}
    assert (mocks.requests, dns.queries) == ([], [])
    assert findings(healthy) == {}
    assert len(mocks.requests) == 1


def test_doctor_looks_up_the_host_that_searches_would_go_to(key):
    providers = Searcher(None)
    assert providers.host_of("exa", None) == "mcp.exa.ai"
    assert providers.host_of("exa", find_key(Settings.model_validate({"exaApiKey": key}), "exa")) == "api.exa.ai"


def test_doctor_names_each_fault_with_its_remedy(healthy, mocks, dns, key):
    assert "provider add exa" in findings(healthy, "--offline", EXA_API_KEY=key)["warn", "environment"]
    dns.answers["provider.test"] = ["198.18.0.7"]
    assert "network.allowRanges" in findings(healthy)["fail", "DNS"]
    dns.answers["provider.test"] = "SERVFAIL"
    assert "network.nameservers" in findings(healthy)["fail", "DNS"]
    dns.answers.clear()
    healthy.configure(exaApiKey=key)
    healthy.settings.chmod(0o666)
    mocks.route("/exa", exa_error(401, "INVALID_API_KEY"))
    found = findings(healthy)
    assert "provider add exa" in found["fail", "providers"]
    assert f"chmod go= {healthy.settings}" in found["warn", "file modes"]
    healthy.configure(fetch={"timeout": 0})
    assert "fetch.timeout" in findings(healthy)["fail", "settings"]


def test_doctor_in_a_sandbox_checks_the_one_socket(gateway, home):
    done = run(WEBWARD, "doctor", env=home | {"WEBWARD_SOCKET": str(gateway.socket)})
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["ok", "socket"])


def test_doctor_notices_an_empty_trust_store(unstarted, tmp_path):
    unstarted.start(SSL_CERT_FILE=str(tmp_path / "none"), SSL_CERT_DIR=str(tmp_path))
    assert "ca-certificates" in findings(unstarted, "--offline")["fail", "trust store"]


def test_bash_completes_commands_and_choices():
    script = f"""PATH={Path(WEBWARD).parent}:$PATH; eval "$(webward completion bash)"
        COMP_WORDS=(webward setup c); COMP_CWORD=2; _webward_completion webward; echo "${{COMPREPLY[*]}}" """
    assert run("bash", "-c", script, env=clean_environment()).stdout == "claude-code codex cursor\n"
