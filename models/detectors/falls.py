"""Falls. Lengths are metres on a body of standard size, and *upright* is the cosine of the trunk's lean.

A fall is a fast descent of shoulders and hips as the trunk goes over; or one during which tracking is lost; or a
*collapse*, which is slower or partly unseen, and ends near the floor. Someone who has fallen is *down* until their
shoulders have regained most of their height.
"""

import math

import numpy as np

from ...device.skeleton import JOINTS
from ..compiling import Record, inlined, kernel
from ..postures.bones import FIRST_LIMB, LEFT_HIP, LEFT_SHOULDER, RIGHT_HIP, RIGHT_SHOULDER, X, Y, Z
from ..postures.kernels import FrameInfo
from ..postures.points import size_of

STEADY, PLUNGING, FALLEN = range(3)  # a body that is lost while PLUNGING has fallen; one frame of a fall is FALLEN
FALL_LASTS = 2.0  # seconds
# The trunk's uprightness, and the descents of hips and shoulders in metres a second. In a quick squat the first
# stays above 0.75; in a bend the hips stay up. The more upright a fall is, the faster the shoulders must be.
PLUNGE_UPRIGHT, PLUNGE_HIPS, PLUNGE_SHOULDERS = 0.85, 0.35, 0.6
FALL_UPRIGHT, FALL_HIPS, FALL_SHOULDERS = 0.6, 0.5, 1.2
PLUNGE_ALONE, FALL_ALONE = 1.9, 2.3  # with the hips unseen, the shoulders must be faster than in any bend
LOST_AFTER, PLUNGE_LASTS = 0.15, 0.5  # seconds for which the shoulders are unseen after a plunge

# In a collapse the shoulders and the hips drop so far within so many seconds, and the shoulders end so near the feet.
# Nobody who squats or ties a lace drops as far as the first kind, or ends as flat as the second, which is from a seat.
WINDOW, SAMPLES, CONFIRMED = 1.6, 17, 0.1
FAR_SHOULDERS, FAR_HIPS, FAR_ABOVE_FEET, FAR_UPRIGHT = 0.95, 0.45, 0.8, 0.7
FLAT_SHOULDERS, FLAT_HIPS, FLAT_ABOVE_FEET, FLAT_UPRIGHT = 0.65, 0.3, 0.3, 0.3
STEP, SPEED = 0.5, 3.0  # metres, and metres a second, beyond which a body that has moved is someone else
REGAINED = 0.65  # of the height that was lost
SIZE_RATE = 0.1  # at which each sample moves the estimate of a body's size

_HEAD, _TORSO, _LEFT_ANKLE, _RIGHT_ANKLE = map(JOINTS.index, ("head", "torso", "left_ankle", "right_ankle"))


class Sample(Record):
    time = shoulders = hips = math.nan  # the last two are heights in the world


class FallState(Record):
    fell_at = plunged_at = low_since = seen_at = math.nan
    samples, count = Sample.array(SAMPLES), 0
    x = z = scale = math.nan  # where the shoulders were last seen, and the body's size over the standard
    highest = lowest = math.nan  # of the shoulders, before a fall and since
    down = False


@inlined
def _neck(info: FrameInfo, axis: int) -> float:
    return (info.joints[LEFT_SHOULDER, axis] + info.joints[RIGHT_SHOULDER, axis]) / 2


@inlined
def _upright(info: FrameInfo) -> float:
    """Without the hips, the torso or else the head tells how the trunk leans."""
    if not math.isnan(info.upright):
        return info.upright
    joint, sign = (_HEAD, 1) if math.isnan(info.joints[_TORSO, Y]) else (_TORSO, -1)
    squared = 0.0
    for axis in range(3):
        squared += (info.joints[joint, axis] - _neck(info, axis)) ** 2
    return sign * (info.joints[joint, Y] - _neck(info, Y)) / math.sqrt(squared)


@inlined
def _scale(info: FrameInfo) -> float:
    size, _ = size_of(info.joints, FIRST_LIMB)
    return 1.0 if info.in_2d or math.isnan(size) else size


@inlined
def _remember(info: FrameInfo, shoulders: float, hips: float, state: FallState) -> None:
    x, z = _neck(info, X), _neck(info, Z)
    if (x - state.x) ** 2 + (z - state.z) ** 2 > (STEP + SPEED * (info.time - state.seen_at)) ** 2:
        state.count = 0
    state.x, state.z, state.seen_at = x, z, info.time
    if state.count == 0 or abs(info.time - state.samples[(state.count - 1) % SAMPLES].time) >= WINDOW / (SAMPLES - 1):
        sample, scale = state.samples[state.count % SAMPLES], _scale(info)
        sample.time, sample.shoulders, sample.hips = info.time, shoulders, hips
        state.scale = state.scale + SIZE_RATE * (scale - state.scale) if state.count else scale
        state.count += 1


@inlined
def _highest(time: float, state: FallState) -> Sample:
    """The sample of the window in which the shoulders were highest."""
    best = (state.count - 1) % SAMPLES
    for n in range(min(state.count, SAMPLES)):
        if 0 <= time - state.samples[n].time <= WINDOW and state.samples[n].shoulders > state.samples[best].shoulders:
            best = n
    return state.samples[best]


@inlined
def _collapsed(info: FrameInfo, upright: float, state: FallState) -> bool:
    """Follow a body's height. Each test of something that may be unseen is written so that NaN passes it."""
    shoulders, hips = _neck(info, Y), (info.joints[LEFT_HIP, Y] + info.joints[RIGHT_HIP, Y]) / 2
    if math.isnan(shoulders):
        return False
    _remember(info, shoulders, hips, state)
    if state.down:
        state.lowest = min(state.lowest, shoulders)
        risen = shoulders - state.lowest > REGAINED * (state.highest - state.lowest)
        state.down, state.low_since = not (risen and upright > FALL_UPRIGHT), math.nan
        return False
    before = _highest(info.time, state)
    state.highest, state.lowest = before.shoulders, shoulders
    drop, sunk = (before.shoulders - shoulders) / state.scale, (before.hips - hips) / state.scale
    above = (shoulders - np.fmin(info.joints[_LEFT_ANKLE, Y], info.joints[_RIGHT_ANKLE, Y])) / state.scale
    far = drop > FAR_SHOULDERS and not sunk < FAR_HIPS
    far &= upright < FAR_UPRIGHT if math.isnan(above) else above < FAR_ABOVE_FEET
    flat = drop > FLAT_SHOULDERS and sunk > FLAT_HIPS and upright < FLAT_UPRIGHT and not above > FLAT_ABOVE_FEET
    state.low_since = np.fmin(state.low_since, info.time) if far or flat else math.nan
    return info.time - state.low_since >= CONFIRMED


@kernel
def detect(info: FrameInfo, state: FallState) -> int:
    """STEADY, PLUNGING or FALLEN."""
    if info.glitch:
        return STEADY
    upright, hips, shoulders = _upright(info), info.hips_descent, info.shoulders_descent
    collapsed = _collapsed(info, upright, state)
    if abs(info.time - state.fell_at) <= FALL_LASTS:
        return STEADY
    if math.isnan(info.upright):
        plunging, falling = shoulders > PLUNGE_ALONE, shoulders > FALL_ALONE and upright < FALL_UPRIGHT
    else:
        plunging = upright < PLUNGE_UPRIGHT and hips > PLUNGE_HIPS and shoulders > PLUNGE_SHOULDERS
        falling = upright < FALL_UPRIGHT and hips > FALL_HIPS and shoulders > FALL_SHOULDERS + max(upright, 0.0)
    if not math.isnan(shoulders):
        state.plunged_at = info.time if plunging else math.nan
    if falling or collapsed or LOST_AFTER < info.time - state.plunged_at < PLUNGE_LASTS:
        state.fell_at, state.plunged_at, state.down = info.time, math.nan, True
        return FALLEN
    return PLUNGING if info.time - state.plunged_at < PLUNGE_LASTS else STEADY
