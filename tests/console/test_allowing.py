"""A sandbox's refusals, and the settings for downloads. In Chromium."""

import json

from playwright.sync_api import expect

from rig.console import press, rules, save


def test_a_refusal_comes_up_on_any_page_and_is_allowed_for_an_hour(gateway, tab, name):
    gateway.configure(agents={name: {"downloads": False, "sensitiveData": True, "tools": []}})
    page = tab("library")
    for host in ("wanted.test", "unwanted.test"):
        with gateway.connect() as client:
            assert client.call(op="tunnel", agent=name)["ok"]
            client.socket.sendall(f"CONNECT {host}:443 HTTP/1.1\r\n\r\n".encode())
            assert b" 403 " in client.socket.recv(9999)
    press(page, f"Dismiss: unwanted.test for {name}")
    press(page, f"Open a tunnel for an hour: wanted.test for {name}")
    press(page, "Allow")
    expect(page.get_by_role("dialog")).to_contain_text("holds sensitive data")
    press(page, "Allow anyway")
    expect(page.get_by_text(f"Added wanted.test to agents.{name}.tunnels for 60 min.")).to_be_visible()
    expect(page.get_by_text("A sandbox was refused.")).to_be_hidden()
    assert [(each["host"], each["tunnel"]) for each in rules(gateway, name)["allowances"]] == [("wanted.test", True)]


def test_the_editor_shows_and_keeps_downloads_and_allowances(gateway, tab, name):
    kept, ended = ({"host": host, "until": "2999-01-01T00:00:00Z"} for host in ("kept.test", "ended.test"))
    gateway.configure(agents={name: {"allowances": [kept, ended]}})
    page = tab(f"agents?name={name}")
    page.get_by_role("switch", name="Downloads").uncheck()
    page.get_by_role("switch", name="ended.test").uncheck()
    save(page)
    assert rules(gateway, name) == {"allowances": [kept], "downloads": False}
    page.reload()
    page.get_by_role("switch", name="Downloads").check()
    save(page)
    assert rules(gateway, name) == {"allowances": [kept]}
    page = tab("agents?box=1")
    page.get_by_label("Downloads an hour").fill("50")
    save(page)
    assert json.loads(gateway.settings.read_text())["downloads"] == {"perHour": 50}


def test_a_replaced_credential_still_goes_with_downloads(gateway, tab):
    gateway.configure(agents={"coder": {}})
    added = gateway.cli("credential", "add", "site.test", "--agent", "coder", "--downloads", stdin="Bearer old-one")
    assert "fetches and downloads" in added.stdout
    page = tab("connections")
    press(page, "Replace: Authorization for https://site.test")
    page.get_by_label("Value", exact=True).fill("Bearer new-one")
    page.keyboard.press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Replace").click()
    expect(page.get_by_text("is saved.")).to_be_visible()
    [saved] = json.loads(gateway.settings.read_text())["credentials"]
    assert (saved["value"], saved["downloads"]) == ("Bearer new-one", True)
