"""Timing a function. This module imports only the standard library."""

import statistics
import timeit
from collections.abc import Callable
from typing import Any


def measure_seconds(function: Callable[[], Any], repeat_count: int) -> float:
    """Return the median time of `repeat_count` calls, after one warm-up call."""
    function()
    return statistics.median(timeit.repeat(function, "gc.enable()", repeat=repeat_count, number=1))


def measure_rate(
    step: Callable[[Any], Any], batches: list[Any], example_count: int, repeat_count: int = 1
) -> float:
    """Return examples per second in the median pass over `batches`, after three warm-up steps."""
    for batch in batches[:3]:
        step(batch)
    times = timeit.repeat(lambda: [step(batch) for batch in batches], repeat=repeat_count, number=1)
    return example_count / statistics.median(times)
