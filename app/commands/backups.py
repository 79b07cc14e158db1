"""Copying a model."""

from pathlib import Path

import click

from ... import models
from ...stream.protocol import MAX_PORT, PORT
from ..options import common as options
from ..options import config
from ..options.default_model import default_model
from ..output.terminal import note


@click.command()
@options.out
@options.model("The model file.  [default: the one that `serve` keeps for --port]")
@click.option("--port", type=options.Whole(0, MAX_PORT), default=PORT, help="The port of a service without --model.")
@options.overwrite
@config.option("Take --model and --port from the service's settings.", only=["path", "port"])
def backup(out: Path, path: Path | None, port: int, overwrite: bool) -> None:
    """Make a checked copy of a model, even while it is served.

    The copy is a model like any other. To go back to it, stop the service and copy it the other way, with --overwrite.
    """
    path = path or default_model(port)
    models.backup(path, out, overwrite=overwrite)
    note(f"Copied {path} to {out}, and checked the copy.")
