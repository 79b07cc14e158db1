"""Checks what callers give to an operation against its annotations, since over the wire it may be anything."""

import inspect
import math
import numbers
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np

from ...device.skeleton import InputError, brief
from ..episodes import MOST_FRAMES, Clip

LONGEST_NAME = 100
_WORDS = {int: "an integer", float: "a number", str: "text", bool: "true or false", bytes: "bytes", dict: "a map"}
Result = TypeVar("Result")
Number = TypeVar("Number", int, float)


def checked(function: Callable[..., Result], arguments: Mapping[str, Any], *first: object) -> Result:
    """Call a function with those of `arguments` that it takes. None stands for an argument's default."""
    given = {}
    for name, parameter in list(inspect.signature(function).parameters.items())[len(first) :]:
        value = arguments.get(name)
        if value is None and parameter.default is not parameter.empty:
            continue
        if name not in arguments or not _fits(value, parameter.annotation):
            got = brief(value) if name in arguments else "nothing"
            raise InputError(f"{name}: expected {_in_words(parameter.annotation)}, got {got}")
        given[name] = value
    return function(*first, **given)


def within(field: str, value: Number, least: float, most: float) -> Number:
    if not least <= value <= most:
        raise InputError(f"{field}: expected {least:g} to {most:g}, got {value}")
    return value


def checked_name(name: object) -> str:
    """An activity's name, with its spaces and accents in one form."""
    tidy = " ".join(unicodedata.normalize("NFC", name).split()) if isinstance(name, str) else ""
    if not 0 < len(tidy) <= LONGEST_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in tidy):
        raise InputError(f"name: expected 1 to {LONGEST_NAME} printable characters, got {brief(name)}")
    return tidy


def checked_clip(times: list[float], joints: bytes, moving: bool = False) -> Clip:
    if not 2 <= len(times) <= MOST_FRAMES or len(joints) != 180 * len(times):
        raise InputError(f"example: expected 2 to {MOST_FRAMES} times, and 15 rows of 3 joints' numbers for each")
    clip = Clip(np.array(times, np.float64), np.frombuffer(joints, "<f4").reshape(-1, 15, 3), moving)
    if (np.diff(clip.times) < 0).any() or not 0 < times[-1] - times[0] < 3600:
        raise InputError("times: expected rising seconds, within one hour")
    return clip


def _fits(value: object, kind: Any) -> bool:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return isinstance(value, str) and value in parts
    if origin is list:
        return isinstance(value, list) and all(_fits(item, parts[0]) for item in value)
    if parts:
        return any(_fits(value, part) for part in parts)
    if kind in (int, float):
        wanted = numbers.Integral if kind is int else numbers.Real
        return isinstance(value, wanted) and not isinstance(value, bool) and math.isfinite(value)
    return isinstance(value, kind)


def _in_words(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is list:
        return f"a list, each item {_in_words(parts[0])}"
    if parts:
        return " or ".join(part if origin is Literal else _in_words(part) for part in parts)
    return _WORDS.get(kind, "nil")
