"""Checks what callers give against type annotations, since over the wire it may be anything.

msgspec decides what fits. This module adds our conventions, and words each refusal in one line.
"""

import difflib
import inspect
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec
import numpy as np

from ..device.skeleton import InputError, brief

Result = TypeVar("Result")
Number = TypeVar("Number", int, float)

_WORDS = {
    "int": "an integer", "float": "a number", "str": "text", "bool": "true or false", "null": "nil", "array": "a list",
    "object": "a map", "|": "or",
}  # fmt: skip


def checked(
    function: Callable[..., Result], arguments: Mapping[str, Any], *first: object, strict: bool = False
) -> Result:
    """Call a function with `first`, and then with those of `arguments` that it takes, each `converted`.

    None stands for a default, within a map too. NumPy's numbers and arrays serve for Python's, and a float must be
    finite. With `strict`, any other argument is refused, unless it is None.
    """
    parameters = dict(list(inspect.signature(function, eval_str=True).parameters.items())[len(first) :])
    if strict and (unknown := [name for name in arguments if name not in parameters and arguments[name] is not None]):
        shown = brief(unknown[0]).strip("'")
        advice = "".join(f"; did you mean {name}?" for name in difflib.get_close_matches(shown, parameters, 1, 0))
        raise InputError(f"{shown}: no such argument{advice}")
    given = {}
    for name, parameter in parameters.items():
        if arguments.get(name) is not None or parameter.default is parameter.empty:
            given[name] = converted(name, _plain(name, arguments.get(name)), parameter.annotation)
            if name not in arguments:
                raise unexpected(name, "a value, even if it is nil", None)
    return function(*first, **given)


def converted(field: str, value: Any, annotation: Any) -> Any:
    """A value as the annotated type, or an InputError that begins with the innermost field that is wrong."""
    try:
        return msgspec.convert(value, annotation, builtin_types=(bytes,))
    except (msgspec.ValidationError, UnicodeError) as error:
        if isinstance(error.__cause__, InputError):  # a Struct's __post_init__ raised it
            raise error.__cause__ from None
        cause, _, path = str(error).removesuffix("`").partition(" - at `$")
    path = path if re.fullmatch(r"(\.\w+|\[\d+\])*", path) else ""  # msgspec does not name the keys of a plain dict
    with suppress(LookupError, TypeError):
        for key in re.findall(r"\w+", path):
            value = value[int(key) if key.isdigit() else key]
    field = (field + path).lstrip(".") or "message"
    if cause.startswith("Expected"):
        words = cause.partition(", got")[0].replace("`", "").split()[1:]
        raise unexpected(field, " ".join(_WORDS.get(word, word) for word in words), value)
    if missing := re.fullmatch(r"Object missing required field `(\w+)`?", cause):
        raise unexpected(f"{field}.{missing[1]}".removeprefix("message."), "a value", None)
    if choices := [each for each in (annotation, *get_args(annotation)) if get_origin(each) is Literal]:
        raise unexpected(field, " or ".join(map(str, get_args(choices[0]))), value)
    cause = "".join(filter(str.isprintable, cause[:100])).replace("`", "")  # it may quote what the caller sent
    raise InputError(f"{field}: {cause.removeprefix('Object ')}")


def within(field: str, value: Number, least: float, most: float) -> Number:
    if not least <= value <= most:
        raise InputError(f"{field}: expected {least:g} to {most:g}, got {value}")
    return value


def unexpected(field: str, expected: str, value: object) -> InputError:
    """The error for a field that holds the wrong thing."""
    return InputError(f"{field}: expected {expected}, got {'nothing' if value is None else brief(value)}")


def _plain(field: str, value: Any, depth: int = 8) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        raise unexpected(field, "a finite number", value)
    if depth and isinstance(value, list | tuple):
        return [_plain(f"{field}[{index}]", item, depth - 1) for index, item in enumerate(value)]
    if depth and isinstance(value, dict):
        given = {key: item for key, item in value.items() if item is not None}
        return {key: _plain(f"{field}.{brief(key)[1:-1]}", item, depth - 1) for key, item in given.items()}
    return value
