"""ROS 1 and 2 bags with the MarkerArray of Microsoft's Azure Kinect driver. Needs `rosbags`, from the extra `ros`."""

import io
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..files import located
from ..skeleton import InputError, shown
from .reader import Hints, Reading, Sample
from .ros_markers import LAYOUT, TOPIC, MarkerClock, people

_TYPE = "visualization_msgs/msg/MarkerArray"
_MAGIC = (b"SQLite format 3\0", b"\x89MCAP0\r\n", b"#ROSBAG V")
_ROUNDING = 1e-6  # seconds by which two readings of one stamp may differ
MAX_RECORD = 256 * 2**20  # bytes, since a chunk may hold the driver's point clouds beside the markers


class _Bounded(io.BufferedReader):
    """`rosbags` asks for as many bytes as a length in the file says, and Python sets them aside before it reads."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > io.DEFAULT_BUFFER_SIZE:
            if size > MAX_RECORD:
                raise ValueError(f"expected a record of at most {MAX_RECORD:,} bytes, got {size:,}")
            size = min(size, max(os.fstat(self.fileno()).st_size - self.tell(), 0))
        return super().read(size)


class _BagPath(type(Path())):
    """`rosbags` opens every file of a bag through the path that it is given."""

    def open(self, mode: str = "r", *more: Any, **options: Any) -> Any:
        return _Bounded(io.FileIO(self)) if mode == "rb" else super().open(mode, *more, **options)


def find(path: Path, hints: Hints) -> list[Reading]:
    """A ROS 1 .bag file, or a ROS 2 bag's folder, its metadata.yaml, or one of its .db3 or .mcap files."""
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_dir():
        if not (path / "metadata.yaml").is_file():
            return []
    else:
        with path.open("rb") as file:
            if not file.read(16).startswith(_MAGIC):
                return []
    if find_spec("rosbags") is None:
        raise InputError(f"{path}: reading a ROS bag needs rosbags: pip install 'posewords[ros]'")
    return [Reading(LAYOUT, partial(_samples, path), "seconds", unit=1.0, axes_known=True)]


def _samples(path: Path) -> Iterator[Sample]:
    clocks = defaultdict[str, _ForwardClock](_ForwardClock)
    for number, (camera, arrival, markers) in enumerate(_arrays(path), 1):
        if (time := clocks[camera].time(markers, arrival)) is not None:
            with located(f"{path}, message {number}"):
                found = people(markers)
            yield Sample(time, found, f"message {number}", camera)


class _ForwardClock:
    """Where the stamps go back, as when the driver loops over a file, it runs on by the arrays' arrival."""

    def __init__(self) -> None:
        self._clock, self._shift = MarkerClock(), 0.0
        self._stamp = self._latest = -math.inf

    def time(self, markers: list[Any], arrival: float) -> float | None:
        """None until an array has had a stamp."""
        expected, time = self._clock.time([], arrival), self._clock.time(markers, arrival)
        if self._clock.delay is None:
            return None
        if markers:
            if time < self._stamp - _ROUNDING:
                self._shift = max(expected + self._shift, self._latest) - time
            self._stamp = time
        self._latest = max(time + self._shift, self._latest)
        return self._latest


def _arrays(path: Path) -> Iterator[tuple[str, float, list[Any]]]:
    """Each message's namespace (if the bag has several cameras), its time of arrival, and its markers."""
    from rosbags.highlevel import AnyReader

    try:
        with AnyReader([_BagPath(path)], default_typestore=_definitions("ROS2_HUMBLE")) as reader:
            arrays = [each for each in reader.connections if each.msgtype == _TYPE]
            chosen = [each for each in arrays if each.topic.endswith(TOPIC)] or arrays
            topics = {each.topic for each in chosen}
            if not topics or (len(topics) > 1 and not chosen[0].topic.endswith(TOPIC)):
                got = ", ".join(sorted(reader.topics)[:8]) or "no topic"
                raise InputError(f"{path}: expected a MarkerArray on a topic named {TOPIC}, got {shown(got)}")
            for connection, nanoseconds, data in reader.messages(chosen):
                camera = connection.topic.removesuffix(TOPIC).rstrip("/") if len(topics) > 1 else ""
                yield camera, nanoseconds / 1e9, _decoded(reader, data).markers
    except InputError:
        raise
    except Exception as error:  # the library lets through whatever SQLite, YAML or a decompressor raises
        problem = shown(error) or type(error).__name__
        raise InputError(f"{path}: expected a ROS bag, but it cannot be read: {problem}") from None


def _decoded(reader: Any, data: bytes) -> Any:
    """Bags from before Iron may hold no definitions, and Marker had fewer fields before Humble."""
    try:
        return reader.deserialize(data, _TYPE)
    except Exception:
        return _definitions("ROS2_FOXY").deserialize_cdr(data, _TYPE)


@cache
def _definitions(release: str) -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores[release])
