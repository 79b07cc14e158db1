"""Commands that run the recognizer over a recording, without sockets."""

import itertools
import math
import shutil
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ... import models
from ...models.events import Activity, Posture
from ...stream.protocol import event_fields
from ..options import common as options
from ..options import playing
from ..output.formatting import cluster_table, is_notable, tell
from ..output.terminal import INTERRUPTED, compile_first, note, on_interrupt, say, say_json

_COLUMN = 38  # characters for one feature and its relevance


@click.command()
@click.argument("file")
@options.model("The model to start from.")
@click.option("--save", is_flag=True, help="Write what is learned to the model, which is made if absent.")
@options.as_json("body in each frame")
@options.learning
@options.granularity
@options.mounting
@playing.opening
def recognize(
    file: str,
    path: Path | None,
    save: bool,
    as_json: bool,
    granularity: int | None,
    learning: dict[str, Any],
    mounting: dict[str, Any],
    read: playing.Open,
) -> None:
    """Find the activities in a recording, as the service would."""
    if save and path is None:
        raise click.UsageError("--save needs --model, the file to save to.")
    source = read(file)
    stop = threading.Event()
    with models.Model(path, write=save, granularity=granularity) as model:
        compile_first()
        recognizer = models.Recognizer(model, **learning, **mounting)
        if recognizer.frozen and not as_json and recognizer.readiness().state == "not ready":
            note("The model has seen too little to call anything unfamiliar, so only falls raise alarms.")
        frames = itertools.takewhile(lambda _: not stop.is_set(), source)
        with on_interrupt(stop.set):
            for event in recognizer.run(frames):
                if as_json and isinstance(event, Activity):
                    say_json(event_fields(event))
                elif not as_json and is_notable(event):
                    say(tell(event))
        if not as_json:
            say("", *cluster_table([asdict(cluster) for cluster in model.clusters()]))
    if stop.is_set():
        raise SystemExit(INTERRUPTED)


@click.command()
@click.argument("file")
@click.option(
    "--every", type=options.Number(0), metavar="SECONDS",
    help="The time between postures.  [default: 1, or every frame with --json]",
)  # fmt: skip
@options.as_json("body in each frame")
@options.granularity
@options.mounting
@playing.opening
def featurize(
    file: str, every: float | None, as_json: bool, granularity: int | None, mounting: dict[str, Any], read: playing.Open
) -> None:
    """Print a recording's posture words and named relevances."""
    source = read(file)
    recognizer = models.Recognizer(models.Model(granularity=granularity), frozen=True, **mounting)
    recognizer.postures = True
    compile_first()
    if every is None:
        every = 0.0 if as_json else 1.0
    shown: dict[object, float] = {}
    for event in recognizer.run(source):
        if isinstance(event, Posture) and abs(event.time - shown.get((event.sensor, event.body), -math.inf)) >= every:
            shown[event.sensor, event.body] = event.time
            if as_json:
                say_json(event_fields(event))
            else:
                _show_posture(event)


def _show_posture(posture: Posture) -> None:
    """The words, and the features that hold for most of the posture."""
    say(tell(posture))
    for part, word in posture.words.items():
        say(f"    {part:<10} {word or 'unseen'}")
    holding = [f"{value:.2f} {name}" for name, value in posture.relevances.items() if value > 0.5]
    columns = max(1, (shutil.get_terminal_size().columns - 4) // _COLUMN)
    for first in range(0, len(holding), columns):
        say("    " + "".join(f"{entry} ".ljust(_COLUMN) for entry in holding[first : first + columns]).rstrip())
    say()
