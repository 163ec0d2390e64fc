"""`webward allow` and a sandbox that is running."""

import pytest

pytestmark = pytest.mark.slow


def test_it_works_only_from_outside_and_at_once(box, gateway, origin):
    gateway.configure(agents={"coder": {"domains": ["+kept.test"]}})
    get = f"curl -so /dev/null -w '%{{http_code}}\\n' {origin.serve('/', 'a file')}"
    with box.start("sh", "-c", f"webward allow site.test --agent coder --yes; {get}; read -r line; {get}") as process:
        assert process.stdout.readline() == "403\n"
        assert gateway.cli("allow", "site.test", "--agent", "coder", "--for", "1h").returncode == 0
        stdout, stderr = process.communicate("\n")
    assert (stdout, "works only outside the sandbox" in stderr) == ("200\n", True)
