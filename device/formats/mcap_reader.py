"""Reads our own recordings, which mcap_file.py writes."""

import io
import json
import logging
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..dating import is_unix_time
from ..files import file_errors
from ..layouts import find_layout
from ..skeleton import Frame, InputError, Pose, brief, shown
from .mcap_file import MAGIC, VERSION

log = logging.getLogger(__name__)

MAX_CHUNK = 16 * 2**20  # bytes, packed or not; ours close at 1 MiB


class _Bounded(io.BufferedReader):
    """`mcap` asks for as many bytes as a length in the file says, however damaged."""

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size if size is not None and 0 <= size <= MAX_CHUNK else MAX_CHUNK)


def read(path: Path, sensor: str | None = None) -> Iterator[Frame]:
    """The frames in the order of recording. `sensor` renames a file's only sensor, or chooses one of several."""
    names = [] if sensor is None else list(dict.fromkeys(name for name, *_ in _messages(path)))
    if len(names) > 1 and sensor not in names:
        raise InputError(f"{path}: sensor: expected one of {shown(', '.join(names))}, got {sensor!r}")
    for number, (name, data, utc) in enumerate(_messages(path), 1):
        if len(names) < 2 or name == sensor:
            try:
                frame = _frame(sensor or name, json.loads(data))
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
                raise InputError(f"{path}: frame {number} is damaged: {shown(error)}") from None
            frame.utc = utc if is_unix_time(utc) else None
            yield frame
    if not _finished(path):
        log.warning("%s was cut off or is still being written, and was read as far as it goes", path)


def _messages(path: Path) -> Iterator[tuple[str, bytes, float]]:
    from mcap.records import Channel, Message

    sensors: dict[int, str] = {}
    for record in _records(path):
        if isinstance(record, Message) and record.channel_id in sensors:
            yield sensors[record.channel_id], record.data, record.log_time / 1e9
        elif isinstance(record, Channel) and "sensor" in record.metadata:
            if (version := record.metadata.get("version")) not in [*map(str, range(1, VERSION + 1))]:
                problem = f"expected a recording format up to {VERSION}, got {shown(version)}"
                raise InputError(f"{path}: {problem}; upgrade posewords")
            sensors[record.id] = record.metadata["sensor"]


def _records(path: Path) -> Iterator[object]:
    """The records inside each chunk. A file that was never finished ends with its last whole chunk."""
    from mcap.records import Chunk, DataEnd
    from mcap.stream_reader import StreamReader, breakup_chunk

    with file_errors(path), _Bounded(io.FileIO(path)) as file:
        sound = 0
        try:
            for record in StreamReader(file, emit_chunks=True, record_size_limit=MAX_CHUNK).records:
                if isinstance(record, DataEnd):
                    return
                if isinstance(record, Chunk):
                    _check_size(record)
                yield from breakup_chunk(record, validate_crc=True) if isinstance(record, Chunk) else [record]
                sound = file.tell()
        except Exception as error:  # the library lets through whatever struct or a decompressor raises
            if _finished(path) or any(block.strip(b"\0") for block in iter(lambda: file.read(2**20), b"")):
                problem = shown(error) or type(error).__name__
                raise InputError(f"{path}: damaged after byte {sound}: {problem}") from None


def _check_size(chunk: Any) -> None:
    """A decompressor sets aside as much memory as its own header asks for."""
    from zstandard import frame_content_size

    if chunk.compression not in ("", "zstd"):
        raise ValueError(f"expected zstd or no compression, got {brief(chunk.compression)}")
    if (size := max(chunk.uncompressed_size, frame_content_size(chunk.data) if chunk.compression else 0)) > MAX_CHUNK:
        raise ValueError(f"expected a chunk of at most {MAX_CHUNK:,} bytes, got {size:,}")


def _finished(path: Path) -> bool:
    with file_errors(path), path.open("rb") as file:
        file.seek(-len(MAGIC), os.SEEK_END)
        return file.read() == MAGIC


def _frame(sensor: str, message: dict[str, Any]) -> Frame:
    bodies = [
        find_layout(body["layout"]).body(body["id"], body["joints"], body.get("confidence"))
        for body in message["bodies"]
    ]
    if not all(type(body.id) is str or (type(body.id) is int and -(2**63) <= body.id < 2**64) for body in bodies):
        raise InputError("id: expected a 64-bit integer or a string")
    frame = Frame(sensor, float(message["time"]), bodies)
    if "up" in message:
        x, y, z = map(float, message["up"])
        frame.up = x, y, z
    if "pose" in message:
        frame.pose = Pose(*(float(message["pose"][key]) for key in Pose._fields))
    if not all(map(math.isfinite, (frame.time, *(frame.up or ()), *(frame.pose or ())))):
        raise InputError("expected a finite time, up and pose")
    return frame
