"""Events as a recording's messages: each on the channel of its topic, and as a line for Lichtblick's Log panel.

An event is any dataclass with a `topic`, since this package knows nothing of the recognizer.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from msgspec import inspect

from .mcap_schemas import BOOLEAN, INTEGER, NUMBER, TEXT, TIME, Schema, array_of, object_of, timestamp

# The others come with every frame or every second.
TOPICS = frozenset({"episode", "pointing", "novel", "unusual", "anomaly", "body", "furniture", "cluster", "end"})

_LOG = Schema.of("foxglove.Log", object_of(timestamp=TIME, level=INTEGER, name=TEXT, message=TEXT))
_INFO, _WARNING = 2, 3
_TOLD = ("body", "kind", "state", "change", "name", "description", "reason", "error")
_SIMPLE = {inspect.FloatType: NUMBER, inspect.IntType: INTEGER, inspect.BoolType: BOOLEAN}


def messages(event: Any, utc: float) -> Iterator[tuple[str, Schema, dict[str, Any]]]:
    """The topic, schema and content of each of the event's messages."""
    schema, names = _described(type(event))
    fields = {name: _plain(value) for name in names if (value := getattr(event, name)) is not None}
    if "body" in fields:
        fields["body"] = str(fields["body"])
    yield f"/events/{event.topic}", schema, fields
    told = ", ".join(f"body {fields[key]}" if key == "body" else fields[key] for key in _TOLD if fields.get(key))
    level = _WARNING if event.topic in ("anomaly", "unusual") or "error" in fields else _INFO
    line = {"name": fields.get("sensor", ""), "message": f"{event.topic}: {told}" if told else event.topic}
    yield "/log", _LOG, {"timestamp": timestamp(utc), "level": level, **line}


def _plain(value: Any) -> Any:
    return value._asdict() if hasattr(value, "_asdict") else value


@cache
def _described(kind: type) -> tuple[Schema, list[str]]:
    definition = _definition(inspect.type_info(kind))
    del definition["properties"]["age"]  # it is the reader's, and no part of what happened
    return Schema.of(f"posewords.{kind.__name__}", definition), list(definition["properties"])


def _definition(type: inspect.Type) -> dict[str, Any]:
    """None is left out of a message, and an id that may be a number or a text is written as a text."""
    if isinstance(type, inspect.UnionType):
        first, *others = (each for each in type.types if not isinstance(each, inspect.NoneType))
        return TEXT if others else _definition(first)
    if isinstance(type, inspect.DataclassType | inspect.NamedTupleType):
        return object_of(**{field.name: _definition(field.type) for field in type.fields})
    if isinstance(type, inspect.TupleType):
        return array_of(_definition(type.item_types[0]))
    return _SIMPLE.get(type.__class__, TEXT)
