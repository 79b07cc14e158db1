"""Tells furniture that a tracker takes for a person: its joints jitter about fixed places, and a person's drift.

Jitter alone makes a joint's variance half its mean squared step between frames (von Neumann's ratio). What the variance
has beyond that is drift. Whoever has drifted once, or lies, is a person for as long as they are followed.
"""

import math

import numpy as np

from ..compiling import F32, Record, inlined
from ..postures import flat
from ..postures.bones import BONES, FIRST_LIMB, POINTS
from ..postures.kernels import FARTHEST
from ..postures.points import proportion

PERSON, UNSURE, FURNITURE = range(3)  # only a person teaches the model, and has episodes and alarms
LEAST_DRIFT = 0.0015  # metres, in each coordinate
CHANCE = 7.0  # standard errors by which drift must stand out from jitter
# Jitter hides a still person's drift for a while, and so do long steps. Then a body is a person until shown otherwise.
ROUGH, ROUGH_IF_SLOW, SLOW_STEP = 0.004, 0.002, 0.25  # metres and seconds
SMOOTH = 8.0  # and so is one whose variance is this many times its jitter's
ROUGHEST = 0.008  # metres of jitter beyond which nothing can be shown
CALM_SECONDS, ROUGH_SECONDS = 3.0, 10.0  # without drift, after which a body is furniture
CALM_FRAMES, MEMORY_FRAMES = 8, 150
EXACT_FRAMES = 5  # that are all the same, as no tracker gives them: this is a script's or an animation's person
LYING = 0.5  # the cosine of the trunk's lean


class FurnitureState(Record):
    verdict, alive = PERSON, False
    last = means = np.full((POINTS, 3), np.nan)  # of each joint, in the sensor's axes
    counts = np.zeros(POINTS)  # the frames behind each mean
    variance = jitter = 0.0  # in square metres
    frames, seconds, step = 0, 0.0, 0.0  # for how long it has been watched, and the mean step between frames
    seen_at = metre = math.nan


@inlined
def _metre(joints: F32) -> float:
    """In the skeleton's unit, which for a flat one is told by its least foreshortened limb. NaN if it has none."""
    if not flat.is_flat(joints, True):
        return 1.0
    metre = 0.0
    for bone in range(FIRST_LIMB, BONES):
        suggested = proportion(joints, bone)
        if metre < suggested < math.inf:
            metre = suggested
    return metre if metre > 0 else math.nan


@inlined
def _take(joints: F32, state: FurnitureState) -> int:
    """Add a frame to the means, the variance and the jitter. Returns how many coordinates had been seen before."""
    variance, jitter, count = 0.0, 0.0, 0
    for joint in range(POINTS):
        if not abs(joints[joint, 0]) + abs(joints[joint, 1]) + abs(joints[joint, 2]) < FARTHEST * state.metre:
            continue
        earlier = state.counts[joint]
        for axis in range(3):
            at = joints[joint, axis] / state.metre
            if earlier == 0:
                state.means[joint, axis] = at
            elif axis < 2 or at != 0:
                variance += (at - state.means[joint, axis]) ** 2 * earlier / (earlier + 1)
                jitter, count = jitter + (at - state.last[joint, axis]) ** 2 / 2, count + 1
                state.means[joint, axis] += (at - state.means[joint, axis]) / (earlier + 1)
            state.last[joint, axis] = at
        state.counts[joint] = min(earlier + 1, 4 * MEMORY_FRAMES)
    if count:
        state.frames = min(state.frames + 1, MEMORY_FRAMES)
        state.variance += (variance / count - state.variance) / state.frames
        state.jitter += (jitter / count - state.jitter) / state.frames
    return count


@inlined
def judge(time: float, joints: F32, upright: float, state: FurnitureState) -> int:
    """PERSON, UNSURE or FURNITURE, from a skeleton as its tracker gave it. `upright` is of the frame before."""
    if state.alive or abs(upright) < LYING:
        state.verdict, state.alive = PERSON, True
        return PERSON
    if math.isnan(state.metre):
        state.metre = _metre(joints)
    if time == state.seen_at or math.isnan(state.metre):
        return state.verdict
    count = _take(joints, state)
    if math.isnan(state.seen_at):
        state.verdict, state.seen_at = UNSURE, time
    if count == 0:
        return state.verdict
    step = abs(time - state.seen_at)
    state.seconds, state.seen_at = state.seconds + step, time
    state.step += (step - state.step) / state.frames
    drift, chance = state.variance - state.jitter, CHANCE * state.jitter / math.sqrt(state.frames * count)
    slow = state.step > SLOW_STEP
    if drift > LEAST_DRIFT**2 + chance:
        state.verdict, state.alive = PERSON, True
    elif state.verdict == FURNITURE:
        pass
    elif state.jitter == 0 and state.frames >= EXACT_FRAMES:
        state.verdict = PERSON
    elif state.jitter > (ROUGH_IF_SLOW if slow else ROUGH) ** 2 or state.variance > SMOOTH * state.jitter:
        shown = state.seconds > ROUGH_SECONDS and state.jitter < ROUGHEST**2 and drift < LEAST_DRIFT**2 and not slow
        state.verdict = FURNITURE if shown else PERSON
    else:
        state.verdict = FURNITURE if state.seconds > CALM_SECONDS and state.frames >= CALM_FRAMES else UNSURE
    return state.verdict
