"""The command that writes a model's report."""

import tempfile
from pathlib import Path

import click

from ...device import InputError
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
    from ...models import Model
    from ..report.page import page

    with Model(path) as model:
        out = out or path.with_suffix(".html")
        if out.exists() and out.samefile(path):
            raise InputError(f"{out}: that is the model; give another name for the report")
        if out.exists() and not overwrite:
            raise InputError(f"{out}: the file exists; --overwrite replaces it")
        text = page(model, path.stem)
    try:
        with tempfile.TemporaryDirectory(prefix=".posewords-", dir=out.parent) as folder:
            draft = Path(folder, out.name)
            draft.write_text(text, encoding="utf-8", errors="replace")
            draft.replace(out)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror or error}") from None
    note(f"Wrote {out}")
