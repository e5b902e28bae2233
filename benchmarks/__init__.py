"""Benchmarks. Run them from the source folder: `python -m benchmarks.NAME --help`."""
