"""A recording's skeletons as `foxglove.SceneUpdate` messages, which Lichtblick's 3D panel draws.

Only the fields that we use are declared and written. The viewer gives the others their defaults.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..skeleton import STICKS, Body, BodyId, Frame, Pose, is_flat
from .mcap_schemas import BOOLEAN, INTEGER, NUMBER, TEXT, TIME, Schema, array_of, object_of, timestamp

_STEP = 0.06  # the least seconds between two scenes, so that one frame in two is drawn at 30 a second
_LINE_LIST = 2
_FLAT_SIZE, _FLAT_DISTANCE = 1.7, 3.0  # metres
_LABEL_ABOVE = 0.35  # metres over the head, or else over the first joint that is drawn
_FAMILIAR, _UNFAMILIAR = {"r": 0.1, "g": 0.6, "b": 0.9, "a": 1}, {"r": 1, "g": 0.55, "b": 0.1, "a": 1}
_WHITE = {"r": 1, "g": 1, "b": 1, "a": 1}
_BONES = np.array(STICKS)

_POINT, _COLOUR = object_of(x=NUMBER, y=NUMBER, z=NUMBER), object_of(r=NUMBER, g=NUMBER, b=NUMBER, a=NUMBER)
_LINES = object_of(type=INTEGER, thickness=NUMBER, color=_COLOUR, points=array_of(_POINT))
_LABEL = object_of(pose=object_of(position=_POINT), billboard=BOOLEAN, font_size=NUMBER, color=_COLOUR, text=TEXT)
_ENTITY = object_of(
    timestamp=TIME, frame_id=TEXT, id=TEXT, lifetime=TIME, lines=array_of(_LINES), texts=array_of(_LABEL)
)
SCENE = Schema.of("foxglove.SceneUpdate", object_of(entities=array_of(_ENTITY)))


class Scene:
    """One sensor's people, in the world of the events. They are one entity, so each message replaces the last whole."""

    def __init__(self) -> None:
        self._drawn, self._empty = -math.inf, True
        self._picture: tuple[NDArray, float] | None = None  # the middle and size of the first flat body

    def update(
        self, frame: Frame, utc: float, lifetime: float, activities: Mapping[BodyId, Any]
    ) -> dict[str, Any] | None:
        """The next message, if one is due. `activities` has the `Activity` of each body that was recognized."""
        if 0 <= utc - self._drawn < _STEP or (self._empty and not frame.bodies):
            return None
        self._drawn, self._empty = utc, not frame.bodies
        lines, texts, axes = [], [], _axes(frame)
        for body in frame.bodies:
            if (bones := _BONES[np.isfinite(body.joints[_BONES]).all(axis=(1, 2))]).size:
                points, activity = self._in_world(body.joints[bones.ravel()], axes, frame.pose), activities.get(body.id)
                colour = _UNFAMILIAR if activity and not activity.familiar else _FAMILIAR
                lines.append({"type": _LINE_LIST, "thickness": 0.04, "color": colour, "points": _points(points)})
                [above] = _points(points[:1] + np.array((0, 0, _LABEL_ABOVE)))
                text = {"pose": {"position": above}, "text": _label(body, activity)}
                texts.append({"billboard": True, "font_size": 0.12, "color": _WHITE, **text})
        times = {"timestamp": timestamp(utc), "lifetime": timestamp(lifetime)}
        return {"entities": [{"frame_id": "world", "id": "people", **times, "lines": lines, "texts": texts}]}

    def _in_world(self, joints: NDArray, axes: NDArray, pose: Pose | None) -> NDArray[np.float64]:
        joints = joints.astype(float)
        if is_flat(joints):
            self._picture = self._picture or (joints.mean(axis=0), np.ptp(joints, axis=0).max() or 1.0)
            middle, size = self._picture
            joints = (joints - middle) * _FLAT_SIZE / size + (0, 0, _FLAT_DISTANCE)
        return joints @ axes + ((pose.x, pose.y, pose.z) if pose else 0)


def _axes(frame: Frame) -> NDArray[np.float64]:
    """The world's x, y and z as columns, in the sensor's axes."""
    up = np.array(frame.up if frame.up is not None and any(frame.up) else (0, 1, 0), float)
    x, y, z = up = up / math.hypot(*up)
    ahead = np.array((-z * x, -z * y, 1 - z * z) if abs(z) < 0.999 else (0, -z, y))  # for a sensor facing the floor too
    a, b, c = ahead = ahead / math.hypot(*ahead)
    left, yaw = np.array((y * c - z * b, z * a - x * c, x * b - y * a)), frame.pose.yaw if frame.pose else 0
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([ahead * cos - left * sin, ahead * sin + left * cos, up]).T


def _points(points: NDArray[np.float64]) -> list[dict[str, float]]:
    return [{"x": x, "y": y, "z": z} for x, y, z in points.round(2).tolist()]


def _label(body: Body, activity: Any) -> str:
    if activity and not activity.familiar:
        return f"{body.id}: unfamiliar"
    if activity is None or activity.cluster is None:
        return str(body.id)
    return f"{body.id}: {activity.name or f'activity {activity.cluster}'}"
