"""Fuzz targets. Each module's `check` makes an input from bytes, and asserts what must hold for any input."""
