"""Lets two processes compare their environments without sending a key."""

import os
from hashlib import sha256


def digest(variable: str) -> str:
    return sha256(os.fsencode(os.environ.get(variable, "").strip())).hexdigest()
