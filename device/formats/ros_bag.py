"""ROS 1 and 2 bags with the MarkerArray of Microsoft's Azure Kinect driver. Needs `rosbags`, from the extra `ros`."""

import math
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..files import located
from ..layouts import LAYOUTS
from ..skeleton import InputError, shown
from .reader import Hints, Person, Reading, Sample

_LAYOUT = LAYOUTS["azure32"]
_TOPIC, _TYPE = "body_tracking_data", "visualization_msgs/msg/MarkerArray"
_MAGIC = (b"SQLite format 3\0", b"\x89MCAP0\r\n", b"#ROSBAG V")
_IDS_PER_BODY = 100  # a marker's id is 100 times the body's, plus the joint's index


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
    return [Reading(_LAYOUT, partial(_samples, path), "seconds", unit=1.0, axes_known=True)]


def _samples(path: Path) -> Iterator[Sample]:
    """An empty array has no stamp: it is timed by its arrival, less the delay of the last array that had one."""
    delays: dict[str, float] = {}
    latest: dict[str, float] = {}
    for number, (camera, arrival, markers) in enumerate(_arrays(path), 1):
        if markers:
            stamp = markers[0].header.stamp
            delays[camera] = arrival - (stamp.sec + stamp.nanosec / 1e9 or arrival)
        elif camera not in delays:
            continue
        latest[camera] = max(arrival - delays[camera], latest.get(camera, -math.inf))
        with located(f"{path}, message {number}"):
            people = _people(markers)
        yield Sample(latest[camera], people, f"message {number}", camera)


def _people(markers: list[Any]) -> list[Person]:
    people: dict[int, dict[int, tuple[float, float, float]]] = {}
    for marker in markers:
        body, joint = divmod(marker.id, _IDS_PER_BODY)
        at = marker.pose.position
        people.setdefault(body, {})[joint] = at.x, at.y, at.z
    order = range(len(_LAYOUT.names))
    for id, joints in people.items():
        if joints.keys() != set(order):
            raise InputError(f"body {id}: expected a marker for each of {len(order)} joints, got {len(joints)} markers")
    return [Person(id, np.array([joints[index] for index in order])) for id, joints in people.items()]


def _arrays(path: Path) -> Iterator[tuple[str, float, list[Any]]]:
    """Each message's namespace (if the bag has several cameras), its time of arrival, and its markers."""
    from rosbags.highlevel import AnyReader

    try:
        with AnyReader([path], default_typestore=_definitions("ROS2_HUMBLE")) as reader:
            arrays = [each for each in reader.connections if each.msgtype == _TYPE]
            chosen = [each for each in arrays if each.topic.endswith(_TOPIC)] or arrays
            topics = {each.topic for each in chosen}
            if not topics or (len(topics) > 1 and not chosen[0].topic.endswith(_TOPIC)):
                got = ", ".join(sorted(reader.topics)[:8]) or "no topic"
                raise InputError(f"{path}: expected a MarkerArray on a topic named {_TOPIC}, got {shown(got)}")
            for connection, nanoseconds, data in reader.messages(chosen):
                camera = connection.topic.removesuffix(_TOPIC).rstrip("/") if len(topics) > 1 else ""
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
