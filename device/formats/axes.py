"""Finds which way a file's axes point. Axes are a matrix: the file's points times it are ours."""

import numpy as np

from ..layouts import Layout
from ..skeleton import InputError, brief
from . import anatomy
from .anatomy import ANKLE, HIP, median, middle, upright
from .reader import Array, Reading

_WORDS = ("left", "up", "forward", "right", "down", "back")  # as the sensor looks; the first three are our axes
_DIRECTIONS = np.vstack([np.eye(3), -np.eye(3)])
_X, _Y, _Z = np.eye(3)
_ASK = "say where its x, y and z point as the sensor looks, such as --axes right,down,forward"
_UNSURE = f"cannot tell which way is up, since the person may be lying; {_ASK}"
_NEAREST = 0.4  # metres: no sensor sees feet that are nearer
_CEILING = 3.5  # metres
_START = 10  # skeletons
_CLEAR, _FAINT = 0.4, 0.05  # of a bend's sine, or of a lead
_ENOUGH = 20  # skeletons, to overrule a sensor's axes


def parsed(text: str) -> Array:
    words = text.lower().replace(",", " ").split()
    axes = _DIRECTIONS[[_WORDS.index(word) for word in words if word in _WORDS]]
    if len(words) != 3 or len(axes) != 3 or not abs(axes).any(axis=0).all():
        expected = "left or right, up or down, and forward or back, in the order of x, y and z"
        raise InputError(f"axes: expected {expected}, such as right,down,forward; got {brief(text)}")
    return axes


def spelled(axes: Array) -> str:
    return ",".join(_WORDS[int((_DIRECTIONS @ row).argmax())] for row in axes)


def found(points: Array, reading: Reading, usual: Array) -> tuple[Array, list[str]]:
    """The axes of `points`, which are in metres, and any notices. The `usual` ones are those of its layout."""
    layout, was_up = reading.layout, usual[:, 1]
    joints = layout.gathered(points)
    if not anatomy.trunks(joints).size:
        return usual, []
    if reading.free:
        up = _any_up(joints)
        return _handed(points, reading, up, _forward(joints, up)), []
    legs = np.array([median(each) for each in (middle(joints, HIP) - middle(joints, ANKLE)).T])
    if upright(joints, -was_up) > 0.5 and upright(joints, was_up) < 0.1 and not legs @ was_up > 0:
        if not reading.axes_known and layout.name != "body15":
            return _handed(points, reading, -was_up, _forward(joints, was_up)), []
        other = "azure32 if y points down" if was_up[1] > 0 else "kinect2 if y points up"
        advice = _ASK if reading.axes_known else f"a table takes its axes from --axes or --layout, such as {other}"
        problem = f"expected a person, got one upside down in the axes of {layout.name}"
        raise InputError(f"{problem}; {advice}; if the sensor is upside down, give --roll 180")
    # A sensor's z is a distance, so it is a height only if feet are nearer than any sensor sees.
    bows = legs[2] < 0.3 or legs[2] < 0.6 * (legs @ was_up)
    in_z = _starts_along(joints, _Z) and not bows and _may_stand(joints, _Z)
    if in_z and not (reading.axes_known or layout.name == "mediapipe33" or _is_z_level(joints, was_up)):
        return _handed(points, reading, _Z, _forward(joints, _Z)), ["z is taken as up; --axes overrules that"]
    axes, notices = (usual, []) if reading.axes_known else _unreversed(points, layout, usual)
    lying = ["the person lies along z; if this file's z points up, give --axes right,forward,up or --tilt -90"]
    return axes, notices + lying * bool(upright(joints, _Z) > 0.9 and legs[2] > 0.6)


def _lowest(joints: Array, up: Array) -> Array:
    return np.fmin.reduce(joints @ up, axis=1)


def _may_stand(joints: Array, up: Array) -> bool:
    """Whether the origin is no lower than the feet, and no higher than a ceiling."""
    return upright(joints, up) > 0.1 and -_CEILING < median(_lowest(joints, up)) < _NEAREST


def _starts_along(joints: Array, up: Array) -> bool:
    return upright(joints[:_START], up) > 0.3 or upright(joints, up) > 0.9


def _is_floor(joints: Array, up: Array) -> bool:
    """Whether the lowest joint stays just above the origin, and not because the hips are fixed there."""
    return (abs(_lowest(joints, up) - 0.05) < 0.15).mean() > 0.8 and not anatomy.is_centred(joints)


def _lies_on_floor(joints: Array, up: Array) -> bool:
    return _is_floor(joints, up) and median(joints @ up) > 0.02 and (-_lowest(joints, -up) < 0.6).mean() > 0.9


def _is_z_level(joints: Array, up: Array) -> bool:
    """Whether someone who starts out along z is lying: on the floor, or before they stand up."""
    if _is_floor(joints, _Z):
        return False
    if _lies_on_floor(joints, up) and not _faces(joints, up):
        raise InputError(_UNSURE)
    return _lies_on_floor(joints, up) or _may_stand(joints, up)


def _faces(joints: Array, up: Array) -> bool:
    """Whether someone lies on their back or front. On their side, they might be standing beside a level axis."""
    return median(abs(anatomy.facing(joints) @ up)) > 0.85


def _any_up(joints: Array) -> Array:
    """People stand on a floor at the origin, or start out upright, or lie on such a floor. Nothing else tells."""
    lying = [up for up in (_Y, -_Y, _Z) if _lies_on_floor(joints, up)]
    starting = [up for up in (_Y, -_Y, _Z) if _may_stand(joints, up) and _starts_along(joints, up)]
    floored = [up for up in _DIRECTIONS if upright(joints, up) > 0.1 and _is_floor(joints, up)]
    if len(floored) > 1:
        floored = [up for up in floored if _starts_along(joints, up)]
    ups = floored or starting + [up for up in lying if starting or _faces(joints, up)]
    if len(ups) == 1 and (ups[0][1] or ups[0][2] > 0):
        return ups[0]
    raise InputError(_UNSURE)


def _forward(joints: Array, up: Array) -> Array:
    """The level axis along which people are farthest, as from a sensor. Any would serve for what they do."""
    place = np.nan_to_num([median(joints[..., axis]) for axis in range(3)]) * (up == 0)
    if up[1]:
        return -_Z if place[2] < -_NEAREST else _Z
    return np.sign(place) * np.eye(3)[abs(place).argmax()] if abs(place).max() > 1 else _Y


def _evidence(points: Array, layout: Layout) -> tuple[float, float, float]:
    """For right-handed axes: how the knees and the elbows bend, and the lead of nose and toes. Each is at most 1."""
    sines = [each[np.isfinite(each)] for each in anatomy.bends(layout.gathered(points))]
    knees, elbows = (float(np.percentile(each, [15, 85]).mean()) if each.size else 0.0 for each in sines)
    # Trackers often bend the knees of someone who stands backwards, so only a deep bend counts in full.
    return knees * max(knees**2, 0.2), elbows, float(np.nan_to_num(anatomy.lead(points, layout)))


def _handed(points: Array, reading: Reading, up: Array, forward: Array) -> Array:
    """The names of the sides are believed, so the third axis points whichever way puts the person's front in front."""
    axes = np.column_stack([np.cross(up, forward), up, forward])
    evidence = _evidence(points @ axes, reading.layout)
    if reading.modelled and sum(evidence) > -_FAINT:
        return axes
    if abs(sum(evidence)) < _FAINT or min(evidence) < -_CLEAR < _CLEAR < max(evidence):
        either = f"--axes {spelled(axes)} or --axes {spelled(axes * [-1, 1, 1])}"
        raise InputError(f"cannot tell the person's front from their back; give {either}")
    return axes * [np.sign(sum(evidence)), 1, 1]


def _unreversed(points: Array, layout: Layout, usual: Array) -> tuple[Array, list[str]]:
    """A sensor's own axes stand, unless everything about the person points backwards.

    Bent limbs alone count only for someone who seems to face away. Trackers take someone who does face away for
    someone who faces them with limbs that bend backwards.
    """
    points, other = points @ usual, usual * [-1, 1, 1]
    knees, elbows, lead = evidence = _evidence(points, layout)
    away = (anatomy.facing(layout.gathered(points))[:, 2] > 0.5).mean() > 0.8
    if max(evidence) > _FAINT or sum(evidence) > -_FAINT or not (away or lead < -_CLEAR):
        return usual, []
    if sum(evidence) < -_CLEAR and knees + elbows < -_FAINT and len(points) >= _ENOUGH:
        return other, ["the person is back to front, so x is taken as reversed; --axes overrules that"]
    return usual, [f"the person seems to be back to front; if this file's x is reversed, give --axes {spelled(other)}"]
