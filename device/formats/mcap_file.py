"""Our recordings: MCAP files with a channel for each sensor and a JSON message for each frame.

docs/formats.md describes the format, and mcap_reader.py reads it. The `mcap` library is imported only when needed.
"""

import math
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..files import file_errors
from ..layouts import LAYOUTS
from ..skeleton import Body, Frame, InputError, Native, Pose

VERSION = 1
SMALLEST_CAP = 10_000  # bytes

MAGIC = b"\x89MCAP0\r\n"
_PROFILE = "posewords"
_OPENING = len(_PROFILE).to_bytes(4, "little") + _PROFILE.encode()  # the header's first field
_OPENING_AT = len(MAGIC) + 9  # after the header's opcode and length
_INTERVAL = 0.5  # seconds of frames in a chunk, and between two syncs to the disk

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
    series that is already there. With `keep_files` too, only the newest so many of the series are kept.
    """

    def __init__(self, path: str | Path, *, max_bytes: float | None = None, keep_files: int | None = None) -> None:
        if max_bytes is not None and not max_bytes >= SMALLEST_CAP:
            raise InputError(f"max size: expected at least {SMALLEST_CAP} bytes, got {max_bytes:g}")
        if keep_files is not None and (max_bytes is None or keep_files < 1):
            raise InputError("keep_files: expected at least 1 file, and a max size for each")
        self.frames = 0
        self._first, self._max_bytes, self._keep = Path(path), max_bytes, keep_files
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._failure: OSError | None = None
        self._epochs: dict[str, float] = {}  # for each sensor, what turns its clock into UTC
        with file_errors(self._first):
            self._part = self._next_part()
        self._syncing = threading.Thread(target=self._keep_syncing, name="posewords-sync", daemon=True)
        self._syncing.start()

    @property
    def path(self) -> Path:
        """The file that is being written."""
        return self._part.path

    def write(self, frame: Frame) -> None:
        """Add a frame. After a failure, such as a full disk, this raises InputError, and the file still replays."""
        data = _message(frame)
        utc = frame.time + self._epochs.setdefault(frame.sensor, time.time() - frame.time)
        with self._writing():
            if self._max_bytes and self._part.messages and self._part.size_with(frame.sensor, data) > self._max_bytes:
                self._part.finish()
                self._part = self._next_part()
            self._part.add(frame.sensor, utc, data)
            if self._keep and self._part.messages == 1:
                for path in [path for _, path in self._series() if path.is_file() and find(path)][: -self._keep]:
                    path.unlink()
        self.frames += 1

    def close(self) -> None:
        """Finish the file, or remove it if no frame came."""
        if self._closed.is_set():
            return
        self._closed.set()
        self._syncing.join()
        try:
            with self._writing():
                self._part.finish()
        finally:
            with suppress(OSError):
                self._part.file.close()
                if not self._part.messages:
                    self.path.unlink()

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Nothing may follow a failed write, which would bury its half of a chunk inside the file."""
        with self._lock, file_errors(self.path):
            if self._failure:
                raise self._failure
            try:
                yield
            except OSError as error:
                self._failure = error
                raise

    def _keep_syncing(self) -> None:
        with suppress(InputError):  # the next write reports it
            while not self._closed.wait(_INTERVAL):
                with self._writing():
                    self._part.sync()

    def _next_part(self) -> "_Part":
        series = self._series() if self._max_bytes else []
        return _Part(self._first.with_stem(f"{self._first.stem}.{series[-1][0] + 1:04}") if series else self._first)

    def _series(self) -> list[tuple[int, Path]]:
        """The files that are named as parts of this recording, in order, with their numbers."""
        pattern = re.compile(rf"{re.escape(self._first.stem)}(?:\.(\d{{4,}}))?{re.escape(self._first.suffix)}")
        hits = ((pattern.fullmatch(path.name), path) for path in self._first.parent.iterdir())
        return sorted((int(hit[1] or 1), path) for hit, path in hits if hit)


class _Part:
    """One file, which replays by itself."""

    def __init__(self, path: Path) -> None:
        from mcap.writer import Writer

        try:
            self.path, self.file, self.messages = path, path.open("xb"), 0
        except FileExistsError:
            raise OSError("the file exists, and a recording never overwrites one") from None
        self._writer = Writer(self.file)
        self._writer.start(_PROFILE)
        self.file.flush()
        self._schema = self._writer.register_schema("posewords.Frame", "jsonschema", _SCHEMA)
        self._channels: dict[str, int] = {}
        self._chunk_began: dict[str, float] = {}
        self._synced = -1
        # Upper bounds on what is still to be written: the open chunk, and the summary that ends the file.
        self._pending, self._summary = len(_SCHEMA) + 100, len(_SCHEMA) + 500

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

    def sync(self) -> None:
        if self._synced != self.messages:
            self._close_chunk()
            os.fsync(self.file.fileno())
            self._synced = self.messages

    def finish(self) -> None:
        self._writer.finish()
        self.file.flush()
        os.fsync(self.file.fileno())
        self.file.close()

    def _close_chunk(self) -> None:
        self._writer.flush()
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
