"""Gives frames their date: a recording's own if it has one, and otherwise the host's."""

import hashlib
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .files import file_errors
from .skeleton import Frame

SET_BACK = 1.5  # seconds by which a frame may be older than the one before
USUAL_GAP, SLOW_GAP, LONGEST_GAP = 1.5, 5.0, 10.0  # seconds after which a body is lost; see Pace
_SLOW_STEP = 0.5  # seconds between the frames of a slow sensor
_DRIFT = 5.0  # seconds by which a live sensor's dates may differ from the host's
_LONGEST_STEP, _REPLAYED_GAP = 2.0, 7 * 86_400.0  # seconds between frames: of a running sensor, and within a replay
_SURELY_REPLAYED = 600.0  # seconds by which no live sensor gets ahead of the host
_SAMPLE, _BLOCK = 2**16, 2**12  # bytes of a file that identify it, and that are read at a time


def is_unix_time(seconds: float) -> bool:
    """From 2001, which no sensor's uptime reaches, until tomorrow."""
    return 1e9 <= seconds <= time.time() + 86_400


def dated(frames: Iterable[Frame], path: Path | None = None) -> Iterator[Frame]:
    """Frames with the identity of their file, and with `utc` if they have Unix times and no live sensor gives them."""
    recording, live = None, getattr(frames, "live", False)
    for frame in frames:
        if frame.utc is None and not live and is_unix_time(frame.time):
            frame = replace(frame, utc=frame.time)
        if path:
            frame.recording = recording = recording or _identity(path, frame.utc is not None)
        yield frame


def _identity(path: Path, has_dates: bool) -> int:
    """A file with dates is known by its beginning, and so is still known when it has grown."""
    with file_errors(path), _telling_file(path).open("rb") as file:
        size = file.seek(0, 2)
        digest = hashlib.sha256(b"" if has_dates else str(size).encode())
        for start in [0] if has_dates else [0, max(size - _SAMPLE, 0)]:
            file.seek(start)
            for _ in range(_SAMPLE // _BLOCK):
                digest.update(file.read(_BLOCK))
    return int.from_bytes(digest.digest()[:8], "big") >> 1


def _telling_file(path: Path) -> Path:
    """A bag is known by its description, and a folder of frames by the fullest, since the first may hold nobody."""
    if not path.is_dir():
        return path
    if (path / "metadata.yaml").is_file():
        return path / "metadata.yaml"
    frames = (file for file in path.iterdir() if file.suffix.lower() == ".json" and file.is_file())
    return max(frames, key=lambda file: (any(map(str.isdigit, file.stem)), file.stat().st_size, file.name))


class Pace:
    """How fast a sensor's frames come. A body that is unseen for longer than `gap` seconds is lost.

    A sensor is `slow` while its recent steps between frames are long. One long step of a fast sensor is a break in its
    frames, but a second one is its new pace.
    """

    def __init__(self) -> None:
        self.gap, self.slow = USUAL_GAP, False
        self._time = self._step = math.nan

    def take(self, time: float) -> None:
        """`gap` then holds for the step that led to this frame."""
        step, usual, self._time = time - self._time, self._step, time
        if step > 0 and not (step < _SLOW_STEP / 2 and usual < _SLOW_STEP / 2):  # which would change nothing
            fits = step <= max(self.gap, SLOW_GAP)
            if usual != usual:
                usual = step if fits else 0.0
            self.slow = usual > _SLOW_STEP and step > _SLOW_STEP / 2
            self.gap = min(max(SLOW_GAP, 2.5 * usual), LONGEST_GAP) if self.slow else USUAL_GAP
            self._step = max(step * fits, 0.8 * usual)


def arrivals(times: NDArray[np.float64]) -> Iterator[int]:
    """The frames of one body's recording at which it counts as a new one."""
    steps = np.diff(times)
    unbroken = ((steps >= 0) & (steps <= USUAL_GAP)).all()
    newest, pace = math.nan, Pace()
    for index, now in enumerate(times[: 1 if unbroken else None].tolist()):
        pace.take(now)
        if arrived := not -SET_BACK <= now - newest <= pace.gap:
            yield index
        if arrived or now > newest:
            newest = now


class StreamClock:
    """The date of a `time` on one sensor's clock is that time plus `offset`, which changes as seldom as it can.

    If frames have a `utc`, their dates are `stated`. A live sensor is dated by the host, afresh whenever the two
    disagree. A replay, which is a file or a stream that comes faster than time passes, keeps its own pace and so runs
    into the future, until `settle` moves it back. `run` counts the fresh starts, before which nothing is to be moved.
    """

    def __init__(self, frame: Frame) -> None:
        self.time, self.run, self.pace = frame.time, 0, Pace()
        self.pace.take(frame.time)
        self._begin(frame)

    def take(self, frame: Frame) -> None:
        step, pace = frame.time - self.time, self.pace
        pace.take(frame.time)
        running = -SET_BACK <= step <= (pace.gap if pace.slow else _LONGEST_STEP)
        if running and step > 0:
            self._played += step
        if frame.utc is not None:
            if not abs(frame.utc - frame.time - self._moved - self.offset) <= SET_BACK:
                self._begin(frame)
        elif running and abs(frame.time + self.offset - time.time()) <= _DRIFT:
            pass
        elif self.stated or not self._is_replay():
            self._begin(frame)
        elif not -SET_BACK <= step <= _REPLAYED_GAP:  # such a step takes no time
            self.offset -= step
        if not -SET_BACK <= step < 0:
            self.time = frame.time

    def settle(self) -> float:
        """Date a replay so that its latest frame is not in the future. Returns the seconds by which it went back."""
        ahead = self.time + self.offset - self._now()
        if ahead <= 0 or not (ahead > SET_BACK if self.stated else self._is_replay()):
            return 0.0
        if not self.stated and ahead > _SURELY_REPLAYED and is_unix_time(self.time):
            ahead = max(ahead, self.offset)  # its times are its dates
        self.offset -= ahead
        self._moved += ahead
        return ahead

    def _begin(self, frame: Frame) -> None:
        self._began, self._began_monotonic = time.time(), time.monotonic()
        self.stated, self._file = frame.utc is not None, frame.recording is not None
        self.offset = (self._began if frame.utc is None else frame.utc) - frame.time
        self._played = self._moved = 0.0
        self.run += 1

    def _now(self) -> float:
        """A host's clock that is set back does not take the past with it."""
        return max(time.time(), self._began + time.monotonic() - self._began_monotonic)

    def _is_replay(self) -> bool:
        return self._file or self._played > 1.1 * (self._now() - self._began) + 0.5
