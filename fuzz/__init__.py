"""Fuzzers for every parser, and measurements of the worst files. See docs/safety.md."""
