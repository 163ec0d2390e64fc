"""Runs one target under libFuzzer: python -m fuzz TARGET [libFuzzer's options and corpus folders]."""

import sys

import atheris

with atheris.instrument_imports(include=["gateway", "config_schema", "fuzz"]):
    from fuzz.targets import TARGETS

LIMITS = ["-timeout=10", "-rss_limit_mb=1024", "-max_len=4096", "-len_control=0", "-print_final_stats=1"]

if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
    sys.exit(f"Name a target: {', '.join(TARGETS)}")
atheris.Setup([sys.argv[0], *LIMITS, *sys.argv[2:]], TARGETS[sys.argv[1]])
atheris.Fuzz()
