"""Benchmarks. Run each as `python -m benchmarks.NAME`; the docs name each beside its table."""
