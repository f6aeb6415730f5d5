"""Reproducible evidence. Run each module as `python -m benchmarks.NAME`."""
