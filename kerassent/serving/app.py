"""The ASGI application: TF Serving's REST routes, and a page for trying the model."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse
from starlette.routing import Route

from kerassent.errors import KerassentError
from kerassent.export.warm_up import WARM_UP_ROW
from kerassent.inference.predictor import Predictor
from kerassent.schema.predictions import Aspect
from kerassent.serving import rest
from kerassent.serving.batching import BatchQueue, QueueFullError
from kerassent.serving.signatures import Row, Signature, split_rows

MAX_BODY_BYTES = 2_000_000
MAX_PAGE_CHARACTERS = 20_000
MAX_PAGE_ASPECTS = 100
_MAX_PAGE_REQUESTS = 8
_LOOPBACK_HOSTS = ["127.0.0.1", "localhost", "::1", "[::1]"]
_HALF_OF_CORES = max(1, (os.process_cpu_count() or 1) // 2)


class QueueLimits(NamedTuple):
    """A queue's largest body, its most concurrent requests, and its most concurrent batches."""

    body_bytes: int
    request_count: int
    worker_count: int


# A request joins the first queue that its body fits, and waits only for that queue.
QUEUE_LIMITS = (
    QueueLimits(4_000, 512, max(2, _HALF_OF_CORES)),
    QueueLimits(64_000, 64, _HALF_OF_CORES),
    QueueLimits(MAX_BODY_BYTES, 16, _HALF_OF_CORES),
)


@dataclass(frozen=True)
class Timeouts:
    """Timeouts in seconds.

    Attributes:
        transfer: For receiving a request's headers, for its body, and for sending the response.
        compute: For a request's wait in its queue and its computation together.
    """

    transfer: float = 15.0
    compute: float = 60.0


def create_app(predictor: Predictor, name: str, host: str, timeouts: Timeouts) -> Starlette:
    """Return the application that serves `predictor` as the model `name` on the address `host`."""
    service = _ModelService(predictor, name, timeouts)
    routes = []
    for path in ("/v1/models/{model}", "/v1/models/{model}/versions/{version}"):
        routes += [
            Route(f"{path}:predict", service.predict, methods=["POST"]),
            Route(f"{path}/metadata", service.get_metadata),
            Route(path, service.get_status),
        ]
    routes += [Route("/", service.get_page), Route("/analyze", service.analyze, methods=["POST"])]
    # Checking the Host header of a loopback server prevents DNS rebinding.
    host_check = Middleware(TrustedHostMiddleware, allowed_hosts=_LOOPBACK_HOSTS)
    return Starlette(
        routes=routes,
        middleware=[host_check] if host in _LOOPBACK_HOSTS else [],
        exception_handlers=dict.fromkeys(
            (HTTPException, KerassentError, ClientDisconnect, Exception), _build_error_response
        ),
    )


class _ModelService:
    def __init__(self, predictor: Predictor, name: str, timeouts: Timeouts) -> None:
        export = predictor.export
        self._predictor, self._name, self._timeouts = predictor, name, timeouts
        self._version = export.path.name if export.path.name.isdigit() else "1"
        self._metadata = rest.build_metadata(export, name, self._version)
        self._signatures = {key: Signature(export, key) for key in export.signatures}
        for signature in self._signatures.values():
            signature([WARM_UP_ROW])  # the first call optimizes the graph
        self._queues = [
            (limits.body_bytes, BatchQueue(limits.request_count, limits.worker_count))
            for limits in QUEUE_LIMITS
        ]
        self._page_queue = BatchQueue(_MAX_PAGE_REQUESTS)
        template = Path(__file__).with_name("page.html").read_text("utf-8")
        self._page = jinja2.Template(template, autoescape=True).render(
            name=name,
            finds_aspects=predictor.finds_aspects,
            timeout_seconds=timeouts.transfer + timeouts.compute,
        )

    async def get_page(self, request: Request) -> HTMLResponse:
        return HTMLResponse(self._page)

    async def get_status(self, request: Request) -> JSONResponse:
        self._check_servable(request)
        return JSONResponse(rest.build_status(self._version))

    async def get_metadata(self, request: Request) -> JSONResponse:
        self._check_servable(request)
        return JSONResponse(self._metadata)

    async def predict(self, request: Request) -> JSONResponse:
        self._check_servable(request)
        body = await self._read_body(request)
        queue = next(queue for max_bytes, queue in self._queues if len(body) <= max_bytes)

        async def compute_response() -> dict[str, Any]:
            parsed = rest.parse_request(_parse_json(body), self._signatures)
            outputs: list[Row] = []
            # Between runs of rows, other requests are served and this one can be cancelled.
            for rows, character_count in split_rows(parsed.rows):
                if outputs and await request.is_disconnected():
                    raise ClientDisconnect
                outputs += await queue.run_job(parsed.signature, rows, character_count)
                parsed.signature.check_output_size(outputs, len(parsed.rows))
            return rest.build_response(parsed, outputs)

        return await self._run_bounded(queue, compute_response)

    async def analyze(self, request: Request) -> JSONResponse:
        """Answer the page with what `Predictor.analyze` returns for one text."""
        body = await self._read_body(request)

        async def compute_response() -> dict[str, Any]:
            text, terms = self._parse_page_request(_parse_json(body))
            function = partial(self._analyze_texts, terms)
            (aspects,) = await self._page_queue.run_job(function, [text], len(text))
            return {"aspects": [asdict(aspect) for aspect in aspects]}

        return await self._run_bounded(self._page_queue, compute_response)

    def _analyze_texts(self, terms: list[str], texts: list[str]) -> list[list[Aspect]]:
        analysis = self._predictor.create_analyzer(terms).analyze({"text": texts})
        if error := next(filter(None, analysis.errors), None):
            raise KerassentError(f"This review cannot be analyzed: {error}.")
        return analysis.to_aspects()

    def _parse_page_request(self, body: Any) -> tuple[str, list[str]]:
        match body:
            case {"text": str(text), "aspects": list(terms)} if all(
                isinstance(term, str) for term in terms
            ):
                pass
            case _:
                raise KerassentError('The body must have a string "text" and a list "aspects".')
        if len(text) + sum(map(len, terms)) > MAX_PAGE_CHARACTERS or len(terms) > MAX_PAGE_ASPECTS:
            raise KerassentError(
                f"This page takes up to {MAX_PAGE_CHARACTERS:,} characters and "
                f"{MAX_PAGE_ASPECTS} aspects."
            )
        if not (terms or self._predictor.finds_aspects):
            raise KerassentError("This model cannot extract aspects. Name the aspects to score.")
        # "replace" turns a lone surrogate into one character, so offsets are unchanged.
        return text.encode(errors="replace").decode(), terms

    def _check_servable(self, request: Request) -> None:
        parameters = request.path_params
        version = parameters.get("version", self._version)
        if (parameters["model"], version) != (self._name, self._version):
            message = f"Servable not found. This server has {self._name}, version {self._version}."
            raise HTTPException(404, message)

    async def _read_body(self, request: Request) -> bytearray:
        body = bytearray()
        try:
            async with asyncio.timeout(self._timeouts.transfer):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > MAX_BODY_BYTES:
                        raise HTTPException(413, f"The body exceeds {MAX_BODY_BYTES:,} bytes.")
        except TimeoutError:
            message = f"The body did not arrive within {self._timeouts.transfer:g} s."
            raise HTTPException(408, message, {"Connection": "close"}) from None
        return body

    async def _run_bounded(
        self, queue: BatchQueue, compute_response: Callable[[], Awaitable[dict[str, Any]]]
    ) -> JSONResponse:
        """Run `compute_response` in a slot of `queue`, within the compute timeout."""
        try:
            with queue.reserve_slot():
                async with asyncio.timeout(self._timeouts.compute):
                    return JSONResponse(await compute_response())
        except QueueFullError as error:
            raise HTTPException(503, str(error), {"Retry-After": "1"}) from None
        except TimeoutError:
            message = f"The request timed out after {self._timeouts.compute:g} s. Send less text."
            raise HTTPException(504, message) from None


def _parse_json(body: bytearray) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise KerassentError(f"The body is not JSON: {error}") from None


async def _build_error_response(request: Request, error: Exception) -> JSONResponse:
    match error:
        case HTTPException():
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        case KerassentError():
            return JSONResponse({"error": str(error).encode(errors="replace").decode()}, 400)
        case ClientDisconnect():
            return JSONResponse({"error": "The client disconnected."}, 400)
    return JSONResponse({"error": "Internal error. The server's log has the traceback."}, 500)
