"""What the commands that play or record a source share: their options, and stopping on Ctrl-C."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click

from ...device import Frame, InputError, Source, open_source, replay
from ...device.formats.mcap_file import SMALLEST_CAP, Recorder
from ...device.playback import Excerpt, is_live
from ..output.terminal import INTERRUPTED, on_interrupt
from .common import Command, Number, group, reading

Open = Callable[[str], Source]

_MB = 1e6
_RANGE = {
    "start": {"type": Number(0), "metavar": "SECONDS", "help": "Begin this long after the recording's first frame."},
    "end": {"type": Number(0), "metavar": "SECONDS", "help": "Stop this long after the recording's first frame."},
}

# For `excerpt`.
ranging = group("part", **_RANGE)
looping = group("part", **_RANGE, loop={"is_flag": True, "help": "Repeat the recording until Ctrl-C."})

# For `new_recorder`.
rotating = group(
    "rotation",
    max_size={"type": Number(SMALLEST_CAP / _MB), "metavar": "MB", "help": "Record on in a new file before this size."},
    keep_files={"type": click.IntRange(1), "metavar": "N", "help": "Delete the oldest beyond N full files."},
)


def excerpt(source: Source, part: dict[str, Any]) -> Source:
    """The part of a source that the options ask for."""
    asked = {key: value for key, value in part.items() if value is not None and value is not False}
    return Excerpt(source, **asked) if asked else source


def opening(command: Command) -> Command:
    """How to read recordings, and which part of each, as the argument `read`: a function of a file's name."""

    @functools.wraps(command)
    def with_read(part: dict[str, Any], reading: dict[str, Any], **values: Any) -> Any:
        return command(read=lambda name: excerpt(open_recording(name, reading), part), **values)

    return ranging(reading(with_read))


def open_recording(name: str, reading: dict[str, Any]) -> Source:
    """A source that has an end."""
    source = open_source(name, **reading)
    if is_live(source):
        source.close()
        raise InputError(f"{name}: expected a recording, got a live sensor; `posewords record` makes one of it")
    return source


def new_recorder(path: Path, max_size: float | None, keep_files: int | None, resume: bool = False) -> Recorder:
    """The recorder that the options ask for."""
    if path.suffix.lower() != ".mcap":
        raise InputError(f"{path}: expected a name that ends in .mcap; `posewords convert` makes CSV of a recording")
    if keep_files and not max_size:
        raise click.UsageError("--keep-files needs --max-size, the size of each file.")
    return Recorder(path, max_bytes=max_size and max_size * _MB, keep_files=keep_files, resume=resume)


@contextmanager
def played(source: Source, speed: float) -> Iterator[Iterator[Frame]]:
    """A source's frames when due, until Ctrl-C. That is how an endless source ends; any other counts as interrupted."""
    stop, live = threading.Event(), source if is_live(source) else None

    def halt() -> None:
        stop.set()
        if live is not None:  # a signal's handler runs inside the iteration, whose locks closing may need
            threading.Thread(target=live.close, daemon=True).start()

    with ExitStack() as stack:
        if live is not None:
            stack.callback(live.close)
        stack.enter_context(on_interrupt(halt))
        yield replay(source, speed, stop=stop)
    if stop.is_set() and live is None and not (isinstance(source, Excerpt) and source.loop):
        raise SystemExit(INTERRUPTED)
