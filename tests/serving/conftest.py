import copy
import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest

from kerassent.serving.app import Timeouts, create_app
from kerassent.serving.connections import create_server


@contextmanager
def run_server(predictor, timeouts):
    server = create_server(create_app(predictor, "toy", "127.0.0.1", timeouts), timeouts)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def server_url(predictor):
    with run_server(predictor, Timeouts()) as url:
        yield url


@pytest.fixture
def start_server():
    """A function that serves a predictor as `toy` until the test ends, and returns the URL."""
    with ExitStack() as stack:
        yield lambda predictor, **timeouts: stack.enter_context(
            run_server(predictor, Timeouts(**timeouts))
        )


class BlockingModel:
    """Wraps a predictor. A batch with "BLOCK" in a text waits until `released` is set."""

    def __init__(self, predictor):
        self.blocked, self.released = threading.Event(), threading.Event()
        self.batches = []
        self._export = predictor.export
        self.predictor = object.__new__(type(predictor))
        vars(self.predictor).update(vars(predictor), export=copy.copy(predictor.export))
        self.predictor.export.run = self._run

    def _run(self, signature, inputs, *arguments):
        self.batches.append(list(inputs["text"]))
        if any("BLOCK" in text for text in inputs["text"]):
            self.blocked.set()
            assert self.released.wait(60)
        return self._export.run(signature, inputs, *arguments)


@pytest.fixture
def blocking_model(predictor, start_server):  # depends on start_server to be torn down before it
    model = BlockingModel(predictor)
    yield model
    model.released.set()
