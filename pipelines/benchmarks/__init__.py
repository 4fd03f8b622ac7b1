"""Helpers of `pipelines/benchmark.py`."""
