"""Finds how far a sensor looks down, from people whose legs are straight under their trunk.

A *stance* is a stretch of time in which one body is straight and keeps its slant. The first stance gives the tilt, and
those that agree refine it. One that disagrees is someone who leans or reclines, unless they walk in that stance, or
the floor shows that the sensor has been turned. Angles are in radians, and positive for a sensor that looks down.
"""

import math

import numpy as np

from ..compiling import F32, Record, inlined
from ..postures.bones import LEFT_HIP, LEFT_SHOULDER, RIGHT_HIP, RIGHT_SHOULDER
from ..postures.kernels import Sensor
from ..postures.points import Vector, at, between, dot, middle, minus, trunk_of, unit

DEGREE = math.pi / 180
STRAIGHT = math.cos(27 * DEGREE)  # between any two of trunk, thigh and shin
LEAST, MOST, SIDEWAYS = -30 * DEGREE, 55 * DEGREE, math.sin(15 * DEGREE)  # beyond these slants nobody stands
AGREES, STEADY = 10 * DEGREE, 4 * DEGREE
SHORTEST, SURE, LONGEST_BREAK = 0.25, 2.0, 1.0  # seconds of a stance
MEMORY = 30.0  # seconds of stances over which the tilt is averaged
WALKED = 0.7  # metres
BELOW_FLOOR, SAME_FLOOR = 0.15, 0.2  # metres by which the height of a sensor may be misjudged
# People stand up to 10° off the vertical, as trackers see them, so a small tilt is left alone, and at first a larger.
SMALL, SMALL_AT_FIRST, SMALL_ONCE_LEVELLED = 13 * DEGREE, 21 * DEGREE, 10 * DEGREE
STEP = 3 * DEGREE  # the least change that is made


class Vertical(Record):
    """Of a sensor. `tilt` is what skeletons are levelled by, and `estimate` rests on `support` seconds of stances."""

    tilt = estimate = support = 0.0
    height, changes = math.nan, 0  # above people's ankles, and how often `tilt` has changed


class Stance(Record):
    slant = seconds = 0.0
    seen_at = -math.inf
    start = np.zeros(3)  # where the feet were


@inlined
def _feet(joints: F32) -> Vector:
    """The middle of the ankles that are seen, if their legs are straight under the trunk, or else NaN."""
    trunk, x, y, z, legs = unit(trunk_of(joints)), 0.0, 0.0, 0.0, 0
    for hip in (LEFT_HIP, RIGHT_HIP):
        thigh, shin = unit(between(joints, hip + 1, hip)), unit(between(joints, hip + 2, hip + 1))
        if math.isnan(thigh[0] + shin[0]):
            continue
        if not (dot(trunk, thigh) > STRAIGHT and dot(thigh, shin) > STRAIGHT and dot(trunk, shin) > STRAIGHT):
            return math.nan, math.nan, math.nan
        ankle = at(joints, hip + 2)
        x, y, z, legs = x + ankle[0], y + ankle[1], z + ankle[2], legs + 1
    return (x / legs, y / legs, z / legs) if legs else (math.nan, math.nan, math.nan)


@inlined
def _height(feet: Vector, tilt: float) -> float:
    """Of a sensor with this tilt, above these feet."""
    return feet[2] * math.sin(tilt) - feet[1] * math.cos(tilt)


@inlined
def _travel(feet: Vector, sensor: Sensor, stance: Stance) -> float:
    """How far the feet are from where the stance began, if that can be known."""
    squared = 0.0
    for axis in range(3):
        place = dot(at(sensor.rotation, axis), feet) + sensor.origin[axis]
        if stance.seconds == 0:
            stance.start[axis] = place
        squared += (place - stance.start[axis]) ** 2
    return 0.0 if sensor.moving else math.sqrt(squared)


@inlined
def _overrules(feet: Vector, walked: bool, stance: Stance, found: Vertical) -> bool:
    """Whether a stance that disagrees with the estimate is to replace it."""
    height = _height(feet, stance.slant)
    if walked:
        return stance.seconds >= 2 * SHORTEST
    if stance.slant < 0 and height < -BELOW_FLOOR:  # as for someone who reclines with their feet towards the sensor
        return False
    if found.support < SURE and stance.seconds > found.support + (SHORTEST if found.support else 0.0):
        return found.support == 0 or abs(stance.slant) < abs(found.estimate) or stance.seconds < SURE / 2
    left_floor = abs(_height(feet, found.estimate) - found.height) > 2 * SAME_FLOOR
    return left_floor and abs(height - found.height) < SAME_FLOOR and stance.seconds >= SURE / 2


@inlined
def observe(joints: F32, time: float, dt: float, sensor: Sensor, stance: Stance, found: Vertical) -> None:
    """Learn from one skeleton, in the sensor's axes."""
    feet = _feet(joints)
    if math.isnan(feet[0]):
        return
    x, y, z = unit(minus(middle(joints, LEFT_SHOULDER, RIGHT_SHOULDER), feet))
    slant = math.atan2(-z, y)
    if not (LEAST < slant < MOST and abs(x) < SIDEWAYS):
        return
    if not (abs(time - stance.seen_at) <= max(LONGEST_BREAK, 1.5 * dt) and abs(slant - stance.slant) < AGREES):
        stance.slant, stance.seconds = slant, 0.0
    walked, dt = _travel(feet, sensor, stance) > WALKED, min(dt, 0.8 * SHORTEST)
    stance.seen_at, stance.seconds = time, stance.seconds + dt
    if dt == 0:
        return
    stance.slant += (slant - stance.slant) * dt / stance.seconds
    if stance.seconds < SHORTEST or abs(slant - stance.slant) > STEADY:
        return
    if found.support > 0 and abs(stance.slant - found.estimate) < AGREES:
        if stance.seconds > 2 * SURE and not walked:  # whoever keeps still for long has no more to tell
            return
        found.support = min(found.support + dt, MEMORY)
        found.estimate += (slant - found.estimate) * dt / found.support
        found.height += (_height(feet, found.estimate) - found.height) * dt / min(found.support, SURE)
    elif _overrules(feet, walked, stance, found):
        found.estimate, found.height = stance.slant, _height(feet, stance.slant)
        found.support = SURE if walked else min(stance.seconds, SURE)
    else:
        return
    small = SMALL_ONCE_LEVELLED if found.tilt else SMALL if found.support >= SURE else SMALL_AT_FIRST
    wanted = found.estimate if abs(found.estimate) > small else 0.0
    if abs(wanted - found.tilt) > STEP:
        found.tilt, found.changes = wanted, found.changes + 1
