"""Compiled steps from joints to posture cells and feature shares (Freedman and Zilberstein, section 2.1).

None uses blanket fast-math: NaN means unseen.

Body axes are (right, up, forward), turned about the vertical only. A bone has two angles: its *swing* in the
forward plane, 0 at rest, and its *spread* out of that plane. Both are 0 in the middle of a cell when g is odd.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiling import inlined, kernel, shared_kernel

F32 = NDArray[np.float32]
F64 = NDArray[np.float64]

SAMPLES = 32
_SIDED_POSE = (
    "hand height", "hand forward", "hand out", "hand to head", "elbow bend", "elbow height", "elbow forward",
    "elbow out", "forearm pitch", "knee bend", "knee forward", "foot forward", "foot out", "foot lift",
)  # fmt: skip
_SIDED_MOTION = ("hand speed", "hand sweep", "hand rise", "hand thrust", "foot speed")
POSE_MEASURES = (
    *(f"{side} {measure}" for side in ("left", "right") for measure in _SIDED_POSE),
    "trunk right", "trunk upright", "trunk forward", "head forward", "shoulders twist",
    "hands apart", "hips height", "feet stride",
)  # fmt: skip
MOTION_MEASURES = (
    *(f"{side} {measure}" for side in ("left", "right") for measure in _SIDED_MOTION),
    "body rise", "trunk bow", "body travel", "body advance", "body turn",
)  # fmt: skip
POSES, MOTIONS, SIDE_POSES, SIDE_MOTIONS = map(len, (POSE_MEASURES, MOTION_MEASURES, _SIDED_POSE, _SIDED_MOTION))

# Bones: trunk, head, then upper arm, forearm, thigh and shin of the left side and of the right.
# Points 1 and 2, which sensors place differently, are replaced by the middles of the shoulders and of the hips.
BONES = 10
FROM = (2, 1, 3, 4, 9, 10, 6, 7, 12, 13)
TO = (1, 0, 4, 5, 10, 11, 7, 8, 13, 14)
LENGTH = (0.48, 0.21, 0.28, 0.26, 0.43, 0.41, 0.28, 0.26, 0.43, 0.41)
HALF_SHOULDERS = 0.17
TWIST = 2 * BONES
ANGLES = TWIST + 1

# A body's memory between frames. Each tracked signal has its last value and two stages of smoothed rate of change.
# They are hands (6) and feet (6) in body axes; the shoulders (3), facing (2), bow and hip height; and disproportion.
SIGNALS = 20
CENTRE, FACING, BOW, HIPS, DISPROPORTION = 12, 15, 17, 18, 19
LAST, RATE, SMOOTH_RATE = 0, SIGNALS, 2 * SIGNALS
CLOCK, RIGHT_X, RIGHT_Z = 3 * SIGNALS, 3 * SIGNALS + 1, 3 * SIGNALS + 2
FELL_AT, PLUNGED_AT = 3 * SIGNALS + 3, 3 * SIGNALS + 4
MEMORY = 3 * SIGNALS + 5
RATE_SECONDS = 0.07
GAP_SECONDS = 1.5  # a longer step of the clock, either way, starts motion afresh
GLITCH_SECONDS = 0.25  # an impossible jump is ignored for this long, then believed
FASTEST = 10.0  # metres a second
FARTHEST = 1e4  # metres

# What else is noted of each frame: the position in the sensor's axes, signs of a fall, the leading taught activity
# (which a lesson fills in), and the joints in the world.
X, Y, Z, FALL, GLITCH, TAUGHT_SLOT, TAUGHT_DISTANCE, POINTS = range(8)
NOTES = POINTS + 45
STEADY, PLUNGING, FALLEN = range(3)  # a body that is lost while PLUNGING has fallen; one frame of a fall is FALLEN
FALL_LASTS = 2.0


@inlined
def _place(joints: F32, view: F64, points: F64, notes: F64) -> None:
    """Move joints from the sensor's axes to the world's. Infinite and absurd coordinates count as unseen."""
    for j in range(15):
        x, y, z = np.float64(joints[j, 0]), np.float64(joints[j, 1]), np.float64(joints[j, 2])
        if not abs(x) + abs(y) + abs(z) < FARTHEST:
            x = math.nan
        for axis in range(3):
            points[j, axis] = x * view[axis, 0] + y * view[axis, 1] + z * view[axis, 2] + view[axis, 3]
            notes[POINTS + 3 * j + axis] = points[j, axis]
    for axis in range(3):
        points[1, axis] = (points[3, axis] + points[6, axis]) / 2
        points[2, axis] = (points[9, axis] + points[12, axis]) / 2


@inlined
def _right(points: F64, memory: F64) -> tuple[float, float]:
    """The level direction of the body's right. Someone lying on their side keeps the direction they had."""
    x, y, z = points[6, 0] - points[3, 0], points[6, 1] - points[3, 1], points[6, 2] - points[3, 2]
    if not math.isnan(points[2, 0]):
        x, y, z = x + points[12, 0] - points[9, 0], y + points[12, 1] - points[9, 1], z + points[12, 2] - points[9, 2]
    level = math.sqrt(x * x + z * z)
    if level > 0.3 * abs(y) or math.isnan(level):
        return x / level, z / level
    return memory[RIGHT_X], memory[RIGHT_Z]


@inlined
def _directions(points: F64, rx: float, rz: float, bones: F64) -> tuple[float, float]:
    """Each bone's unit direction in body axes. Returns the size over the standard, and how unevenly bones share it."""
    total = squares = standard = 0.0
    for b in range(BONES):
        x = points[TO[b], 0] - points[FROM[b], 0]
        y = points[TO[b], 1] - points[FROM[b], 1]
        z = points[TO[b], 2] - points[FROM[b], 2]
        length = math.sqrt(x * x + y * y + z * z)
        scale = math.nan
        if 1e-3 < length < 6 * LENGTH[b]:
            scale = 1 / length
            total += length
            squares += length * length / LENGTH[b]
            standard += LENGTH[b]
        bones[b, 0] = (x * rx + z * rz) * scale * (-1 if 2 <= b < 6 else 1)  # limbs count outward, not rightward
        bones[b, 1] = y * scale
        bones[b, 2] = (x * rz - z * rx) * scale
    return total / standard, math.sqrt(max(squares * standard / (total * total) - 1, 0.0))


@inlined
def _cell(angle: float, granularity: int) -> int:
    return -1 if math.isnan(angle) else min(int(granularity * (angle + math.pi) / (2 * math.pi)), granularity - 1)


@inlined
def _discretize(points: F64, bones: F64, granularity: int, cells: NDArray[np.int8]) -> None:
    for b in range(BONES):
        along = bones[b, 1] if b < 2 else -bones[b, 1]
        cells[2 * b] = _cell(math.atan2(np.float32(bones[b, 2]), np.float32(along)), granularity)
        cells[2 * b + 1] = _cell(math.asin(np.float32(bones[b, 0])), granularity)
    sx, sz = points[6, 0] - points[3, 0], points[6, 2] - points[3, 2]
    hx, hz = points[12, 0] - points[9, 0], points[12, 2] - points[9, 2]
    cells[TWIST] = _cell(math.atan2(sz * hx - sx * hz, sx * hx + sz * hz), granularity)


@inlined
def _sample(cells: NDArray[np.int8], trig: F32, d: F32) -> None:
    """Fixed samples of each bone's direction within its cells. Cell -1 picks the table's last row, which is NaN."""
    for b in range(BONES):
        swing, spread = cells[2 * b], cells[2 * b + 1]
        sign = np.float32(1 if b < 2 else -1)
        for s in range(SAMPLES):
            across = trig[2 * b + 1, spread, 1, s]
            d[3 * b, s] = trig[2 * b + 1, spread, 0, s]
            d[3 * b + 1, s] = sign * across * trig[2 * b, swing, 1, s]
            d[3 * b + 2, s] = across * trig[2 * b, swing, 0, s]


@inlined
def _scaled(d: F32, row: int, factor: float, m: F32, out: int) -> None:
    for s in range(SAMPLES):
        m[out, s] = np.float32(factor) * d[row, s]


@inlined
def _limb(d: F32, bone: int, height: int, forward: int, out: int, bend: int, m: F32) -> None:
    """Where the end of a limb is from its root, and minus the cosine of its bend."""
    upper, lower, a, b = np.float32(LENGTH[bone]), np.float32(LENGTH[bone + 1]), 3 * bone, 3 * bone + 3
    for axis, row in enumerate((out, height, forward)):
        for s in range(SAMPLES):
            m[row, s] = upper * d[a + axis, s] + lower * d[b + axis, s]
    for s in range(SAMPLES):
        m[bend, s] = -(d[a, s] * d[b, s] + d[a + 1, s] * d[b + 1, s] + d[a + 2, s] * d[b + 2, s])


@kernel
def _measure_pose(cells: NDArray[np.int8], trig: F32, d: F32, m: F32) -> None:
    """Every one of POSE_MEASURES, in that order, for each sample."""
    _sample(cells, trig, d)
    head, half, r, whole = np.float32(LENGTH[1]), np.float32(HALF_SHOULDERS), SIDE_POSES, 2 * SIDE_POSES
    for side in range(2):
        at, arm, outward = side * SIDE_POSES, 2 + 4 * side, np.float32(2 * side - 1)
        _limb(d, arm, at, at + 1, at + 2, at + 4, m)
        for s in range(SAMPLES):
            x = half + m[at + 2, s] - outward * head * d[3, s]
            y, z = m[at, s] - head * d[4, s], m[at + 1, s] - head * d[5, s]
            m[at + 3, s] = math.sqrt(x * x + y * y + z * z)
        _scaled(d, 3 * arm + 1, LENGTH[arm], m, at + 5)
        _scaled(d, 3 * arm + 2, LENGTH[arm], m, at + 6)
        _scaled(d, 3 * arm, LENGTH[arm], m, at + 7)
        _scaled(d, 3 * arm + 4, 1.0, m, at + 8)
        _limb(d, arm + 2, at + 13, at + 11, at + 12, at + 9, m)
        _scaled(d, 3 * arm + 8, LENGTH[arm + 2], m, at + 10)
    for row in range(3):
        _scaled(d, row, 1.0, m, whole + row)
    _scaled(d, 5, 1.0, m, whole + 3)
    for s in range(SAMPLES):
        m[whole + 4, s] = trig[TWIST, cells[TWIST], 0, s]
    for s in range(SAMPLES):
        x, y, z = half + half + m[2, s] + m[r + 2, s], m[0, s] - m[r, s], m[1, s] - m[r + 1, s]
        m[whole + 5, s] = math.sqrt(x * x + y * y + z * z)
    for s in range(SAMPLES):
        lift = m[13, s] - m[r + 13, s]
        m[whole + 6, s] = (abs(lift) - m[13, s] - m[r + 13, s]) * np.float32(0.5)
        m[whole + 7, s] = abs(m[11, s] - m[r + 11, s])
        m[13, s], m[r + 13, s] = lift, -lift


@inlined
def _signals(points: F64, bones: F64, rx: float, rz: float, now: F64) -> None:
    for limb, bone in enumerate((2, 6, 4, 8)):
        for axis in range(3):
            now[3 * limb + axis] = LENGTH[bone] * bones[bone, axis] + LENGTH[bone + 1] * bones[bone + 1, axis]
    now[CENTRE], now[CENTRE + 1], now[CENTRE + 2] = points[1, 0], points[1, 1], points[1, 2]
    now[FACING], now[FACING + 1] = rz, -rx
    now[HIPS] = points[2, 1]
    now[BOW] = bones[0, 2]


@inlined
def _jumped(now: F64, memory: F64, dt: float) -> bool:
    """Whether the body spun round, leapt or changed shape as nobody can, as when a tracker flips a skeleton."""
    turn = now[FACING] * memory[LAST + FACING] + now[FACING + 1] * memory[LAST + FACING + 1]
    leap = 0.0
    for axis in range(CENTRE, CENTRE + 3):
        leap += (now[axis] - memory[LAST + axis]) ** 2
    warped = now[DISPROPORTION] > memory[LAST + DISPROPORTION] + 0.2
    return ((turn < -0.3 or warped) and dt < 2 * GLITCH_SECONDS) or leap > (0.2 + FASTEST * dt) ** 2


@inlined
def _follow(now: F64, memory: F64, dt: float, afresh: bool) -> None:
    """Two low-pass stages over each signal's slope, solved exactly, so that the frame rate does not matter."""
    if dt == 0 and not afresh:
        return
    steps = dt / RATE_SECONDS
    keep = math.exp(-steps)
    for i in range(SIGNALS):
        slope = (now[i] - memory[LAST + i]) / dt
        first, second = memory[RATE + i] - slope, memory[SMOOTH_RATE + i] - slope
        if afresh or math.isnan(slope + second):
            memory[RATE + i] = memory[SMOOTH_RATE + i] = now[i] * 0  # stays NaN while unseen
        else:
            memory[RATE + i] = slope + first * keep
            memory[SMOOTH_RATE + i] = slope + (second + first * steps) * keep
        memory[LAST + i] = now[i]


@inlined
def _measure_motion(memory: F64, size: float, moving: bool, v: F64) -> None:
    """Every one of MOTION_MEASURES, in that order."""
    for side in range(2):
        at, hand, foot = side * SIDE_MOTIONS, SMOOTH_RATE + 3 * side, SMOOTH_RATE + 6 + 3 * side
        v[at] = math.sqrt(memory[hand] ** 2 + memory[hand + 1] ** 2 + memory[hand + 2] ** 2)
        v[at + 1], v[at + 2], v[at + 3] = memory[hand], memory[hand + 1], memory[hand + 2]
        v[at + 4] = math.sqrt(memory[foot] ** 2 + memory[foot + 1] ** 2 + memory[foot + 2] ** 2)
    at, rate = 2 * SIDE_MOTIONS, SMOOTH_RATE + CENTRE
    v[at], v[at + 1] = memory[rate + 1] / size, memory[SMOOTH_RATE + BOW]
    v[at + 2] = math.sqrt(memory[rate] ** 2 + memory[rate + 2] ** 2) / size
    v[at + 3] = (memory[rate] * memory[LAST + FACING] + memory[rate + 2] * memory[LAST + FACING + 1]) / size
    v[at + 4] = math.degrees(math.sqrt(memory[SMOOTH_RATE + FACING] ** 2 + memory[SMOOTH_RATE + FACING + 1] ** 2))
    if moving:
        v[at + 2] = v[at + 3] = v[at + 4] = math.nan


@kernel
def _shares(m: F32, v: F64, cuts: F32, shares: F32) -> None:
    """For a pose, the share of samples above each cut. Motion has no cells, so it fades across the cut instead."""
    for c in range(len(cuts)):
        row, cut = np.uint32(cuts[c, 0]), cuts[c, 1]
        if row < POSES:
            above = np.float32(0)
            for s in range(SAMPLES):
                above += np.float32(1 / SAMPLES) if m[row, s] > cut else np.float32(0)
            shares[c] = above + m[row, 0] * np.float32(0)  # stays NaN while unseen
        else:
            fade = 0.5 + (v[row - POSES] - cut) * cuts[c, 2]
            shares[c] = 0.0 if fade < 0 else 1.0 if fade > 1 else fade


@inlined
def _locate(joints: F32, hips_seen: bool, notes: F64) -> None:
    for axis in range(3):
        top = (np.float64(joints[3, axis]) + joints[6, axis]) / 2
        notes[X + axis] = top / 2 + (np.float64(joints[9, axis]) + joints[12, axis]) / 4 if hips_seen else top


@inlined
def _watch_for_fall(upright: float, size: float, memory: F64) -> int:
    """A fall is a fast descent of shoulders and hips as the trunk goes over, or one during which tracking is lost.

    `upright` is the cosine of the trunk's lean. In a quick squat it stays above 0.75; in a bend the hips stay up.
    """
    shoulders, hips, clock = -memory[SMOOTH_RATE + CENTRE + 1] / size, -memory[SMOOTH_RATE + HIPS] / size, memory[CLOCK]
    if abs(clock - memory[FELL_AT]) <= FALL_LASTS:
        return STEADY
    if not math.isnan(upright):
        memory[PLUNGED_AT] = clock if upright < 0.85 and hips > 0.35 and shoulders > 0.6 else math.nan
    falling = upright < 0.6 and hips > 0.5 and shoulders > 1.2 + max(upright, 0.0)
    if falling or 0.15 < clock - memory[PLUNGED_AT] < 0.5:
        memory[FELL_AT], memory[PLUNGED_AT] = clock, math.nan
        return FALLEN
    return PLUNGING if clock - memory[PLUNGED_AT] < 0.5 else STEADY


@kernel
def featurize(
    trig: F32, cuts: F32, memory: F64, times: F64, joints: F32, view: F64, cells: NDArray, shares: F32, notes: F64
) -> None:
    """Fill `cells`, `shares` and `notes` for one body's next frames.

    `view` is the 4 by 4 transform from the sensor to the world; its last element is 0 if the sensor moves in an unknown
    way. A row of `cuts` is a measure's index, the cut, and how steeply motion fades across it.
    """
    points, bones, now, v = np.empty((15, 3)), np.empty((BONES, 3)), np.empty(SIGNALS), np.empty(MOTIONS)
    d, m = np.empty((3 * BONES, SAMPLES), np.float32), np.empty((POSES, SAMPLES), np.float32)
    for n in range(len(times)):
        _place(joints[n], view, points, notes[n])
        rx, rz = _right(points, memory)
        size, now[DISPROPORTION] = _directions(points, rx, rz, bones)
        _signals(points, bones, rx, rz, now)
        continuous = abs(times[n] - memory[CLOCK]) <= GAP_SECONDS
        dt = max(times[n] - memory[CLOCK], 0.0)
        jumped = continuous and _jumped(now, memory, dt)
        glitch = jumped and dt <= GLITCH_SECONDS
        if not glitch:
            _follow(now, memory, dt, jumped or not continuous)
            memory[CLOCK] = memory[CLOCK] + dt if continuous else times[n]
            if not math.isnan(rx):
                memory[RIGHT_X], memory[RIGHT_Z] = rx, rz
        _discretize(points, bones, trig.shape[1] - 1, cells[n])
        _measure_pose(cells[n], trig, d, m)
        _measure_motion(memory, size, view[3, 3] == 0, v)
        _shares(m, v, cuts, shares[n])
        _locate(joints[n], not math.isnan(points[2, 0]), notes[n])
        notes[n, X] += points[1, 0] * 0  # no position without shoulders
        notes[n, FALL] = STEADY if glitch else _watch_for_fall(bones[0, 1], size, memory)
        notes[n, GLITCH], notes[n, TAUGHT_SLOT] = glitch, -1


@shared_kernel
def featurize_aside(
    trig: F32, cuts: F32, memory: F64, times: F64, joints: F32, view: F64, cells: NDArray, shares: F32, notes: F64
) -> None:
    featurize(trig, cuts, memory, times, joints, view, cells, shares, notes)
