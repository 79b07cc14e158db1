"""Version 1 of the wire protocol, as docs/protocol.md describes it: all encoding, and all checks on what arrives."""

import math
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgpack
import numpy as np

from ..device.layouts import Layout, find_layout
from ..device.skeleton import Body, Frame, InputError, Pose, brief
from ..models.events import Activity, ClusterChange, Episode, Event, Novel, Posture, Presence, Unusual
from .events import End, Skeleton, Status

VERSION = 1
HOST = "127.0.0.1"
PORT = 5577
COMMANDS, FRAMES, EVENTS, CONSOLE = range(4)  # what each socket adds to the service's port
MAX_PORT = 65535 - CONSOLE
HEARTBEAT = 1.0  # seconds between status events
WELCOME = b"welcome/"  # a subscription that begins like this is answered under its own topic

MAX_MESSAGE = 256 * 1024  # bytes; 64 bodies of 33 joints, as nested doubles with confidence, take 80 KiB
MAX_TRANSPORT = 4 * MAX_MESSAGE  # past this ZeroMQ drops the connection, and we never see the message
MAX_ITEMS = 4096  # in one array or map
MAX_BODIES = 64  # in one frame
MAX_SENSORS = 256  # live at once
MAX_TEXT = 255  # characters in a sensor's name, a body's id, an op or a request_id
MAX_POSE = 1e8  # metres or radians; map grids such as UTM reach 1e7
MAX_INBOX = 128  # frames or commands that wait on our side of one connection; then its sender must wait
MAX_BACKLOG = 10_000  # events that wait for one subscriber, on each side of its connection

TOPICS: dict[str, type[Event]] = {
    kind.topic: kind
    for kind in (Activity, Episode, Novel, Unusual, Presence, ClusterChange, Posture, Skeleton, Status, End)
}
ON_DEMAND = (Posture.topic, Skeleton.topic)

Message = dict[str, Any]
E = TypeVar("E", bound=Event)


class Refusal(InputError):
    """A message that cannot be used, with the `code` under which a command's reply reports it."""

    def __init__(self, message: str, code: str = "bad_request") -> None:
        super().__init__(message)
        self.code = code


class BadFrame(Refusal):
    """A frame that cannot be used, from a sensor whose name could be read."""

    def __init__(self, sensor: str, cause: str) -> None:
        super().__init__(f"sensor {sensor}: {cause}")
        self.sensor, self.cause = sensor, cause


class EndOfStream(NamedTuple):
    """A sensor will send no more frames."""

    sensor: str
    error: str | None = None


def unexpected(field: str, expected: str, value: object, code: str = "bad_request") -> Refusal:
    """The error for a field that holds the wrong thing."""
    return Refusal(f"{field}: expected {expected}, got {'nothing' if value is None else brief(value)}", code)


# Any message


def encode(message: Message) -> bytes:
    """A message as bytes, with the version added."""
    return packer()({"v": VERSION, **message})


def decode(data: bytes) -> Message:
    """A message for the service, within the limits. Its version is left for `check_version`."""
    if len(data) > MAX_MESSAGE:
        raise Refusal(f"message: expected at most {MAX_MESSAGE} bytes, got {len(data)}")
    return _unpacked(data, MAX_ITEMS)


def decode_answer(data: bytes) -> Message:
    """A reply or an event from the service, which may be of any size."""
    message = _unpacked(data, len(data))
    check_version(message)
    return message


def check_version(message: Message) -> None:
    """Refuse a message of any other version."""
    version = message.get("v")
    if version != VERSION or version is True:
        raise unexpected("v", f"protocol version {VERSION}", version, "bad_version")


def packer() -> Callable[[Message], bytes]:
    """Turns messages into bytes, for one thread."""
    return msgpack.Packer(default=_plain, unicode_errors="backslashreplace", buf_size=1024).pack


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"cannot send {brief(value)}")


def _unpacked(data: bytes, items: int) -> Message:
    try:
        message = msgpack.unpackb(data, max_array_len=items, max_map_len=items)
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException) as error:
        cause = str(error) or type(error).__name__
        raise Refusal(f"message: expected one msgpack map, got {brief(data)} ({cause})") from None
    if type(message) is not dict:
        raise unexpected("message", "one msgpack map", message)
    return message


# Fields


def text(field: str, value: object) -> str:
    """A short string that is not empty."""
    if type(value) is str and 0 < len(value) <= MAX_TEXT:
        return value
    raise unexpected(field, f"a string of 1 to {MAX_TEXT} characters", value)


def identifier(field: str, value: object) -> int | str:
    """A short string, or an integer that the model file can hold."""
    if (type(value) is int and -(2**63) <= value < 2**63) or (type(value) is str and 0 < len(value) <= MAX_TEXT):
        return value
    raise unexpected(field, f"a 64-bit integer or a string of 1 to {MAX_TEXT} characters", value)


def number(field: str, value: object) -> float:
    """A finite number."""
    if (type(value) is float or type(value) is int) and math.isfinite(value):
        return float(value)
    raise unexpected(field, "a finite number", value)


def flag(field: str, value: object) -> bool:
    """True or false."""
    if type(value) is bool:
        return value
    raise unexpected(field, "true or false", value)


# Frames


def encode_frame(frame: Frame) -> bytes:
    """A frame in layout body15, with its joints as bytes so that they arrive unchanged."""
    message: Message = {"sensor": text("sensor", frame.sensor), "time": frame.time, "layout": "body15"}
    message["bodies"] = [
        {
            "id": body.id,
            "joints": body.joints.astype("<f4").tobytes(),
            "confidence": None if body.confidence is None else body.confidence.astype("<f4").tobytes(),
        }
        for body in frame.bodies
    ]
    if frame.up is not None:
        message["up"] = frame.up
    if frame.pose is not None:
        message["pose"] = frame.pose._asdict()
    return encode(message)


def encode_end(sensor: str) -> bytes:
    """The message that ends a sensor's stream."""
    return encode({"sensor": text("sensor", sensor), "end": True})


def decode_frame(data: bytes, stale: Callable[[str, float], bool] | None = None) -> Frame | EndOfStream | None:
    """What a sender pushed, mapped onto body15. Raises InputError, naming the sensor if that much can be read.

    If its sensor and time are `stale`, the answer is None, and the bodies cost nothing.
    """
    message = decode(data)
    check_version(message)
    sensor = text("sensor", message.get("sensor"))
    try:
        end, up, pose = message.get("end"), message.get("up"), message.get("pose")
        if end is not None and flag("end", end):
            return EndOfStream(sensor)
        layout, time = find_layout(text("layout", message.get("layout"))), number("time", message.get("time"))
        if stale and stale(sensor, time):
            return None
        return Frame(
            sensor,
            time,
            _bodies(message.get("bodies"), layout),
            None if up is None else _up(up, layout),
            None if pose is None else decode_pose(pose),
        )
    except InputError as error:
        raise BadFrame(sensor, str(error)) from None


def _bodies(value: object, layout: Layout) -> list[Body]:
    if type(value) is not list or len(value) > MAX_BODIES:
        raise unexpected("bodies", f"an array of at most {MAX_BODIES} maps", value)
    bodies = [_body(item, layout) for item in value]
    if len(bodies) > 1 and len({body.id for body in bodies}) < len(bodies):
        raise unexpected("bodies", "a different id for each", [body.id for body in bodies])
    return bodies


def _body(value: object, layout: Layout) -> Body:
    if type(value) is not dict:
        raise unexpected("bodies", "maps with id and joints", value)
    count, confidence = len(layout.names), value.get("confidence")
    return layout.body(
        identifier("id", value.get("id")),
        _floats("joints", value.get("joints"), (count, 3)),
        None if confidence is None else _floats("confidence", confidence, (count,)),
    )


def _floats(field: str, value: object, shape: tuple[int, ...]) -> Any:
    """An array as it came, for the layout to check, or bytes as an array of this shape."""
    if type(value) is list:
        return value
    size = 4 * math.prod(shape)
    if type(value) is not bytes:
        raise unexpected(field, f"an array, or {size} bytes of float32", value)
    if len(value) != size:
        raise Refusal(f"{field}: expected {size} bytes of float32 for {shape[0]} joints, got {len(value)}")
    return np.ndarray(shape, "<f4", value)


def _up(value: object, layout: Layout) -> tuple[float, float, float]:
    if type(value) is not list or len(value) != 3 or not any(value):
        raise unexpected("up", "a direction of 3 numbers", value)
    return layout.direction([number("up", part) for part in value])


def decode_pose(value: object) -> Pose:
    """Where a sensor stands, from a frame or a command."""
    if type(value) is not dict:
        raise unexpected("pose", "a map with x, y, yaw and optionally z", value)
    x, y, yaw = (number(f"pose.{key}", value.get(key)) for key in ("x", "y", "yaw"))
    z = 0.0 if value.get("z") is None else number("pose.z", value["z"])
    if max(abs(x), abs(y), abs(yaw), abs(z)) > MAX_POSE:
        raise unexpected("pose", f"metres and radians within {MAX_POSE:g}", value)
    return Pose(x, y, yaw, z)


# Events


def event_fields(event: Event) -> Message:
    """An event's fields by name."""
    return {name: getattr(event, name) for name in _field_names(type(event))}


def encode_event(event: Event, seq: int, instance: str, pack: Callable[[Message], bytes]) -> bytes:
    """The body that is published under the event's topic. `pack` is the calling thread's `packer`."""
    message = event_fields(event)
    message["v"], message["seq"], message["instance"] = VERSION, seq, instance
    return pack(message)


def build_event(kind: type[E], message: Message) -> E:
    """The event that a decoded message stands for. Unknown keys are ignored."""
    values: Message = {name: message.get(name) for name in _field_names(kind)}
    if values.get("position") is not None:
        values["position"] = tuple(values["position"])
    return kind(**values)


@cache
def _field_names(kind: type[Event]) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))
