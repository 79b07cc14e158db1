"""Finds which way a file's axes point. Axes are a matrix: the file's points times it are ours."""

import numpy as np

from ..layouts import Layout
from ..skeleton import InputError, brief
from . import anatomy
from .anatomy import ANKLE, HIP, median, middle, upright
from .reader import Array

_WORDS = ("left", "up", "forward", "right", "down", "back")  # as the sensor looks; the first three are our axes
_DIRECTIONS = np.vstack([np.eye(3), -np.eye(3)])
_X, _Y, _Z = np.eye(3)
_ASK = "say where its x, y and z point as the sensor looks, such as --axes right,down,forward"
_NEAREST = 0.4  # metres: no sensor sees feet that are nearer
_ON_FLOOR = 0.2  # metres by which the lowest joint may miss an ankle's height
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


def found(points: Array, layout: Layout, usual: Array, fixed: bool) -> tuple[Array, list[str]]:
    """The axes of `points`, which are in metres, and any notices. `fixed` says that the format has the `usual` ones."""
    joints, was_up = layout.gathered(points), usual[:, 1]
    up = _up(joints, layout, was_up)
    legs = np.array([median(each) for each in (middle(joints, HIP) - middle(joints, ANKLE)).T])
    if up @ was_up < 0 and not legs @ was_up > 0 and (fixed or layout.name == "body15"):
        other = "azure32 if y points down" if was_up[1] > 0 else "kinect2 if y points up"
        raise InputError(
            f"expected a person, got one upside down in the axes of {layout.name}; if the sensor is upside down, "
            "give --roll 180; "
            + (_ASK if fixed else f"a table takes its axes from --axes or --layout, such as {other}")
        )
    if fixed or (up @ was_up and layout.name == "body15"):
        up = was_up
    if up @ was_up > 0 and not layout.free:
        lying = ["the person lies along z; if this file's z points up, give --axes right,forward,up or --tilt -90"]
        axes, notices = (usual, []) if fixed else _unreversed(points, layout, usual)
        return axes, notices + lying * bool(upright(joints, _Z) > 0.9 and legs[2] > 0.6)
    return _handed(points, layout, up, _forward(joints, up)), []


def _up(joints: Array, layout: Layout, usual: Array) -> Array:
    """The head is above the hips, unless where the origin lies shows that the person does too."""
    shares = np.array([upright(joints, direction) for direction in _DIRECTIONS])
    if np.isnan(shares).any():
        return usual
    along, hips = _DIRECTIONS[shares.argmax()], middle(joints, HIP)
    centred = median(np.linalg.norm(hips, axis=1)) < 0.1
    lowest = {axis: np.fmin.reduce(joints[..., axis], axis=1) for axis in (1, 2)}
    floors = [axis for axis, low in lowest.items() if median(abs(low - 0.05)) < _ON_FLOOR and not centred]
    # A z that is the distance from a sensor cannot be this small, and a height is not far below zero.
    stands_in_z = along[2] > 0 and shares.max() > 0.5 and -2.5 < median(lowest[2]) < _NEAREST
    if not layout.free:
        if stands_in_z and layout.name != "mediapipe33" and (2 in floors or upright(joints, usual) < 0.1):
            return usual if floors == [1] else _Z
        return -usual if shares.max() > 0.5 and along @ usual < 0 and upright(joints, usual) < 0.1 else usual
    standing = [direction for direction in (_Y, -_Y, _Z) if upright(joints, direction) > 0.1]
    if floors and (on_floor := [axis for axis in floors if shares[axis] > 0.1] or floors[: 2 - len(floors)]):
        return _DIRECTIONS[max(on_floor, key=lambda axis: shares[axis])]
    standing = [direction for direction in standing if direction[1] or stands_in_z]
    if len(standing) == 1 or (standing and shares.max() > 0.75 and any(along @ each > 0 for each in standing)):
        return max(standing, key=lambda direction: upright(joints, direction))
    raise InputError(f"cannot tell which way is up, since the person may be lying; {_ASK}")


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


def _handed(points: Array, layout: Layout, up: Array, forward: Array) -> Array:
    """The names of the sides are believed, so the third axis points whichever way puts the person's front in front."""
    axes = np.column_stack([np.cross(up, forward), up, forward])
    evidence = _evidence(points @ axes, layout)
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
