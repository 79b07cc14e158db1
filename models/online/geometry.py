"""Where a body is, which way it faces and where it points, from its skeleton buffer.

The buffer's axes are the level world's (y, z, x), wrapped round every WORLD metres. All results are in the axes of a
`Pose`: right-handed, z up, and not wrapped.
"""

import math
import operator
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import JOINTS, Floats
from ..events import Position, Ray, Side
from ..postures.featurizer import WORLD
from .track import Track

STRAIGHT = 0.85  # a held-out arm's wrist is this far from its shoulder, in lengths of the arm: an elbow of 116 degrees
LIFTED = math.cos(math.radians(35))  # and it is 35 degrees or more from hanging
RAISED = -0.25  # a raised arm's wrist is no lower than this against its shoulder, in lengths of the arm
LEADING = 0.4  # of two such arms, one counts alone if its wrist is this much further from hanging
PARALLEL = math.cos(math.radians(60))  # two arms point as one if they are within this angle
SETTLING_SECONDS, SETTLED = 0.25, math.cos(math.radians(4))  # it has stayed this long, this near its mean direction
ELSEWHERE = math.cos(math.radians(15))  # a smaller change of direction is not reported

_SHOULDERS, _ELBOWS, _WRISTS, _HIPS = (
    [JOINTS.index(f"{side}_{joint}") for side in ("left", "right")] for joint in ("shoulder", "elbow", "wrist", "hip")
)
_ARMS = np.array([_SHOULDERS, _ELBOWS, _WRISTS])
_ARM_JOINTS = _ARMS.T.tolist()
_SIDES: dict[tuple[int, ...], Side] = {(0,): "left", (1,): "right", (0, 1): "both"}
_DOWN = (0.0, -1.0, 0.0)


def is_flat(track: Track) -> bool:
    """A flat body has no place, facing or line of pointing."""
    return bool(track.pool.bodies.states["info"]["in_2d"][track.row])


def placement(track: Track) -> tuple[Position | None, float | None]:
    """The middle of the trunk, and the yaw in which the shoulders face. None if they were not seen of late."""
    joints = track.latest_joints(SETTLING_SECONDS)
    joints = joints[~np.isnan(joints[:, _SHOULDERS]).any(axis=(1, 2))]
    if not len(joints) or is_flat(track):
        return None, None
    shoulders, trunk = joints[-1, _SHOULDERS], joints[-1, _SHOULDERS + _HIPS]
    x, y, z = (joints[:, _SHOULDERS[1]] - joints[:, _SHOULDERS[0]]).sum(axis=0).tolist()  # to the body's right
    facing = round(math.atan2(z, -x), 3) if math.hypot(x, z) > 0.3 * abs(y) else None  # not for one who lies on a side
    return _in_world(track, (shoulders if np.isnan(trunk).any() else trunk).mean(axis=0)), facing


def active_side(track: Track) -> Side | None:
    """The arm that is held out or raised. One that is hidden counts as it was last seen."""
    arms = track.latest_joints(0)[:, _ARMS]
    if np.isnan(arms).any():
        arms = track.latest_joints(math.inf)[:, _ARMS]
    if not len(arms):
        return None
    last_seen = -1 - np.isnan(arms[::-1]).any(axis=(1, 3)).argmin(axis=0)
    reaches = [_reach(*arms[last_seen[arm], :, arm].tolist()) for arm in (0, 1)]
    return _SIDES.get(_leading(reaches, [_held_out(reach) or reach[1] > RAISED for reach in reaches]))


def hidden(track: Track, side: Side) -> bool:
    """Whether an arm of that side is unseen now."""
    unseen = np.isnan(track.latest_joints(0)[:, _ARMS])
    return any(unseen[:, :, arm].any() for arm, name in enumerate(("left", "right")) if side in (name, "both"))


def settled_pointing(track: Track, known: Ray | None = None) -> tuple[Side, Ray] | None:
    """The line from shoulder to wrist of an arm that is held out and has come to rest, or of two that agree.

    None also if it still points as is `known`. That and hanging arms are the usual cases, so they use no arrays.
    """
    latest = track.latest_joints(0).tolist()
    reaches = [_reach(joints[a], joints[b], joints[c]) for joints in latest for a, b, c in _ARM_JOINTS]
    held_out = [_held_out(reach) for reach in reaches]
    if not any(held_out) or is_flat(track):
        return None
    chosen = _leading(reaches, held_out)
    one, other = reaches[chosen[0]], reaches[chosen[-1]]
    y, z, x = map(operator.add, one, other)
    if _cosine(one, other) < PARALLEL or (known and _cosine((x, y, z), known.direction) >= ELSEWHERE):
        return None
    joints = track.latest_joints(SETTLING_SECONDS)
    shoulders, _, wrists = joints[:, _ARMS[:, chosen]].mean(axis=2).swapaxes(0, 1)
    directions = _unit(wrists - shoulders)
    direction = _unit(directions.sum(axis=0))
    if track.state["clock"] - track.appeared < SETTLING_SECONDS or not (directions @ direction).min() >= SETTLED:
        return None
    y, z, x = direction.tolist()
    return _SIDES[chosen], Ray(_in_world(track, wrists.mean(axis=0)), (round(x, 4), round(y, 4), round(z, 4)))


def elsewhere(ray: Ray, before: Ray | None) -> bool:
    return before is None or _cosine(ray.direction, before.direction) < ELSEWHERE


def _reach(shoulder: list[float], elbow: list[float], wrist: list[float]) -> list[float]:
    """From shoulder to wrist, in lengths of the arm."""
    length = math.dist(shoulder, elbow) + math.dist(elbow, wrist) or math.nan
    return [(end - start) / length for start, end in zip(shoulder, wrist, strict=True)]


def _held_out(reach: list[float]) -> bool:
    length = math.hypot(*reach)
    return length > STRAIGHT and -reach[1] < LIFTED * length


def _leading(reaches: list[list[float]], eligible: list[bool]) -> tuple[int, ...]:
    """The eligible arms, less one that is lifted much less than the other."""
    lifts = {arm: math.dist(reach, _DOWN) for arm, reach in enumerate(reaches) if eligible[arm]}
    return tuple(arm for arm, lift in lifts.items() if lift > max(lifts.values()) - LEADING)


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    return sum(map(operator.mul, one, other)) / (math.hypot(*one) * math.hypot(*other))


def _unit(vectors: NDArray) -> NDArray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _in_world(track: Track, point: Floats) -> Position:
    y, z, x = point.tolist()
    if pose := track.pose:
        x, y, z = (at + own - math.remainder(own, WORLD) for at, own in ((x, pose.x), (y, pose.y), (z, pose.z)))
    return round(x, 3), round(y, 3), round(z, 3)
