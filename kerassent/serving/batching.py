"""A bounded queue that merges the rows of concurrent requests into batches."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from kerassent.errors import KerassentError

MAX_BATCH_CHARACTERS = 60_000

type BatchFunction = Callable[[list[Any]], list[Any]]


class QueueFullError(KerassentError):
    """A `BatchQueue` already holds `max_requests` requests."""


class _Job(NamedTuple):
    function: BatchFunction
    rows: list[Any]
    character_count: int
    future: asyncio.Future[list[Any]]


class BatchQueue:
    """Runs jobs in order on worker threads, merging waiting jobs that have the same function.

    An idle queue starts a job at once. A batch starts beside running ones only when as many jobs
    are waiting as the largest of those has, because each batch has a fixed cost. Call every method
    from the event loop.

    Args:
        max_requests: The number of requests that `reserve_slot` admits at once.
        worker_count: The most batches that run at once.
    """

    def __init__(self, max_requests: int, worker_count: int = 1) -> None:
        self._free_slot_count = max_requests
        self._worker_count = worker_count
        self._executor = ThreadPoolExecutor(worker_count, "kerassent-serve")
        self._jobs: deque[_Job] = deque()
        self._running_batch_sizes: list[int] = []  # in jobs

    @contextmanager
    def reserve_slot(self) -> Iterator[None]:
        """Count one request toward `max_requests`, or raise `QueueFullError`."""
        if not self._free_slot_count:
            raise QueueFullError("The server's queue for requests of this size is full. Retry.")
        self._free_slot_count -= 1
        try:
            yield
        finally:
            self._free_slot_count += 1

    async def run_job(
        self, function: BatchFunction, rows: list[Any], character_count: int
    ) -> list[Any]:
        """Return `function`'s result for each of `rows`. Cancelling drops a job not yet started.

        Args:
            function: Maps a list of rows to one result for each.
            rows: The rows of this job.
            character_count: The job's size, which counts toward `MAX_BATCH_CHARACTERS`.
        """
        loop = asyncio.get_running_loop()
        job = _Job(function, rows, character_count, loop.create_future())
        self._jobs.append(job)
        loop.call_soon(self._start_batches)  # after this loop iteration's other requests
        return await job.future

    def _start_batches(self) -> None:
        while (
            len(self._running_batch_sizes) < self._worker_count
            and len(self._jobs) >= max(self._running_batch_sizes, default=1)
            and (batch := self._pop_batch())
        ):
            self._running_batch_sizes.append(len(batch))
            rows = [row for job in batch for row in job.rows]
            future = asyncio.wrap_future(self._executor.submit(batch[0].function, rows))
            future.add_done_callback(partial(self._finish_batch, batch))

    def _finish_batch(self, batch: list[_Job], future: asyncio.Future[list[Any]]) -> None:
        self._running_batch_sizes.remove(len(batch))
        self._start_batches()
        error, offset = future.exception(), 0
        for job in batch:
            start, offset = offset, offset + len(job.rows)
            if job.future.cancelled():
                continue
            if error:
                job.future.set_exception(error)
            else:
                job.future.set_result(future.result()[start:offset])

    def _pop_batch(self) -> list[_Job]:
        """Remove and return the oldest job, and the later ones that fit in a batch with it."""
        batch: list[_Job] = []
        remaining: deque[_Job] = deque()
        character_count = 0
        for job in self._jobs:
            if job.future.cancelled():
                continue
            fits = character_count + job.character_count <= MAX_BATCH_CHARACTERS
            if not batch or (fits and job.function is batch[0].function):
                batch.append(job)
                character_count += job.character_count
            else:
                remaining.append(job)
        self._jobs = remaining
        return batch
