"""Reads /proc, where a process, a thread or a descriptor may be gone between being listed and being read."""

from contextlib import suppress
from pathlib import Path


def read(path):
    try:
        return Path(path).read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def children(pid, command=""):
    """The ids of a process's living children, whose command line holds `command`."""
    found = []
    for child in (int(path.name) for path in Path("/proc").iterdir() if path.name.isdecimal()):
        state, parent, *_ = read(f"/proc/{child}/stat").rpartition(")")[2].split() or ("Z", 0)
        if int(parent) == pid and state != "Z" and command in read(f"/proc/{child}/cmdline"):
            found.append(child)
    return found


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def open_files(pid):
    """What each of a process's descriptors refers to."""
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            found.append(str(link.readlink()))
    return found
