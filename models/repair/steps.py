"""The repairs that every skeleton goes through, whatever its source: its sides, its limbs, and the vertical."""

import math

import numpy as np

from ...device.skeleton import OTHER_SIDE
from ..compiling import F32, Record, Records, inlined, shared_kernel
from ..postures import flat as pictures
from ..postures.bones import LEFT_SHOULDER, POINTS, RIGHT_SHOULDER
from ..postures.kernels import FARTHEST, Motion, Sensor, Skeleton
from ..postures.points import middle
from . import limbs, sides, vertical

CREEP = 0.05  # metres a second, which is too slow to count as motion


class RepairState(Record):
    """What the repairs remember of one body."""

    sides, limbs, stance = sides.SidesState.one(), limbs.LimbsState.one(), vertical.Stance.one()
    clock, in_2d, confidence = math.nan, False, np.zeros(POINTS, np.float32)
    tilt, shoulders = math.nan, np.zeros(3)  # by which it was last levelled, and where they were in the sensor's axes
    shift = np.zeros(3)  # from its true place, to which it creeps after the tilt has changed


class SensorState(Record):
    """What they remember of one sensor. `stated` says that its vertical was given with this frame or as an option."""

    stated, vertical = False, vertical.Vertical.one()
    learning = True  # false for a body that may be furniture


class Replay(Record):
    """A skeleton of a recording, with the rows of its body's and its sensor's states."""

    given, repaired, confidence = Skeleton.one(), Skeleton.one(), np.full(POINTS, np.nan, np.float32)
    body, sensor, stated = 0, 0, False


@inlined
def _copy(joints: F32, farthest: float, out: F32) -> None:
    """Absurd coordinates become unseen."""
    for joint in range(POINTS):
        seen = abs(joints[joint, 0]) + abs(joints[joint, 1]) + abs(joints[joint, 2]) < farthest
        for axis in range(3):
            out[joint, axis] = joints[joint, axis] if seen else math.nan


@inlined
def _level(given: Sensor, tilt: float, dt: float, state: RepairState, motion: Motion, out: Sensor) -> None:
    """Add a tilt to a sensor's transform. A change of it turns the body about its shoulders, and restarts its rates."""
    cos, sin = (math.cos(tilt), math.sin(tilt)) if tilt else (1.0, 0.0)
    rise = advance = 0.0
    if abs(tilt - state.tilt) > 0:
        less_cos, less_sin = math.cos(state.tilt) - cos, math.sin(state.tilt) - sin
        _, y, z = state.shoulders
        rise, advance = y * less_cos - z * less_sin, y * less_sin + z * less_cos
        motion.last[:] = math.nan
    away = math.sqrt(state.shift[0] ** 2 + state.shift[1] ** 2 + state.shift[2] ** 2)
    kept = 1 - CREEP * dt / away if away > CREEP * dt else 0.0
    for axis in range(3):
        x, y, z = given.rotation[axis, 0], given.rotation[axis, 1], given.rotation[axis, 2]
        out.rotation[axis, 0], out.rotation[axis, 1], out.rotation[axis, 2] = x, y * cos + z * sin, z * cos - y * sin
        state.shift[axis] = state.shift[axis] * kept + y * rise + z * advance
        out.origin[axis] = given.origin[axis] + state.shift[axis]
    state.tilt, out.moving = tilt, given.moving


@inlined
def repair(
    given: Skeleton, confidence: F32, sensor: SensorState, state: RepairState, motion: Motion, out: Skeleton
) -> None:
    """Write the mended skeleton to `out`. `confidence` is NaN where the tracker gives none."""
    dt = given.time - state.clock if given.time > state.clock else 0.0
    joints, out.time, state.clock = out.joints, given.time, given.time
    flat = state.in_2d = pictures.is_flat(given.joints, state.in_2d)
    _copy(given.joints, pictures.FARTHEST if flat else FARTHEST, joints)

    sides.follow(joints, given.time, dt, flat, state.sides)
    for joint in range(POINTS):
        other = OTHER_SIDE[joint] if state.sides.swapped else joint
        state.confidence[joint] = confidence[other]
        if other > joint:
            for axis in range(3):
                joints[joint, axis], joints[other, axis] = joints[other, axis], joints[joint, axis]

    limbs.blank(joints, state.confidence, dt, flat, state.limbs)
    sound = limbs.sound_legs(joints, state.limbs)
    sides.weigh(joints, dt, flat, sound, state.sides)

    if sound and sensor.learning and not (flat or sensor.stated):
        vertical.observe(joints, given.time, dt, given.sensor, state.stance, sensor.vertical)
    shoulders = middle(joints, LEFT_SHOULDER, RIGHT_SHOULDER)
    if not math.isnan(shoulders[0]):
        state.shoulders[0], state.shoulders[1], state.shoulders[2] = shoulders
    tilt = sensor.vertical.tilt
    if flat or sensor.stated:  # a stated vertical takes the place of the one that was found, so the body has not moved
        state.tilt = tilt = 0.0
    _level(given.sensor, tilt, dt, state, motion, out.sensor)


@shared_kernel
def repair_all(replays: Records, sensors: Records, bodies: Records, motions: Records) -> None:
    """Mend a whole recording, in its order."""
    for each in replays:
        sensor = sensors[int(each.sensor)]
        sensor.stated = each.stated
        repair(each.given, each.confidence, sensor, bodies[int(each.body)], motions[0], each.repaired)
