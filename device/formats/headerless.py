"""Tables of numbers alone. Each layout that fits their shape is offered as a reading."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import count, islice, product
from pathlib import Path
from typing import Literal

import numpy as np

from ..layouts import LAYOUTS
from ..skeleton import InputError, brief
from .columns import CONFIDENCE, WHOLE, Columns, by_header
from .headers import Reshaped, pivoted
from .joint_table import reading, time_in
from .naming import Match, by_names
from .reader import Hints, Person, Reading, Sample, Shape, by_shape
from .table import Table, in_cell, is_number, trimmed

_ROWS = 300  # that are read to tell a clock or a label from a coordinate
_NARROW = 15  # a row with fewer cells holds one joint

Kind = Literal["clock", "label", "text", "empty", "other"]


def find_body_rows(path: Path, hints: Hints) -> list[Reading]:
    """A row for each frame: up to three clocks, ids or labels, then the joints of one or two bodies, then a label."""
    table = Table.of_numbers(path, lambda cells: len(cells) >= _NARROW)
    if table is None:
        return []
    rows = [cells for _, cells in islice(table.rows(), _ROWS) if len(cells) >= _NARROW]
    width, filled = len(rows[0]), max(len(trimmed(cells)) for cells in rows[:20] + rows[-1:])
    whole = any(len(in_cell(cell)) == 3 for cells in rows[:20] for cell in cells[3:])
    kinds: dict[int, Kind] = {index: _kind(table, rows, index) for index in {0, 1, 2, filled - 1}}
    found: list[tuple[int, Columns]] = []
    for bodies, lead, end in product((1, 2), range(4), range(filled - 1, min(width, filled + 5) + 1)):
        lost = end < filled and (kinds[end] == "other" or (kinds[0] == "clock" and not lead and len(rows) > 1))
        if lost or any(kinds[index] == "other" for index in range(lead)) or (bodies == 2 and found):
            continue
        if kinds.get(lead) == "text" or (end >= filled and kinds[filled - 1] == "text"):
            continue
        for shape, parts in _shapes((end - lead) / bodies, whole, hints):
            columns = _columns(shape, parts, lead, bodies, max(end, filled))
            _find_clock(columns, table, rows, [kinds[index] for index in range(lead)])
            found.append((lead, columns))
    if len(rows) >= 10 and kinds[0] == "clock" and any(lead for lead, _ in found):
        found = [(lead, columns) for lead, columns in found if lead]
    if not found:
        joints = (
            f"the {len(hints.layout.names)} joints of --layout {hints.layout.name}" if hints.layout else "a --layout"
        )
        expected = (
            f"expected a header that names joints, or perhaps a time and then 2 to 5 numbers for each of {joints}"
        )
        raise table.error(table.start, f"{expected}; got {filled} cells")
    return [reading(table, columns, hints) for _, columns in found]


def find_joint_rows(path: Path, hints: Hints) -> list[Reading]:
    """A row for each joint: its x, y, z and perhaps a confidence, perhaps after a time, an id and the joint itself."""
    table = Table.of_numbers(path, lambda cells: len(trimmed(cells)) >= 3)
    rows = [trimmed(cells) for _, cells in islice(table.rows(), _ROWS)] if table else []
    if table is None or (width := max(map(len, rows[:3]))) >= _NARROW:
        return []
    for joint in range(min(3, width - 2)):
        cells = [row[joint].strip() for row in rows if len(row) > joint]
        numbered = [cell.partition(".")[0] for cell in cells[:15]] in ([*map(str, range(at, at + 15))] for at in (0, 1))
        if (numbered and cells.count(cells[0]) > 1) or by_names(cells):
            values = ["x", "y", "z", "confidence"][: width - joint - 1] if width - joint <= 5 else ["x", "y", "z"]
            header = [*["time", "body"][:joint], "joint", *values, *[""] * width][:width]
            wide = pivoted(Reshaped.of(table, header, table.rows))
            return [reading(wide, columns, hints) for columns in by_header(wide, hints)] if wide else []
    width = sorted(map(len, rows))[len(rows) // 2]
    lead = int(width > 3 and _kind(table, rows, 0) == "clock")
    timed = lead and rows[0][0] == rows[min(len(rows) - 1, 9)][0]  # otherwise it counts rows
    sizes = sorted({len(layout.names) for layout in LAYOUTS.values()})
    shapes = [
        shape for size in sizes for shape in by_shape(size, width - lead, hints) if width - lead < 5 or size == 33
    ]
    steps = _steps(table, lead + 1, {len(shape.layout.names) for shape in shapes})
    shapes = [shape for shape in shapes if steps[len(shape.layout.names)] <= 2 * min(steps.values())]
    samples, clock = partial(_joint_rows, table, lead, width, bool(timed)), "unknown" if timed else "frames"
    return [Reading(shape.layout, partial(samples, shape), clock, by_order=True) for shape in shapes]


def _steps(table: Table, column: int, sizes: set[int]) -> dict[int, float]:
    """How far y differs between rows so many apart. It differs little if they are one joint in successive frames."""
    y = _values(table, [cells for _, cells in islice(table.rows(), 5 * _ROWS)], column)
    y[y == 0] = np.nan
    with np.errstate(all="ignore"):
        gaps = {size: abs(y[size:] - y[:-size]) for size in sizes}
        gaps = {size: each[np.isfinite(each)] for size, each in gaps.items()}
        means = {size: float(each.mean()) if each.size else math.inf for size, each in gaps.items()}
    return dict.fromkeys(sizes, 0.0) if len(y) in sizes else means


def _joint_rows(table: Table, lead: int, width: int, timed: bool, shape: Shape) -> Iterator[Sample]:
    rows, size, names = table.rows(), len(shape.layout.names), ["x", "y", "z", "confidence", "presence"][: width - lead]
    for number in count():
        group = list(islice(rows, size))
        if not group:
            return
        joints = np.array([table.numbers(row[0], table.fitted(row, width)[lead:width], names) for row in group])
        if len(group) < size:
            problem = f"expected {size} rows for a frame of {shape.layout.name}, got {len(group)}"
            raise table.error(group[0][0], f"{problem}; a row is missing, or --layout must name another")
        time = _values(table, [group[0][1]], 0)[0] if timed else number
        if not math.isfinite(time):
            raise table.error(group[0][0], f"time: expected a number, got {brief(group[0][1][0])}")
        yield Sample(float(time), [Person(1, *shape.split(joints))], f"line {group[0][0]}")


def _shapes(cells: float, whole: bool, hints: Hints) -> Iterator[tuple[Shape, list[int | None]]]:
    """The layouts that fill so many cells, each with the parts of a joint in order."""
    for each in (1, 2) if whole else (2, 3, 4, 5):
        if cells % each == 0 and (each < 5 or cells == 33 * 5):  # only MediaPipe has a presence
            for shape in by_shape(int(cells) // each, each + 2 * whole, hints):
                if shape.dimensions == 3 or not whole:
                    yield shape, [*([WHOLE] if whole else range(shape.dimensions)), CONFIDENCE, None][:each]


def _columns(shape: Shape, parts: list[int | None], lead: int, bodies: int, width: int) -> Columns:
    places = list(product(range(len(shape.layout.names)), parts))
    people = [
        {(joint, part): index for index, (joint, part) in enumerate(places, start) if part is not None}
        for start in range(lead, lead + bodies * len(places), len(places))
    ]
    match = Match.of(shape.layout, {name: place for place, name in enumerate(shape.layout.names)})
    names = [f"column {index + 1}" for index in range(width)]
    return Columns(match, names, people, axes=shape.dimensions, by_order=True)


def _find_clock(columns: Columns, table: Table, rows: list[list[str]], kinds: list[Kind]) -> None:
    """Of several clocks, the one that runs furthest from a count of rows. If it repeats, a label after it is an id."""
    clocks = {index: _values(table, rows, index) for index, kind in enumerate(kinds) if kind == "clock"}
    if clocks:
        index = min(clocks, key=lambda index: np.isin(np.diff(clocks[index]), (0, 1)).all())
        columns.clocks, columns.clock = {index: 1.0}, "unknown"
        if kinds[-1] == "label" and (np.diff(clocks[index]) == 0).any():
            columns.body = len(kinds) - 1


def _kind(table: Table, rows: list[list[str]], index: int) -> Kind:
    values, texts = _values(table, rows, index), ["".join(cells[index : index + 1]) for cells in rows]
    if np.isnan(values).all():
        points = any(len(in_cell(text)) == 3 and is_number(in_cell(text)[0]) for text in texts)
        return "other" if points else "text" if {text.strip().lower() for text in texts} - {"", "nan"} else "empty"
    values = values[np.isfinite(values)]
    with np.errstate(all="ignore"):
        if len(values) == 1 or (values.size and values[-1] > values[0] and np.mean(np.diff(values) >= 0) >= 0.9):
            return "clock"
    few = len(set(values.tolist())) <= max(2, len(values) / 10)
    return "label" if few and (values == values.round()).all() else "other"


def _values(table: Table, rows: list[list[str]], index: int) -> np.ndarray:
    def value(cell: str) -> float:
        try:
            return time_in(table, 0, cell)
        except InputError:
            return math.nan

    return np.array([value("".join(cells[index : index + 1])) for cells in rows])
