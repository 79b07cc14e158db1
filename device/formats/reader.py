"""What the reader of a container is given, and what it gives back.

A container yields numbers as they are in the file. Its `find(path, hints)` returns no `Reading` if the file is not of
its kind, and several if its shape fits several skeletons. choosing.py picks one, with its axes and its unit.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..layouts import LAYOUTS, Layout
from ..skeleton import BodyId, Frame

UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}

Array = NDArray[np.float64]
# What a sample's time is. "unknown" is a clock of some unit, or else frame numbers.
Clock = Literal["seconds", "unknown", "frames"]


@dataclass(frozen=True)
class Hints:
    """What the user says of a file. `unit` is in metres, and `axes` turns the file's points into ours."""

    sensor: str
    layout: Layout | None = None
    unit: float | None = None
    fps: float | None = None
    axes: Array | None = None
    roll: float = 0.0


class Person(NamedTuple):
    """`points` are rows of 2 or 3 numbers in the layout's order, with NaN for blanks.

    `confidence` holds shares, scores or a Kinect's levels. `image` is MediaPipe's image landmarks beside world ones.
    """

    id: BodyId | None
    points: Array
    confidence: Array | None = None
    image: Array | None = None


class Sample(NamedTuple):
    """One frame. `place`, such as "line 12", is for errors. `camera` tells apart several cameras in one file."""

    time: float | None
    people: list[Person]
    place: str = ""
    camera: str = ""


@dataclass(frozen=True)
class Reading:
    """One way to read a file. `samples()` reads it afresh, and no further than it is asked to.

    `fps` is the rate that the file or its data set fixes, and `unit` the metres in its unit, if it says so. With
    `axes_known`, the format fixes the layout's axes; otherwise those are only tried first. `by_order` says that only
    their order tells which joint is which, and `levels` that confidence is a Kinect's 0, 1 or 2 (None: find out).
    `picture` is a width and a height. A `modelled` format, such as BVH, is in 3D and as a rule right-handed, in any
    unit and with any axis up. `notices` are for the user, once the file has proved readable.
    """

    layout: Layout
    samples: Callable[[], Iterator[Sample]]
    clock: Clock = "frames"
    fps: float | None = None
    unit: float | None = None
    axes_known: bool = False
    by_order: bool = False
    levels: bool | None = None
    picture: tuple[float, float] | None = None
    notices: tuple[str, ...] = ()
    modelled: bool = False

    @property
    def free(self) -> bool:
        """Whether no sensor stands behind its axes and unit."""
        return (self.modelled or self.layout.free) and not self.axes_known


class Shape(NamedTuple):
    """A layout whose joints have `dimensions` coordinates each, and perhaps a confidence after those."""

    layout: Layout
    dimensions: int

    def split(self, rows: Array) -> tuple[Array, Array | None]:
        """The points and the confidence in an array of (joints, values)."""
        return rows[:, : self.dimensions], rows[:, self.dimensions] if rows.shape[1] > self.dimensions else None


def by_shape(joints: int, values: int, hints: Hints) -> list[Shape]:
    """The ways to read so many joints of so many values: x and y, perhaps z, perhaps a confidence or two."""
    layouts = [hints.layout] if hints.layout else [layout for layout in LAYOUTS.values() if layout.guessed]
    shapes = []
    for layout in layouts:
        if len(layout.names) != joints or not 2 <= values <= 5:
            continue
        if not layout.flat:
            shapes += [Shape(layout, min(values, 3))] * (values > 2 or bool(hints.layout))
        elif not layout.scored:  # its third value is a depth, which is ignored
            shapes.append(Shape(layout, min(values, 3)))
        elif values <= 3:
            shapes.append(Shape(layout, 2))
    return shapes


@dataclass(frozen=True)
class FileSource:
    """Streams its file afresh each time that it is iterated. `axes` and `unit` say how its numbers were taken."""

    format: str
    layout: str
    frames: Callable[[], Iterator[Frame]]
    axes: str | None = None
    unit: float | None = None

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()
