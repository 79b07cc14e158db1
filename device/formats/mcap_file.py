"""Our recordings: MCAP files with a JSON message for each frame and each event, and scenes for a viewer.

docs/formats.md describes the format, and mcap_reader.py reads it. The `mcap` library is imported only when needed.
"""

import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ..dating import StreamClock
from ..files import PRIVATE, file_errors
from ..layouts import LAYOUTS
from ..skeleton import Body, Frame, InputError, Native
from . import mcap_events
from .mcap_scene import SCENE, Scene
from .mcap_schemas import FRAME, Schema, nanoseconds
from .series import Series

VERSION = 2
SMALLEST_CAP = 10_000  # bytes

MAGIC = b"\x89MCAP0\r\n"
_PROFILE = "posewords"
_OPENING = len(_PROFILE).to_bytes(4, "little") + _PROFILE.encode()  # the header's first field
_OPENING_AT = len(MAGIC) + 9  # after the header's opcode and length
_INTERVAL = 0.5  # seconds of frames in a chunk, and between two syncs to the disk
_SHARE_OF_A_FILE, _LONGEST_FILE = 0.1, 86_400.0  # of the time for which frames are kept; and in seconds

_encode = msgspec.json.Encoder(enc_hook=lambda numbers: numbers.tolist()).encode  # NaN becomes null


class _Message(NamedTuple):
    """Only a frame has a `sensor`."""

    topic: str
    schema: Schema
    utc: float
    data: bytes
    sensor: str | None = None


def find(path: Path) -> Path | None:
    """The file, if it is one of our recordings."""
    with file_errors(path), path.open("rb") as file:
        opening = file.read(_OPENING_AT + len(_OPENING))
    return path if opening.startswith(MAGIC) and opening[_OPENING_AT:] == _OPENING else None


class Recorder(AbstractContextManager["Recorder"]):
    """Writes frames and their events to a new MCAP file, and syncs it twice a second. No file is ever overwritten.

        with Recorder("kitchen.mcap") as recorder:
            for frame in frames:
                recorder.write(frame, recognizer.update(frame))  # the events may be left out

    With `max_bytes`, it goes on in kitchen.0002.mcap and so on before a file would pass that size, and continues a
    series that is already there. With `keep_files` too, the oldest go once the series would outgrow so many full files.
    With `resume`, it continues a series in any case, and a first file that cannot be made is left for `write` to retry.
    """

    def __init__(
        self, path: str | Path, *, max_bytes: float | None = None, keep_files: int | None = None, resume: bool = False
    ) -> None:
        if max_bytes is not None and not max_bytes >= SMALLEST_CAP:
            raise InputError(f"max size: expected at least {SMALLEST_CAP} bytes, got {max_bytes:g}")
        if keep_files is not None and (max_bytes is None or keep_files < 1):
            raise InputError("keep_files: expected at least 1 file, and a max size for each")
        self.frames = 0
        self.error: str | None = None  # from a failure until frames have reached the disk again
        self._path, self._max_bytes = Path(path), max_bytes
        self._series = Series(self._path, find, max_bytes, keep_files)
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._part: _Part | None = None
        self._unreported: InputError | None = None
        self._clocks: dict[str, StreamClock] = {}  # for each sensor
        self._scenes = defaultdict[str, Scene](Scene)
        self._latest: float | None = None  # the date of the last frame
        with suppress(InputError) if resume else nullcontext(), self._writing():
            self._begin(self._series.next_path() if resume or max_bytes else self._path)
        self._syncing = threading.Thread(target=self._keep_syncing, name="posewords-sync", daemon=True)
        self._syncing.start()

    @property
    def path(self) -> Path:
        """The file that is being written, or was last."""
        return self._path

    def write(self, frame: Frame, events: Iterable[Any] = ()) -> None:
        """Add a frame, and the events that a recognizer made of it.

        A failure, such as a full disk, raises InputError and ends the file, which still replays. The next frame then
        begins the next file of the series.
        """
        data, events, sensor = _frame(frame), list(events), _storable(frame.sensor)
        clock = self._clocks.get(frame.sensor) or self._clocks.setdefault(frame.sensor, StreamClock(frame))
        clock.take(frame)
        utc = self._latest = frame.time + clock.offset
        messages = [message for event in events for message in _of_event(event, utc)]
        activities = {event.body: event for event in events if event.topic == "activity"}
        if scene := self._scenes[sensor].update(frame, utc, clock.pace.gap, activities):
            messages.append(_Message(f"/scene/{sensor}", SCENE, utc, _to_json(scene)))
        self._add([*messages, _Message(f"/posewords/{sensor}", FRAME, utc, data, sensor)])

    def write_events(self, events: Iterable[Any]) -> None:
        """Add events that no frame caused. They are dated by their sensor's last frame, or else by the last of all."""
        for event in events:
            clock = self._clocks.get(getattr(event, "sensor", ""))
            if (utc := clock.time + clock.offset if clock else self._latest) is not None:
                self._add(_of_event(event, utc))

    def expire(self, now: float, seconds: float) -> None:
        """Delete the series' files whose last frames are so old. To that end, the open file is ended in good time."""
        with self._writing():
            began = self._part and self._part.began
            if began and time.monotonic() - began >= min(seconds * _SHARE_OF_A_FILE, _LONGEST_FILE):
                self._finish()
            current = self._part and self._part.path
        with file_errors(self.path):
            self._series.expire(now, seconds, current)

    def close(self) -> None:
        """Finish the file, or remove it if no frame came."""
        if self._closed.is_set():
            return
        self._closed.set()
        self._syncing.join()
        with self._writing():
            self._finish()
            self._report()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add(self, messages: list[_Message]) -> None:
        """They stay together in one file."""
        if self._closed.is_set():
            raise InputError(f"{self.path}: the recorder is closed")
        if not messages:
            return
        with self._writing():
            self._report()
            part, cap = self._part, self._max_bytes
            if part and cap and part.frames and part.size_with(messages) > cap:
                self._finish()
                self._series.filled(part.path)
            part = self._part or self._begin(self._series.next_path())
            self._series.make_room(part.path, part.size_with(messages))
            for message in messages:
                part.add(message)
                self.frames += message.sensor is not None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Nothing may follow a failed write in its file, which would bury half of a chunk there."""
        with self._lock:
            try:
                yield
            except OSError as error:
                if part := self._part:
                    self._part, self.frames = None, self.frames - (part.frames - part.flushed)
                    part.close()
                    self._series.finished(part.path)
                self.error = f"{self.path}: {error.strerror or error}"
                raise InputError(self.error) from None

    def _report(self) -> None:
        """Raise a failure that the syncing thread met."""
        if error := self._unreported:
            self._unreported = None
            raise error

    def _keep_syncing(self) -> None:
        while not self._closed.wait(_INTERVAL):
            try:
                with self._writing():
                    if self._part and self._part.sync():
                        self.error = None
            except InputError as error:
                self._unreported = error

    def _begin(self, path: Path) -> "_Part":
        self._path, self._part = path, (part := _Part(path))
        part.start()
        return part

    def _finish(self) -> None:
        if part := self._part:
            if part.frames:
                part.finish()
                self.error = None
            part.close()
            self._series.finished(part.path)
            self._part = None


class _Part:
    """One file, which replays by itself. `flushed` of its `frames` have left our memory, and `began` is its start."""

    def __init__(self, path: Path) -> None:
        from .mcap_writer import McapWriter

        try:
            self.file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE))  # noqa: SIM115
        except FileExistsError:
            raise OSError("the file exists, and a recording never overwrites one") from None
        self.path, self.frames, self.flushed = path, 0, 0
        self.began: float | None = None
        self._writer = McapWriter(self.file, path.absolute().parent)
        self._schemas: dict[Schema, int] = {}
        self._channels: dict[str, int] = {}
        self._chunk_began: dict[str, float] = {}
        self._unsynced = False
        # Upper bounds on what is still to be written: the open chunk, and the summary that ends the file.
        self._pending, self._summary = 0, 500

    def start(self) -> None:
        self._writer.start(_PROFILE)
        self.file.flush()

    def size_with(self, messages: list[_Message]) -> int:
        """No less than the file's size, if it were finished after these messages."""
        new = {each.topic: _overhead(each) for each in messages if each.topic not in self._channels}
        more = sum(len(each.data) + 300 for each in messages) + 2 * sum(new.values())
        return self.file.tell() + self._pending + self._summary + more + 200

    def add(self, message: _Message) -> None:
        topic, schema, utc, data, sensor = message
        if abs(utc - self._chunk_began.get(topic, utc)) >= _INTERVAL:
            self._close_chunk()
        if topic not in self._channels:
            if schema not in self._schemas:
                self._schemas[schema] = self._writer.register_schema(schema.name, "jsonschema", schema.data)
            about = {} if sensor is None else {"sensor": sensor, "version": str(VERSION)}
            self._channels[topic] = self._writer.register_channel(topic, "json", self._schemas[schema], about)
            self._pending += _overhead(message)
            self._summary += _overhead(message)
        if topic not in self._chunk_began:
            self._pending += 20 if self._chunk_began else 150
            self._summary += 10 if self._chunk_began else 100
            self._chunk_began[topic] = utc
        self._writer.add_message(self._channels[topic], nanoseconds(utc), data)
        self._pending += len(data) + 50
        self.frames += sensor is not None
        self.began, self._unsynced = self.began or time.monotonic(), True

    def sync(self) -> bool:
        """Returns whether there was anything to bring to the disk."""
        if due := self._unsynced:
            self._close_chunk()
            os.fsync(self.file.fileno())
            self._unsynced = False
        return due

    def finish(self) -> None:
        self._close_chunk()
        self._writer.finish()
        self.file.flush()
        os.fsync(self.file.fileno())

    def close(self) -> None:
        """A file that holds no frame is removed."""
        for each in (self.file, self._writer):
            with suppress(OSError):
                each.close()
        if not self.flushed:
            with suppress(OSError):
                self.path.unlink()

    def _close_chunk(self) -> None:
        self._writer.flush()
        self.flushed = self.frames
        if self._chunk_began:
            self._chunk_began, self._pending = {}, 0


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _to_json(message: dict[str, Any]) -> bytes:
    try:
        return _encode(message)
    except UnicodeEncodeError:  # a name from a file's name that is not UTF-8
        return _encode(_mended(message))


def _mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mended(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_mended, value))
    return _storable(value) if isinstance(value, str) else value


def _overhead(message: _Message) -> int:
    """An upper bound on the bytes of its schema's record and its channel's, which may name the sensor twice."""
    return 150 + len(message.schema.name) + len(message.schema.data) + 2 * len(message.topic.encode())


def _of_event(event: Any, utc: float) -> list[_Message]:
    if event.topic not in mcap_events.TOPICS:
        return []
    return [_Message(topic, schema, utc, _to_json(each)) for topic, schema, each in mcap_events.messages(event, utc)]


def _frame(frame: Frame) -> bytes:
    if not all(map(math.isfinite, (frame.time, *(() if frame.up is None else frame.up), *(frame.pose or ())))):
        raise InputError(f"sensor {frame.sensor}: expected a finite time, up and pose at time {frame.time}")
    message: dict[str, Any] = {"time": float(frame.time), "bodies": [_body(body) for body in frame.bodies]}
    if frame.up is not None:
        message["up"] = frame.up
    if frame.pose is not None:
        message["pose"] = frame.pose._asdict()
    return _to_json(message)


def _body(body: Body) -> dict[str, Any]:
    layout, joints, confidence = _native(body)
    fields = {"id": body.id, "layout": layout, "joints": joints}
    return fields if confidence is None else fields | {"confidence": confidence}


def _native(body: Body) -> Native:
    """The sensor's own joints if their layout makes this very body of them again, or else ours."""
    if (native := body.native) and native.layout in LAYOUTS:
        with suppress(InputError):
            again = LAYOUTS[native.layout].body(body.id, native.joints, native.confidence)
            if np.array_equal(again.joints, body.joints, equal_nan=True):
                return native
    return Native("body15", body.joints, body.confidence)
