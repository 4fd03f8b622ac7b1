"""Load tests of `kerassent serve` on loopback.

The clients share the server's cores, so they are coroutines that send prebuilt requests.
"""

import asyncio
import itertools
import json
import math
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import uvloop

from benchmarks.processes import KERASSENT_COMMAND, make_environment

CLIENT_COUNT = 32
_TIMEOUT_SECONDS = 5
# As many texts of the maximum length as fit in the maximum body. The text must be detected as
# English, and has an aspect and an opinion in every clause.
_HEAVIEST_BODY = {"signature_name": "analyze", "instances": ["the food is bad, " * 5882] * 19}

type Sample = tuple[float, int]  # the latency in seconds, and the status code


def measure_server(
    checkout: Path, model: str, rows: list[dict[str, str]], seconds: float
) -> dict[str, float]:
    """Load the server of `checkout` for `seconds`, with one of `rows` in each request."""
    requests = itertools.cycle([_encode_request({"instances": [row]}) for row in rows])
    with _run_server(checkout, model) as (process, port):

        async def run_clients(client_count: int, seconds: float) -> list[Sample]:
            clients = (_run_client(port, requests, seconds) for _ in range(client_count))
            return [sample for samples in await asyncio.gather(*clients) for sample in samples]

        async def run_beside_heaviest() -> list[Sample]:
            _, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(_encode_request(_HEAVIEST_BODY))
            await asyncio.sleep(0.5)
            try:
                return await asyncio.wait_for(
                    run_clients(1, seconds / 2), seconds + _TIMEOUT_SECONDS
                )
            except TimeoutError:
                return [(math.inf, 0)]
            finally:
                writer.close()

        uvloop.run(run_clients(CLIENT_COUNT, seconds / 8))  # warm-up
        single_samples = uvloop.run(run_clients(1, seconds / 8))
        start_time, start_cpu_seconds = time.perf_counter(), sum(process.cpu_times()[:2])
        samples = uvloop.run(run_clients(CLIENT_COUNT, seconds))
        elapsed = time.perf_counter() - start_time
        cpu_seconds = sum(process.cpu_times()[:2]) - start_cpu_seconds
        resident_bytes = process.memory_info().rss
        contended_samples = uvloop.run(run_beside_heaviest())
    latencies = sorted(latency for latency, _ in samples)
    return {
        f"Requests/s, {CLIENT_COUNT} clients": len(samples) / elapsed,
        "Median latency, ms": 1000 * statistics.median(latencies),
        "p99 latency, ms": 1000 * latencies[int(0.99 * len(latencies))],
        "Server CPU time per request, ms": 1000 * cpu_seconds / len(samples),
        "Resident memory, GB": resident_bytes / 1e9,
        "Median latency of one client, ms": 1000 * statistics.median(s[0] for s in single_samples),
        "Its maximum beside the heaviest request, ms": 1000 * max(contended_samples)[0],
        "Errors": sum(status != 200 for _, status in samples + single_samples + contended_samples),
    }


@contextmanager
def _run_server(checkout: Path, model: str) -> Iterator[tuple[psutil.Popen, int]]:
    command = [*KERASSENT_COMMAND, "serve", model, "--name", "model", "--port", "0"]
    environment = make_environment(checkout)
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            log = ""
            while not (address := re.search(r"127\.0\.0\.1:(\d+)/", log)):
                if not (line := process.stderr.readline()):
                    raise RuntimeError(f"The server of {checkout} did not start:\n{log}")
                log += line
            yield process, int(address[1])
        finally:
            process.kill()  # a graceful shutdown would wait for the heaviest request


def _encode_request(body: dict[str, Any]) -> bytes:
    content = json.dumps(body).encode()
    head = (
        b"POST /v1/models/model:predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    )
    return head % len(content) + content


async def _run_client(port: int, requests: Iterator[bytes], seconds: float) -> list[Sample]:
    """Send one request at a time for `seconds`, waiting for each response."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    samples = []
    deadline = time.perf_counter() + seconds
    while (start_time := time.perf_counter()) < deadline:
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
        samples.append((time.perf_counter() - start_time, int(head[9:12])))
    writer.close()
    return samples
