import platform
import subprocess
import sys

import pytest

SCRIPT = """
from pathlib import Path
from gateway.system import heap

def resident():
    return int(Path("/proc/self/statm").read_text().split()[1])

before = resident()
last = [b"x" * size for size in [20_000] * 2000][-1]  # The last one pins the top of the heap.
kept = resident()
heap.trim()
print(kept - before, resident() - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc keeps freed memory")
def test_memory_that_the_allocator_kept_is_given_back():
    kept, left = map(int, subprocess.check_output([sys.executable, "-c", SCRIPT]).split())
    assert left < kept / 4
