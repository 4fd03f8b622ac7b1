"""`kerassent serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kerassent.serving import server


def serve(
    model: Annotated[
        Path | None,
        Argument(help="An export's directory or a preset. Default: the preset for each language."),
    ] = None,
    name: Annotated[
        str | None, Option(help="The model's name in routes. Default: its directory's, or bundled.")
    ] = None,
    host: Annotated[
        str, Option(help="The address to bind. The server has no authentication or TLS.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, help="The port to bind. 0 selects a free one.")
    ] = 8501,
    timeout: Annotated[
        float, Option(help="The seconds that a request may spend waiting and computing.")
    ] = 60.0,
) -> None:
    """Serve TF Serving's REST routes, and a page for trying the model."""
    server.serve(model, name=name, host=host, port=port, timeout=timeout)
