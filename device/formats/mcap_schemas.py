"""JSON schemas for a recording's channels, in the part of the language that Lichtblick reads.

It hides a channel whose schema has a list of types, an array of arrays, or an object without `properties`.
"""

from typing import Any, NamedTuple

import msgspec

from ..skeleton import Pose

NUMBER, INTEGER, TEXT, BOOLEAN = ({"type": name} for name in ("number", "integer", "string", "boolean"))


class Schema(NamedTuple):
    name: str
    data: bytes

    @classmethod
    def of(cls, name: str, definition: dict[str, Any]) -> "Schema":
        return cls(name, msgspec.json.encode(definition))


def object_of(**properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


def array_of(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def nanoseconds(seconds: float) -> int:
    """Within what MCAP can hold."""
    return int(min(max(seconds * 1e9, 0), 2**63))


def timestamp(seconds: float) -> dict[str, int]:
    """A value of the type TIME."""
    sec, nsec = divmod(nanoseconds(seconds), 10**9)
    return {"sec": sec, "nsec": nsec // 10**6 * 10**6}  # whole milliseconds compress better


TIME = object_of(sec=INTEGER, nsec=INTEGER)

# A body's `id`, `joints` and `confidence` are written too, but their types cannot be told in this way.
_POSE = object_of(**dict.fromkeys(Pose._fields, NUMBER))
FRAME = Schema.of(
    "posewords.Frame", object_of(time=NUMBER, bodies=array_of(object_of(layout=TEXT)), up=array_of(NUMBER), pose=_POSE)
)
