"""Finds the movements in a demonstration, which may have idle time around them, and tells gestures from the rest."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ....device.skeleton import Floats
from .features import END, LEFT_ARM, LEFT_LEG, MOTION, PART, RATE, REST, RIGHT_ARM, RIGHT_LEG

# Lengths are in ticks, and distances in lengths of a bone.
_SINGLE = 40  # a demonstration of up to this length holds one movement
_LEAD, _TAIL, _HOLD, _SHORTEST, _LONGEST = 4, 4, 5, 16, 26
_MATCHED = 0.75  # the share of a movement after which it is recognised
_FAST, _AWAY, _FAR = 0.25, 0.3, 0.55  # of a demonstration's top speed, and of its greatest distance from rest
_LEAST_SPEED, _LEAST_RANGE = 0.08, 0.4
_AVERAGED = 8
_SHORT, _LONGEST_GESTURE = 3 * RATE, 6 * RATE
_LEAST_IDLE, _LEAST_PAUSE = 0.1, 6  # a share of a demonstration, and at a stretch; less is a turn in a slow rhythm
_SCALE = np.array([1, 1, 1.41, 1.41, 4], np.float32)[PART] * END
_PLACE, _SPEED = _SCALE * ~MOTION, _SCALE * MOTION
_SPEED[np.flatnonzero(END & MOTION)[-3:]] = 2  # the hips' height is doubled already


class Movement(NamedTuple):
    """It lasts from `first` up to `end`, and is recognised by `matched`. `held` are its later ticks far from rest."""

    first: int
    matched: int
    end: int
    held: list[int]


class Demonstration(NamedTuple):
    """`kept` are the spans of ticks that show the activity. If it is `steady`, it keeps to one pose or rhythm."""

    features: Floats
    movements: list[Movement]
    kept: list[tuple[int, int]]
    steady: bool
    gesture: bool

    @property
    def motionless(self) -> bool:
        return self.steady and float(np.linalg.norm(self.features * _SPEED, axis=1).mean()) < _LEAST_SPEED

    @property
    def striding(self) -> bool:
        """Whether the legs move more than the arms."""
        squares = np.bincount(PART, ((self.features * _SPEED) ** 2).sum(axis=0))
        return bool(squares[[LEFT_LEG, RIGHT_LEG]].sum() > squares[[LEFT_ARM, RIGHT_ARM]].sum())

    @property
    def idle(self) -> bool:
        """Whether it shows only someone who stands."""
        return self.motionless and math.hypot(*(self.features.mean(axis=0) - REST) * _PLACE) < 2 * _LEAST_RANGE


def analyse(features: Floats) -> Demonstration:
    """Rest is the pose at whichever end of the demonstration is more like standing."""
    pose, speed = features * _PLACE, np.linalg.norm(features * _SPEED, axis=1)
    ends = np.array([pose[:3].mean(axis=0), pose[-3:].mean(axis=0)])
    away = np.linalg.norm(pose - ends[np.linalg.norm(ends - REST * _PLACE, axis=1).argmin()], axis=1)
    fast = speed > max(_FAST * speed.max(), _LEAST_SPEED)
    runs = [(a, b) for a, b in _runs(away > _AWAY * away.max()) if away[a:b].max() > _FAR * away.max()]
    if runs and len(features) <= _SINGLE:
        runs = [(runs[0][0], runs[-1][1])]
    bounds = [0, *(b + int(away[b:a].argmin()) for (_, b), (a, _) in pairwise(runs)), len(features)]
    movements = [
        m for run, around in zip(runs, pairwise(bounds), strict=False) for m in _movement(run, around, fast, away)
    ]

    averaged = sliding_window_view(pose, min(_AVERAGED, len(pose)), axis=0).mean(axis=2)  # without a quick rhythm
    steady = bool(np.linalg.norm(np.ptp(averaged, axis=0)) < _LEAST_RANGE)
    resting = (away < _AWAY * away.max()) & ~fast
    pause = max((b - a for a, b in _runs(resting)), default=0)
    idling = not steady and resting.mean() >= _LEAST_IDLE and pause >= _LEAST_PAUSE
    usual = np.linalg.norm(averaged - np.median(averaged, axis=0), axis=1) < _AWAY * away.max()
    framed = (resting[:RATE].any() or not fast[:_LEAST_PAUSE].any()) and resting[-RATE:].any()
    posed = len(features) > _SHORT and usual.mean() > 0.7 and not framed
    once = len(runs) == 1 and len(features) <= _LONGEST_GESTURE
    brief = all(b - a <= _LONGEST_GESTURE for a, b in runs)
    gesture = bool(movements and brief and (idling or once) and not (steady or posed))
    kept = [(m.first, m.end) for m in movements] if gesture else runs if idling else [(0, len(features))]
    if posed and not steady:  # without the way there
        kept = [(a + _AVERAGED // 2, b + _AVERAGED // 2) for a, b in _runs(usual)]
    return Demonstration(features, movements, kept, steady, gesture)


def is_gesture(demonstrations: Sequence[Demonstration]) -> bool:
    """By vote. A short demonstration of one pose may be the middle of a gesture, so it has little say."""
    against = sum(0.3 if len(each.features) <= _SHORT else 1 for each in demonstrations if not each.gesture)
    return sum(each.gesture for each in demonstrations) > against


def whole(features: Floats) -> Movement:
    """For a demonstration of a gesture in which no movement was found."""
    count = len(features)
    return Movement(
        max(count - _LONGEST - _TAIL, count // 7), max(round(_MATCHED * count), count - _LONGEST // 3), count, []
    )


def _runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _movement(run: tuple[int, int], around: tuple[int, int], fast: NDArray, away: NDArray) -> list[Movement]:
    """A time away from rest, with the way there and back. There is none if nothing moves."""
    (begin, stop), count = run, len(fast)
    while begin > around[0] and fast[begin - 1]:
        begin -= 1
    while stop < around[1] and fast[stop]:
        stop += 1
    if not fast[begin:stop].any():
        return []
    onset, far = begin + int(fast[begin:stop].argmax()), away > 0.5 * away[begin:stop].max()
    first, end = max(onset - _LEAD, 0), min(stop + _TAIL, count)
    pauses = [at + _HOLD for at in range(onset + 3, end - _HOLD) if far[at] and not fast[at : at + _HOLD].any()]
    matched = min(first + round(_MATCHED * (end - first)), first + _LONGEST, *pauses[:1])
    matched = min(max(matched, first + _SHORTEST), count)
    first = max(min(first, matched - _SHORTEST), 0)
    held = [at for at in range(max(matched - 4, 0), end) if away[at] > 0.75 * away[begin:stop].max()]
    return [Movement(first, matched, max(end, matched), held)]
