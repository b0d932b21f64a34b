"""Benchmarks, the run store, scoring and reports."""
