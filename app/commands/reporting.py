"""The command that writes a model's report."""

from pathlib import Path

import click

from ... import models
from ...device import InputError
from ...device.files import replacing
from ..options import common as options
from ..output.terminal import note


@click.command()
@click.argument("out", required=False, type=options.FILE)
@options.model("The model file.", required=True)
@options.overwrite
def report(out: Path | None, path: Path, overwrite: bool) -> None:
    """Write one web page about a model's activities.

    It shows each one's words, rules and likeliest postures, the timeline, and the time spent on each. OUT is by default
    the model's name with .html. The page needs no network, and the model may be in use by a service.
    """
    from ..report.page import page

    with models.Model(path) as model:
        out = out or path.with_suffix(".html")
        if out.exists() and out.samefile(path):
            raise InputError(f"{out}: that is the model; give another name for the report")
        with replacing(out, overwrite) as draft:
            draft.write_text(page(model, path.stem), encoding="utf-8", errors="replace")
    note(f"Wrote {out}")
