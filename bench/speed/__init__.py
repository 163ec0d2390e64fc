"""Speed and memory through the real socket, each beside its baseline. See docs/benchmarks.md."""
