"""Plays a recording as if a sensor were producing it now: all of it or a part, once or for ever."""

import math
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeGuard

from .skeleton import Frame, InputError
from .source import Source

_LONGEST_WAIT = 0.2  # on Windows, Ctrl-C does not interrupt a wait
LOOP_PAUSE = 2.5  # seconds: so long that people are seen to come anew and not to leap, too short for a silent sensor


class Live(Protocol):
    """A source that sets its own pace, and always hands over its newest frame. Its methods are thread-safe."""

    def __iter__(self) -> Iterator[Frame]: ...

    def health(self) -> dict[str, Any]:
        """`sensor`, `state` (starting, live or reconnecting), `error`, `dropped` and `reconnects`."""
        ...

    def close(self) -> None:
        """End the iteration, and let go of the device."""


def is_live(source: Source) -> TypeGuard[Live]:
    """Whether a source is a sensor rather than a recording."""
    return getattr(source, "live", False)


def replay(source: Source, speed: float = 1.0, *, stop: threading.Event | None = None) -> Iterator[Frame]:
    """The frames of `source`, each when it is due at `speed` times the recorded pace; `math.inf` is flat out.

    Frames keep their recorded times, and none is skipped: a slow consumer catches up. Setting `stop` ends the replay.
    A live source is not paced.
    """
    if not speed > 0:
        raise InputError(f"speed: expected a number above 0, got {speed:g}")
    return _paced(source, math.inf if is_live(source) else speed, stop or threading.Event())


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


@dataclass(frozen=True)
class Excerpt:
    """A recording from `start` up to `end`, in seconds after its first frame. Frames keep their times.

    With `loop` it repeats for ever, each pass later on the sensor's clock than the one before. It then
    stands for a live sensor, and has no dates.
    """

    source: Source
    start: float = 0.0
    end: float = math.inf
    loop: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end:
            raise InputError(f"expected a start of 0 or more and a later end, got {self.start:g} and {self.end:g}")
        if is_live(self.source):
            raise InputError("a start, an end and a loop are for recordings, not for a live sensor")
        if self.loop and isinstance(self.source, Iterator):
            raise InputError("loop: expected a source that can be read again, got an iterator")

    def __iter__(self) -> Iterator[Frame]:
        latest: dict[str, float] = {}
        while True:
            resume = {sensor: time + LOOP_PAUSE for sensor, time in latest.items()}
            shifts: dict[str, float] = {}
            for frame in self._once():
                shift = shifts.setdefault(frame.sensor, resume.get(frame.sensor, frame.time) - frame.time)
                latest[frame.sensor] = frame.time + shift
                yield replace(frame, time=frame.time + shift, utc=None, recording=None) if self.loop else frame
            if not self.loop:
                return

    def _once(self) -> Iterator[Frame]:
        clocks: dict[str, tuple[float, float]] = {}  # for each sensor: its last frame's time, and its time at our 0
        reached: dict[str, float] = {}
        now, found = 0.0, False
        for frame in self.source:
            previous, zero = clocks.get(frame.sensor) or (frame.time, frame.time - now)
            zero += min(0.0, frame.time - previous)  # a clock that was set back takes no time
            clocks[frame.sensor] = frame.time, zero
            now = reached[frame.sensor] = round(frame.time - zero, 6)
            if self.start <= now < self.end:
                found = True
                yield frame
            elif min(reached.values()) >= self.end:
                break
        if not found:
            span = f"from {self.start:g} s" + (f" to {self.end:g} s" if self.end < math.inf else " on")
            raise InputError(f"no frames {span}" + (f": the recording lasts {now:g} s" if now < self.start else ""))
