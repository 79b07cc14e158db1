"""Text formats that fix their own shape: those of the CAD-60, UTKinect and NTU RGB+D data sets, and TRC."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from ..layouts import LAYOUTS, Layout
from ..skeleton import InputError
from .columns import by_header
from .headers import headed
from .joint_table import reading
from .reader import UNITS, Hints, Person, Reading, Sample
from .table import Row, Table, trimmed

_FPS = 30.0  # of all three data sets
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

    def find(self, path: Path, hints: Hints) -> list[Reading]:
        table = Table.of_numbers(path, self._fits)
        if table is None or (self.by_order and not _counts_frames(table)):
            return []
        known = not self.by_order
        samples = partial(self._samples, table)
        return [Reading(self.layout, samples, fps=_FPS, unit=self.layout.unit, axes_known=known, by_order=not known)]

    def _fits(self, cells: list[str]) -> bool:
        return self.width - 4 <= len(trimmed(cells)) <= self.width <= len(cells)  # the last joint may be blank

    def _samples(self, table: Table) -> Iterator[Sample]:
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
            yield Sample(number, [Person(1, joints[:, :3], confidence)], f"line {line}")


def _counts_frames(table: Table) -> bool:
    """Whether the first column holds frame numbers, and no clock or label."""
    try:
        numbers = [table.numbers(line, cells[:1], [""])[0] for line, cells in islice(table.rows(), 5)]
    except InputError:
        return False
    return all(number.is_integer() for number in numbers) and (len(numbers) < 5 or 0 < numbers[4] - numbers[0] < 60)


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


def find_trc(path: Path, hints: Hints) -> list[Reading]:
    """A table with a double header, below the names and the values of its settings."""
    opening = [each for each in islice(Table.possible(path, "\t,; "), 8) if each.header]
    names = next((each for each in opening if each.header[0] == "datarate" and "units" in each.header), None)
    if names is None or not opening[0].header[0].startswith("pathfiletype"):
        return []
    settings = dict(zip(names.header, next(names.rows(), (0, []))[1], strict=False))
    unit = UNITS.get(settings.get("units", "").strip().lower())
    table = next((each for each in headed(path) if each.header[0] == "frame"), None)
    if not (table and (found := by_header(table, hints))) or found[0].by_order:
        raise names.error(4, "expected markers at the joints, with names such as LShoulder and RKnee, between tabs")
    return [replace(reading(table, found[0], hints), unit=unit, clock="seconds", modelled=True)]


def find_ntu(path: Path, hints: Hints) -> list[Reading]:
    """Counts, each alone in its row, up to a body's ten values and the number of its joints."""
    table = next((each for each in Table.possible(path) if len(each.header) == 1 and each.header[0].isdecimal()), None)
    if table is None:
        return []
    table = Table(path, " ", table.start)
    rows = (cells for _, cells in table.rows())
    first = next((cells for cells in rows if len(cells) != 1 or not cells[0].isdecimal()), [])
    if len(first) != _NTU_BODY or next(rows, None) != [str(len(_NTU.names))]:
        return []
    return [Reading(_NTU, partial(_ntu_samples, table), fps=_FPS, unit=1.0, axes_known=True, levels=True)]


def _ntu_samples(table: Table) -> Iterator[Sample]:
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
            bodies.append(Person(id, values[:, :3], values[:, -1]))
        yield Sample(float(number), bodies, f"line {line}")
    if extra := next(rows, None):
        raise table.error(extra[0], f"expected the end of the file after {frames} frames, got more rows")
