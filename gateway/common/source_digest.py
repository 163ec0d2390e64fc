"""A version for stored results that changes by itself when the code that made them does."""

import ast
import hashlib
from collections.abc import Iterable
from pathlib import Path


def source_digest(folder: Path) -> str:
    """A digest of the modules and data files in a package's folder."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.*")):
        if path.suffix in (".py", ".npz", ".txt", ".json"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def code_digest(paths: Iterable[Path]) -> str:
    """Like `source_digest`, but blind to comments, docstrings and layout. It parses each module, so it is slower."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(_without_prose(path.read_bytes()) if path.suffix == ".py" else path.read_bytes())
    return digest.hexdigest()[:16]


def _without_prose(module: bytes) -> bytes:
    tree = ast.parse(module)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                each for each in body if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
            ]
    return ast.dump(tree).encode()
