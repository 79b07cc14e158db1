"""Compiled steps for a flat body, which a camera without depth gave: its scale, and its bones' likely directions.

A bone can look shorter than it is, but not longer. So the bones that look longest give the scale, and one that looks
short points along the line of sight. A picture does not tell which way, so it is taken to point as it usually does.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats, flat_rows
from ..compiling import F32, F64, Record, Records, allocating_kernel, inlined, kernel
from .bones import (
    BONES,
    FIRST_LIMB,
    FROM,
    HALF_SHOULDERS,
    LEFT_HIP,
    LEFT_SHOULDER,
    LENGTH,
    NECK,
    OUTWARD,
    PELVIS,
    POINTS,
    RIGHT_HIP,
    RIGHT_SHOULDER,
    TO,
    X,
    Y,
    Z,
)  # fmt: skip
from .measures import FORWARD, RIGHT, UP
from .points import between

FARTHEST = 1e6  # in the picture's units
GROWING, SHRINKING, TURNING = 0.3, 0.8, 0.15  # seconds in which the scale and the shoulders' width follow the picture
AFRESH = 1.5  # seconds without a scale, after which it is found anew
HEAD = 1  # this bone gives no scale, since trackers place the head differently
# The share of its standard length below which a bone counts as foreshortened, and which way it then points.
FULL = (0.8, 0.5, 0.78, 0.9, 0.85, 0.8, 0.78, 0.9, 0.85, 0.8)
AHEAD = (1.0, 1.0, 1.0, 1.0, 1.0, -1.0, 1.0, 1.0, 1.0, -1.0)
AT_REST = (0.0, 0.0, -0.1, 0.2, 0.1, -0.2, -0.1, 0.2, 0.1, -0.2)  # how far forward one that looks whole usually points
BEND_SECONDS, CLEAR_BEND = 0.5, 0.3  # over which the limbs' bends are averaged, and the sum that leaves no doubt
SIDE_ON, SQUARE_ON = 0.3, 0.65  # the shoulders' width in the picture, as a share of the standard


class Picture(Record):
    """How a body's picture is turned into metres: `joints / scale + shift`."""

    scale = seen_at = math.nan
    shift_x = shift_y = 0.0
    width = math.nan  # of the shoulders, as a share of the standard; below 0 for someone seen from behind
    bend = 0.0  # above 0 if elbows and knees bend as on someone who faces toward greater x


@inlined
def is_flat(joints: F32, before: bool) -> bool:
    """A body of which nothing is seen stays as it was `before`."""
    for j in range(POINTS):
        if abs(joints[j, Z]) > 0:
            return False
        before |= joints[j, Z] == 0 and not math.isnan(joints[j, X] + joints[j, Y])
    return before


@inlined
def _apparent(points: F64, b: int) -> tuple[float, float]:
    """The scale that one bone suggests, and its standard length. The shoulders' width takes the head's place."""
    x, y, _ = between(points, LEFT_SHOULDER, RIGHT_SHOULDER) if b == HEAD else between(points, FROM[b], TO[b])
    standard = 2 * HALF_SHOULDERS if b == HEAD else LENGTH[b]
    return math.sqrt(x * x + y * y) / standard, standard


@inlined
def _scale_of(points: F64) -> float:
    """A mean over the bones that look about as long as the second longest, so that one stray joint does no harm."""
    longest = second = total = weights = 0.0
    for b in range(BONES):
        scale, _ = _apparent(points, b)
        if scale > second:
            longest, second = max(longest, scale), min(longest, scale)
    for b in range(BONES):
        scale, standard = _apparent(points, b)
        if scale > 0:
            weight = standard * standard * min(scale / second, 1.0) ** 4
            total, weights = total + weight * min(scale, 1.1 * second), weights + weight
    return total / weights if second > 0 else math.nan


@inlined
def _bend(points: F64) -> float:
    """Elbows bend forward and knees backward, so their sines tell which way someone who is side-on faces."""
    total = 0.0
    for b in range(FIRST_LIMB, BONES, 2):
        (x, y, _), (next_x, next_y, _) = between(points, FROM[b], TO[b]), between(points, FROM[b + 1], TO[b + 1])
        sine = AHEAD[b + 1] * (x * next_y - y * next_x) / (LENGTH[b] * LENGTH[b + 1])
        total += 0.0 if math.isnan(sine) else sine
    return total


@inlined
def _rescale(points: F64, dt: float, picture: Picture) -> bool:
    """Follow the scale, about the body's own middle so that it does not seem to move. Returns whether one was seen."""
    scale, before = _scale_of(points), picture.scale
    if math.isnan(scale):
        return False
    if not dt <= AFRESH:
        picture.scale, picture.shift_x, picture.shift_y = scale, 0.0, 0.0
        picture.width, picture.bend = math.nan, _bend(points) / scale**2
        return True
    picture.scale *= (scale / before) ** (1 - math.exp(-dt / (GROWING if scale > before else SHRINKING)))
    picture.bend += (_bend(points) / scale**2 - picture.bend) * (1 - math.exp(-dt / BEND_SECONDS))
    x = y = seen = 0.0
    for j in range(POINTS):
        if not math.isnan(points[j, X]):
            x, y, seen = x + points[j, X], y + points[j, Y], seen + 1
    change = (1 / before - 1 / picture.scale) / seen
    picture.shift_x, picture.shift_y = picture.shift_x + x * change, picture.shift_y + y * change
    return True


@inlined
def _replace_trunk(points: F64) -> None:
    """A shoulder or a hip that is unseen is taken to be behind the other, as on someone who is side-on."""
    for axis in range(3):
        for left, right in ((LEFT_SHOULDER, RIGHT_SHOULDER), (LEFT_HIP, RIGHT_HIP)):
            if math.isnan(points[left, axis]):
                points[left, axis] = points[right, axis]
            elif math.isnan(points[right, axis]):
                points[right, axis] = points[left, axis]
        points[NECK, axis] = (points[LEFT_SHOULDER, axis] + points[RIGHT_SHOULDER, axis]) / 2
        points[PELVIS, axis] = (points[LEFT_HIP, axis] + points[RIGHT_HIP, axis]) / 2


@kernel
def place(time: float, joints: F32, picture: Picture, points: F64, scaled: F32) -> None:
    """Fill `scaled` with the joints on a body of standard size, and `points` likewise with the bones' ends."""
    for j in range(POINTS):
        seen = abs(joints[j, X]) + abs(joints[j, Y]) + abs(joints[j, Z]) < FARTHEST
        for axis in range(3):
            scaled[j, axis] = points[j, axis] = joints[j, axis] if seen else math.nan
    _replace_trunk(points)
    dt = abs(time - picture.seen_at)
    if _rescale(points, dt, picture):
        picture.seen_at = time
    for j in range(POINTS):
        x, y = scaled[j, X] / picture.scale + picture.shift_x, scaled[j, Y] / picture.scale + picture.shift_y
        points[j, X], points[j, Y], points[j, Z] = x, y, abs(x) * 0
        for axis in range(3):
            scaled[j, axis] = points[j, axis]
    _replace_trunk(points)
    width = (points[RIGHT_SHOULDER, X] - points[LEFT_SHOULDER, X]) / (2 * HALF_SHOULDERS)
    if not math.isnan(width):
        followed = width + (picture.width - width) * math.exp(-dt / TURNING)
        picture.width = width if math.isnan(followed) else followed


@kernel
def lift(points: F64, picture: Picture, bones: F64) -> None:
    """Fill in the bones' directions in the body's axes. As it turns side-on, across the picture becomes forward."""
    square = min(max((abs(picture.width) - SIDE_ON) / (SQUARE_ON - SIDE_ON), 0.0), 1.0)
    facing = min(max(picture.bend / CLEAR_BEND, -1.0), 1.0)
    for b in range(BONES):
        x, y, _ = between(points, FROM[b], TO[b])
        x, y = x / (FULL[b] * LENGTH[b]), y / (FULL[b] * LENGTH[b])
        lacking = max(1 - x * x - y * y, 0.0)
        hidden = 1.2 * lacking * lacking / (lacking + 0.2)  # the square of the depth, eased so that jitter adds little
        along = math.sqrt(1 - square * square) * x
        most = math.sqrt(along * along + hidden)
        forward = facing * along + AHEAD[b] * math.sqrt(hidden + (1 - facing * facing) * along * along)
        forward = min(max(forward, -most), most)
        spare = math.sqrt(max(most * most - forward * forward, 0.0))  # side-on, this is taken to lie outward
        right = math.copysign(square, picture.width) * x + OUTWARD[b] * spare
        forward += square * AT_REST[b] * (1 - lacking)
        length = math.sqrt(right * right + y * y + forward * forward)
        if not length < 6 / FULL[b] or math.isnan(picture.width):
            length = math.nan
        bones[b, RIGHT], bones[b, UP], bones[b, FORWARD] = right / length, y / length, forward / length


@allocating_kernel
def _place_all(times: F64, joints: F32, pictures: Records, scaled: F32) -> None:
    points = np.empty((POINTS, 3))
    for n in range(len(times)):
        place(times[n], joints[n], pictures[0], points, scaled[n])


def in_metres(times: NDArray[np.float64], joints: Floats) -> Floats:
    """One body's recording, with its flat skeletons scaled to a standard size."""
    rows = flat_rows(joints)
    if not rows.any():
        return joints
    joints, own = np.array(joints, np.float32), np.ascontiguousarray(joints[rows], np.float32)
    scaled = np.empty_like(own)
    _place_all(np.asarray(times, np.float64)[rows], own, Picture.array(), scaled)
    joints[rows] = scaled
    return joints
