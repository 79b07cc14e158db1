"""The command that says who did what, when, and for how long."""

import itertools
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click
from click.core import ParameterSource

from ... import models
from ..options import common as options
from ..options import moments, playing
from ..options.target import Target, chosen, contents
from ..output.diary import COLUMNS, diary_lines, diary_rows
from ..output.tables import say_csv
from ..output.terminal import compile_first, say, say_json
from ..output.times import Span


@click.command()
@click.argument("words", metavar="[DAY] [FILE]...", nargs=-1)
@moments.span
@click.option("--sensor", metavar="NAME", help="Only what this sensor saw.")
@click.option("--full", is_flag=True, help="List every stretch, alarm and person, however many.")
@options.as_json_or_csv("diary")
@options.page
@options.overwrite
@chosen
@options.learning
@options.mounting
@options.group("reading", **options.FILE_READING)
def diary(
    words: tuple[str, ...], since: float | None, until: float | None, zone: ZoneInfo | None, sensor: str | None,
    full: bool, form: str, page: Path | None, overwrite: bool, target: Target, **recognizing: dict[str, Any],
) -> None:  # fmt: skip
    """Say who did what, when, and for how long.

    DAY is today (the default), yesterday, a weekday or a date such as 2025-03-14; --since and --until give any other
    span. It asks a running service or a --model. Given recordings, it tells of those alone, over their own span: they
    are recognised with the --model if there is one, which is not changed.
    """
    day, files = _day_and_files(words)
    if day and (since, until) != (None, None):
        raise click.UsageError("Give either a DAY, or --since and --until.")
    if day:
        since, until = moments.read_span(day, day, zone)
    with ExitStack() as stack:
        if files:
            model = stack.enter_context(models.Model(target.model))
            first, last = _recognize(files, model, **recognizing)
            teacher = models.Teacher(model)
            since, until = (
                min(first, until or first) if since is None else since,
                max(last, since or last) if until is None else until,
            )
        else:
            _refuse_given(name for group in recognizing.values() for name in group)
            teacher = stack.enter_context(target.open())
        found = contents(teacher.diary(since, until, zone=zone and zone.key, sensor=sensor))
        span = Span(found["since"], found["until"], zone)
        if page:
            from ..report.diary import diary_page
            from ..report.frame import write_page

            write_page(page, diary_page(found, span, teacher), overwrite, [target.model, *files])
    if form == "json":
        say_json(found)
    elif form == "csv":
        say_csv(COLUMNS, diary_rows(found, zone))
    elif not page:
        say(*diary_lines(found, span, full))


def _day_and_files(words: tuple[str, ...]) -> tuple[str | None, list[Path]]:
    files, rest = [], []
    for word in words:
        if word.lower().endswith(".posewords"):
            raise click.UsageError(f"{word}: give a model file as --model.")
        (files if Path(word).is_file() or Path(word).suffix[1:2].isalpha() else rest).append(word)
    if rest and not moments.is_day(" ".join(rest)):
        raise click.UsageError(
            f"expected a recording, or one day such as yesterday, monday or 2025-03-14, got {' '.join(rest)!r}."
        )
    return " ".join(rest) or None, [Path(file) for file in files]


def _refuse_given(options: Iterable[str]) -> None:
    for name in options:
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name} goes with a recording.")


def _recognize(
    files: list[Path], model: "models.Model", learning: dict[str, Any], mounting: dict[str, Any],
    reading: dict[str, Any],
) -> tuple[float, float]:  # fmt: skip
    from ...models.diary.recorded import recognize_alone

    sources = [playing.open_recording(str(file), reading) for file in files]
    compile_first()
    return recognize_alone(models.Recognizer(model, **learning, **mounting), itertools.chain(*sources))
