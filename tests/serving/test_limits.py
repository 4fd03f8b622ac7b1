"""The server's limits on size, concurrency and time. Events, not delays, order each test."""

import gc
import http.client
import json
import logging
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import pytest

from kerassent.serving import signatures
from kerassent.serving.app import MAX_BODY_BYTES, MAX_PAGE_CHARACTERS, QUEUE_LIMITS

PATH = "/v1/models/toy:predict"
ROW = {"text": "The soup was superb, but the waiter was cold.", "aspect": "waiter"}
HEADERS = f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n".encode()
LARGE_BLOCKING_ROW = ROW | {"text": "BLOCK the waiter" + " " * 70_000}


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module", autouse=True)
def collect_garbage():
    """An asyncio task that an earlier module left behind logs an error when it is collected."""
    gc.collect()


@pytest.fixture(autouse=True)
def check_no_error_is_logged(caplog):
    yield
    assert [
        record for record in caplog.get_records("call") if record.levelno >= logging.ERROR
    ] == []


def open_connection(url):
    return socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=60)


def test_size_limits(server_url, client):
    assert client.post(server_url + PATH, content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    response = client.post(server_url + PATH, json={"instances": [ROW] * 2001})
    assert "1 to 2,000" in response.json()["error"]
    body = {"text": "a" * (MAX_PAGE_CHARACTERS + 1), "aspects": []}
    assert "20,000 characters" in client.post(f"{server_url}/analyze", json=body).json()["error"]


@pytest.mark.parametrize("limit", ["MAX_OUTPUT_VALUES", "MAX_OUTPUT_CHARACTERS"])
def test_oversized_output_is_refused(server_url, client, monkeypatch, limit):
    monkeypatch.setattr(signatures, limit, 3)
    body = {"signature_name": "analyze", "instances": [ROW["text"], ""]}
    response = client.post(server_url + PATH, json=body)
    assert response.status_code == 400 and "fewer rows" in response.json()["error"]


def test_loopback_server_rejects_other_host_names(server_url, client):
    assert client.get(server_url, headers={"Host": "other.example"}).status_code == 400


def test_full_queue_of_large_requests_refuses_more_and_serves_small_ones(
    start_server, blocking_model, client
):
    url = start_server(blocking_model.predictor) + PATH
    request_count = QUEUE_LIMITS[-1].request_count + 1
    with ThreadPoolExecutor(request_count) as pool:
        body = {"instances": [LARGE_BLOCKING_ROW]}
        futures = [pool.submit(client.post, url, json=body) for _ in range(request_count)]
        try:
            refusal = next(as_completed(futures)).result()
            small_response = client.post(url, json={"instances": [ROW]})
        finally:
            blocking_model.released.set()
    assert refusal.status_code == 503 and refusal.headers["Retry-After"]
    assert small_response.json()["predictions"][0]["polarity"] == "negative"
    assert [future.result().status_code for future in futures].count(200) == request_count - 1


def test_timed_out_request_stops_computing(start_server, blocking_model, client):
    url = start_server(blocking_model.predictor, compute=0.5) + PATH
    blocking_model.batches.clear()
    response = client.post(url, json={"instances": [LARGE_BLOCKING_ROW] * 3})
    assert response.status_code == 504 and "0.5 s" in response.json()["error"]
    assert blocking_model.blocked.wait(60)
    blocking_model.released.set()
    client.post(url, json={"instances": [ROW | {"text": " " * 70_000}]})  # drains the same queue
    assert sum("BLOCK" in text for batch in blocking_model.batches for text in batch) == 1


def test_stalled_body_gets_408(start_server, predictor):
    with open_connection(start_server(predictor, transfer=0.5)) as connection:
        connection.sendall(HEADERS + b'{"instances"')
        response = http.client.HTTPResponse(connection)
        response.begin()
        assert response.status == 408 and "0.5 s" in json.load(response)["error"]
        assert connection.recv(1) == b""


@pytest.mark.parametrize("data", [b"", HEADERS[:-10]])
def test_stalled_headers_close_the_connection(start_server, predictor, data):
    with open_connection(start_server(predictor, transfer=0.3)) as connection:
        connection.sendall(data)
        assert connection.recv(1) == b""


def test_abandoned_upload_leaves_the_server_running(server_url, client):
    with open_connection(server_url) as connection:
        connection.sendall(HEADERS + b"{")
    assert client.post(server_url + PATH, json={"instances": [ROW]}).status_code == 200
