"""Compiled steps from joints to posture cells and features (Freedman and Zilberstein, section 2.1). NaN means unseen.

Body axes are (right, up, forward), turned about the vertical only. A bone has two angles: its *swing* in the
forward plane, 0 at rest, and its *spread* out of that plane. Both are 0 in the middle of a cell when g is odd.
A bone's *reach* is where it ends on a body of standard size, from the start of its limb.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import F32, F64, Record, Records, inlined, kernel, shared_kernel
from ..lanes import LANES, Lanes, count_above, lanes, put, roots
from . import flat
from .bones import (
    BONES,
    FIRST_LIMB,
    FROM,
    LEFT_HIP,
    LEFT_SHOULDER,
    LENGTH,
    NECK,
    NO_BONE,
    OUTWARD,
    PELVIS,
    POINTS,
    RIGHT_HIP,
    RIGHT_SHOULDER,
    TO,
    TRUNK,
    X,
    Y,
    Z,
    inner_bone,
)  # fmt: skip
from .measures import FORWARD, RIGHT, UP, InPicture, Kind
from .points import at, between, dot, is_possible, minus, norm, size_of

TWIST = 2 * BONES  # the last angle, which is that of the shoulders against the hips
ANGLES = TWIST + 1
SAMPLES = LANES  # of each angle within its cell
SINE, COSINE = range(2)

# The vectors whose rates are followed: each bone's reach, a zero, and in the world the shoulders, hips and facing.
SHOULDERS, HIPS, FACING, SIGNALS = range(NO_BONE + 1, NO_BONE + 5)
RATE_SECONDS = 0.07
GAP_SECONDS = 1.5  # a longer step of the clock, either way, starts motion afresh
GLITCH_SECONDS = 0.25  # an impossible jump is ignored for this long, then believed
FASTEST = 10.0  # metres a second
FARTHEST = 1e4  # metres


class Formula(Record):
    """A measure, for the kernels. From its first joint to its last is `end - start + climb * trunk + shift`."""

    kind = axis = in_picture = 0
    start = end = trunk = NO_BONE  # the bones whose reaches are meant
    bone = next_bone = NO_BONE  # the bones between the joints, for a slope or a bend
    climb, sign, shift = np.float32(0), np.float32(1), np.zeros(3, np.float32)
    first_cut = end_cut = np.uint32(0)  # unsigned, or each use would test for a negative index


class Cut(Record):
    at = steepness = np.float32(0)  # a motion fades across its cut


class FeatureTables(NamedTuple):
    trig: F32  # (angle, cell, SINE or COSINE, sample). Cell -1, the last, is NaN.
    formulas: Records
    cuts: Records


class Sensor(Record):
    """The transform from a sensor to a level world, and whether the sensor is `moving` in an unknown way."""

    rotation, origin, moving = np.eye(3), np.zeros(3), False


class Skeleton(Record):
    """One body in one frame, in the sensor's axes."""

    time, joints, sensor = 0.0, np.zeros((POINTS, 3), np.float32), Sensor.one()


class Motion(Record):
    """A body's memory between frames: each signal's last value, and two stages of its smoothed rate of change."""

    last = rough_rate = rate = np.full((SIGNALS, 3), np.nan)
    clock = disproportion = math.nan
    right_x, right_z = 1.0, 0.0
    picture = flat.Picture.one()


class FrameInfo(Record):
    """What is known of a body in one frame, beside its features."""

    cells = np.full(ANGLES, -1, np.int8)
    joints = np.zeros((POINTS, 3), np.float32)  # in the world
    position = np.full(3, np.nan)  # in the sensor's axes
    in_2d = False  # it has no depth, so `joints` are scaled to a standard size and there is no `position`
    time = math.nan  # it never runs backwards
    glitch = False  # the skeleton is impossible, and is to be ignored
    upright = math.nan  # the cosine of the trunk's lean
    shoulders_descent = hips_descent = math.nan  # metres a second, on a body of standard size


class Scratch(Record, alignment=32):
    points, bones, signals = np.zeros((POINTS, 3)), np.zeros((BONES, 3)), np.zeros((SIGNALS, 3))
    directions = reaches = np.zeros((BONES + 1, 3, SAMPLES), np.float32)  # the reaches of NO_BONE stay 0
    twists = np.zeros(SAMPLES, np.float32)


class Postures(NamedTuple):
    """A row for each frame: each angle's cell (-1 if unseen), and the cumulative relevances (NaN if unseen)."""

    cells: NDArray[np.int8]
    cumulative_relevances: F32


class ClipState(Record):
    motion, work, info = Motion.one(), Scratch.one(), FrameInfo.one()


@inlined
def _place(joints: F32, sensor: Sensor, points: F64, info: FrameInfo) -> None:
    """Move joints from the sensor's axes to the world's. Infinite and absurd coordinates count as unseen."""
    turn = sensor.rotation
    for j in range(POINTS):
        x, y, z = np.float64(joints[j, X]), np.float64(joints[j, Y]), np.float64(joints[j, Z])
        if not abs(x) + abs(y) + abs(z) < FARTHEST:
            x = math.nan
        for axis in range(3):
            points[j, axis] = x * turn[axis, X] + y * turn[axis, Y] + z * turn[axis, Z] + sensor.origin[axis]
            info.joints[j, axis] = points[j, axis]
    for axis in range(3):
        points[NECK, axis] = (points[LEFT_SHOULDER, axis] + points[RIGHT_SHOULDER, axis]) / 2
        points[PELVIS, axis] = (points[LEFT_HIP, axis] + points[RIGHT_HIP, axis]) / 2
        top = (np.float64(joints[LEFT_SHOULDER, axis]) + joints[RIGHT_SHOULDER, axis]) / 2
        middle = top / 2 + (np.float64(joints[LEFT_HIP, axis]) + joints[RIGHT_HIP, axis]) / 4
        position = top if math.isnan(points[PELVIS, X]) else middle
        info.position[axis] = math.nan if math.isnan(points[NECK, X]) else position


@inlined
def _right(points: F64, motion: Motion) -> tuple[float, float]:
    """The level direction of the body's right. Someone lying on their side keeps the direction they had."""
    x, y, z = between(points, LEFT_SHOULDER, RIGHT_SHOULDER)
    if not math.isnan(points[PELVIS, X]):
        hx, hy, hz = between(points, LEFT_HIP, RIGHT_HIP)
        x, y, z = x + hx, y + hy, z + hz
    level = math.sqrt(x * x + z * z)
    if level > 0.3 * abs(y) or math.isnan(level):
        return x / level, z / level
    return motion.right_x, motion.right_z


@inlined
def _orient(rx: float, rz: float, work: Scratch) -> None:
    """Fill in the bones' directions and the signals."""
    points, bones, signals = work.points, work.bones, work.signals
    for b in range(BONES):
        x, y, z = between(points, FROM[b], TO[b])
        length = norm((x, y, z))
        scale = 1 / length if is_possible(length, b) else math.nan
        bones[b, RIGHT], bones[b, FORWARD] = (x * rx + z * rz) * scale, (x * rz - z * rx) * scale
        bones[b, UP] = y * scale
        for axis in range(3):
            signals[b, axis] = LENGTH[b] * bones[b, axis] + signals[inner_bone(b), axis]
    for axis in range(3):
        signals[SHOULDERS, axis], signals[HIPS, axis] = points[NECK, axis], points[PELVIS, axis]
    signals[FACING, X], signals[FACING, Z] = rz, -rx


@inlined
def _place_flat(given: Skeleton, motion: Motion, work: Scratch, info: FrameInfo) -> None:
    """What `_place` and `_orient` do, for a flat body."""
    points, signals = work.points, work.signals
    flat.place(given.time, given.joints, motion.picture, points, info.joints)
    flat.lift(points, motion.picture, work.bones)
    for axis in range(3):
        for b in range(BONES):
            signals[b, axis] = LENGTH[b] * work.bones[b, axis] + signals[inner_bone(b), axis]
        signals[SHOULDERS, axis], signals[HIPS, axis] = points[NECK, axis], points[PELVIS, axis]
        info.position[axis] = math.nan
    signals[FACING, X] = signals[FACING, Z] = math.nan


@inlined
def _hide_depth(formulas: Records, picture: flat.Picture, out: F32) -> None:
    side_on = not abs(picture.width) > flat.SQUARE_ON
    for f in formulas:
        if f.in_picture == InPicture.UNSEEN or (f.in_picture == InPicture.SQUARE_ON and side_on):
            for c in range(f.first_cut, f.end_cut):
                out[c] = math.nan


@inlined
def _jumped(signals: F64, disproportion: float, motion: Motion, dt: float) -> bool:
    """Whether the body spun round, leapt or changed shape as nobody can, as when a tracker flips a skeleton."""
    spun = dot(at(signals, FACING), at(motion.last, FACING)) < -0.3
    leap = norm(minus(at(signals, SHOULDERS), at(motion.last, SHOULDERS)))
    warped = disproportion > motion.disproportion + 0.2
    return ((spun or warped) and dt < 2 * GLITCH_SECONDS) or leap > 0.2 + FASTEST * dt


@inlined
def _follow(signals: F64, motion: Motion, dt: float, afresh: bool) -> None:
    """Two low-pass stages over each signal's slope, solved exactly, so that the frame rate does not matter."""
    steps, frequency = dt / RATE_SECONDS, 1 / dt
    keep = math.exp(-steps)
    last, rough_rate, rate = motion.last.flat, motion.rough_rate.flat, motion.rate.flat
    for i, now in enumerate(signals.flat):
        slope = (now - last[i]) * frequency
        first, second = rough_rate[i] - slope, rate[i] - slope
        restart = afresh | math.isnan(slope + second)  # at 0, or at NaN while unseen
        rough_rate[i] = now * 0 if restart else slope + first * keep
        rate[i] = now * 0 if restart else slope + (second + first * steps) * keep
        last[i] = now


@inlined
def _cell(angle: float, granularity: int) -> int:
    return -1 if math.isnan(angle) else min(int(granularity * (angle + math.pi) / (2 * math.pi)), granularity - 1)


@inlined
def _discretize(points: F64, bones: F64, granularity: int, cells: NDArray[np.int8]) -> None:
    for b in range(BONES):
        along = bones[b, UP] if b < FIRST_LIMB else -bones[b, UP]
        cells[2 * b] = _cell(math.atan2(np.float32(bones[b, FORWARD]), np.float32(along)), granularity)
        cells[2 * b + 1] = _cell(math.asin(np.float32(OUTWARD[b] * bones[b, RIGHT])), granularity)
    sx, _, sz = between(points, LEFT_SHOULDER, RIGHT_SHOULDER)
    hx, _, hz = between(points, LEFT_HIP, RIGHT_HIP)
    cells[TWIST] = _cell(math.atan2(sz * hx - sx * hz, sx * hx + sz * hz), granularity)


@inlined
def _sample(cells: NDArray[np.int8], trig: F32, work: Scratch) -> None:
    """Fixed samples of each bone's direction within its cells, and the reach that each gives."""
    for b in range(BONES):
        swing, spread = trig[2 * b, cells[2 * b]], trig[2 * b + 1, cells[2 * b + 1]]
        across, direction, inner = lanes(spread[COSINE]), work.directions[b], work.reaches[inner_bone(b)]
        put(direction[RIGHT], OUTWARD[b] * lanes(spread[SINE]))
        put(direction[UP], (1 if b < FIRST_LIMB else -1) * across * lanes(swing[COSINE]))
        put(direction[FORWARD], across * lanes(swing[SINE]))
        for axis in range(3):
            put(work.reaches[b, axis], LENGTH[b] * lanes(direction[axis]) + lanes(inner[axis]))
    put(work.twists, lanes(trig[TWIST, cells[TWIST], SINE]))


@inlined
def _offsets(f: Formula, axis: int, reaches: F32) -> Lanes:
    start, end, trunk = lanes(reaches[f.start, axis]), lanes(reaches[f.end, axis]), lanes(reaches[f.trunk, axis])
    return end - start + f.climb * trunk + f.shift[axis]


@inlined
def _measure_pose(f: Formula, work: Scratch) -> Lanes:
    """A pose's measure for each sample. A bend is given as minus its cosine."""
    reaches, directions = work.reaches, work.directions
    if f.kind <= Kind.GAP:
        offsets = _offsets(f, f.axis, reaches)
        return abs(offsets) if f.kind == Kind.GAP else f.sign * offsets
    if f.kind == Kind.SLOPE:
        return f.sign * lanes(directions[f.bone, f.axis])
    if f.kind == Kind.TWIST:
        return lanes(work.twists)
    if f.kind == Kind.CLEARANCE:
        one, other = lanes(reaches[f.start, UP]), lanes(reaches[f.end, UP])
        return (abs(one - other) - one - other) * 0.5
    total = lanes(0)
    for axis in range(3):
        if f.kind == Kind.BEND:
            total -= lanes(directions[f.bone, axis]) * lanes(directions[f.next_bone, axis])
        else:
            offsets = _offsets(f, axis, reaches)
            total += offsets * offsets
    return total if f.kind == Kind.BEND else roots(total)


@inlined
def _velocity(f: Formula, rate: F64, axis: int) -> float:
    return rate[f.end, axis] - rate[f.start, axis] + float(f.climb) * rate[f.trunk, axis]


@inlined
def _measure_motion(f: Formula, motion: Motion, size: float) -> float:
    rate = motion.rate
    if f.kind <= Kind.TIPPING:
        return float(f.sign) * _velocity(f, rate, f.axis) / (LENGTH[f.bone] if f.kind == Kind.TIPPING else 1.0)
    if f.kind == Kind.SPEED:
        return math.sqrt(_velocity(f, rate, X) ** 2 + _velocity(f, rate, Y) ** 2 + _velocity(f, rate, Z) ** 2)
    if f.kind == Kind.RISE:
        return rate[SHOULDERS, Y] / size
    if f.kind == Kind.TRAVEL:
        return math.sqrt(rate[SHOULDERS, X] ** 2 + rate[SHOULDERS, Z] ** 2) / size
    if f.kind == Kind.ADVANCE:
        return dot(at(rate, SHOULDERS), at(motion.last, FACING)) / size
    return math.degrees(norm(at(rate, FACING)))


@inlined
def _rate_cuts(tables: FeatureTables, motion: Motion, size: float, moving: bool, work: Scratch, out: F32) -> None:
    """For a pose, the share of samples above each cut. Motion has no cells, so it fades across the cut instead."""
    for f in tables.formulas:
        if f.kind < Kind.VELOCITY:
            values = _measure_pose(f, work)
            share = np.float32(1 / SAMPLES if count_above(values, -math.inf) else math.nan)
            for c in range(f.first_cut, f.end_cut):
                out[c] = share * np.float32(count_above(values, tables.cuts[c].at))
        else:
            value = math.nan if moving and f.kind >= Kind.TRAVEL else _measure_motion(f, motion, size)
            for c in range(f.first_cut, f.end_cut):
                fade = 0.5 + (value - tables.cuts[c].at) * tables.cuts[c].steepness
                out[c] = 0.0 if fade < 0 else 1.0 if fade > 1 else fade


@kernel
def featurize(given: Skeleton, tables: FeatureTables, motion: Motion, work: Scratch, info: FrameInfo, out: F32) -> None:
    """Advance a body's `motion` by one frame, and fill `info`, and `out` with the cumulative relevances."""
    info.in_2d = flat.is_flat(given.joints, info.in_2d)
    if info.in_2d:
        _place_flat(given, motion, work, info)
        rx, rz, size, disproportion = math.nan, math.nan, 1.0, math.nan
    else:
        _place(given.joints, given.sensor, work.points, info)
        rx, rz = _right(work.points, motion)
        _orient(rx, rz, work)
        size, disproportion = size_of(work.points, TRUNK)
    continuous, dt = abs(given.time - motion.clock) <= GAP_SECONDS, max(given.time - motion.clock, 0.0)
    jumped = continuous and _jumped(work.signals, disproportion, motion, dt)
    info.glitch = jumped and dt <= GLITCH_SECONDS
    if not info.glitch:
        if dt > 0 or not continuous:
            _follow(work.signals, motion, dt, jumped or not continuous)
            motion.disproportion = disproportion
        motion.clock = motion.clock + dt if continuous else given.time
        if not math.isnan(rx):
            motion.right_x, motion.right_z = rx, rz
    _discretize(work.points, work.bones, tables.trig.shape[1] - 1, info.cells)
    if info.in_2d and info.cells[TWIST] >= 0:
        info.cells[TWIST] = _cell(0.0, tables.trig.shape[1] - 1)
    _sample(info.cells, tables.trig, work)
    _rate_cuts(tables, motion, size, given.sensor.moving, work, out)
    if info.in_2d:
        _hide_depth(tables.formulas, motion.picture, out)
    info.time, info.upright = motion.clock, work.bones[TRUNK, UP]
    info.shoulders_descent, info.hips_descent = -motion.rate[SHOULDERS, Y] / size, -motion.rate[HIPS, Y] / size


@shared_kernel
def featurize_clip(skeletons: Records, tables: FeatureTables, states: Records, out: Postures) -> None:
    state = states[0]
    for n in range(len(skeletons)):
        featurize(skeletons[n], tables, state.motion, state.work, state.info, out.cumulative_relevances[n])
        for angle in range(ANGLES):
            out.cells[n, angle] = state.info.cells[angle]
