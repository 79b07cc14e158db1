"""How well it does on a user's own labelled recordings."""

import itertools
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ... import models
from ...device import InputError
from ...device.files import replacing
from ..options import common as options
from ..output.formatting import count
from ..output.terminal import note, say, say_json
from .labelled import labelled_clips, labels_argument

_PICTURES = (".png", ".svg", ".pdf")


@click.command()
@labels_argument
@click.option(
    "--picture",
    type=options.FILE,
    help="Where to draw the confusion matrix: .png, .svg or .pdf.  [default: a new LABELS-confusion.png here]",
)
@click.option("--overwrite", is_flag=True, help="Replace the picture if it exists.")
@click.option("--folds", type=options.Whole(2, 100), default=4, help="Into how many parts the people are divided.")
@options.threshold
@options.as_json("table")
@options.mounting
@options.reading
def evaluate(
    table: Path,
    picture: Path | None,
    overwrite: bool,
    folds: int,
    threshold: float,
    as_json: bool,
    mounting: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Measure how well it does on your own labelled recordings.

    The table is as for `teach`, with a column `person`. It measures discovery, recognition of a new person, and
    novelty, and draws a confusion matrix. No model is read or written.
    """
    picture = _picture_path(picture, table, overwrite)
    clips = labelled_clips(table, mounting, reading)
    data = [models.LabelledClip(row.activity, clip, row.person, str(row.file.resolve())) for row, clip in clips]
    result = models.evaluate(data, folds=folds, threshold=threshold, progress=note)
    if as_json:
        say_json(asdict(result) | {"picture": result.recognition and str(picture)})
    else:
        say(*_report(result))
    if found := result.recognition:
        from ..output.confusion import draw

        title = f"{found.clip:.0%} of {count(found.clips, 'clip')} right, with {result.held_out} held out"
        with replacing(picture, overwrite) as draft:
            draw(result.activities, found.confusion, title, draft)
        note(f"Drew the confusion matrix in {picture}.")


def _picture_path(picture: Path | None, table: Path, overwrite: bool) -> Path:
    """Where the picture will go, which is settled before the long work."""
    if picture is None:
        names = (Path(f"{table.stem}-confusion{f'-{n}' if n > 1 else ''}.png") for n in itertools.count(1))
        return next(name for name in names if overwrite or not name.exists())
    if picture.suffix.lower() not in _PICTURES:
        raise InputError(f"{picture}: expected a name that ends in {', '.join(_PICTURES)}")
    if not picture.parent.is_dir():
        raise InputError(f"{picture.parent}: no such folder")
    if picture.exists() and not overwrite:
        raise InputError(f"{picture}: the file exists; --overwrite replaces it")
    return picture


def _report(result: "models.Evaluation") -> Iterator[str]:
    people = f" by {count(result.people, 'person', 'people')}" if result.people else ""
    yield f"{count(result.clips, 'clip')} of {count(len(result.activities), 'activity', 'activities')}{people}."
    if found := result.discovery:
        yield from ("", f"Discovery, with no labels, in {count(found.streams, 'stream')}")
        yield f"  {found.matched:6.1%}  of frames are right, when each activity is matched with one cluster"
        yield f"  {found.clusters_per_activity:6.2f}  clusters for each activity, where 1 is ideal"
    if found := result.recognition:
        yield from ("", f"Recognition, with {result.held_out} held out in {result.folds} folds")
        yield f"  {found.clip:6.1%}  of {count(found.clips, 'whole clip')} are named rightly"
        yield f"  {found.live:6.1%}  of their frames are, live"
        yield ""
        yield from _by_activity(result.activities, found.confusion)
    if found := result.novelty:
        yield from ("", "Novelty, with some activities never taught")
        yield f"  {found.caught:6.1%}  of {count(found.new, 'clip')} of those are caught as unfamiliar"
        yield f"  {found.false_alarms:6.1%}  of {count(found.known, 'clip')} of taught ones raise a false alarm"
        yield f"  {found.auroc:6.3f}  AUROC, where 0.5 is chance and 1 is ideal"
    if result.notes:
        yield from ("", *result.notes)


def _by_activity(activities: list[str], confusion: list[list[int]]) -> Iterator[str]:
    width, called = max(map(len, activities)), [*activities, "nothing"]
    for index, (name, row) in enumerate(zip(activities, confusion, strict=True)):
        wrong, other = max((n, -other) for other, n in enumerate(row) if other != index)
        score = f"{row[index]:4} of {sum(row):<4}" if sum(row) else "    untested"
        mistake = f" {wrong} taken for {called[-other]}" if wrong else ""
        yield f"  {index + 1:3} {name:<{width}} {score}{mistake}".rstrip()
