"""Seeded synthetic recordings: a stick figure with fixed bones acts out a script in front of a level sensor.

An activity is a set of controls (joint angles, arm directions, walking speed) as functions of time. Controls are
blended between activities, and only then turned into joints, so bones keep their length throughout.
"""

import math
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from .skeleton import Body, BodyId, Frame, InputError

SENSOR = "synthetic"
FLOOR = -1.0  # the sensor stands one metre above it

_Array = NDArray[np.float64]
_Controls = dict[str, float | _Array]

# Bones of someone 1.75 m tall, in metres.
_HEIGHT, _TRUNK, _HEAD, _UPPER_ARM, _FOREARM, _THIGH, _SHIN = 1.75, 0.50, 0.20, 0.30, 0.27, 0.43, 0.43
_HALF_SHOULDERS, _HALF_HIPS, _CLEARANCE = 0.19, 0.10, 0.08

_CHANGE, _LIE_DOWN, _FALL = 0.5, 1.8, 0.8  # seconds that a transition takes. Lying down takes two, by way of sitting.
_WALK_RADIUS = 1.1  # walkers circle to their left, which keeps them in view


def _arm(side: str, upper: Sequence[float | _Array], fore: Sequence[float | _Array]) -> _Controls:
    """Where the upper arm and the forearm point, as (outward, up, forward) of the trunk."""
    bones = {"upper": upper, "fore": fore}
    return {f"{side}_{bone}_{axis}": to[axis] for bone, to in bones.items() for axis in range(3)}


def _arms(upper: Sequence[float | _Array], fore: Sequence[float | _Array]) -> _Controls:
    return _arm("left", upper, fore) | _arm("right", upper, fore)


def _leg(side: str, thigh: float | _Array, shin: float | _Array) -> _Controls:
    """Degrees by which the thigh and the shin point forward of straight down."""
    return {f"{side}_thigh": thigh, f"{side}_shin": shin}


def _legs(thigh: float | _Array, shin: float | _Array) -> _Controls:
    return _leg("left", thigh, shin) | _leg("right", thigh, shin)


def _cycle(t: _Array, hertz: float, lag: float = 0.0) -> _Array:
    return np.sin(2 * math.pi * (hertz * t - lag))


def _walk(t: _Array) -> _Controls:
    controls: _Controls = {"lean": 4, "speed": 1.0}
    for side, lag in (("left", 0.0), ("right", 0.5)):
        swing, lift = _cycle(t, 0.85, lag), np.maximum(_cycle(t, 0.85, lag - 0.3), 0) ** 2
        thigh = 5 + 20 * swing + 12 * lift
        controls |= _leg(side, thigh, thigh - 8 - 50 * lift)
        controls |= _arm(side, (0.12, -1, -0.3 * swing), (0.05, -1, 0.35 - 0.45 * swing))
    return controls


def _squat(t: _Array) -> _Controls:
    depth = 0.55 + 0.45 * _cycle(t, 0.5, 0.25)
    return {"lean": 35 * depth} | _legs(85 * depth, -35 * depth) | _arms((0.1, -0.3, 1), (0, 0.2, 1))


def _lie(t: _Array) -> _Controls:
    return {"lean": -89} | _legs(93, 87) | _arms((0.4, -1, 0), (0.2, -1, 0.1))


def _fall(t: _Array) -> _Controls:
    """Backwards, with buckling knees and arms flung out; then lying."""
    flung = np.sin(math.pi * np.minimum(t / (_FALL + 0.3), 1)) ** 2
    return _lie(t) | _legs(93 + 30 * flung, 87 - 40 * flung) | _arms((0.4 + flung, flung - 1, flung), (0.2, -1, flung))


def _trip(t: _Array) -> _Controls:
    """Forwards, with the arms thrown out to break the fall; then lying face down."""
    return {"lean": 89} | _legs(-80, -92) | _arms((0.5, 0.6, 0.1), (0, 1, 0.1))


def _topple(t: _Array) -> _Controls:
    """To the left, as the knees give; then lying on that side."""
    return {"lean": 15, "tip": 88} | _legs(40, -30) | _arms((0.05, -0.5, 1), (-0.1, 0.3, 1))


_FALLS = {"fall": _fall, "trip": _trip, "topple": _topple}
_STAND = {"lean": 0, "tip": 0, "speed": 0} | _legs(2, -2) | _arms((0.12, -1, 0), (0.04, -1, 0.2))

# Each gives the controls that differ from standing, for seconds since it began.
ACTIVITIES: dict[str, Callable[[_Array], _Controls]] = {
    "stand": lambda t: {},
    "sit": lambda t: {"lean": -3} | _legs(86, -4) | _arms((0.1, -1, 0.15), (-0.25, -0.4, 1)),
    "walk": _walk,
    "wave": lambda t: _arm("right", (1, 0.25, 0.3), (0.05 + 0.55 * _cycle(t, 1.8), 1, 0.15)),
    "drink": lambda t: _arm("right", (0.1, -0.4 + 0.07 * _cycle(t, 0.4), 0.9), (-0.6, 0.75, -0.45)),
    "clap": lambda t: _arms((0.1, -1, 0.45), (-0.38 + 0.48 * _cycle(t, 2.2), 0.45, 1)),
    "squat": _squat,
    "reach": lambda t: {"lean": 3} | _arms((0.15, 1, 0.4), (0, 1, 0.2 + 0.08 * _cycle(t, 0.6))),
    "point": lambda t: _arm("right", (0.25, 0, 1), (0.2, 0.1, 1)),
    **_FALLS,
    "lie": _lie,
}


def synthesize(
    script: Sequence[tuple[str, float]],
    *,
    seed: int = 0,
    fps: float = 30,
    noise: float = 0.005,
    body: BodyId = 1,
    at: tuple[float, float] = (0.0, 3.0),
    facing: float = 0.0,
    height: float = _HEIGHT,
) -> list[Frame]:
    """One person acting out `script`, a list of (activity, seconds), from time 0.

    They start at `at` (x, z), turned `facing` radians to their own left from looking towards the sensor. `noise` is the
    standard deviation of each coordinate, in metres. The motion depends on the seed but not on the frame rate.
    """
    if not 0 < fps < math.inf:
        raise InputError(f"fps: expected a number above 0, got {fps}")
    for activity, seconds in script:
        if activity not in ACTIVITIES:
            raise InputError(f"activity: expected one of {', '.join(ACTIVITIES)}, got {activity!r}")
        if not 0 <= seconds < math.inf:
            raise InputError(f"{activity}: expected a duration of 0 seconds or more, got {seconds}")
    times = np.arange(round(sum(seconds for _, seconds in script) * fps)) / fps
    random = np.random.default_rng(seed)
    controls = _perform(script, times, random)
    joints = _figure(controls, sway=_drift(times, random))
    joints = _place(joints * (height / _HEIGHT), controls["speed"] * (height / _HEIGHT) / fps, at, facing)
    joints += random.normal(0, noise, joints.shape)
    return [Frame(SENSOR, time, [Body(body, points)]) for time, points in zip(times.tolist(), joints, strict=True)]


def together(*recordings: Sequence[Frame]) -> list[Frame]:
    """Several people in one recording: frames of the same time become one. Give each person their own `body` id."""
    frames = sorted((frame for recording in recordings for frame in recording), key=lambda frame: frame.time)
    groups = (list(group) for _, group in groupby(frames, lambda frame: frame.time))
    return [Frame(same[0].sensor, same[0].time, [body for frame in same for body in frame.bodies]) for same in groups]


DEMO_SCRIPTS = (
    (("stand", 5), ("wave", 6), ("stand", 4), ("drink", 6), ("walk", 7), ("sit", 8), ("wave", 5), ("stand", 3),
     ("clap", 7), ("drink", 5), ("stand", 4)),
    (("stand", 8), ("sit", 11), ("stand", 4), ("wave", 5), ("drink", 6), ("walk", 7), ("sit", 7), ("stand", 7),
     ("fall", 5)),
)  # fmt: skip


def demo_recording() -> list[Frame]:
    """A minute of two people. Their activities recur; the first starts to clap at 44 s, the second falls at 55 s."""
    first, second = DEMO_SCRIPTS
    return together(
        synthesize(first, seed=1, body=1, at=(0.6, 2.8), height=1.8),
        synthesize(second, seed=2, body=2, at=(-0.7, 3.6), facing=0.3, height=1.64),
    )


def _drift(times: _Array, random: np.random.Generator) -> _Array:
    """A slow, smooth wander, mostly between -1 and 1."""
    hertz, phase = random.uniform(0.08, 0.35, (3, 1)), random.uniform(0, 2 * math.pi, (3, 1))
    return np.sin(2 * math.pi * hertz * times + phase).sum(axis=0) / 2


def _perform(script: Sequence[tuple[str, float]], times: _Array, random: np.random.Generator) -> dict[str, _Array]:
    """Every control at every time. Each activity runs on past its end, for the next one to fade in over it."""
    controls = {name: np.full(len(times), float(value)) for name, value in _STAND.items()}
    start, previous = 0.0, None
    for activity, seconds in script:
        span = slice(*np.searchsorted(times, [start, start + seconds + 2 * _LIE_DOWN]))
        elapsed = times[span] - start
        own_clock = elapsed * random.uniform(0.9, 1.1) + 0.05 * _drift(elapsed, random)
        share = _transition(previous, activity, elapsed)
        for name, value in (_STAND | ACTIVITIES[activity](own_clock)).items():
            reclining = activity == "lie" and name == "lean"
            own_share = _transition(previous, activity, np.maximum(elapsed - _LIE_DOWN, 0)) if reclining else share
            controls[name][span] += own_share * (value - controls[name][span])
        start, previous = start + seconds, activity
    for name, values in controls.items():
        if name not in ("tip", "speed"):
            in_degrees = name.endswith(("lean", "thigh", "shin"))
            values += (0.8 if in_degrees else 0.02) * _drift(times, random)
    return controls


def _transition(previous: str | None, activity: str, elapsed: _Array) -> _Array:
    """How far the body has gone from one activity to the next, from 0 to 1."""
    if activity in _FALLS:
        return np.minimum(elapsed / _FALL, 1) ** 2  # it gathers speed until the floor stops it
    if previous is None:
        return np.ones_like(elapsed)
    progress = np.minimum(elapsed / (_LIE_DOWN if {previous, activity} & {"lie", *_FALLS} else _CHANGE), 1)
    return progress**2 * (3 - 2 * progress)


def _figure(controls: dict[str, _Array], sway: _Array) -> _Array:
    """Joints (frames, 15, 3) of a figure that faces the sensor, with its feet at the origin and the floor at y = 0."""

    def upright(degrees: _Array) -> _Array:
        """The vertical, tipped forward."""
        angle = np.radians(degrees)
        return np.stack([np.zeros_like(angle), np.cos(angle), -np.sin(angle)], axis=1)

    up, forward, right = upright(controls["lean"]), upright(controls["lean"] + 90), np.array([1.0, 0, 0])
    neck = _TRUNK * up
    arms, legs = [], []
    for side, outward in (("left", -right), ("right", right)):
        arms.append(neck + _HALF_SHOULDERS * outward)
        for bone, length in (("upper", _UPPER_ARM), ("fore", _FOREARM)):
            to = sum(controls[f"{side}_{bone}_{i}"][:, None] * axis for i, axis in enumerate((outward, up, forward)))
            arms.append(arms[-1] + length * to / np.linalg.norm(to, axis=1, keepdims=True))
        legs.append(np.zeros_like(neck) + _HALF_HIPS * outward)
        for bone, length in (("thigh", _THIGH), ("shin", _SHIN)):
            legs.append(legs[-1] + length * upright(180 - controls[f"{side}_{bone}"]))
    joints = np.stack([neck + _HEAD * up, neck, neck / 2, *arms, *legs], axis=1)
    # Feet stay planted, except in walking, where it is the hips that move evenly.
    planted = 1 - np.minimum(controls["speed"], 1)
    joints[..., 2] -= (planted * (legs[2] + legs[5])[:, 2] / 2)[:, None]
    tip = np.radians(controls["tip"])
    joints = _rolled(joints, -tip)
    joints[..., 1] -= joints[..., 1].min(axis=1, keepdims=True) - _CLEARANCE
    return _rolled(joints, 0.008 * sway * np.cos(tip))


def _rolled(joints: _Array, radians: _Array) -> _Array:
    """Tipped to the figure's right."""
    x, y, roll = joints[..., 0], joints[..., 1], radians[:, None]
    return np.stack([x * np.cos(roll) + y * np.sin(roll), y * np.cos(roll) - x * np.sin(roll), joints[..., 2]], axis=2)


def _place(joints: _Array, steps: _Array, at: tuple[float, float], facing: float) -> _Array:
    """Turns the figure and stands it in the room. `steps` is the distance walked in each frame."""
    heading = facing + (np.cumsum(steps) / _WALK_RADIUS)[:, None]
    sin, cos = np.sin(heading), np.cos(heading)
    feet_x = at[0] + _WALK_RADIUS * (cos - math.cos(facing))
    feet_z = at[1] - _WALK_RADIUS * (sin - math.sin(facing))
    x, y, z = joints[..., 0], joints[..., 1], joints[..., 2]
    return np.stack([feet_x + x * cos + z * sin, FLOOR + y, feet_z + z * cos - x * sin], axis=2)
