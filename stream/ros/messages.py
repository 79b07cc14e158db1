"""ROS's standard messages, as nested maps of their fields. Axes are ROS's: x forward, y left and z up."""

import colorsys
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from ...device.skeleton import STICKS
from ..protocol import Message

Fields = dict[str, Any]
Vector = Sequence[float]

OK, WARN, ERROR = b"\x00", b"\x01", b"\x02"  # levels of a DiagnosticStatus
_LINE_LIST, _TEXT_VIEW_FACING = 5, 9  # types of a Marker
_LIFETIME = {"sec": 0, "nanosec": 500_000_000}  # so that whoever leaves disappears
_GOLDEN = 0.618  # of a turn between the hues of two clusters


def text(message: Message) -> Fields:
    """A std_msgs/String of JSON, which has null for NaN."""
    return {"data": msgspec.json.encode(message).decode()}


def header(seconds: float, frame_id: str = "") -> Fields:
    sec, nanosec = divmod(round(min(max(seconds, 0), 2**31 - 1) * 1e6) * 1000, 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame_id}


def from_sensor(position: Vector) -> Vector:
    """A position in a sensor's axes, which are left, up and forward."""
    left, up, forward = position
    return forward, left, up


def pose(position: Vector, yaw: float = 0.0, pitch: float = 0.0) -> Fields:
    """A geometry_msgs/Pose. A pitch above 0 looks down."""
    (cy, sy), (cp, sp) = ((math.cos(angle / 2), math.sin(angle / 2)) for angle in (yaw, pitch))
    return {"position": _point(position), "orientation": {"x": -sy * sp, "y": cy * sp, "z": sy * cp, "w": cy * cp}}


def ray(origin: Vector, direction: Vector) -> Fields:
    """A geometry_msgs/Pose whose x axis is the direction."""
    x, y, z = direction
    return pose(origin, math.atan2(y, x), math.atan2(-z, math.hypot(x, y)))


def figure(header: Fields, joints: Sequence[Vector], activity: Message) -> Fields:
    """A visualization_msgs/MarkerArray of one body's seen bones, with its activity beside its first seen joint."""
    seen = {index: _point(joint) for index, joint in enumerate(joints) if math.isfinite(sum(joint))}
    points = [seen[end] for bone in STICKS if seen.keys() >= set(bone) for end in bone]
    if not points:
        return {"markers": []}
    cluster = activity["cluster"]
    r, g, b = (0.7, 0.7, 0.7) if cluster is None else colorsys.hsv_to_rgb(cluster * _GOLDEN % 1, 0.6, 1.0)
    unnamed = "furniture" if activity["furniture"] else "unknown" if cluster is None else f"#{cluster}"
    shared = {"header": header, "ns": f"{activity['sensor']}/{activity['body']}", "lifetime": _LIFETIME}
    shared["color"] = {"r": r, "g": g, "b": b, "a": 1.0}
    bones = {"id": 0, "type": _LINE_LIST, "scale": {"x": 0.03}, "points": points}
    label = {"id": 1, "type": _TEXT_VIEW_FACING, "scale": {"z": 0.15}, "text": activity["name"] or unnamed}
    return {
        "markers": [shared | bones, shared | label | {"pose": {"position": points[0] | {"z": points[0]["z"] + 0.3}}}]
    }


def diagnostics(node: str, status: Message) -> Iterator[Fields]:
    """A diagnostic_msgs/DiagnosticStatus for the service, and one for each sensor whose stream has not ended."""
    sensors = {name: sensor for name, sensor in status["sensors"].items() if sensor["state"] != "ended"}
    problems = [
        (ERROR, status["save_error"]),
        (ERROR, status["learn_error"]),
        (ERROR, (status["recording"] or {}).get("error")),
        (WARN, not any(sensor["state"] == "live" for sensor in sensors.values()) and "no sensor is live"),
        (WARN, status["load"] > 0.9 and "overloaded"),
    ]
    keys = "uptime frozen frames dropped rejected last_error load clusters episodes unacknowledged"
    yield diagnostic(f"{node}: service", problems, {key: status[key] for key in keys.split()})
    for name, sensor in sensors.items():
        state = sensor["state"]
        trouble = state != "live" and ": ".join(filter(None, (state, sensor["error"])))
        problems = [(WARN if state == "starting" else ERROR, trouble), (WARN, sensor["behind"] > 0.5 and "behind")]
        yield diagnostic(f"{node}: sensor {name}", problems, sensor) | {"hardware_id": name}


def diagnostic(name: str, problems: Iterable[tuple[bytes, Any]], values: Message) -> Fields:
    """A diagnostic_msgs/DiagnosticStatus that tells of the first problem that has a text."""
    level, message = next((problem for problem in problems if problem[1]), (OK, "OK"))
    pairs = [{"key": key, "value": str(value)} for key, value in values.items() if value is not None]
    return {"name": name, "hardware_id": "posewords", "level": level, "message": message, "values": pairs}


def _point(position: Vector) -> Fields:
    x, y, z = map(float, position)
    return {"x": x, "y": y, "z": z}
