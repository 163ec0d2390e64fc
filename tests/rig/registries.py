"""Package registries and a git host, as routes of an Origin. Each function gives the URL that its program needs."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
import zipfile
from base64 import b64encode

from rig.web import response

JSON = "application/json"
BINARY = "application/octet-stream"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def python_index(origin, name, host="site.test"):
    about = f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": "HEIGHT = 'high water'\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    wheel = zipped(files | {f"{about}/RECORD": "".join(f"{each},,\n" for each in (*files, f"{about}/RECORD"))})
    file = f"{name}-1.0-py3-none-any.whl"
    whole = response(wheel, type=BINARY)
    replies = {"GET": whole, "HEAD": whole.removesuffix(wheel)}  # uv asks whether it may read a range.
    url = origin.route(f"/files/{file}", lambda request: replies[request.method], host)
    link = f'<!DOCTYPE html><a href="{url}#sha256={hashlib.sha256(wheel).hexdigest()}">{file}</a>'
    origin.serve(f"/simple/{name}/", link, type="text/html")
    return origin.url("/simple", host)


def npm_registry(origin, name, host="site.test"):
    manifest = {"name": name, "version": "1.0.0"}
    tarball = tarred({"package/package.json": json.dumps(manifest), "package/index.js": "console.log('high water')"})
    dist = {
        "tarball": origin.serve(f"/npm/{name}/-/{name}-1.0.0.tgz", tarball, host, type=BINARY),
        "integrity": f"sha512-{b64encode(hashlib.sha512(tarball).digest()).decode()}",
    }
    about = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest | {"dist": dist}}}
    origin.serve(f"/npm/{name}", json.dumps(about), type=JSON)
    return origin.url("/npm/", host)


def cargo_registry(origin, name):
    """`name` has four letters or more."""
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
    crate = tarred({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": "// high water\n"})
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    origin.serve("/cargo/config.json", json.dumps({"dl": origin.url("/crates")}), type=JSON)
    origin.serve(f"/cargo/{name[:2]}/{name[2:4]}/{name}", json.dumps(entry))
    origin.serve(f"/crates/{name}/1.0.0/download", crate, type=BINARY)
    return f"sparse+{origin.url('/cargo/')}"


def go_proxy(origin, module):
    files = {"go.mod": f"module {module}\n", "lib.go": "package lib // high water\n"}
    versions = f"/go/{module}/@v"
    origin.serve(f"{versions}/list", "v1.0.0\n")
    origin.serve(f"{versions}/v1.0.0.info", json.dumps({"Version": "v1.0.0"}), type=JSON)
    origin.serve(f"{versions}/v1.0.0.mod", files["go.mod"])
    archive = zipped({f"{module}@v1.0.0/{name}": text for name, text in files.items()})
    origin.serve(f"{versions}/v1.0.0.zip", archive, type="application/zip")
    return origin.url("/go")


def git_host(origin, repository):
    """Git's own HTTP server, which lets anyone fetch and push."""

    def answer(request):
        path, _, query = request.target.partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(repository.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "anyone",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        output = subprocess.check_output(["git", "http-backend"], input=request.body, env=environment)
        head, _, body = output.partition(b"\r\n\r\n")
        return response(body, headers=dict(line.split(": ", 1) for line in head.decode().splitlines()))

    for path in ("info/refs", "git-upload-pack", "git-receive-pack"):
        origin.route(f"/{repository.name}/{path}", answer)
    return origin.url(f"/{repository.name}")
