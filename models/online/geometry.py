"""Where a body is, which way it faces and where it points, from its skeleton buffer.

The buffer's axes are the level world's (y, z, x), wrapped round every WORLD metres. All results are in the axes of a
`Pose`: right-handed, z up, and not wrapped. For so few points, lists are quicker than arrays.
"""

import math
import operator
from collections.abc import Iterable, Sequence

import numpy as np

from ...device.skeleton import JOINTS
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
_ARM_JOINTS, _TRUNK = _ARMS.T.copy(), np.array(_SHOULDERS + _HIPS)
_SIDES: dict[tuple[int, ...], Side] = {(0,): "left", (1,): "right", (0, 1): "both"}
_ENDS = {arms: _ARMS[::2, list(arms)].ravel() for arms in _SIDES}  # their shoulders, then their wrists
_DOWN = (0.0, -1.0, 0.0)

Point = list[float]


def is_flat(track: Track) -> bool:
    """A flat body has no place, facing or line of pointing."""
    return bool(track.pool.bodies.states["info"]["in_2d"][track.row])


def placement(track: Track) -> tuple[Position | None, float | None]:
    """The middle of the trunk, and the yaw in which the shoulders face. None if they were not seen of late."""
    joints = track.latest_joints(SETTLING_SECONDS)
    lines = (joints[:, _SHOULDERS[1]] - joints[:, _SHOULDERS[0]]).tolist()  # to the body's right
    seen = [n for n, (x, y, z) in enumerate(lines) if not math.isnan(x + y + z)]
    if not seen or is_flat(track):
        return None, None
    x, y, z = _sum([lines[n] for n in seen])
    facing = round(math.atan2(z, -x), 3) if math.hypot(x, z) > 0.3 * abs(y) else None  # not for one who lies on a side
    trunk = joints[seen[-1]].take(_TRUNK, axis=0).tolist()
    return _in_world(track, _mean(trunk if _seen(trunk) else trunk[:2])), facing


def active_side(track: Track) -> Side | None:
    """The arm that is held out or raised. One that is hidden counts as it was last seen."""
    reaches = _reaches(track)
    if not _seen(reaches):
        arms = track.latest_joints(math.inf)[:, _ARMS]
        last_seen = -1 - np.isnan(arms[::-1]).any(axis=(1, 3)).argmin(axis=0)
        reaches = [_reach(*arms[last_seen[arm], :, arm].tolist()) for arm in (0, 1)]
    return _SIDES.get(_leading(reaches, [_held_out(reach) or reach[1] > RAISED for reach in reaches]))


def hidden(track: Track, side: Side) -> bool:
    """Whether an arm of that side is unseen now."""
    unseen = np.isnan(track.latest_joints(0)[:, _ARMS])
    return any(unseen[:, :, arm].any() for arm, name in enumerate(("left", "right")) if side in (name, "both"))


def settled_pointing(track: Track, known: Ray | None = None) -> tuple[Side, Ray] | None:
    """The line from shoulder to wrist of an arm that is held out and has come to rest, or of two that agree.

    None also if it still points as is `known`.
    """
    reaches = _reaches(track)
    held_out = [_held_out(reach) for reach in reaches]
    if not any(held_out) or is_flat(track):
        return None
    chosen = _leading(reaches, held_out)
    one, other = reaches[chosen[0]], reaches[chosen[-1]]
    y, z, x = map(operator.add, one, other)
    if _cosine(one, other) < PARALLEL or (known and _cosine((x, y, z), known.direction) >= ELSEWHERE):
        return None
    if track.state["clock"] - track.appeared < SETTLING_SECONDS:
        return None
    ends = track.latest_joints(SETTLING_SECONDS).take(_ENDS[chosen], axis=1).tolist()
    if len(chosen) > 1:
        ends = [(_mean(each[:2]), _mean(each[2:])) for each in ends]
    directions = [_unit([*map(operator.sub, wrist, shoulder)]) for shoulder, wrist in ends]
    y, z, x = direction = _unit(_sum(directions))
    if not all(sum(map(operator.mul, each, direction)) >= SETTLED for each in directions):
        return None
    origin = _in_world(track, _mean([wrist for _, wrist in ends]))
    return _SIDES[chosen], Ray(origin, (round(x, 4), round(y, 4), round(z, 4)))


def elsewhere(ray: Ray, before: Ray | None) -> bool:
    return before is None or _cosine(ray.direction, before.direction) < ELSEWHERE


def _reaches(track: Track) -> list[Point]:
    """Those of the left and the right arm in the latest skeleton, if there is one."""
    return [_reach(*arm) for arms in track.latest_joints(0).take(_ARM_JOINTS, axis=1).tolist() for arm in arms]


def _reach(shoulder: Point, elbow: Point, wrist: Point) -> Point:
    """From shoulder to wrist, in lengths of the arm."""
    length = math.dist(shoulder, elbow) + math.dist(elbow, wrist) or math.nan
    return [(end - start) / length for start, end in zip(shoulder, wrist, strict=True)]


def _held_out(reach: Point) -> bool:
    length = math.hypot(*reach)
    return length > STRAIGHT and -reach[1] < LIFTED * length


def _leading(reaches: list[Point], eligible: list[bool]) -> tuple[int, ...]:
    """The eligible arms, less one that is lifted much less than the other."""
    lifts = {arm: math.dist(reach, _DOWN) for arm, reach in enumerate(reaches) if eligible[arm]}
    return tuple(arm for arm, lift in lifts.items() if lift > max(lifts.values()) - LEADING)


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    return sum(map(operator.mul, one, other)) / (math.hypot(*one) * math.hypot(*other))


def _seen(points: Sequence[Point]) -> bool:
    return not math.isnan(sum(map(sum, points)))


def _sum(points: Sequence[Iterable[float]]) -> Point:
    return [*map(sum, zip(*points, strict=True))]


def _mean(points: Sequence[Point]) -> Point:
    return [each / len(points) for each in _sum(points)]


def _unit(vector: Point) -> Point:
    length = math.hypot(*vector) or 1.0
    return [each / length for each in vector]


def _in_world(track: Track, point: Point) -> Position:
    y, z, x = point
    if pose := track.pose:
        x, y, z = (at + own - math.remainder(own, WORLD) for at, own in ((x, pose.x), (y, pose.y), (z, pose.z)))
    return round(x, 3), round(y, 3), round(z, 3)
