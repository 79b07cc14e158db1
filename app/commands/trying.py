"""The command that says how often each name fires."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ... import models
from ...device import Frame
from ...device.labels import is_label_table, read_labels
from ..options import common as options
from ..options.playing import open_recording
from ..output.formatting import count
from ..output.terminal import compile_first, note, say, say_json

_SHOWN = 5  # of the things that a name fires on


@click.command("try")
@click.argument("files", metavar="[RECORDING or LABELS.csv]...", nargs=-1, type=click.Path(path_type=Path))
@options.model("The model file, which is only read. For a running service, give the file that it serves.")
@options.as_json("name")
@options.learning
@options.mounting
@options.reading
def try_(
    files: tuple[Path, ...], path: Path | None, as_json: bool, learning: dict[str, Any], mounting: dict[str, Any],
    reading: dict[str, Any],
) -> None:  # fmt: skip
    """Say how often each name fires, and on what.

    It plays the recordings whole, with those that a label table names, or else each of the stored episodes.
    Nothing is changed.
    """
    if path is None:
        raise click.UsageError("Give --model. For a running service, that is the file that it serves; it is only read.")

    def frames(file: Path) -> Iterator[Frame]:
        yield from open_recording(str(file), reading)

    tables = [file for file in files if is_label_table(file)]
    labels = [label for table in tables for label in read_labels(table)]
    named = [*(label.file for label in labels), *(file for file in files if file not in tables)]
    recordings = {file: frames(file) for file in {file.resolve(): file for file in named}.values()}
    compile_first()
    trials = models.try_names(path, recordings or None, labels, **learning, **mounting)
    if as_json:
        for trial in trials:
            say_json(asdict(trial))
        return
    played = count(len(recordings), "recording") if files else "the stored episodes"
    say(f"In {trials[0].seconds:,.0f} s of {played}:")
    for trial in trials:
        found = f"; found in {trial.found} of {trial.labelled} labelled" if trial.labelled else ""
        say(f"{trial.name}: {count(trial.starts, 'start')}, {trial.per_hour:,.1f} an hour{found}")
        for words, counts in (("confused with", trial.confused_with), ("in", trial.unlabelled)):
            for what, starts in list(counts.items())[:_SHOWN]:
                say(f"{starts:6,} {words} {what}")
            if rest := sum(list(counts.values())[_SHOWN:]):
                say(f"{rest:6,} {words} {len(counts) - _SHOWN:,} more")
    if not files:
        note("The names were learned from these episodes. Give new recordings for a fair trial.")
