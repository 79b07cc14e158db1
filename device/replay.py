"""Plays a recording as if a sensor were producing it now."""

import math
import threading
import time
from collections.abc import Iterator

from .skeleton import Frame, InputError
from .source import Source

_LONGEST_WAIT = 0.2  # on Windows, Ctrl-C does not interrupt a wait


def replay(source: Source, speed: float = 1.0, *, stop: threading.Event | None = None) -> Iterator[Frame]:
    """The frames of `source`, each when it is due at `speed` times the recorded pace; `math.inf` is flat out.

    Frames keep their recorded times, and none is skipped: a slow consumer catches up. Setting `stop` ends the replay.
    """
    if not speed > 0:
        raise InputError(f"speed: expected a number above 0, got {speed:g}")
    return _paced(source, speed, stop or threading.Event())


def _paced(source: Source, speed: float, stop: threading.Event) -> Iterator[Frame]:
    clocks: dict[str, tuple[float, float]] = {}  # for each sensor: its last frame's time, and when that was due
    for frame in source:
        if speed < math.inf:
            previous, due = clocks.get(frame.sensor) or (frame.time, time.monotonic())
            due += max(0.0, frame.time - previous) / speed
            clocks[frame.sensor] = frame.time, due
            while (left := due - time.monotonic()) > 0 and not stop.wait(min(left, _LONGEST_WAIT)):
                pass
        if stop.is_set():
            return
        yield frame
