"""What every file format's reader is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..layouts import Layout
from ..skeleton import Frame

UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
USUAL_FPS = 30.0

# What a reader's frames hold as their time. "unknown" is a clock of some unit, or else frame numbers; "customary" is
# the frame numbers of a format that is known to run at USUAL_FPS.
Clock = Literal["seconds", "unknown", "frames", "customary"]


@dataclass(frozen=True)
class Hints:
    """What the user says of a file. `unit` is in metres."""

    sensor: str
    layout: Layout | None = None
    unit: float | None = None
    fps: float | None = None


@dataclass(frozen=True)
class Reading:
    """A file that a reader has recognised. `frames(unit)` reads it afresh, taking a coordinate of 1 as `unit` metres.

    `unit` is None if the file does not tell. `by_order` says that only their order tells which joint is which.
    `notices` are for the user, once the file has proved readable.
    """

    layout: Layout
    frames: Callable[[float], Iterator[Frame]]
    unit: float | None
    clock: Clock
    by_order: bool = False
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileSource:
    """Streams its file afresh each time that it is iterated."""

    format: str
    layout: str
    frames: Callable[[], Iterator[Frame]]

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()


def scaled(coordinates: ArrayLike, factor: ArrayLike) -> NDArray[np.float64]:
    """In another unit. What overflows becomes infinite, for the layout to refuse."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.multiply(np.asarray(coordinates, np.float64), factor)
