"""`serve`: an HTTP server for one export."""

import logging
import os
import socket
from pathlib import Path

from kerassent.errors import KerassentError
from kerassent.presets.loading import load
from kerassent.presets.registry import BUNDLED

logger = logging.getLogger(__name__)


def serve(
    model: str | Path | None = None,
    *,
    name: str | None = None,
    host: str = "127.0.0.1",
    port: int = 8501,
    timeout: float = 60.0,
) -> None:
    """Serve TF Serving's REST routes and a page for trying the model, until SIGINT or SIGTERM.

    Args:
        model: An export's directory, or the name of a preset. By default, as in `kerassent.load`,
            each text's language selects the preset.
        name: The model's name in routes. By default it is the directory's name, or `bundled`.
        host: The address to bind. The server has no authentication or TLS.
        port: The port to bind. 0 selects a free port, which is logged.
        timeout: The seconds that a request may spend waiting and computing.

    Example:
        >>> kerassent.serve("saved_models/hierarchical", port=8501)  # doctest: +SKIP
    """
    if not timeout > 0:
        raise KerassentError(f"`timeout` must be positive, not {timeout}.")
    directory = Path(os.path.abspath(model or BUNDLED))  # noqa: PTH100  (keeps a symlink's name)
    name = name or (directory.parent if directory.name.isdigit() else directory).name
    if not name or "/" in name:
        raise KerassentError(f"`name` must be one path segment, not {name!r}.")
    predictor = load(model, threads_per_op=1)
    try:  # after `load`, which configures TensorFlow before importing it
        from kerassent.serving.app import Timeouts, create_app
        from kerassent.serving.connections import create_server
    except ModuleNotFoundError as error:
        raise KerassentError(
            f"The server needs {error.name}. Install the serve extra, or run: "
            "pip install starlette uvicorn httptools uvloop"
        ) from None

    timeouts = Timeouts(compute=timeout)
    server = create_server(create_app(predictor, name, host, timeouts), timeouts)
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"
        logger.info("Serving %s/ and %s/v1/models/%s", url, url, name)
        server.run([listener])
