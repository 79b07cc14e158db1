"""The JSON of OpenPose, AlphaPose, MMPose, MediaPipe, Ultralytics, the ZED SDK, the Azure Kinect and their like."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..files import located, open_text
from ..iso_time import iso_seconds
from ..layouts import LAYOUTS, Layout
from ..skeleton import InputError, brief
from .json_frames import Record, frames_in
from .json_people import Found, fields_of, first, natural, people_in
from .naming import Match, by_names
from .reader import Clock, Hints, Person, Reading, Sample, Shape, by_shape

MAX_PEOPLE = 100  # in a frame

_JSON = re.compile(r'([^{]{0,200}\n)?[\s\[]{0,200}\{\s*"|\s*\{\s*"|\s*(\[\s*([\[\]{]|null)|null\s|\{\s*\})')
_AZURE = re.compile(r'"(k4abt_sdk_version|bone_list|timestamp_usec)"')
_TICKS = {"usec": 1e6, "us": 1e6, "ms": 1e3, "msec": 1e3, "ns": 1e9, "s": 1.0, "sec": 1.0, "seconds": 1.0}
_STAMPS = "timestamp", "time"
_TIMES = {stem + unit: tick for stem in _STAMPS for unit, tick in _TICKS.items()}
_NUMBERS = "frameid", "frame", "frameindex", "frameidx", "framenumber", "framenum", "frameno"
_BESIDE = ("fps", "framerate", "videofps"), ("imagewidth", "width"), ("imageheight", "height")
_MEDIAPIPE = LAYOUTS["mediapipe33"].names
_WHOLE_BODY = {133: 17, 136: 26}  # COCO-WholeBody and Halpe list the body first, and then the face and the hands
_LONGEST_GAP = 300  # pictures with nobody in them, which a list of people leaves out


def find_azure(path: Path, hints: Hints) -> list[Reading]:
    """What Microsoft's `offline_processor` sample writes."""
    if not (_JSON.match(opening := _opening(path)) and _AZURE.search(opening)):
        return []
    layout = LAYOUTS["azure32"]
    with located(path):
        records, _ = frames_in(path)
    samples = partial(_samples, path, records, "timestampusec", False, partial(_in_order, Shape(layout, 3), 0))
    return [Reading(layout, samples, "seconds", unit=layout.unit, axes_known=True)]


def find(path: Path, hints: Hints) -> list[Reading]:
    """A file of JSON or of JSON lines, or a folder with a file for each frame."""
    if not (path.is_dir() or _JSON.match(_opening(path))):
        return []
    with located(path):
        records, beside = frames_in(path)
        if path.is_dir() and not records:
            raise InputError("expected a ROS 2 bag's metadata.yaml, or a numbered .json file for each frame")
        seen = list(islice((each for each in map(_read, records) if each[1]), 30))
        if not seen:
            raise InputError("expected people's joints under a key such as keypoints, landmarks or joints, got none")
        fields, found = seen[0][0], [person for _, people in seen for person in people]
    key = next((key for key in (*_TIMES, *_STAMPS, *_NUMBERS) if _number(fields.get(key)) is not None), "")
    numbers = [_number(each.get(key)) or 0 for each, _ in seen] if key else [each.number or 0 for each in records[:99]]
    clock: Clock = "unknown" if key in _STAMPS or any(each > 1e9 or each % 1 for each in numbers) else "frames"
    if key in _TIMES or ":" in str(fields.get(key)):
        clock = "seconds"
    elif not key and records[0].number is None and len(records) <= 20 and fields.keys() & {"box", "bbox"}:
        records = [record._replace(number=0) for record in records]  # the people in a single picture
    gaps = clock == "frames" and found[0].key in fields and 1 in np.diff(numbers)
    fps, width, height = (max(_number(first(beside | fields, keys)) or 0, 0) for keys in _BESIDE)
    with located(path):
        readings = _readings(found, beside | fields, hints, partial(_samples, path, records, key, gaps))
    picture = (width, height) if width and height else None
    return [replace(each, clock=clock, fps=fps or None, picture=picture) for each in readings]


def _opening(path: Path) -> str:
    with open_text(path) as file:
        return file.read(2**16)


def _read(record: Record) -> tuple[dict[str, Any], list[Found]]:
    with located(record.place):
        value = record.value()
        fields, people = fields_of(value), people_in(value)
        if "timestampusec" in fields and len(people) < (_number(fields.get("numbodies")) or 0):
            raise InputError(f"bodies: expected each with its joint_positions, got {brief(fields.get('bodies'))}")
        if len(people) > MAX_PEOPLE:
            raise InputError(f"expected a frame of at most {MAX_PEOPLE} people, got {len(people):,}")
        return fields, people


def _readings(found: list[Found], beside: dict[str, Any], hints: Hints, samples: Callable[..., Any]) -> list[Reading]:
    """One for each skeleton that fits the first people. `samples` takes what makes a person of their joints."""
    rows, scores, _, told, key, *_ = found[0]
    listed = first(beside, ("keypointid2name", "keypointnames", "jointnames", "landmarknames"))
    listed = [listed[index] for index in sorted(listed, key=natural)] if isinstance(listed, dict) else listed
    names = list(dict.fromkeys(name for each in found for name in each.names))
    if names and "landmark" in key and "world" not in key and {*map(str.lower, names)} < {*_MEDIAPIPE}:
        names += [name for name in _MEDIAPIPE if name not in map(str.lower, names)]  # they may be in a picture
    names = names or ([*map(str, listed)] if isinstance(listed, list) else [])
    told = told or (2 if "imageid" in beside and rows.ndim == 1 else None)  # COCO's results are in a picture
    ways = []
    for values in range(2, 6):
        fits = rows.shape[1] == values if rows.ndim == 2 else not told or values in (told, told + 1)
        if not fits or rows.size % values:
            continue
        joints = rows.size // values
        depths = [min(told or 3, values)] if told or scores is not None or values != 3 else [2, 3]
        shapes = by_shape(_WHOLE_BODY.get(joints, joints), values, hints)
        shapes = [each for each in shapes if hints.layout or (each.dimensions in depths and _may_be(each.layout, key))]
        if found[0].names or len(names) == joints:
            shapes = [each for each in shapes if _agrees(each.layout, names)]
            for depth in [] if shapes else depths:
                if match := by_names(names, depth == 2, hints.layout):
                    person = partial(_named, match, Shape(match.layout, depth), names, values)
                    ways.append(Reading(match.layout, partial(samples, person), notices=match.notices))
        for shape in shapes:
            ways.append(Reading(shape.layout, partial(samples, partial(_in_order, shape, values)), by_order=not names))
    if not ways:
        layout = f"layout {hints.layout.name}" if hints.layout else "a known --layout"
        raise InputError(f"expected the joints of {layout}, got {' rows of '.join(map(str, rows.shape))} numbers")
    return ways


def _may_be(layout: Layout, key: str) -> bool:
    """OpenPose's keys name its skeletons, and world landmarks are not in a picture."""
    if key.startswith("posekeypoints") and layout.name.startswith(("kinect", "h36m")):
        return False
    return not (layout.flat and "world" in key)


def _agrees(layout: Layout, names: list[str]) -> bool:
    """Whether a file's names are mostly the layout's own, and in its order."""
    same = [name.lower() == own for name, own in zip(names, layout.names, strict=False) if name.lower() in layout.names]
    return all(same) and len(same) > 0.7 * len(layout.names)


def _in_order(shape: Shape, values: int, found: Found) -> Person:
    rows, joints = found.rows, len(shape.layout.names)
    if rows.ndim == 1 and values and not len(rows) % values:
        rows = rows.reshape(-1, values)
    if rows.ndim != 2 or _WHOLE_BODY.get(len(rows), len(rows)) != joints or rows.shape[1] < shape.dimensions:
        got = " rows of ".join(map(str, rows.shape))
        raise InputError(f"joints: expected {joints} rows of {values or 3} numbers, got {got} numbers")
    points, scores = shape.split(rows[:joints])
    return Person(found.id, points, scores if found.scores is None else found.scores[:joints], found.image)


def _named(match: Match, shape: Shape, names: list[str], values: int, found: Found) -> Person:
    """A joint that a frame leaves out is unseen."""
    if found.rows.size != len(found.names or names) * values:
        raise InputError(f"joints: expected {len(names)} rows of {values} numbers, got {found.rows.size} numbers")
    rows = found.rows.reshape(-1, values)
    if found.scores is not None and len(found.scores) == len(rows):
        rows = np.column_stack([rows[:, : shape.dimensions], found.scores])
    if found.names:
        places = {name: place for place, name in enumerate(found.names)}
        rows = np.vstack([rows, np.full(rows.shape[1], np.nan)])[[places.get(name, -1) for name in names]]
    points, scores = shape.split(rows)
    return Person(found.id, match.pick(points), None if scores is None else match.pick(scores, least=True))


def _samples(
    path: Path, records: list[Record], key: str, gaps: bool, person: Callable[[Found], Person]
) -> Iterator[Sample]:
    """Records of one frame are joined. With `gaps`, a frame's number that is left out is a frame with nobody in it."""
    last = None
    for index, record in enumerate(records):
        try:
            with located(path):
                fields, found = _read(record)
            with located(f"{path}, {record.place}"):
                time = _number(fields.get(key)) if key else index if record.number is None else record.number
                if time is None and (found or key == "timestampusec"):
                    raise InputError(f"expected a time or a frame's number, got {brief(fields.get(key))}")
                people = [person(each) for each in found]
        except InputError:
            yield from [_with_distinct_ids(last)] if last else []  # the frames before a broken one are given first
            raise
        if time is None:
            continue
        sample = Sample(time / _TIMES.get(key, 1), people, record.place, record.clip)
        if last and (last.time, last.camera) == (sample.time, sample.camera) and _are_others(last, people, key):
            last.people.extend(people)
            continue
        if last:
            yield _with_distinct_ids(last)
            before = int(last.time or 0) if gaps and last.camera == sample.camera else int(time)
            yield from (last._replace(time=at, people=[]) for at in range(before + 1, int(time))[:_LONGEST_GAP])
        last = sample
    if last:
        yield _with_distinct_ids(last)


def _are_others(last: Sample, people: list[Person], key: str) -> bool:
    """A coarse clock may give two frames one time, so there only ids can tell."""
    ids = {each.id for each in last.people}
    others = not key or key in _NUMBERS or all(each.id is not None and each.id not in ids for each in people)
    return others and len(last.people) < MAX_PEOPLE


def _with_distinct_ids(sample: Sample) -> Sample:
    """An id that two people share is a placeholder."""
    if len({each.id for each in sample.people}) == len(sample.people):
        return sample
    return sample._replace(people=[each._replace(id=None) for each in sample.people])


def _number(value: Any) -> float | None:
    """From a number, a list of one, or text with a number or an ISO date and time."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    with suppress(TypeError, ValueError, OverflowError):
        if isinstance(value, str) and ":" in value:
            return iso_seconds(value)
        return float(value) if abs(float(value)) < 2**64 else None
    return None
