"""Real git, through the daemon's proxy, against git's own server."""

import os
import socket
import subprocess

import pytest

from gateway.sandbox.relay import accept_in_background, join
from rig.web import response

pytestmark = pytest.mark.slow

COMMIT = "git -c user.name=a -c user.email=a@example.com commit -q"


def served_by_git(root, request):
    path, _, query = request.target.partition("?")
    variables = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(root), "GIT_HTTP_EXPORT_ALL": "1"}
    variables |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": request.method}
    variables |= {"CONTENT_TYPE": request.headers.get("Content-Type", "")}
    variables |= {"GIT_PROTOCOL": request.headers.get("Git-Protocol", "")}
    done = subprocess.run(["git", "http-backend"], input=request.body, capture_output=True, env=variables, check=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    return response(body, type=head.decode().partition("Content-Type: ")[2].split()[0])


@pytest.fixture
def shell(gateway, secure, ca_file, tmp_path):
    gateway.configure({"caFile": ca_file}, agents={"coder": {}})
    authority = gateway.call(op="sandbox", agent="coder")["data"]["authority"]
    (trusted := tmp_path / "authority.pem").write_text(authority["certificate"])
    secure.route("*", lambda request: served_by_git(tmp_path, request))

    def relay(client):
        with gateway.connect() as daemon:
            daemon.call(op="tunnel", agent="coder", args={"authority": authority})
            join(client, daemon.socket)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        accept_in_background(listener, relay)
        variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "URL": secure.url("/origin")}
        variables |= {"https_proxy": f"http://127.0.0.1:{listener.getsockname()[1]}", "GIT_SSL_CAINFO": str(trusted)}
        yield lambda script: subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True
        )


def test_every_usual_fetch_works_and_names_no_branch_and_a_push_is_refused(shell, secure):
    done = shell(f"""
        git init -q origin; cd origin
        git config uploadpack.allowRefInWant true; git config uploadpack.allowFilter true
        for each in 1 2 3; do echo $each > file; git add file; {COMMIT} -m $each; done
        git tag m4rker-tag; git branch m4rker-branch; cd ..
        git clone -q $URL whole
        git clone -q --depth 1 -b m4rker-tag $URL shallow; git -C shallow fetch -q --unshallow
        git clone -q --filter=blob:none $URL partial
        git -c protocol.version=0 clone -q --depth 2 $URL old
        (cd origin; echo 4 > file; {COMMIT} -am 4)
        git -C whole pull -q; git -C whole fetch -q origin m4rker-branch
        cat whole/file shallow/file partial/file old/file
    """)
    assert done.stdout.split() == ["4", "3", "3", "3"], done.stderr
    assert [each for each in secure.requests if b"m4rker" in each.body] == []
    asked, push = len(secure.requests), shell("git -C whole push origin HEAD:new")
    assert (push.returncode > 0, "--agent coder --tunnel" in push.stderr, len(secure.requests)) == (True, True, asked)
