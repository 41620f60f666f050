"""Scheduled harvests through to deposit on ten hosts, while things break. See docs/benchmarks.md."""
