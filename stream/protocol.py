"""Version 1 of the wire protocol, as docs/protocol.md describes it: all encoding, and all checks on what arrives."""

import math
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from time import monotonic
from typing import Annotated, Any, TypeVar

import msgpack
import msgspec
import numpy as np
from msgspec import Meta, Struct

from ..device.layouts import Layout, find_layout
from ..device.skeleton import Body, Frame, InputError, Pose, brief
from ..models.events import (
    Activity,
    Anomaly,
    ClusterChange,
    Episode,
    Event,
    Furniture,
    Novel,
    Pointing,
    Posture,
    Presence,
    Ray,
    Unusual,
)
from ..models.validation import converted, unexpected
from .events import End, Skeleton, Status

VERSION = 1
HOST = "127.0.0.1"
PORT = 5577
COMMANDS, FRAMES, EVENTS, CONSOLE = range(4)  # what each socket adds to the service's port
MAX_PORT = 65535 - CONSOLE
HEARTBEAT = 1.0  # seconds between status events
LINK_TIMEOUT = 3.0  # seconds of silence, after which a client or a sender takes its link for lost
PEER_TIMEOUT = 6.0  # seconds of silence, after which the service hangs up on a peer
PINGING = b"heartbeat/"  # a command socket whose routing id begins like this promises to send heartbeats
WELCOME = b"welcome/"  # a subscription that begins like this is answered under its own topic

MAX_MESSAGE = 256 * 1024  # bytes; 64 bodies of 33 joints, as nested doubles with confidence, take 80 KiB
MAX_TRANSPORT = 4 * MAX_MESSAGE  # past this ZeroMQ drops the connection, and we never see the message
MAX_ITEMS = 4096  # in one array or map of a command
MAX_BODIES = 64  # in one frame
MAX_SENSORS = 1024  # live at once
MAX_TEXT = 255  # characters in a sensor's name, a body's id, an op or a request_id
MAX_POSE = 1e8  # metres or radians; map grids such as UTM reach 1e7
MAX_INBOX = 32  # messages that wait on our side of a connection, each of which can pin one of ZeroMQ's 8 KiB buffers
MAX_BACKLOG = 10_000  # events that wait for one subscriber, on each side of its connection

TOPICS: dict[str, type[Event]] = {
    kind.topic: kind
    for kind in (
        Activity, Episode, Pointing, Novel, Unusual, Anomaly, Presence, Furniture, ClusterChange, Posture, Skeleton,
        Status, End,
    )
}  # fmt: skip
ON_DEMAND = (Posture.topic, Skeleton.topic)

Message = dict[str, Any]
Text = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT)]
Identifier = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | Text  # an integer must fit the model file
Coordinate = Annotated[float, Meta(ge=-MAX_POSE, le=MAX_POSE)]
_Side = Annotated[float, Meta(ge=0.01, le=1e5)]  # of a picture
Reading = Annotated[float, Meta(ge=-1e12, le=1e12)]  # of a steady clock, in seconds
E = TypeVar("E", bound=Event)


class BadVersion(InputError):
    """A message of another version of the protocol."""

    code = "bad_version"


class BadFrame(InputError):
    """A frame that cannot be used, from a sensor whose name could be read."""

    def __init__(self, sensor: str, cause: str) -> None:
        super().__init__(f"sensor {sensor}: {cause}")
        self.sensor, self.cause = sensor, cause


class ServiceError(RuntimeError):
    """The service refused a command or could not be reached. `code` says why, for programs."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class ServiceTimeout(ServiceError, TimeoutError):
    """The service was silent for too long. The client or sender can still be used, and reconnects by itself."""

    def __init__(self, host: str, port: int, seconds: float) -> None:
        advice = "is `posewords serve` running there? If it has keys, give --keys"
        super().__init__(f"no answer from a service at {host}:{port} within {seconds:g} s: {advice}", "timeout")


# Any message


def encode(message: Message) -> bytes:
    """A message as bytes, with the version added."""
    packer = msgpack.Packer(default=_plain, unicode_errors="backslashreplace", buf_size=1024)
    return packer.pack({"v": VERSION, **message})


def decode(data: bytes) -> Message:
    """A message for the service, within the limits. Its version is left for `check_version`."""
    if len(data) > MAX_MESSAGE:
        raise InputError(f"message: expected at most {MAX_MESSAGE} bytes, got {len(data)}")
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
        raise BadVersion(*unexpected("v", f"protocol version {VERSION}", version).args)


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"cannot send {brief(value)}")


def _unpacked(data: bytes, items: int) -> Message:
    try:
        message = msgpack.unpackb(data, max_array_len=items, max_map_len=items)
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException) as error:
        cause = str(error) or type(error).__name__
        raise InputError(f"message: expected one msgpack map, got {brief(data)} ({cause})") from None
    if type(message) is not dict:
        raise unexpected("message", "one msgpack map", message)
    return message


# Frames


class WirePose(Struct):
    """Where a sensor stands, as a frame or a command gives it."""

    x: Coordinate
    y: Coordinate
    yaw: Coordinate
    z: Coordinate | None = None

    def pose(self) -> Pose:
        return Pose(self.x, self.y, self.yaw, self.z or 0.0)


class _Body(Struct, gc=False):
    id: Identifier
    joints: bytes | list[list[float | None]]  # the layout checks their shape and range
    confidence: bytes | list[float] | None = None


class _Dating(Struct):
    utc: Annotated[float, Meta(ge=0, le=1e10)] | None = None
    recording: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None


class WireFrame(Struct):
    """A frame as it was sent. Its bodies have cost little so far, in case it is shed."""

    v: Annotated[float, Meta(ge=VERSION, le=VERSION)]
    sensor: Text
    layout: Text
    time: float
    bodies: Annotated[list[_Body], Meta(max_length=MAX_BODIES)]
    up: tuple[float, float, float] | None = None
    pose: WirePose | None = None
    dating: _Dating | None = None
    picture: tuple[_Side, _Side] | None = None
    end: bool | None = None

    def frame(self) -> Frame:
        """Mapped onto body15. Raises BadFrame."""
        try:
            layout, aspect = find_layout(self.layout), self.picture and self.picture[0] / self.picture[1]
            if len(self.bodies) > 1 and len({body.id for body in self.bodies}) < len(self.bodies):
                raise unexpected("bodies", "a different id for each", [body.id for body in self.bodies])
            bodies = [_body(body, layout, aspect) for body in self.bodies]
            up, pose = self.up and layout.direction(self.up), self.pose and self.pose.pose()
        except InputError as error:
            raise BadFrame(self.sensor, str(error)) from None
        utc, recording = (self.dating.utc, self.dating.recording) if self.dating else (None, None)
        return Frame(self.sensor, self.time, bodies, up, pose, utc, recording)


class Stamp(Struct):
    """What a frame or an end may say of its sending: by whom, as which of their messages, and when on their clock."""

    sender: Text | None = None
    seq: Annotated[int, Meta(ge=1)] | None = None
    sent: Reading | None = None


_FLOAT = np.dtype("<f4")
_MODEST = bytes(byte for byte in range(256) if byte & 0x7F < 0x47)  # the last byte of any float32 within ±32,768
_decode_frame = msgspec.msgpack.Decoder(WireFrame).decode
_decode_stamp = msgspec.msgpack.Decoder(Stamp).decode


def decode_stamp(data: bytes) -> Stamp:
    """An empty one if it cannot be read, since a sender may use those keys for something else."""
    try:
        return _decode_stamp(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return Stamp()


def encode_frame(frame: Frame, stamp: Message | None = None) -> bytes:
    """A frame in layout body15, with its joints as bytes so that they arrive unchanged."""
    sensor, time, up, pose = _sensor(frame.sensor), frame.time, frame.up, frame.pose and frame.pose._asdict()
    bodies = [
        {
            "id": body.id,
            "joints": body.joints.astype("<f4").tobytes(),
            "confidence": None if body.confidence is None else body.confidence.astype("<f4").tobytes(),
        }
        for body in frame.bodies
    ]
    message = {"sensor": sensor, "time": time, "layout": "body15", "bodies": bodies, "up": up, "pose": pose}
    if frame.utc is not None or frame.recording is not None:
        message["dating"] = {"utc": frame.utc, "recording": frame.recording}
    return encode(message | (stamp or {}))


def encode_end(sensor: str, stamp: Message | None = None) -> bytes:
    """The message that ends a sensor's stream."""
    return encode({"sensor": _sensor(sensor), "end": True} | (stamp or {}))


def decode_frame(data: bytes) -> WireFrame | End:
    """What a sender pushed. Raises InputError, naming the sensor if that much can be read."""
    try:
        frame = _decode_frame(data) if len(data) <= MAX_MESSAGE else None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        frame = None
    if frame is None or frame.end:
        return _decode_end(decode(data))
    if not math.isfinite(frame.time):
        raise BadFrame(frame.sensor, str(unexpected("time", "a finite number", frame.time)))
    return frame


def _decode_end(message: Message) -> End:
    """A message that is no frame must end a stream. Otherwise this raises the reason why it is no frame."""
    check_version(message)
    sensor = _sensor(message.get("sensor"))
    if message.get("end") is True:
        return End(sensor, frames=0)  # the service counts them
    try:
        converted("", message, WireFrame)
    except InputError as error:
        raise BadFrame(sensor, str(error)) from None
    raise BadFrame(sensor, "message: expected a map with each key once, and all keys as text")


def _sensor(name: object) -> str:
    """Only a doubtful name goes to msgspec, which would add a microsecond to every frame that is sent."""
    return name if type(name) is str and 0 < len(name) <= MAX_TEXT else converted("sensor", name, Text)


def _body(body: _Body, layout: Layout, aspect: float | None) -> Body:
    """A whole skeleton in our own layout needs no mapping, and its bytes show that sooner than its numbers do."""
    given = body.joints
    if layout.is_ours and type(given) is bytes and len(given) == 180 and not given[3::4].translate(None, _MODEST):
        if (sure := body.confidence) is not None:
            sure = np.asarray(layout.checked(_floats("confidence", sure, (15,))), np.float32)
        return Body.over(body.id, np.ndarray((15, 3), _FLOAT, given), sure)
    count = len(layout.names)
    joints = _floats("joints", body.joints, (count, 2 if layout.flat and len(body.joints) != 12 * count else 3))
    return layout.body(body.id, joints, _floats("confidence", body.confidence, (count,)), aspect)


def _floats(field: str, value: bytes | list | None, shape: tuple[int, ...]) -> Any:
    """Bytes as an array of this shape, and anything else as it came."""
    if type(value) is not bytes:
        return value
    if len(value) != (size := 4 * math.prod(shape)):
        raise unexpected(field, f"{size} bytes of float32 for {shape[0]} joints", len(value))
    return np.ndarray(shape, _FLOAT, value)


# Events

_encode_event = msgspec.msgpack.Encoder(enc_hook=_plain).encode


def event_fields(event: Event) -> Message:
    """An event's fields by name."""
    return {name: getattr(event, name) for name in event.__match_args__}


def encode_event(event: Event, seq: int, instance: str, replay: bool = False) -> bytes:
    """The body that is published under the event's topic."""
    values, envelope = _envelope(type(event))
    message = envelope(*values(event), VERSION, seq, instance, monotonic(), replay)
    try:
        return _encode_event(message)
    except UnicodeError:  # a name with a lone surrogate, as from a file's name, which msgspec refuses
        return encode(
            {key: value for key, value in msgspec.structs.asdict(message).items() if key != "replay" or value}
        )


@cache
def _envelope(kind: type[Event]) -> tuple[Callable[[Event], tuple], type[Struct]]:
    """How to take the values of one kind of event, and the map in which they are sent."""
    own = *kind.__match_args__, "age"
    keys = [*own, "v", "seq", "instance", "clock", ("replay", bool, False)]
    return attrgetter(*own), msgspec.defstruct(kind.__name__, keys, omit_defaults=True, gc=False)


def build_event(kind: type[E], message: Message) -> E:
    """The event that a decoded message stands for. Unknown keys are ignored."""
    values: Message = {name: message.get(name) for name in kind.__match_args__}
    for name in ("position", "world_position"):
        if values.get(name) is not None:
            values[name] = tuple(values[name])
    if values.get("pointing") is not None:
        values["pointing"] = Ray(*map(tuple, values["pointing"]))
    return kind(**values, age=message.get("age", 0.0))
