"""Public data sets that keep one person's frame in a row of numbers, with a frame number first and no header."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .layouts import LAYOUTS, Layout
from .skeleton import Frame, InputError
from .table import Table, trimmed


@dataclass(frozen=True)
class NumberedRows:
    """`starts` is the column of each of the layout's joints: x, y, z and then, if `confident`, a confidence."""

    width: int
    layout: Layout
    starts: Sequence[int]
    confident: bool = False
    fps: float = 30.0

    def find(self, path: Path) -> Table | None:
        return Table.of_numbers(path, self.width)

    def read(self, table: Table, sensor: str) -> Iterator[Frame]:
        """Time is the frame number over `fps`. Of rows that repeat a number, the first counts."""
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
            try:
                body = self.layout.body(1, joints[:, :3], np.nan_to_num(joints[:, 3]) if self.confident else None)
            except InputError as error:
                raise table.error(line, error) from None
            yield Frame(sensor, number / self.fps, [body])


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
UTKINECT = NumberedRows(61, LAYOUTS["kinect1"], range(1, 61, 3))
