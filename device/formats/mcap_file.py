"""Our recordings: MCAP files with a channel for each sensor and a JSON message for each frame.

docs/formats.md describes the format, and mcap_reader.py reads it. The `mcap` library is imported only when needed.
"""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..dating import StreamClock
from ..files import PRIVATE, file_errors
from ..layouts import LAYOUTS
from ..skeleton import Body, Frame, InputError, Native, Pose
from .series import Series

VERSION = 1
SMALLEST_CAP = 10_000  # bytes

MAGIC = b"\x89MCAP0\r\n"
_PROFILE = "posewords"
_OPENING = len(_PROFILE).to_bytes(4, "little") + _PROFILE.encode()  # the header's first field
_OPENING_AT = len(MAGIC) + 9  # after the header's opcode and length
_INTERVAL = 0.5  # seconds of frames in a chunk, and between two syncs to the disk
_SHARE_OF_A_FILE, _LONGEST_FILE = 0.1, 86_400.0  # of the time for which frames are kept; and in seconds

_to_json = msgspec.json.Encoder(enc_hook=lambda numbers: numbers.tolist()).encode  # NaN becomes null
_NUMBERS = {"type": "array", "items": {"type": ["number", "null"]}}
_BODY = {
    "id": {"type": ["integer", "string"]},
    "layout": {"type": "string"},
    "joints": {"type": "array", "items": _NUMBERS},
    "confidence": _NUMBERS,
}
_FRAME = {
    "time": {"type": "number"},
    "bodies": {"type": "array", "items": {"type": "object", "properties": _BODY}},
    "up": _NUMBERS,
    "pose": {"type": "object", "properties": {key: {"type": "number"} for key in Pose._fields}},
}
_SCHEMA = _to_json({"type": "object", "properties": _FRAME})


def find(path: Path) -> Path | None:
    """The file, if it is one of our recordings."""
    with file_errors(path), path.open("rb") as file:
        opening = file.read(_OPENING_AT + len(_OPENING))
    return path if opening.startswith(MAGIC) and opening[_OPENING_AT:] == _OPENING else None


class Recorder(AbstractContextManager["Recorder"]):
    """Writes frames to a new MCAP file, and syncs it to the disk twice a second. No file is ever overwritten.

        with Recorder("kitchen.mcap") as recorder:
            for frame in frames:
                recorder.write(frame)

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
        with suppress(InputError) if resume else nullcontext(), self._writing():
            self._begin(self._series.next_path() if resume or max_bytes else self._path)
        self._syncing = threading.Thread(target=self._keep_syncing, name="posewords-sync", daemon=True)
        self._syncing.start()

    @property
    def path(self) -> Path:
        """The file that is being written, or was last."""
        return self._path

    def write(self, frame: Frame) -> None:
        """Add a frame. A failure, such as a full disk, raises InputError and ends the file, which still replays.

        The next frame then begins the next file of the series.
        """
        if self._closed.is_set():
            raise InputError(f"{self.path}: the recorder is closed")
        data = _message(frame)
        clock = self._clocks.get(frame.sensor) or self._clocks.setdefault(frame.sensor, StreamClock(frame))
        clock.take(frame)
        utc = frame.time + clock.offset
        with self._writing():
            self._report()
            part, cap = self._part, self._max_bytes
            if part and cap and part.messages and part.size_with(frame.sensor, data) > cap:
                self._finish()
                self._series.filled(part.path)
            part = self._part or self._begin(self._series.next_path())
            self._series.make_room(part.path, part.size_with(frame.sensor, data))
            part.add(frame.sensor, utc, data)
            self.frames += 1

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

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Nothing may follow a failed write in its file, which would bury half of a chunk there."""
        with self._lock:
            try:
                yield
            except OSError as error:
                if part := self._part:
                    self._part, self.frames = None, self.frames - (part.messages - part.flushed)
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
            if part.messages:
                part.finish()
                self.error = None
            part.close()
            self._series.finished(part.path)
            self._part = None


class _Part:
    """One file, which replays by itself. `flushed` of its `messages` have left our memory, and the first `began`."""

    def __init__(self, path: Path) -> None:
        from mcap.writer import Writer

        try:
            self.file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE))  # noqa: SIM115
        except FileExistsError:
            raise OSError("the file exists, and a recording never overwrites one") from None
        self.path, self.messages, self.flushed = path, 0, 0
        self.began: float | None = None
        self._writer = Writer(self.file)
        self._channels: dict[str, int] = {}
        self._chunk_began: dict[str, float] = {}
        self._synced = 0
        # Upper bounds on what is still to be written: the open chunk, and the summary that ends the file.
        self._pending, self._summary = len(_SCHEMA) + 100, len(_SCHEMA) + 500

    def start(self) -> None:
        self._writer.start(_PROFILE)
        self.file.flush()
        self._schema = self._writer.register_schema("posewords.Frame", "jsonschema", _SCHEMA)

    def size_with(self, sensor: str, data: bytes) -> int:
        """No less than the file's size, if it were finished after one more message."""
        return self.file.tell() + self._pending + self._summary + len(data) + 2 * _overhead(sensor) + 500

    def add(self, sensor: str, utc: float, data: bytes) -> None:
        if sensor not in self._channels:
            about = {"sensor": _storable(sensor), "version": str(VERSION)}
            topic = f"/posewords/{about['sensor']}"
            self._channels[sensor] = self._writer.register_channel(topic, "json", self._schema, about)
            self._pending += _overhead(sensor)
            self._summary += _overhead(sensor)
        if abs(utc - self._chunk_began.get(sensor, utc)) >= _INTERVAL:
            self._close_chunk()
        if sensor not in self._chunk_began:
            self._chunk_began[sensor] = utc
            self._pending += 150
            self._summary += 100
        nanoseconds = int(min(max(utc * 1e9, 0), 2**63))
        self._writer.add_message(self._channels[sensor], nanoseconds, data, nanoseconds)
        self._pending += len(data) + 50
        self.messages += 1
        self.began = self.began or time.monotonic()

    def sync(self) -> bool:
        """Returns whether there was anything to bring to the disk."""
        if due := self._synced != self.messages:
            self._close_chunk()
            os.fsync(self.file.fileno())
            self._synced = self.messages
        return due

    def finish(self) -> None:
        self._close_chunk()
        self._writer.finish()
        self.file.flush()
        os.fsync(self.file.fileno())

    def close(self) -> None:
        """A file that holds no frame is removed."""
        with suppress(OSError):
            self.file.close()
        if not self.flushed:
            with suppress(OSError):
                self.path.unlink()

    def _close_chunk(self) -> None:
        self._writer.flush()
        self.flushed = self.messages
        if self._chunk_began:
            self._chunk_began, self._pending = {}, 0


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _overhead(sensor: str) -> int:
    """An upper bound on the bytes of a channel's record, which names the sensor twice."""
    return 100 + 12 * len(sensor)


def _message(frame: Frame) -> bytes:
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
    fields = {"id": _storable(body.id) if isinstance(body.id, str) else body.id, "layout": layout, "joints": joints}
    return fields if confidence is None else fields | {"confidence": confidence}


def _native(body: Body) -> Native:
    """The sensor's own joints if their layout makes this very body of them again, or else ours."""
    if (native := body.native) and native.layout in LAYOUTS:
        with suppress(InputError):
            again = LAYOUTS[native.layout].body(body.id, native.joints, native.confidence)
            if np.array_equal(again.joints, body.joints, equal_nan=True):
                return native
    return Native("body15", body.joints, body.confidence)
