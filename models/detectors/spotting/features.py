"""What the spotter sees of a body, 15 times a second: where its bones point, and how that has just changed.

These are continuous, since a posture's cells are too coarse to follow a short movement. Axes are the body's.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....device.skeleton import Floats
from ...compiling import F32, Record, Records, allocating_kernel, inlined, kernel
from ...episodes import Clip
from ...postures.featurizer import Featurizer, skeletons_of
from ...postures.kernels import BONES, GAP_SECONDS, PELVIS, ClipState, FeatureTables, Scratch, Y, featurize
from ...postures.measures import FORWARD, RIGHT, UP
from ...postures.points import norm

RATE = 15
SMOOTHING, CHANGE_SECONDS, SPEED_SECONDS = 0.072, 0.3, 0.2
BRISK = 0.15  # a change beyond this counts by its square root, so that tempo matters less than direction
HIDDEN_SECONDS = 1.0  # an unseen bone stays where it was for this long, and is then taken to be at rest
SHOULDER_WIDTH = 1.25  # in lengths of a bone

PARTS = "the left arm", "the right arm", "the left leg", "the right leg", "the trunk"
LEFT_ARM, RIGHT_ARM, LEFT_LEG, RIGHT_LEG, TRUNK = range(len(PARTS))
HEIGHT, NO_SIGNAL, SIGNALS = range(BONES, BONES + 3)  # the signals are the bones, and the hips' height
_UPPER_ARMS, _THIGHS = (2, 6), (4, 8)  # each is followed by the bone that hangs from it


class Row(NamedTuple):
    """Three features: the sum of one or two signals, or its recent change. The `end` of a part tells how it is used."""

    part: int
    first: int
    second: int
    change: bool
    weight: float
    end: bool = False


ROWS = [
    *(row for arm, upper in zip((LEFT_ARM, RIGHT_ARM), _UPPER_ARMS, strict=True) for row in (
        Row(arm, upper, NO_SIGNAL, False, 1), Row(arm, upper + 1, NO_SIGNAL, False, 1.8),
        Row(arm, upper, upper + 1, False, 0.5, end=True), Row(arm, upper, upper + 1, True, 3, end=True),
        Row(arm, upper, NO_SIGNAL, True, 3.6),
    )),
    *(row for leg, thigh in zip((LEFT_LEG, RIGHT_LEG), _THIGHS, strict=True) for row in (
        Row(leg, thigh, NO_SIGNAL, False, 1), Row(leg, thigh, thigh + 1, False, 1, end=True),
        Row(leg, thigh, thigh + 1, True, 7.2, end=True),
    )),
    Row(TRUNK, 0, NO_SIGNAL, False, 4, end=True), Row(TRUNK, 0, NO_SIGNAL, True, 8, end=True),
    Row(TRUNK, HEIGHT, NO_SIGNAL, True, 6, end=True),
]  # fmt: skip
LEFT_SPEED, RIGHT_SPEED, WRISTS_APART, SIZE = range(3 * len(ROWS), 3 * len(ROWS) + 4)  # these follow the rows


def _each(of_row: Callable[[Row], float], *of_the_rest: float) -> NDArray:
    """A value for each feature."""
    return np.array([*np.repeat([of_row(row) for row in ROWS], 3), *of_the_rest])


PART = _each(lambda row: row.part, LEFT_ARM, RIGHT_ARM, RIGHT_ARM)
AXIS = np.array([*np.tile(range(3), len(ROWS)), -1, -1, -1])
MOTION = _each(lambda row: row.change, True, True, False)
END = _each(lambda row: row.end, False, False, False)
UPPER_ARM = _each(lambda row: row.first in _UPPER_ARMS, False, False, False) & ~END & ~MOTION
WEIGHT = _each(lambda row: row.weight, 1.1, 1.1, 0.5).astype(np.float32)
WEIGHT[AXIS == FORWARD] *= 1.8  # what lies forward tells gestures apart best
OTHER_SIDE = np.arange(SIZE)
for _left, _right in ((LEFT_ARM, RIGHT_ARM), (LEFT_LEG, RIGHT_LEG)):
    _a, _b = np.flatnonzero(_left == PART), np.flatnonzero(PART[:WRISTS_APART] == _right)
    OTHER_SIDE[_a], OTHER_SIDE[_b] = _b, _a
MIRROR_SIGN = np.where(AXIS == RIGHT, -1, 1).astype(np.float32)

_FIRST, _SECOND, _CHANGE = (np.array([getattr(row, key) for row in ROWS]) for key in ("first", "second", "change"))
_LEFT_WRIST, _RIGHT_WRIST = (int(np.flatnonzero(END & (arm == PART))[0]) for arm in (LEFT_ARM, RIGHT_ARM))
_AT_REST = np.zeros((SIGNALS, 3))
_AT_REST[:2, UP], _AT_REST[2:BONES, UP] = 1, -1
_AT_REST[[2, 3, 6, 7]] = (-0.148, -0.989, 0), (0, -0.981, 0.196), (0.148, -0.989, 0), (0, -0.981, 0.196)
REST = np.zeros(SIZE, np.float32)  # someone who stands still, with hanging arms
REST[:LEFT_SPEED] = ((_AT_REST[_FIRST] + _AT_REST[_SECOND]) * ~_CHANGE[:, None]).ravel()
REST[WRISTS_APART] = SHOULDER_WIDTH + 2 * _AT_REST[6, RIGHT]


class FeatureState(Record):
    signals = smooth = slow = np.zeros((SIGNALS, 3))
    seen_at = np.full(SIGNALS, -np.inf)
    due, ticks = -math.inf, 0  # the time of the next tick, and how many there have been
    height = math.nan  # of the hips when they were last seen
    values = np.zeros(SIZE, np.float32)


@inlined
def observe(time: float, work: Scratch, state: FeatureState) -> int:
    """Take a frame's bones. Returns how many ticks have passed, for each of which the caller must `advance`."""
    bones, height = work.bones, work.points[PELVIS, Y]
    for b in range(BONES):
        if not math.isnan(bones[b, RIGHT] + bones[b, UP]):
            state.seen_at[b] = time
        if state.seen_at[b] == time or time - state.seen_at[b] > HIDDEN_SECONDS:
            for axis in range(3):
                state.signals[b, axis] = bones[b, axis] if state.seen_at[b] == time else _AT_REST[b, axis]
    if abs(height - state.height) < 0.5:  # a greater step is the sensor's or the tracker's
        state.signals[HEIGHT, UP] += 2 * (height - state.height)
    state.height = height
    if not abs(time - state.due) <= GAP_SECONDS:
        state.due = time
    ticks = max(math.floor((time - state.due) * RATE + 1.05), 0)
    state.due += ticks / RATE
    return ticks


@kernel
def advance(state: FeatureState) -> None:
    smooth, slow, out, fresh = state.smooth, state.slow, state.values, state.ticks == 0
    quickly, slowly = 1 - math.exp(-1 / RATE / SMOOTHING), 1 - math.exp(-1 / RATE / CHANGE_SECONDS)
    for s in range(SIGNALS):
        for axis in range(3):
            smooth[s, axis] += (1.0 if fresh else quickly) * (state.signals[s, axis] - smooth[s, axis])
            slow[s, axis] += (1.0 if fresh else slowly) * (smooth[s, axis] - slow[s, axis])
    for row in range(len(_FIRST)):
        a, b, at = _FIRST[row], _SECOND[row], 3 * row
        for axis in range(3):
            out[at + axis] = smooth[a, axis] + smooth[b, axis] - _CHANGE[row] * (slow[a, axis] + slow[b, axis])
        if _CHANGE[row]:
            shrink = 1 / math.sqrt(1 + norm((out[at], out[at + 1], out[at + 2])) / BRISK)
            for axis in range(3):
                out[at + axis] *= shrink
    left, right = _LEFT_WRIST, _RIGHT_WRIST
    for speed, at in ((LEFT_SPEED, left + 3), (RIGHT_SPEED, right + 3)):  # a wrist's change follows its place
        now = norm((out[at], out[at + 1], out[at + 2]))
        out[speed] += (1 - math.exp(-1 / RATE / SPEED_SECONDS)) * (now - out[speed])
    across = out[right] - out[left] + np.float32(SHOULDER_WIDTH)
    out[WRISTS_APART] = norm((across, out[right + 1] - out[left + 1], out[right + 2] - out[left + 2]))
    state.ticks += 1


@allocating_kernel
def _features_of(skeletons: Records, tables: FeatureTables, clips: Records, states: Records, out: F32) -> int:
    clip, state, cumulative = clips[0], states[0], np.empty(len(tables.cuts), np.float32)
    for skeleton in skeletons:
        featurize(skeleton, tables, clip.motion, clip.work, clip.info, cumulative)
        if not clip.info.glitch:
            for _ in range(observe(clip.info.time, clip.work, state)):
                advance(state)
                for i in range(SIZE):
                    out[state.ticks - 1, i] = state.values[i]
    return state.ticks


def features_of(featurizer: Featurizer, clip: Clip) -> Floats:
    """A row for each tick of a clip."""
    seconds = np.minimum(abs(np.diff(clip.times)), 2 * GAP_SECONDS).sum()
    out = np.empty((int(seconds * RATE) + len(clip.times) + 2, SIZE), np.float32)
    skeletons = skeletons_of(clip.times, clip.joints)
    return out[: _features_of(skeletons, featurizer.tables, ClipState.array(), FeatureState.array(), out)].copy()


def mirror_image(features: Floats) -> Floats:
    return np.ascontiguousarray(features[..., OTHER_SIDE] * MIRROR_SIGN)
