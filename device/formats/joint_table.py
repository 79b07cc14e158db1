"""Tables with a row for each body in each frame: plain CSV, and whatever else users export. See docs/formats.md."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..files import located
from ..layouts import LAYOUTS, Layout, from_levels
from ..skeleton import Body, BodyId, Frame, InputError, with_depth
from .cells import from_cell
from .columns import CONFIDENCE, WHOLE, Columns, by_name, by_order, names_joints
from .reader import Hints, Reading, scaled
from .table import Row, Table, column_key, trimmed

MAX_BODIES = 1000

_ANOTHER_PERSON = 0.3  # metres between two skeletons of one moment
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9]\d{0,19})([.,]0+(e\+00)?)?")
_TIME_OF_DAY = re.compile(r"(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+)?)")
_DATE = re.compile(r"\w{1,9}[-/. ]\w{1,9},?[-/. ]\d{1,4},?")
_STATES = {"nottracked": "0", "none": "0", "inferred": "1", "low": "1", "tracked": "2", "medium": "2", "high": "2"}


def find(path: Path, hints: Hints) -> Reading | None:
    """A table whose header names joints."""
    table = next(filter(names_joints, Table.possible(path)), None)
    return table and _reading(table, by_name(table, hints.layout), hints)


def find_headerless(path: Path, hints: Hints) -> Reading | None:
    """A table of numbers alone, whose layout the user must name."""
    layouts = [hints.layout] if hints.layout else [layout for layout in LAYOUTS.values() if not layout.flat]
    table = Table.of_numbers(path, lambda cells: len(cells) >= 15)
    if table is None:
        return None
    rows = [cells for _, cells in islice(table.rows(), 5)]
    whole = any(len(_three(cell)) == 3 for cell in rows[0])
    widths = [max(len(trimmed(cells)) for cells in rows), len(rows[0]), len(rows[0]) - 1]  # the last joint may be blank
    fits = [columns for width in widths for layout in layouts if (columns := by_order(layout, width, whole))]
    if fits and hints.layout:
        return _reading(table, fits[0], hints)
    if fits:
        names = " or ".join(dict.fromkeys(fit.layout.name for fit in fits if len(fit.names) == len(fits[0].names)))
        raise table.error(table.start, f"no header names the joints; try --layout {names}")
    joints = f"the {len(hints.layout.names)} joints of --layout {hints.layout.name}" if hints.layout else "a --layout"
    expected = f"expected a header that names joints, or perhaps a time and then 3 or 4 numbers for each of {joints}"
    raise table.error(table.start, f"{expected}; got {widths[0]} cells")


def _reading(table: Table, columns: Columns, hints: Hints) -> Reading:
    layout = columns.layout
    if hints.unit:
        columns.units = {}
    unit = 1.0 if columns.units or layout.flat or (layout.name == "body15" and not hints.layout) else None
    notices = (f"no columns for {', '.join(columns.absent)}: taken as unseen",) * bool(columns.absent)
    if columns.time is not None:
        first = "".join(next(table.rows(), (0, []))[1][columns.time : columns.time + 1]).strip()
        if ":" in first and columns.clock == "unknown":
            columns.clock = "seconds"
        if " " in first and _clock_time(first) == _clock_time(first.rpartition(" ")[2]):
            notices += ("time counts from midnight, since only ISO dates such as 2024-03-05 are read",)
    if layout.name != "body15" and not (columns.levels or layout.flat):
        columns.levels = _Parser(table, columns, layout, 1.0).shows_levels()
    frames = partial(_frames, table, columns, hints)
    return Reading(hints.layout or layout, frames, unit, columns.clock, not table.header, notices)


def _frames(table: Table, columns: Columns, hints: Hints, unit: float) -> Iterator[Frame]:
    """Rows of one time are one frame. The frames before a broken row are delivered before it is reported."""
    parser = _Parser(table, columns, hints.layout or columns.layout, unit)
    now, bodies = None, dict[BodyId, Body]()
    try:
        for row in table.rows():
            time, body = parser.parse(row)
            if time is None:  # without times, a frame ends when someone comes again
                time = 0.0 if now is None else now + (not body or not bodies or body.id in bodies)
            if now is not None and _starts_frame(table, row[0], now, bodies, time, body):
                yield Frame(hints.sensor, now, list(bodies.values()))
                bodies = {}
            now = time
            if body:
                bodies[body.id] = body
    except InputError:
        if now is not None:
            yield Frame(hints.sensor, now, list(bodies.values()))
        raise
    if now is not None:
        yield Frame(hints.sensor, now, list(bodies.values()))


class _Parser:
    """Turns a row into a body. The file has the joints of `columns.layout`, in the axes of `axes`."""

    def __init__(self, table: Table, columns: Columns, axes: Layout, unit: float) -> None:
        self._table, self._columns, layout = table, columns, columns.layout
        self._plain = layout.name == "body15"
        self._single = [(place, index) for place, index in columns.joints.items() if place[1] < CONFIDENCE]
        self._whole = [(place[0], index) for place, index in columns.joints.items() if place[1] == WHOLE]
        self._sure = {place[0]: index for place, index in columns.joints.items() if place[1] == CONFIDENCE}
        places = self._single + [((joint, axis), index) for joint, index in self._whole for axis in range(3)]
        self._names = [columns.names[index] for _, index in places]
        self._slots = np.array([3 * joint + axis for (joint, axis), _ in places], int)
        factors = axes.signs * layout.signs / layout.unit
        self._factors = np.array([factors[axis] * unit * columns.units.get(index, 1.0) for (_, axis), index in places])

    def parse(self, row: Row) -> tuple[float | None, Body | None]:
        """The row's time and body. A row with neither an id nor a joint says that nobody was in view."""
        table, columns, line = self._table, self._columns, row[0]
        cells = table.fitted(row, len(columns.names))
        time = None if columns.time is None else self._time(line, cells[columns.time])
        joints, confidence = self._joints(line, cells), self._confidence(line, cells)
        if confidence is not None and columns.levels:
            joints[confidence == 0] = np.nan
        id = 1 if columns.body is None else _body_id(cells[columns.body])
        if (id == "" or not self._plain) and np.isnan(joints).all():
            return time, None
        if id == "":
            raise table.error(line, "body: expected an id, got an empty cell")
        with located(table.place(line)):
            if confidence is not None:
                confidence = np.nan_to_num(from_levels(confidence) if columns.levels else confidence, nan=1.0)
            return time, columns.layout.body(id, joints, confidence)

    def shows_levels(self) -> bool:
        """Whether the first rows hold a confidence of 2 or 3, as only a sensor's levels do."""
        with suppress(InputError):
            for row in islice(self._table.rows(), 10_000 if self._sure else 0):
                values = self._confidence(row[0], self._table.fitted(row, len(self._columns.names)))
                if values is not None and (values > 0).any():
                    return bool(np.isin(values, (2, 3)).any())
        return False

    def _joints(self, line: int, cells: list[str]) -> NDArray[np.float64]:
        picked = [cells[index] for _, index in self._single]
        for _, index in self._whole:
            three, name = _three(cells[index]), self._columns.names[index]
            if len(three) == 1 and math.isnan(self._table.numbers(line, three, [name])[0]):
                three *= 3
            if len(three) != 3:
                raise self._table.error(line, f"{name}: expected x y z, got {cells[index][:40]!r}")
            picked += three
        joints = np.full((len(self._columns.layout.names), 3), np.nan)
        joints.put(self._slots, scaled(self._table.numbers(line, picked, self._names), self._factors))
        if not self._plain or self._columns.flat:  # trackers write zeros for what they have not found
            joints[~joints[:, : 2 if self._columns.flat else 3].any(axis=1)] = np.nan
        if not self._columns.flat:
            return joints
        return joints[:, :2] if self._columns.layout.flat else with_depth(joints[:, :2])

    def _confidence(self, line: int, cells: list[str]) -> NDArray[np.float64] | None:
        if not self._sure:
            return None
        picked = [cells[index] for index in self._sure.values()]
        picked = [cell if cell[-1:].isdigit() else _STATES.get(column_key(cell), cell) for cell in picked]
        values = np.full(len(self._columns.layout.names), np.nan)
        names = [self._columns.names[index] for index in self._sure.values()]
        values[list(self._sure)] = self._table.numbers(line, picked, names)
        return values

    def _time(self, line: int, cell: str) -> float:
        if ":" in cell:
            time = _clock_time(cell.strip())
        else:
            time = self._table.numbers(line, [cell], ["time"], _mark(cell))[0] * self._columns.tick
        if not math.isfinite(time):
            expected = "a time such as 2024-03-05 14:30:05.25" if ":" in cell else "a number"
            raise self._table.error(line, f"time: expected {expected}, got {cell[:30]!r}")
        return time


def _mark(cell: str) -> str:
    return "," if "," in cell and "." not in cell else "."


def _three(cell: str) -> list[str]:
    """The numbers in a cell such as `1 2 3`, `(1, 2, 3)` or `<1;2;3>`."""
    cell = cell.strip().strip("()[]<>").strip()
    return (re.split(r"\s*[;|]\s*|,?\s+", cell) if re.search(r"[;|\s]", cell) else cell.split(",")) or [""]


def _clock_time(text: str) -> float:
    """Seconds from an ISO date and time, or from 12:30:05.25, or else NaN. Other dates are ambiguous, and unused."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    date, _, time = text.rpartition(" ")
    if (match := _TIME_OF_DAY.fullmatch(time)) and (not date or _DATE.fullmatch(date)):
        return 3600 * float(match[1] or 0) + 60 * float(match[2]) + float(match[3].replace(",", "."))
    return math.nan


def _starts_frame(
    table: Table, line: int, now: float, bodies: Mapping[BodyId, Body], time: float, body: Body | None
) -> bool:
    if time < now:
        raise table.error(line, f"time: expected {now} or later, got {time}; sort the rows by time")
    if time > now:
        return True
    if body and body.id in bodies:  # a coarse clock gives successive frames one time
        gaps = np.linalg.norm(body.joints - bodies[body.id].joints, axis=1)
        if (gaps > _ANOTHER_PERSON).any() and not (gaps <= _ANOTHER_PERSON).any():
            raise table.error(line, f"body: two people at time {time} need different ids, in a column named body")
        return True
    if len(bodies) >= MAX_BODIES:
        raise table.error(line, f"body: expected at most {MAX_BODIES} at one time, got more")
    return False


def _body_id(cell: str) -> BodyId:
    whole = _WHOLE_NUMBER.fullmatch(cell.strip())
    return int(whole[1]) if whole and -(2**63) <= int(whole[1]) < 2**64 else from_cell(cell)
