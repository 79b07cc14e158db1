"""Where a service keeps its model when it is given none."""

import itertools
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from platformdirs import user_data_path

from ...device import InputError
from ...models.storage.database import ModelInUse
from ...stream.protocol import PORT

VARIABLE = "POSEWORDS_HOME"

Opened = TypeVar("Opened")


def default_model(port: int) -> Path:
    """Each port has its own, so that two services get their own models back in whichever order they start."""
    folder = os.environ.get(VARIABLE) or user_data_path("posewords", appauthor=False)
    return Path(folder).absolute() / ("default.posewords" if port == PORT else f"port-{port}.posewords")


def open_default(port: int, open_model: Callable[[Path], Opened]) -> tuple[Path, Opened]:
    """Any number of services may ask for port 0, so each takes the first model of a series that is not in use."""
    first = default_model(port)
    try:
        first.parent.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        advice = "give --model, or --in-memory to keep nothing"
        raise InputError(f"{first.parent}: no model can be kept there ({error.strerror}); {advice}") from None
    others = () if port else (first.with_stem(f"{first.stem}.{number}") for number in itertools.count(2))
    for path in itertools.chain([first], others):
        with suppress(ModelInUse):
            return path, open_model(path)
    advice = "stop the service that is running, or choose another --port or --model"
    raise InputError(f"{first}, the model of port {port}, is in use; {advice}")
