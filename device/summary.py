"""What a recording holds, from one pass over its frames."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .skeleton import JOINTS, BodyId, Frame, is_flat

GAP = 2.5  # usual steps of the clock: a longer step has lost at least two frames


@dataclass(frozen=True, slots=True)
class Summary:
    """One sensor's part of a recording. Times are in seconds, and shares run from 0 to 1.

    `rate` is frames a second between gaps. `resets` counts steps back in time. `bodies` gives the frames in which each
    id appears, and `unseen` the share of skeletons that lack each joint, if any do.
    """

    sensor: str
    layouts: list[str]
    frames: int
    start: float
    duration: float
    rate: float | None
    gaps: int
    longest_gap: float | None
    resets: int
    bodies: dict[BodyId, int]
    most_at_once: int
    empty_frames: int
    unseen: dict[str, float]
    carries: list[str]


def summarize(frames: Iterable[Frame]) -> list[Summary]:
    """A summary for each sensor."""
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    for frame in frames:
        tallies[frame.sensor].add(frame)
    return [tally.summary(sensor) for sensor, tally in tallies.items()]


class _Tally:
    def __init__(self) -> None:
        self.start = self.time = math.nan
        self.duration, self.resets = 0.0, 0
        self.steps: Counter[float] = Counter()  # to three digits, so that memory does not grow with the file
        self.crowds: Counter[int] = Counter()
        self.bodies: Counter[BodyId] = Counter()
        self.layouts: set[str] = set()
        self.carries: set[str] = set()
        self.unseen = np.zeros(len(JOINTS), np.int64)

    def add(self, frame: Frame) -> None:
        if not self.crowds:
            self.start = frame.time
        elif (step := frame.time - self.time) < 0:
            self.resets += 1
        else:
            self.duration += step
            self.steps[float(f"{step:.3g}")] += 1
        self.time = frame.time
        self.crowds[len(frame.bodies)] += 1
        self.carries.update(key for key in ("up", "pose") if getattr(frame, key) is not None)
        for body in frame.bodies:
            self.bodies[body.id] += 1
            self.layouts.add(body.native.layout if body.native else "body15")
            self.unseen += np.isnan(body.joints[:, 0])
            if is_flat(body.joints):
                self.carries.add("2D skeletons")
            if body.confidence is not None:
                self.carries.add("confidence")

    def summary(self, sensor: str) -> Summary:
        longest = GAP * self._usual_step()
        gaps = Counter({step: times for step, times in self.steps.items() if step > longest})
        steady = self.steps - gaps
        seconds = sum(step * times for step, times in steady.items())
        skeletons = self.bodies.total()
        return Summary(
            sensor, sorted(self.layouts), self.crowds.total(), self.start, round(self.duration, 6),
            rate=round(steady.total() / seconds, 1) if seconds else None,
            gaps=gaps.total(), longest_gap=max(gaps, default=None), resets=self.resets,
            bodies=dict(self.bodies), most_at_once=max(self.crowds), empty_frames=self.crowds[0],
            unseen={joint: n / skeletons for joint, n in zip(JOINTS, self.unseen.tolist(), strict=True) if n},
            carries=sorted(self.carries),
        )  # fmt: skip

    def _usual_step(self) -> float:
        """The median of the steps forward."""
        left = (self.steps.total() - self.steps[0]) / 2
        for step in sorted(filter(None, self.steps)):
            if (left := left - self.steps[step]) <= 0:
                return step
        return 0.0
