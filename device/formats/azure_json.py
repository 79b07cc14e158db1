"""The JSON that Microsoft's `offline_processor` sample writes from an Azure Kinect recording."""

import json
import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ..files import located, open_text
from ..layouts import LAYOUTS
from ..skeleton import Frame, InputError, brief
from .reader import Hints, Reading, scaled

MAX_BYTES = 2**30  # about 80 minutes of one person

_LAYOUT = LAYOUTS["azure32"]
_OPENING = re.compile(
    r'([^{]{0,200}\n)?\s*\{.*"(k4abt_sdk_version|bone_list|timestamp_usec|joint_positions)"', re.DOTALL
)


def find(path: Path, hints: Hints) -> Reading | None:
    with open_text(path) as file:
        if not _OPENING.match(file.read(2**16)):
            return None
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"{path}: expected at most {MAX_BYTES:,} bytes of JSON, got {size:,}; split the recording")
    with open_text(path) as file:
        text = file.read()
    try:
        frames = json.loads(text, object_hook=_without_orientations).get("frames")
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: expected JSON: {error.msg} at column {error.colno}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: expected JSON of ordinary depth and numbers of ordinary length") from None
    if not isinstance(frames, list):
        raise InputError(f"{path}: frames: expected a list, got {brief(frames)}")
    return Reading(_LAYOUT, partial(_frames, path, frames, hints.sensor), _LAYOUT.unit, "seconds")


def _without_orientations(fields: dict[str, Any]) -> dict[str, Any]:
    fields.pop("joint_orientations", None)
    return fields


def _frames(path: Path, frames: list[Any], sensor: str, unit: float) -> Iterator[Frame]:
    previous = -math.inf
    for index, fields in enumerate(frames):
        with located(f"{path}, frames[{index}]"):
            frame = _frame(fields, sensor, unit / _LAYOUT.unit)
            if frame.time < previous:
                raise InputError(f"timestamp_usec: expected {previous * 1e6:.0f} or later, got {frame.time * 1e6:.0f}")
        previous = frame.time
        yield frame


def _frame(fields: Any, sensor: str, factor: float) -> Frame:
    stamp = _field(fields, "timestamp_usec", int | float, "a number")
    if not abs(stamp) < 2**64:
        raise InputError(f"timestamp_usec: expected a number, got {brief(stamp)}")
    nobody = fields.get("num_bodies") == 0 and not fields.get("bodies")
    bodies = []
    for entry in [] if nobody else _field(fields, "bodies", list, "a list"):
        id = _field(entry, "body_id", int | float, "a whole number")
        if not (0 <= id < 2**64 and id == int(id)):
            raise InputError(f"body_id: expected a whole number, got {brief(id)}")
        body = _LAYOUT.body(int(id), _field(entry, "joint_positions", list, "a list"))
        bodies.append(body if factor == 1 else _LAYOUT.body(body.id, scaled(entry["joint_positions"], factor)))
    return Frame(sensor, stamp / 1e6, bodies)


def _field(fields: Any, name: str, kind: Any, expected: str) -> Any:
    value = fields.get(name) if isinstance(fields, dict) else None
    if not isinstance(value, kind):
        raise InputError(f"{name}: expected {expected}, got {'none' if value is None else brief(value)}")
    return value
