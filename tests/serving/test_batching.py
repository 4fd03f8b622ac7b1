import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from kerassent.serving.batching import MAX_BATCH_CHARACTERS, BatchQueue, QueueFullError


class Recorder:
    def __init__(self):
        self.batches = []

    def __call__(self, rows):
        self.batches.append(rows)
        return [-row for row in rows]


def run_jobs(jobs, cancelled_index=None):
    async def gather_results():
        queue = BatchQueue(max_requests=1)
        tasks = [asyncio.create_task(queue.run_job(*job)) for job in jobs]
        if cancelled_index is not None:
            asyncio.get_running_loop().call_soon(tasks[cancelled_index].cancel)
        return await asyncio.gather(*tasks, return_exceptions=True)

    with ThreadPoolExecutor(1) as pool:  # Playwright may have a loop running in this thread
        return pool.submit(asyncio.run, gather_results()).result()


def test_waiting_jobs_with_one_function_share_a_batch():
    first, second = Recorder(), Recorder()
    results = run_jobs([(first, [1, 2], 1), (second, [3], 1), (first, [4], 1)])
    assert results == [[-1, -2], [-3], [-4]]
    assert (first.batches, second.batches) == ([[1, 2, 4]], [[3]])


def test_batch_size_is_bounded():
    function, half = Recorder(), MAX_BATCH_CHARACTERS // 2
    run_jobs([(function, [1], 3 * half), *((function, [row], half) for row in (2, 3, 4))])
    assert function.batches == [[1], [2, 3], [4]]


def test_cancelled_job_does_not_run():
    function = Recorder()
    results = run_jobs([(function, [row], 1) for row in (1, 2, 3)], cancelled_index=1)
    assert results[::2] == [[-1], [-3]] and function.batches == [[1, 3]]


def test_failed_batch_does_not_stop_the_queue():
    failure, result = run_jobs([(lambda rows: 1 / 0, [1], 1), (Recorder(), [2], 1)])
    assert isinstance(failure, ZeroDivisionError) and result == [-2]


def test_slots_are_limited_and_released():
    queue = BatchQueue(max_requests=1)
    for _ in range(2):  # the outer reservation succeeds again only if the first was released
        with queue.reserve_slot(), pytest.raises(QueueFullError), queue.reserve_slot():
            pass
