"""A version for stored results that changes by itself when the code that made them does."""

import hashlib
from pathlib import Path


def source_digest(folder: Path) -> str:
    """A digest of the modules and data files in a package's folder."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.*")):
        if path.suffix in (".py", ".npz", ".txt", ".json"):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
