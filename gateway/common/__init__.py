"""What every other folder may use: the wire format, safe text, and concurrency primitives."""
