"""Finds the people in one frame of any tracker's JSON, by the usual keys and shapes."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..skeleton import BodyId, InputError, brief
from .reader import Array

MAX_DEPTH = 6  # levels from a frame down to a person's joints
FRAMES = "frames", "instanceinfo"

_FEWEST = 12  # joints: fewer are a box or a position
_IDS = "bodyid", "trackid", "trackingid", "personid", "idx", "id"
_SCORES = "visibility", "visible", "confidence", "score", "conf", "c", "v"
_JOINT_SCORES = "keypointscores", "keypointconfidence", "keypointscore", "scores", "confidences", *_SCORES
_POINTS = re.compile("point|landmark|joint|kpt|pose|skelet|coord|^xy")
_OTHER = re.compile("hand|face|orient|rot|quat|angle|veloc|cov|local|box|segment|candidate|score|conf|vis|name|meta")


class Found(NamedTuple):
    """`rows` hold a joint each, or are one flat list. `dimensions` is the number of coordinates, if the file tells."""

    rows: Array
    scores: Array | None = None
    names: tuple[str, ...] = ()
    dimensions: int | None = None
    key: str = ""
    id: BodyId | None = None
    image: Array | None = None


@lru_cache(1024)
def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


def fields_of(node: Any) -> dict[str, Any]:
    """An object's fields under keys without case or punctuation, or none if it is no object."""
    return {_plain(key): value for key, value in node.items()} if isinstance(node, dict) else {}


def first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def natural(name: str) -> str:
    """A key for sorting, by which 9 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def people_in(node: Any, key: str = "", depth: int = 0) -> list[Found]:
    """Where a person has both, points in 3D are taken before those in a picture."""
    if not isinstance(node, dict | list) or depth > MAX_DEPTH:
        return []
    if found := _joints(node, key):
        return [found]
    if isinstance(node, list) or all(name[-1:].isdigit() for name in node):
        parts = node if isinstance(node, list) else node.values()
        return [person for part in parts for person in people_in(part, key, depth + 1)]
    fields = fields_of(node)
    if isinstance(first(fields, FRAMES), list):
        raise InputError("expected one frame, got a whole recording; read it by itself")
    for name in _likely(tuple(fields)):
        if people := people_in(fields[name], name, depth + 1):
            return _described(people, name, fields, depth)
    return []


@lru_cache(64)
def _likely(keys: tuple[str, ...]) -> list[str]:
    """The keys under which a body's joints may be, the best first."""
    keys = tuple(key for key in keys if not _OTHER.search(key))
    return sorted(keys, key=lambda key: (not _POINTS.search(key), not re.search("3d|world", key), "2d" in key))


def _described(people: list[Found], name: str, fields: dict[str, Any], depth: int) -> list[Found]:
    """With what stands beside their joints: scores, an id, and MediaPipe's landmarks in the picture."""
    scores = first(fields, _JOINT_SCORES)
    if isinstance(scores, list) and (scores := _numbers(scores)).size == sum(len(each.rows) for each in people):
        shares = np.array_split(scores.ravel(), len(people))
        people = [each._replace(scores=share) for each, share in zip(people, shares, strict=True)]
    if "world" in name:
        others = people_in({key: fields[key] for key in fields if "world" not in key}, "", depth + 1)
        if [other.rows.shape[:1] for other in others] == [(33,)] * len(people):
            people = [each._replace(image=other.rows[:, :2]) for each, other in zip(people, others, strict=True)]
    if len(people) == 1 and people[0].id is None:
        return [people[0]._replace(id=_id(fields, depth))]
    return people


def _id(fields: dict[str, Any], depth: int) -> BodyId | None:
    """Without tracking, OpenPose writes [-1], and AlphaPose an idx of 0.0. A frame's own "id" is no person's."""
    key = next((key for key in _IDS if key in fields and (depth or key != "id")), "")
    id = fields.get(key)
    id = id[0] if isinstance(id, list) and len(id) == 1 else id
    id = int(id) if isinstance(id, str) and re.fullmatch(r"-1|0|[1-9][0-9]{0,18}", id) else id
    if id in (None, -1, "") or (key == "idx" and not isinstance(id, int)):
        return None
    if isinstance(id, str):
        return id
    if not (isinstance(id, int | float) and 0 <= id < 2**64 and id == int(id)):
        raise InputError(f"expected a whole number or a name as a person's id, got {brief(id)}")
    return int(id)


def _joints(node: Any, key: str) -> Found | None:
    """One body: a flat list, rows, objects with x and y in a list or by name, or a list for each of x and y."""
    told = 2 if "2d" in key else 3 if "3d" in key or "world" in key else None
    if isinstance(node, dict) and isinstance(node.get("x"), list) and len(node["x"]) >= _FEWEST:
        return _from_objects([node], (), key)
    if isinstance(node, dict):
        node = {name: item for name, item in node.items() if isinstance(item, dict | list | None)}
    if len(node) < _FEWEST:
        return None
    if isinstance(node, dict) and all(name[-1:].isdigit() for name in node):
        node = [node[name] for name in sorted(node, key=natural)]
    items, names = (node, ()) if isinstance(node, list) else (list(node.values()), tuple(node))
    sample = next((item for item in items if item), items[0])
    if isinstance(sample, dict) and all(not item or "x" in _point(item) for item in items):
        label = next((label for label in ("name", "part", "joint", "type") if isinstance(sample.get(label), str)), "")
        points = [_point(item) for item in items]
        return _from_objects(points, tuple(str(each.get(label)) for each in points) if label else names, key)
    if isinstance(sample, list) and 2 <= len(sample) <= 5 and not isinstance(sample[0], dict | list):
        return Found(_numbers([item or [None] * len(sample) for item in items]), None, names, told, key)
    flat = len(items) >= 2 * _FEWEST and isinstance(sample, int | float | str) and (not key or _POINTS.search(key))
    return Found(_numbers(items), None, (), told, key) if flat else None


def _point(item: Any) -> dict[str, Any]:
    """A joint's fields, with those of its position among them."""
    if isinstance(item, dict) and "x" in item:
        return item
    fields = fields_of(item)
    at = first(fields, ("position", "real"))
    return fields | (dict(zip("xyz", at, strict=False)) if isinstance(at, list) else fields_of(at))


def _from_objects(points: list[dict[str, Any]], names: tuple[str, ...], key: str) -> Found:
    sample = max(points, key=len)
    axes = "xyz" if "z" in sample else "xy"
    columns = [*axes, *[name for name in _SCORES if sample.get(name) is not None][:1]]
    table = _numbers([[point.get(name) for point in points] for name in columns]).reshape(len(columns), -1).T
    return Found(table[:, : len(axes)], table[:, -1] if len(columns) > len(axes) else None, names, len(axes), key)


def _numbers(values: list[Any]) -> Array:
    try:
        return np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        got = str(error).partition("to float: ")[2][:40] or brief(values)
        raise InputError(f"joints: expected numbers, as many for each, got {got}") from None
