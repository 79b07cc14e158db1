"""Works out a file's units and clock from its first frames, and refuses a file that shows no plausible person.

Only shape and pace are judged: people may stand anywhere, and may bend, lie or fall.
"""

import logging
import statistics
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..files import located
from ..skeleton import Body, Frame, InputError, is_flat
from .reader import UNITS, USUAL_FPS, Hints, Reading

log = logging.getLogger(__name__)

FEW_FRAMES, MANY_FRAMES = 12, 900  # with someone in them: a file that fails on the first few is checked on more

_HEIGHTS = 0.4, 4.0  # metres, outside which a body is refused
_LIKELY_HEIGHTS = 0.8, 2.5  # metres, within which a unit is inferred
_RATES = 4.0, 250.0  # frames a second, within which a clock's unit is inferred
_TICKS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "100 ns ticks": 1e7, "nanoseconds": 1e9}
_GIVE_RATE = "give the rate with --fps, or a column's unit in its name, as in 'time (ms)'"
# Times a bone's usual length. KARD, UTKinect and Florence 3D stay below 1.6, and pass 1.69 with joints out of order.
_MISSHAPEN = 1.65
_SIDES = np.array([[3, 4, 5, 9, 10, 11], [6, 7, 8, 12, 13, 14]])  # shoulder, elbow, wrist, hip, knee, ankle
_BONES = _SIDES[:, [0, 1, 0, 3, 4]], _SIDES[:, [1, 2, 3, 4, 5]]  # upper arm, forearm, flank, thigh, shin
_SHARES = np.array([0.16, 0.15, 0.27, 0.25, 0.23])  # of a person's height

_Joints = NDArray[np.float64]  # (bodies, 15, 3)


def normalized(path: Path, reading: Reading, hints: Hints) -> Callable[[], Iterator[Frame]]:
    """What reads the file's frames in metres and seconds. Whatever had to be assumed is logged."""
    if not reading.layout.flat and _in_picture_axes(_opening(reading.frames(1e-3), FEW_FRAMES)[1]):
        notice = "2D: taken as a picture's coordinates, with x to its right and y down"
        reading = replace(reading, frames=partial(_turned, reading.frames), notices=(*reading.notices, notice))
    try:
        unit, rate, notices = _infer(path, reading, hints, FEW_FRAMES)
    except InputError:
        unit, rate, notices = _infer(path, reading, hints, MANY_FRAMES)
    for notice in (*reading.notices, *notices):
        log.warning("%s: %s", path, notice)
    if rate is None:
        return lambda: _evenly(reading.frames(unit), hints.fps or USUAL_FPS)
    if rate == 1:
        return partial(reading.frames, unit)
    return lambda: (replace(frame, time=frame.time / rate) for frame in reading.frames(unit))


def _infer(path: Path, reading: Reading, hints: Hints, count: int) -> tuple[float, float | None, list[str]]:
    """The metres in a unit of length, the units of time in a second (None: ignore the times), and any notices."""
    stated = hints.unit or reading.unit
    trial = stated or UNITS["mm"]
    times, joints = _opening(reading.frames(trial), count)
    with located(path):
        if not times:
            raise InputError("expected at least one frame, got none")
        if is_flat(joints):  # any unit serves, and foreshortening leaves no proportions to check
            return 1.0, *_rate(times, reading, hints.fps)
        unit = _unit(joints / trial, stated, reading)
        notices = _check_order(joints, reading, bool(hints.layout)) + _check_posture(joints, reading)
        rate, more = _rate(times, reading, hints.fps)
        return unit, rate, notices + more


def _in_picture_axes(joints: _Joints) -> bool:
    """Whether flat bodies count from a picture's top corner: they are at positive x and y, and not upright in ours."""
    if not is_flat(joints):
        return False
    rise = _rise(joints[:, _SIDES[:, 0]].mean(axis=1) - joints[:, _SIDES[:, 3]].mean(axis=1))
    if rise is None:
        rise = _rise(joints[:, 0] - joints[:, _SIDES[:, 0]].mean(axis=1))
    return all((_median(joints[..., axis]) or 0) > 0 for axis in (0, 1)) and (rise or 0) < 0.5


def _turned(frames: Callable[[float], Iterator[Frame]], unit: float) -> Iterator[Frame]:
    for frame in frames(unit):
        yield replace(frame, bodies=[Body(body.id, -body.joints[:, :2], body.confidence) for body in frame.bodies])


def _opening(frames: Iterable[Frame], count: int) -> tuple[list[float], _Joints]:
    """One sensor's first times, and the first bodies. A broken row is left for iteration to report, unless first."""
    times, bodies, sensor = [], [], None
    try:
        for frame in frames:
            sensor = sensor or frame.sensor
            if frame.sensor == sensor and len(times) < MANY_FRAMES:
                times.append(frame.time)
            shown = [body.joints for body in frame.bodies if np.count_nonzero(np.nan_to_num(body.joints))]
            bodies += shown[:6]
            count -= bool(shown)
            if not count:
                break
    except InputError:
        if not times:
            raise
    return times, np.array(bodies, np.float64).reshape(-1, 15, 3)


def _median(values: NDArray[np.float64]) -> float | None:
    known = values[np.isfinite(values)].tolist()
    return statistics.median(known) if known else None


def _bones(joints: _Joints) -> NDArray[np.float64]:
    """Lengths (bodies, side, bone), with NaN for those that have none."""
    lengths = np.linalg.norm(joints[:, _BONES[0]] - joints[:, _BONES[1]], axis=3)
    return np.where(lengths > 0, lengths, np.nan)


def _unit(joints: _Joints, stated: float | None, reading: Reading) -> float:
    """`joints` are in the file's own unit."""
    height = _median(_bones(joints) / _SHARES)
    if height is None:
        return stated or reading.layout.unit
    if stated and _HEIGHTS[0] <= height * stated <= _HEIGHTS[1]:
        return stated
    depth = _median(np.fmax.reduce(joints[..., 2], axis=1) - np.fmin.reduce(joints[..., 2], axis=1)) or 0
    if height > _HEIGHTS[1] and depth < 0.01 * height:
        raise InputError(
            f"expected 3D positions, got a flat body {height:,.0f} tall, as in image coordinates; "
            "no --units can mend those: export world coordinates, or leave out z to read it as 2D"
        )
    fitting = [name for name, unit in UNITS.items() if _LIKELY_HEIGHTS[0] <= height * unit <= _LIKELY_HEIGHTS[1]]
    if fitting and not stated:
        return UNITS[fitting[0]]
    size = f"{height * (stated or 1):,.4g}"
    got = f"a body {size} m tall" if stated else f"a body {size} tall, which fits none of {', '.join(UNITS)}"
    advice = f"try --units {fitting[0]}" if fitting else "check --units and --layout; image coordinates cannot be used"
    raise InputError(f"expected a life-sized person, got {got}; {advice}")


def _check_posture(joints: _Joints, reading: Reading) -> list[str]:
    shoulders, hips, ankles = (joints[:, _SIDES[:, index]].mean(axis=1) for index in (0, 3, 5))
    if reading.layout.name == "mediapipe33" and _in_the_picture(joints, hips):
        raise InputError(
            "expected MediaPipe's world landmarks, got image coordinates; "
            "export pose_world_landmarks, or give --layout mediapipe33_image to read them as 2D"
        )
    trunk, legs = _rise(shoulders - hips), _rise(hips - ankles)
    if trunk is not None and trunk < -0.7 and (legs is None or legs < 0):
        other = "azure32 if y points down" if reading.layout.signs[1] > 0 else "kinect2 if y points up"
        advice = "check --layout, and that these are not image coordinates"
        raise InputError(
            f"expected a person, got one upside down in the axes of {reading.layout.name}; "
            + (advice if reading.by_order else f"a table takes its axes from --layout, such as {other}")
            + "; if the sensor is upside down, give --roll 180"
        )
    if all((_rise(limb, axis=2) or 0) > 0.9 for limb in (shoulders - hips, hips - ankles)):
        return ["the person starts out lying along z; if this file's z points up, give --tilt -90"]
    return []


def _check_order(joints: _Joints, reading: Reading, named: bool) -> list[str]:
    """Joints in the wrong order make odd bones. So does a hidden limb, so a layout that the user `named` stands."""
    usual = [_median(bone) for bone in (_bones(joints) / _SHARES).reshape(-1, 2 * len(_SHARES)).T]
    heights = [height for height in usual if height]
    if not (reading.by_order and heights):
        return []
    middle = statistics.median(heights)
    if middle / _MISSHAPEN < min(heights) and max(heights) < middle * _MISSHAPEN:
        return []
    problem = f"limbs are out of proportion when read as {reading.layout.name}; name the joints' order with --layout"
    if not named:
        raise InputError(problem)
    return [problem]


def _in_the_picture(joints: _Joints, hips: NDArray[np.float64]) -> bool:
    """MediaPipe's image landmarks count from the picture's corner (to -1 in our axes), and from the hips' depth."""
    x, y, z = (_median(values) or 0.0 for values in hips.T)
    near = 0.2 * (_median(_bones(joints)) or 0.0)
    return abs(z) < near < min(-x, -y)


def _rise(vectors: NDArray[np.float64], axis: int = 1) -> float | None:
    """How nearly they usually point along that axis, from -1 to 1."""
    lengths = np.linalg.norm(vectors, axis=1)
    return _median(vectors[:, axis] / np.where(lengths > 0, lengths, np.nan))


def _rate(times: list[float], reading: Reading, fps: float | None) -> tuple[float | None, list[str]]:
    steps = [later - earlier for earlier, later in pairwise(times) if later > earlier]
    step = statistics.median(steps) if steps else 0.0
    whole = all(time.is_integer() for time in times)
    counts = whole and 0 < step <= 3 and len(times) < 2 * (len(steps) + 1)  # as a clock of whole seconds would not
    if reading.clock in ("frames", "customary") or (reading.clock == "unknown" and counts):
        if reading.clock == "customary" and not (whole and step < 15):
            raise InputError("expected frame numbers in the first column, got times; name the table's --layout")
        assumed = not fps and reading.clock != "customary"
        return fps or USUAL_FPS, [f"no times: assuming {USUAL_FPS:g} frames a second; --fps changes that"] * assumed
    if fps:
        return None, []
    if not steps and len(times) >= FEW_FRAMES:
        raise InputError(f"time: expected it to advance, got {times[0]:g} throughout; give the rate with --fps")
    if not steps:
        return 1.0, []
    if reading.clock == "unknown":
        return _inferred_rate(step * len(steps) / (len(times) - 1)), []
    if len(steps) >= 4 and not 1e-3 <= step < 4:
        raise InputError(f"time: expected seconds, got frames {step:,.6g} apart; {_GIVE_RATE}")
    return 1.0, ["frames are whole seconds apart; if time counts frames, give --fps"] * (counts and len(steps) >= 4)


def _inferred_rate(step: float) -> float:
    for rate in _TICKS.values():
        if _RATES[0] <= rate / step <= _RATES[1]:
            return rate
    if 1 / _RATES[0] < step < 4:
        return 1.0
    raise InputError(f"time: expected one of {', '.join(_TICKS)}, got frames {step:,.6g} apart; {_GIVE_RATE}")


def _evenly(frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
    counts: dict[str, int] = {}
    for frame in frames:
        index = counts[frame.sensor] = counts.get(frame.sensor, -1) + 1
        yield replace(frame, time=index / fps)
