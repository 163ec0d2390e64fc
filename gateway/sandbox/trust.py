"""Makes the sandbox's programs trust the run's authority, through files that exist only in the sandbox's memory."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gateway.sandbox.environment import BUNDLE_VARIABLES, NODE_VARIABLE
from gateway.sandbox.mounts import Kind, Mount, Mounts
from gateway.system.paths import SANDBOX_SOCKET

_BUNDLE = SANDBOX_SOCKET.with_name("certificates.pem")
_NODE_BUNDLE = SANDBOX_SOCKET.with_name("node-certificates.pem")
TRUST_VARIABLES = {**dict.fromkeys(BUNDLE_VARIABLES, str(_BUNDLE)), NODE_VARIABLE: str(_NODE_BUNDLE)}

_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_CERTIFICATE = re.compile(rb"-----BEGIN (?:TRUSTED )?CERTIFICATE-----[^-]+-----END (?:TRUSTED )?CERTIFICATE-----")


def trust(mounts: Mounts, authority: str) -> None:
    """Adds the files that TRUST_VARIABLES name. `authority` is a certificate in PEM."""
    system = _existing(_SYSTEM_BUNDLES)
    named = _existing(map(os.environ.get, (*BUNDLE_VARIABLES, NODE_VARIABLE)))
    bundle = _bundle(authority, dict.fromkeys([*system, *named]))
    # Some programs read no variable, and some have settings that name the system's file.
    for path in (_BUNDLE, *(each for each in system if mounts.kind_at(each) is Kind.READ)):
        mounts.add(path, bundle)
    # Node adds this file to roots of its own, and parses it at every start, so it is kept short.
    mounts.add(_NODE_BUNDLE, _bundle(authority, _existing([os.environ.get(NODE_VARIABLE)])))


def _existing(names: Iterable[str | None]) -> list[Path]:
    found = (Path(name).resolve() for name in dict.fromkeys(names) if name and os.path.exists(name))  # noqa: PTH110
    return list(dict.fromkeys(found))


def _bundle(authority: str, sources: Iterable[Path]) -> Mount:
    certificates = dict.fromkeys(each for source in sources for each in _certificates_in(source))
    return Mount(Kind.FILE, content=b"\n".join([authority.strip().encode(), *certificates, b""]))


def _certificates_in(source: Path) -> Iterator[bytes]:
    """A variable may name a folder of certificates, or a file that also holds a key, which is left out."""
    with suppress(OSError):
        for file in sorted(source.iterdir()) if source.is_dir() else [source]:
            with suppress(OSError):
                if file.is_file():
                    yield from _CERTIFICATE.findall(file.read_bytes())
