"""Undoes a tracker's swap of left and right.

Nobody turns round between two frames, so a body that seems to has had its sides swapped. That tells when a swap begins
or ends, but not which of the two namings is true. So the one in use has a *credit*, and is given up when that runs out.
"""

import math

import numpy as np

from ...device.skeleton import OTHER_SIDE
from ..compiling import F32, Record, inlined
from ..postures.bones import LEFT_HIP, LEFT_SHOULDER, POINTS, RIGHT_HIP, RIGHT_SHOULDER
from ..postures.points import Vector, at, between, cross, dot, middle, minus, norm, trunk_of, unit

LEFT_WRIST, RIGHT_WRIST = LEFT_SHOULDER + 2, RIGHT_SHOULDER + 2
SUDDEN, SUDDEN_FLAT = 0.35, 0.21  # seconds in which nobody turns round. In a picture, a smaller turn looks the same.
REVERSED = -0.6  # the product of the shoulders' directions before and after, each as a share of their usual width
NARROW = 0.7  # of that width. A tracker that smooths its joints folds the shoulders on its way to a swap.
# Credit is in seconds. It grows by 1 a second while the tracker agrees, and else shrinks as fast. These add to that, or
# take from it: facing the sensor, hands before the trunk, and knees that bend forward. Only knees outweigh the tracker.
FIRST_CREDIT, MOST_CREDIT = 1.0, 8.0
FACING, HANDS, KNEES = 0.25, 0.5, 6.0
BENT = 0.87  # the sine of the least bend that counts. Some trackers bend a standing person's knees back by 50°.


class SidesState(Record):
    swapped, credit = False, FIRST_CREDIT
    last, seen_at = np.full((POINTS, 3), np.nan, np.float32), -math.inf  # as the tracker named them
    width = math.nan  # of the shoulders, usually


@inlined
def _fits_swapped(joints: F32, last: F32) -> bool:
    """Whether the limbs are much nearer to where those of the other side were than to where they were themselves."""
    kept = crossed = 0.0
    travel = minus(middle(joints, LEFT_SHOULDER, RIGHT_SHOULDER), middle(last, LEFT_SHOULDER, RIGHT_SHOULDER))
    for joint in range(LEFT_SHOULDER, POINTS):
        place = minus(at(joints, joint), travel)
        own, other = norm(minus(place, at(last, joint))), norm(minus(place, at(last, OTHER_SIDE[joint])))
        if not math.isnan(other):
            kept, crossed = kept + (other if math.isnan(own) else own), crossed + other
    return crossed < 0.7 * kept


@inlined
def follow(joints: F32, time: float, dt: float, flat: bool, state: SidesState) -> None:
    """Take a skeleton as the tracker named it, and set `state.swapped`."""
    across = between(joints, LEFT_SHOULDER, RIGHT_SHOULDER)
    width = norm(across)
    if not width > 0:
        return
    state.width = width if math.isnan(state.width) else state.width + (width - state.width) * dt / (dt + 2)
    usual, sudden = state.width, abs(time - state.seen_at) <= (SUDDEN_FLAT if flat else SUDDEN)
    if flat:
        side_on = 0.55 * norm(trunk_of(joints))  # someone who has long been seen from the side is still this wide
        usual = side_on if side_on > usual else usual
    elif sudden and width < NARROW * usual:
        return
    turned = dot(across, between(state.last, LEFT_SHOULDER, RIGHT_SHOULDER)) < REVERSED * usual * usual
    if turned and (state.swapped or (sudden and _fits_swapped(joints, state.last))):
        state.swapped = not state.swapped
    state.seen_at = time
    for joint in range(POINTS):
        for axis in range(3):
            state.last[joint, axis] = joints[joint, axis]


@inlined
def _within(value: float, limit: float) -> float:
    return 0.0 if math.isnan(value) else min(max(value, -limit), limit)


@inlined
def _bend(joints: F32, hip: int, right: Vector) -> float:
    """The sine of a knee's bend, which is negative if it bends as no knee can."""
    thigh, shin = between(joints, hip, hip + 1), between(joints, hip + 1, hip + 2)
    return dot(cross(shin, thigh), right) / math.sqrt(dot(thigh, thigh) * dot(shin, shin))


@inlined
def weigh(joints: F32, dt: float, flat: bool, sound_legs: bool, state: SidesState) -> None:
    """Judge the naming in use by the skeleton that it gave, and change it if its credit is spent."""
    right = unit(between(joints, LEFT_SHOULDER, RIGHT_SHOULDER))
    if math.isnan(right[0]):
        return
    trunk = trunk_of(joints)
    forward = cross((0.0, 1.0, 0.0) if math.isnan(trunk[0]) else unit(trunk), right)
    rate = (-1.0 if state.swapped else 1.0) - _within(FACING * forward[2], FACING)
    if not flat:
        hands = minus(middle(joints, LEFT_WRIST, RIGHT_WRIST), middle(joints, LEFT_SHOULDER, RIGHT_SHOULDER))
        rate += HANDS * _within(dot(hands, forward) / 0.1, 1.0)
        one, other = _bend(joints, LEFT_HIP, right), _bend(joints, RIGHT_HIP, right)
        if sound_legs and one * other > 0 and min(abs(one), abs(other)) > BENT:
            rate += math.copysign(KNEES, one)
    state.credit = min(state.credit + rate * min(dt, SUDDEN), MOST_CREDIT)
    if state.credit < 0:
        state.swapped, state.credit = not state.swapped, FIRST_CREDIT
