"""Chooses among a file's readings by its first frames, and refuses a file that shows no plausible person.

Only shape and pace are judged: people may stand anywhere, and may bend, lie or fall.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..layouts import LAYOUTS, USUAL_ASPECT, Layout
from ..skeleton import InputError, is_flat, with_depth
from . import anatomy, axes
from .anatomy import HIP, median, middle, upright
from .converting import Choice
from .reader import UNITS, Array, Hints, Person, Reading
from .timing import ticks

FEW_FRAMES, MANY_FRAMES = 60, 900  # with someone in them: to choose among readings, and to judge the chosen one

_HEIGHTS = 0.4, 4.0  # metres, outside which a body is refused
_LIKELY_HEIGHTS = 0.8, 2.5  # metres, within which a unit is inferred
_USUAL_HEIGHT = 1.7  # metres, for skeletons in a unit of their own
_PIXELS = 16.0  # a body in a picture is at least this tall, and one in metres is not
# Times a bone's usual length. KARD, UTKinect and Florence 3D stay below 1.6, and pass 1.69 with joints out of order.
_MISSHAPEN = 1.65
_DOWN = 0, -1, 0


class _Opening(NamedTuple):
    """One camera's first times, and the first people: their own `points` as (bodies, joints, 3), and our `joints`."""

    reading: Reading
    times: list[float | None]
    people: list[Person]
    points: Array
    joints: Array
    scores: Array


def choose(readings: list[Reading], hints: Hints) -> Choice:
    with np.errstate(all="ignore"):
        reading = _best(readings, hints) if len(readings) > 1 else readings[0]
        seen = _opening(reading, hints, MANY_FRAMES)
        reading, layout = seen.reading, seen.reading.layout
        if not seen.times:
            raise InputError("expected at least one frame, got none")
        usual = np.diag((hints.layout or layout).signs)
        if flat := layout.flat or (is_flat(seen.joints) and not reading.modelled):
            unit, turn, notices = 1.0, *_flat_axes(seen, usual, hints)
        else:
            unit, notices = _unit(seen, hints)
            notices += _check_order(seen, hints)
            turn, more = _solid_axes(seen, unit, usual, hints)
            notices += more
        rate, more = ticks(seen.times, reading, hints.fps)
        top = float(seen.scores.max(initial=0)) if layout.name != "body15" else 0
        if reading.levels is None:
            reading = replace(reading, levels=not flat and top in (2, 3) and not (seen.scores % 1).any())
        full = 100.0 if 10 < top <= 100 else 1.0  # confidence may be in percent
        return Choice(reading, turn, unit, flat, rate, full, _aspect(seen), [*reading.notices, *notices, *more])


def _opening(reading: Reading, hints: Hints, count: int) -> _Opening:
    """A broken row is left for iteration to report, unless it is the first."""
    times, people, camera, layout = [], [], None, reading.layout
    try:
        for sample in reading.samples():
            camera = sample.camera if camera is None else camera
            if sample.camera == camera and len(times) < MANY_FRAMES:
                times.append(sample.time)
            shown = [person for person in sample.people if (abs(person.points[:, :2]) > 0).any()]
            people += shown[:6]
            if not (count := count - bool(shown)):
                break
    except InputError:
        if not times:
            raise
    rows = [with_depth(each.points) if each.points.shape[1] == 2 else each.points for each in people]
    points = np.array(rows, np.float64).reshape(-1, len(layout.names), 3)
    points[~(np.isfinite(points).all(axis=2) & points[..., : 2 if layout.flat else 3].any(axis=2))] = np.nan
    if layout.name.startswith("mediapipe33") and people and not (hints.layout and hints.layout.flat):
        layout = _mediapipe(layout, layout.gathered(points), hints)
    if layout.flat:
        points[..., 2] *= 0
    scores = np.concatenate([[], *(each.confidence for each in people if each.confidence is not None)])
    joints = layout.gathered(points)
    return _Opening(replace(reading, layout=layout), times, people, points, joints, scores[np.isfinite(scores)])


def _mediapipe(layout: Layout, joints: Array, hints: Hints) -> Layout:
    """Image landmarks count from the picture's corner and from the hips' depth, and world landmarks from the hips."""
    x, y, z = (median(values) for values in middle(joints, HIP).T)
    if is_flat(joints) or math.isnan(x):
        return layout
    if not abs(z) < 0.04 * anatomy.height(joints) < min(x, y):
        return LAYOUTS["mediapipe33"] if not layout.flat or max(abs(x), abs(y)) < 0.01 else layout
    if hints.layout:
        raise InputError(
            "expected MediaPipe's world landmarks, got image coordinates; "
            "export pose_world_landmarks, or give --layout mediapipe33_image to read them as 2D"
        )
    return LAYOUTS["mediapipe33_image"]


def _best(readings: list[Reading], hints: Hints) -> Reading:
    openings, errors = [], []
    for reading in readings:
        try:
            openings.append(_opening(reading, hints, FEW_FRAMES))
        except InputError as error:
            errors.append(error)
    if not openings:
        raise errors[0]
    (least, best), *others = sorted(((_misfit(each), each) for each in openings), key=lambda pair: pair[0])
    # A wrong order often turns someone over, and pictures with y up are rare.
    margin = 0.1 if is_flat(best.joints) and upright(best.joints, _DOWN) < 0.5 else 0.02
    rivals = [each for misfit, each in others if misfit < 1.3 * least + margin and not _same(each, best)]
    unlike = len(best.people) and least > (0.7 if is_flat(best.joints) else math.inf)
    if not is_flat(best.joints) and not _has_pixels(best.joints):
        _check_order(best, hints)
    if best.people and (rivals or unlike):
        names = " or ".join(dict.fromkeys(each.reading.layout.name for each in (best, *rivals)))
        raise InputError(f"cannot tell the joints' order from their places; name it with --layout, such as {names}")
    return best.reading


def _same(one: _Opening, other: _Opening) -> bool:
    """Whether their limbs are the same, and in the same axes."""
    signs = [each.reading.layout.signs for each in (one, other)]
    return np.array_equal(one.joints[:, 3:] * signs[0], other.joints[:, 3:] * signs[1], equal_nan=True)


def _misfit(seen: _Opening) -> float:
    """Infinite if a score is taken for a depth, or a depth for a score."""
    joints, size = seen.joints * [1, 1, 0], anatomy.height(seen.joints * [1, 1, 0])
    third = seen.scores if seen.reading.layout.flat else seen.points[..., 2][np.isfinite(seen.points[..., 2])]
    highest = 4 if size > _PIXELS else 1.2 * (median(abs(joints[..., 1])) < 1)  # in pixels, or in fractions
    like_scores = third.size and third.min() >= 0 and 0 < third.max() <= highest
    if seen.reading.layout.flat:
        percent = size > _PIXELS and third.size and third.min() >= 0 and third.max() <= 100 and _in_picture(joints)
        return anatomy.misfit(joints)[0] if like_scores or percent or not third.size else math.inf
    if like_scores and seen.reading.by_order and not seen.scores.size and (_in_picture(joints) or size > _PIXELS):
        return math.inf
    return anatomy.misfit(joints if _has_pixels(seen.joints) else seen.joints)[0]


def _in_picture(joints: Array) -> bool:
    """Whether they count from a picture's top corner, as pixels and fractions do."""
    places = joints[..., :2][np.isfinite(joints[..., :2])]
    return bool(places.size and (places > 0).mean() > 0.97 and upright(joints, _DOWN) > 0.5)


def _has_pixels(joints: Array) -> bool:
    """Whether x and y are a picture's, though z is not zero."""
    size = anatomy.height(joints * [1, 1, 0])
    depth = median(np.fmax.reduce(joints[..., 2], axis=1) - np.fmin.reduce(joints[..., 2], axis=1))
    fractions = size < 1.1 and median(joints[..., :2]) < 1
    return (size > _PIXELS and depth < 0.005 * size) or (_in_picture(joints) and (_PIXELS < size < 1000 or fractions))


def _flat_axes(seen: _Opening, usual: Array, hints: Hints) -> tuple[Array, list[str]]:
    """Any unit serves, and foreshortening leaves no proportions to check."""
    if hints.axes is not None:
        if abs(hints.axes[2, 2]) != 1:
            raise InputError("axes: expected forward or back for z, since these skeletons are in 2D")
        return hints.axes, []
    rises, falls = (upright(seen.joints, (0, sign, 0)) for sign in (1, -1))
    cornered = all(median(seen.joints[..., axis]) > 0 for axis in (0, 1))
    if usual[1, 1] < 0 and rises > 0.5 and falls < 0.1 and not hints.roll:
        return usual * [1, -1, 1], ["2D: taken with x to the picture's right and y up"]
    if usual[1, 1] > 0 and ((cornered and not rises > 0.5) or (falls > 0.5 and rises < 0.1 and not hints.roll)):
        return np.diag([-1.0, -1, 1]), ["2D: taken as a picture's coordinates, with x to its right and y down"]
    return usual, []


def _unit(seen: _Opening, hints: Hints) -> tuple[float, list[str]]:
    reading, height = seen.reading, anatomy.height(seen.joints)
    ours = reading.layout.name == "body15" and not (hints.layout or reading.by_order or reading.free)
    stated = hints.unit or reading.unit or (1.0 if ours else None)
    if math.isnan(height):
        return stated or reading.layout.unit, []
    if stated and _HEIGHTS[0] <= height * stated <= _HEIGHTS[1]:
        return stated, []
    if _has_pixels(seen.joints) and not reading.modelled:
        raise InputError(
            "expected 3D positions, got image coordinates (pixels) with a depth; "
            "export world coordinates, or leave out z to read it as 2D; if they are lengths, give --units"
        )
    fitting = [name for name, unit in UNITS.items() if _LIKELY_HEIGHTS[0] <= height * unit <= _LIKELY_HEIGHTS[1]]
    if fitting and not stated:
        return UNITS[fitting[0]], []
    if reading.free and not stated and 1e-6 < height < 1e6:
        return _USUAL_HEIGHT / height, [f"no usual unit fits, so the person is taken to be {_USUAL_HEIGHT} m tall"]
    size = f"{height * (stated or 1):,.4g}"
    got = f"a body {size} m tall" if stated else f"a body {size} tall, which fits none of {', '.join(UNITS)}"
    advice = f"try --units {fitting[0]}" if fitting else "check --units and --layout; image coordinates cannot be used"
    raise InputError(f"expected a life-sized person, got {got}; {advice}")


def _check_order(seen: _Opening, hints: Hints) -> list[str]:
    """Joints in the wrong order make odd bones. So does a hidden limb, so a layout that the user named stands."""
    if not seen.reading.by_order or min(anatomy.misfit(seen.joints[:count])[1] for count in (12, None)) < _MISSHAPEN:
        return []
    problem = f"limbs are out of proportion when read as {seen.reading.layout.name}; name their order with --layout"
    if not hints.layout:
        raise InputError(problem)
    return [problem]


def _solid_axes(seen: _Opening, unit: float, usual: Array, hints: Hints) -> tuple[Array, list[str]]:
    """A file is judged as `roll` turns it. If that leaves people upside down, the user's word stands."""
    turn, notices = usual if hints.axes is None else hints.axes, []
    if hints.roll:
        angle = math.radians(hints.roll)
        if upright(seen.joints @ turn, np.array([-math.sin(angle), -math.cos(angle), 0])) > 0.5:
            notices = [f"with --roll {hints.roll:g}, people are upside down; try --roll {hints.roll % 360 - 180:g}"]
    elif hints.axes is None:
        turn, notices = axes.found(seen.points * unit, seen.reading, usual)
    if anatomy.is_centred(seen.joints * unit) and all(person.image is None for person in seen.people):
        notices.append("the hips are always at the origin, so travel and falls cannot be seen")
    return turn, notices


def _aspect(seen: _Opening) -> float | None:
    """The picture's width over its height, as stated, or as image landmarks are stretched beside world landmarks."""
    if seen.reading.picture and min(seen.reading.picture) > 0:
        return seen.reading.picture[0] / seen.reading.picture[1]
    pairs = [(each.points, each.image) for each in seen.people[:FEW_FRAMES] if each.image is not None]
    if not pairs:
        return None
    scales = np.array([world[:, :2].std(axis=0) / image[:, :2].std(axis=0) for world, image in pairs])
    aspect = median(scales[:, 0] / scales[:, 1])
    return aspect if 0.3 < aspect < 3 else USUAL_ASPECT
