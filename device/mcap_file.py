"""Our recordings: MCAP files with a channel for each sensor and a JSON message for each frame.

docs/recording.md describes the format. The `mcap` library is imported only once such a file is at hand.
"""

import json
import logging
import math
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from .layouts import LAYOUTS, find_layout
from .skeleton import Body, Frame, InputError, Native, Pose

log = logging.getLogger(__name__)

VERSION = 1
SMALLEST_CAP = 10_000  # bytes
MAX_CHUNK = 64 * 2**20  # bytes, packed or not; ours close at 1 MiB

_MAGIC = b"\x89MCAP0\r\n"
_PROFILE = "posewords"
_OPENING = len(_PROFILE).to_bytes(4, "little") + _PROFILE.encode()  # the header's first field
_OPENING_AT = len(_MAGIC) + 9  # after the header's opcode and length
_INTERVAL = 0.5  # seconds of frames in a chunk, and between two syncs to the disk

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
_SCHEMA = json.dumps({"type": "object", "properties": _FRAME}).encode()


# Reading


def find(path: Path) -> Path | None:
    """The file, if it is one of our recordings."""
    with _explained(path), path.open("rb") as file:
        opening = file.read(_OPENING_AT + len(_OPENING))
    return path if opening.startswith(_MAGIC) and opening[_OPENING_AT:] == _OPENING else None


def read(path: Path, sensor: str | None = None) -> Iterator[Frame]:
    """The frames in the order of recording. `sensor` renames a file's only sensor, or chooses one of several."""
    names = [] if sensor is None else list(dict.fromkeys(name for name, _ in _messages(path)))
    if len(names) > 1 and sensor not in names:
        raise InputError(f"{path}: sensor: expected one of {', '.join(names)}, got {sensor!r}")
    for number, (name, data) in enumerate(_messages(path), 1):
        if len(names) < 2 or name == sensor:
            try:
                frame = _frame(sensor or name, json.loads(data))
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
                raise InputError(f"{path}: frame {number} is damaged: {error}") from None
            yield frame
    if not _finished(path):
        log.warning("%s was cut off or is still being written, and was read as far as it goes", path)


def _messages(path: Path) -> Iterator[tuple[str, bytes]]:
    from mcap.records import Channel, Message

    sensors: dict[int, str] = {}
    for record in _records(path):
        if isinstance(record, Message) and record.channel_id in sensors:
            yield sensors[record.channel_id], record.data
        elif isinstance(record, Channel) and "sensor" in record.metadata:
            if (version := record.metadata.get("version")) != str(VERSION):
                raise InputError(f"{path}: expected recording format {VERSION}, got {version}; upgrade posewords")
            sensors[record.id] = record.metadata["sensor"]


def _records(path: Path) -> Iterator[object]:
    """The records inside each chunk. A file that was never finished ends with its last whole chunk."""
    from mcap.records import Chunk, DataEnd
    from mcap.stream_reader import StreamReader, breakup_chunk

    with _explained(path), path.open("rb") as file:
        sound = 0
        try:
            for record in StreamReader(file, emit_chunks=True, record_size_limit=MAX_CHUNK).records:
                if isinstance(record, DataEnd):
                    return
                if isinstance(record, Chunk) and record.uncompressed_size > MAX_CHUNK:
                    raise ValueError(f"a chunk of {record.uncompressed_size} bytes")
                yield from breakup_chunk(record, validate_crc=True) if isinstance(record, Chunk) else [record]
                sound = file.tell()
        except Exception as error:  # the library lets through whatever struct or a decompressor raises
            if _finished(path) or any(block.strip(b"\0") for block in iter(lambda: file.read(2**20), b"")):
                raise InputError(f"{path}: damaged after byte {sound}: {error or type(error).__name__}") from None


def _finished(path: Path) -> bool:
    with _explained(path), path.open("rb") as file:
        file.seek(-len(_MAGIC), os.SEEK_END)
        return file.read() == _MAGIC


def _frame(sensor: str, message: dict[str, Any]) -> Frame:
    bodies = [
        find_layout(body["layout"]).body(body["id"], body["joints"], body.get("confidence"))
        for body in message["bodies"]
    ]
    if not all(isinstance(body.id, int | str) for body in bodies):
        raise InputError("id: expected an integer or a string")
    frame = Frame(sensor, float(message["time"]), bodies)
    if not math.isfinite(frame.time):
        raise InputError(f"time: expected finite seconds, got {frame.time}")
    if "up" in message:
        x, y, z = map(float, message["up"])
        frame.up = x, y, z
    if "pose" in message:
        frame.pose = Pose(*(float(message["pose"][key]) for key in Pose._fields))
    return frame


# Writing


class Recorder:
    """Writes frames to a new MCAP file, and syncs it to the disk twice a second. No file is ever overwritten.

        with Recorder("kitchen.mcap") as recorder:
            for frame in frames:
                recorder.write(frame)

    With `max_bytes`, it goes on in kitchen.0002.mcap and so on before a file would pass that size, and continues a
    series that is already there. With `keep` too, only the newest so many files of the series are kept.
    """

    def __init__(self, path: str | Path, *, max_bytes: float | None = None, keep: int | None = None) -> None:
        if max_bytes is not None and not max_bytes >= SMALLEST_CAP:
            raise InputError(f"max size: expected at least {SMALLEST_CAP} bytes, got {max_bytes:g}")
        if keep is not None and (max_bytes is None or keep < 1):
            raise InputError("keep: expected at least 1 file, and a max size for each")
        self.frames = 0
        self._first, self._max_bytes, self._keep = Path(path), max_bytes, keep
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._failure: OSError | None = None
        self._epochs: dict[str, float] = {}  # for each sensor, what turns its clock into UTC
        with _explained(self._first):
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Nothing may follow a failed write, which would bury its half of a chunk inside the file."""
        with self._lock, _explained(self.path):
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

        self.path, self.file, self.messages = path, path.open("xb"), 0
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
    message: dict[str, Any] = {"time": float(frame.time), "bodies": [_body(body) for body in frame.bodies]}
    if frame.up is not None:
        message["up"] = frame.up
    if frame.pose is not None:
        message["pose"] = frame.pose._asdict()
    try:
        return json.dumps(message, allow_nan=False, separators=(",", ":"), default=lambda n: n.tolist()).encode()
    except ValueError:
        raise InputError(f"sensor {frame.sensor}: expected a finite time, up and pose at time {frame.time}") from None


def _body(body: Body) -> dict[str, Any]:
    layout, joints, confidence = _native(body)
    fields = {"id": body.id, "layout": layout, "joints": _with_nulls(joints)}
    return fields if confidence is None else fields | {"confidence": _with_nulls(confidence)}


def _with_nulls(values: np.ndarray) -> list[Any]:
    finite = np.isfinite(values)
    return (values if finite.all() else np.where(finite, values, np.array(None))).tolist()


def _native(body: Body) -> Native:
    """The sensor's own joints if their layout makes this very body of them again, or else ours."""
    if (native := body.native) and native.layout in LAYOUTS:
        with suppress(InputError):
            again = LAYOUTS[native.layout].body(body.id, native.joints, native.confidence)
            if np.array_equal(again.joints, body.joints, equal_nan=True):
                return native
    return Native("body15", body.joints, body.confidence)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise InputError(f"{path}: the file exists, and a recording never overwrites one") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
