"""Benchmarks, and the training of the extraction model. None of this is needed at run time."""
