"""The text formats of public data sets: CAD-60, UTKinect, KARD and NTU RGB+D. None has a header, or times."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np

from ..files import located
from ..layouts import LAYOUTS, Layout, from_levels
from ..skeleton import Frame
from .reader import Hints, Reading, scaled
from .table import Row, Table, trimmed

_NTU = LAYOUTS["kinect2"]
_NTU_BODY, _NTU_JOINT = 10, 12  # cells in a body's first row, and in a joint's


@dataclass(frozen=True)
class NumberedRows:
    """A row for each frame, with its number first.

    `starts` is the column of each of the layout's joints: x, y, z and then, if `confident`, a confidence.
    """

    width: int
    layout: Layout
    starts: Sequence[int]
    confident: bool = False
    by_order: bool = False  # other tables have this width too

    def find(self, path: Path, hints: Hints) -> Reading | None:
        table = Table.of_numbers(path, self._fits)
        return table and Reading(
            self.layout, partial(self._frames, table, hints.sensor), self.layout.unit, "customary", self.by_order
        )

    def _fits(self, cells: list[str]) -> bool:
        return self.width - 4 <= len(trimmed(cells)) <= self.width <= len(cells)  # the last joint may be blank

    def _frames(self, table: Table, sensor: str, unit: float) -> Iterator[Frame]:
        """Of rows that repeat a number, the first counts."""
        names = [f"column {index + 1}" for index in range(self.width)]
        columns = np.add.outer(self.starts, range(4 if self.confident else 3))
        previous = -math.inf
        for line, cells in table.rows():
            if cells[0].strip().upper() == "END" and len(trimmed(cells)) == 1:
                continue
            values = table.numbers(line, table.fitted((line, cells), self.width)[: self.width], names)
            number = values[0]
            if not math.isfinite(number):
                raise table.error(line, f"frame number: expected a number, got {cells[0][:20]!r}")
            if number < previous:
                raise table.error(line, f"frame number: expected {previous:g} or more, got {number:g}")
            if number == previous:
                continue
            previous = number
            joints = np.array(values)[columns]
            confidence = np.nan_to_num(joints[:, 3]) if self.confident else None
            points = scaled(joints[:, :3], unit / self.layout.unit)
            with located(table.place(line)):
                body = self.layout.body(1, points, confidence)
            yield Frame(sensor, number, [body])


# CAD-60 puts ten values of orientation before each of its first eleven joints. Hands and feet come last, without any.
_CAD60_STARTS = dict[str, int](
    zip(
        (
            "head", "neck", "torso", "left_shoulder", "left_elbow", "right_shoulder", "right_elbow",
            "left_hip", "left_knee", "right_hip", "right_knee", "left_hand", "right_hand", "left_foot", "right_foot",
        ),
        (*range(11, 155, 14), *range(155, 171, 4)),
        strict=True,
    )
)  # fmt: skip
_OPENNI = LAYOUTS["openni15_unmirrored"]

CAD60 = NumberedRows(171, _OPENNI, [_CAD60_STARTS[name] for name in _OPENNI.names], confident=True)
UTKINECT = NumberedRows(61, LAYOUTS["kinect1"], range(1, 61, 3), by_order=True)


def find_joint_rows(path: Path, hints: Hints) -> Reading | None:
    """A row of x, y, z for each joint of each frame, in KARD's layout unless another is named."""
    table = Table.of_numbers(path, lambda cells: len(trimmed(cells)) >= 3)
    if table is None or not any(len(trimmed(cells)) == 3 for _, cells in islice(table.rows(), 3)):
        return None
    layout = hints.layout or LAYOUTS["kard15"]
    frames = partial(_joint_rows, table, layout, hints.sensor)
    return Reading(layout, frames, None, "frames" if hints.layout else "customary", by_order=True)


def _joint_rows(table: Table, layout: Layout, sensor: str, unit: float) -> Iterator[Frame]:
    rows, size = table.rows(), len(layout.names)
    for number in count():
        group = list(islice(rows, size))
        if not group:
            return
        joints = np.array([table.numbers(row[0], table.fitted(row, 3)[:3], "xyz") for row in group])
        if len(group) < size:
            problem = f"expected {size} rows for a frame of {layout.name}, got {len(group)}"
            raise table.error(group[0][0], f"{problem}; a row is missing, or --layout must name another")
        with located(table.place(group[0][0])):
            body = layout.body(1, scaled(joints, unit / layout.unit))
        yield Frame(sensor, float(number), [body])


def find_ntu(path: Path, hints: Hints) -> Reading | None:
    """Counts, each alone in its row, up to a body's ten values and the number of its joints."""
    table = next((each for each in Table.possible(path) if len(each.header) == 1 and each.header[0].isdecimal()), None)
    if table is None:
        return None
    table = Table(path, " ", table.start)
    rows = (cells for _, cells in table.rows())
    first = next((cells for cells in rows if len(cells) != 1 or not cells[0].isdecimal()), [])
    if len(first) != _NTU_BODY or next(rows, None) != [str(len(_NTU.names))]:
        return None
    return Reading(_NTU, partial(_ntu_frames, table, hints.sensor), _NTU.unit, "customary")


def _ntu_frames(table: Table, sensor: str, unit: float) -> Iterator[Frame]:
    rows, line = table.rows(), table.start

    def take(width: int) -> Row:
        nonlocal line
        row = next(rows, None)
        if row is None:
            raise table.error(line, "expected more rows, got the end of the file; is it cut off?")
        line = row[0]
        return line, table.fitted(row, width)

    def whole(what: str, width: int = 1) -> int:
        cell = take(width)[1][0]
        if not (cell.isdecimal() and len(cell) < 20):
            raise table.error(line, f"{what}: expected a whole number, got {cell[:20]!r}")
        return int(cell)

    names = [f"column {index + 1}" for index in range(_NTU_JOINT)]
    frames = whole("frame count")
    for number in range(frames):
        bodies = []
        for _ in range(whole("body count")):
            id = whole("body id", _NTU_BODY)
            if (joints := whole("joint count")) != len(_NTU.names):
                raise table.error(line, f"joint count: expected {len(_NTU.names)}, got {joints}")
            values = np.array([table.numbers(*take(_NTU_JOINT), names) for _ in range(joints)])
            seen = values[:, :3].any(axis=1) & (values[:, -1] != 0)
            points = np.where(seen[:, None], values[:, :3] * unit, np.nan)
            with located(table.place(line)):
                bodies.append(_NTU.body(id, points, from_levels(values[:, -1])))
        yield Frame(sensor, float(number), bodies)
    if extra := next(rows, None):
        raise table.error(extra[0], f"expected the end of the file after {frames} frames, got more rows")
