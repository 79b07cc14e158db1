"""Tables with a row for each body in each frame: plain CSV, and whatever else users export. See docs/formats.md."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from operator import itemgetter
from pathlib import Path

import numpy as np

from ..iso_time import iso_seconds
from ..skeleton import BodyId, InputError
from .cells import from_cell
from .columns import CONFIDENCE, WHOLE, Columns, Places, by_header
from .headers import MAX_BODIES, Reshaped, headed
from .reader import Array, Hints, Person, Reading, Sample
from .table import Row, Table, column_key, in_cell, trimmed

_ANOTHER_PERSON = 0.2  # of a body's extent, by which every joint differs between two skeletons of one moment
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9]\d{0,19})([.,]0+(e\+00)?)?")
_TIME_OF_DAY = re.compile(r"(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+)?)")
_DATE = re.compile(r"\w{1,9}[-/. ]\w{1,9},?[-/. ]\d{1,4},?")
_TOTALS = ("Total", "TOTAL")  # a spreadsheet's last row
_STATES = {"nottracked": "0", "none": "0", "inferred": "1", "low": "1", "tracked": "2", "medium": "2", "high": "2"}


def find(path: Path, hints: Hints) -> list[Reading]:
    """A table whose header names or numbers joints."""
    for table in headed(path):
        if found := by_header(table, hints):
            return [reading(table, columns, hints) for columns in found]
    return []


def reading(table: Table, columns: Columns, hints: Hints) -> Reading:
    layout, clock, notices = columns.match.layout, columns.clock, columns.match.notices
    plain = layout.name == "body15" and bool(table.header) and not isinstance(table, Reshaped)
    if columns.clocks and clock == "unknown":
        index = min(columns.clocks)
        first = "".join(next(table.rows(), (0, []))[1][index : index + 1]).strip()
        if ":" in first or (plain and table.header[index] == "time"):
            clock = "seconds"
        if " " in first and _clock_time(first) == _clock_time(first.rpartition(" ")[2]):
            notices += ("time counts from midnight, since only ISO dates such as 2024-03-05 are read",)
    if plain and table.header.count("time") > 1:
        raise table.error(table.start, f"time: expected one such column, got {table.header.count('time')}")
    unit = min(columns.units.values(), default=1.0 if plain and not hints.layout else None)
    samples = partial(_samples, table, _Parser(table, columns, plain, unit or 1.0))
    levels = bool(columns.levels) if plain else columns.levels
    return Reading(layout, samples, clock, unit=unit, by_order=columns.by_order, levels=levels, notices=notices)


def _samples(table: Table, parser: "_Parser") -> Iterator[Sample]:
    """Rows of one time are one frame. The frames before a broken row are delivered before it is reported."""
    frame = None
    try:
        for row in table.rows():
            if row[1][0] in _TOTALS:
                continue
            time, people = parser.parse(row)
            if frame and time is None:  # without times, a frame ends when someone comes again
                ids = {person.id for person in frame.people}
                time = (frame.time or 0.0) + (not people or not ids or people[0].id in ids)
            if frame is None or _starts_frame(table, row[0], frame, time or 0.0, people):
                if frame:
                    yield frame
                frame = Sample(time or 0.0, [], f"line {row[0]}")
            frame.people.extend(people)
    except InputError:
        if frame:
            yield frame
        raise
    if frame:
        yield frame


def _starts_frame(table: Table, line: int, frame: Sample, time: float, people: list[Person]) -> bool:
    if time > (now := frame.time or 0.0):
        return True
    if time < now:
        raise table.error(line, f"time: expected {now} or later, got {time}; sort the rows by time")
    if len(frame.people) >= MAX_BODIES:
        raise table.error(line, f"body: expected at most {MAX_BODIES} at one time, got more")
    for person in people[:1]:
        namesakes = [other for other in frame.people if other.id == person.id][-10:]
        if not all(_differ(person.points, other.points) for other in namesakes):
            return True  # a coarse clock gives successive frames one time
        if namesakes and person.id is not None:
            raise table.error(line, f"body: two people at time {time} need different ids, in a column named body")
    return False


def _differ(points: Array, others: Array) -> bool:
    with np.errstate(all="ignore"):
        seen = np.isfinite(points + others).all(axis=1) & points.any(axis=1) & others.any(axis=1)
        gaps = np.linalg.norm((points - others)[seen], axis=1)
        return bool(seen.any() and np.median(gaps) > _ANOTHER_PERSON * np.ptp(points[seen], axis=0).max())


class _Parser:
    """Turns a row into its time and its people."""

    def __init__(self, table: Table, columns: Columns, plain: bool, unit: float) -> None:
        self._table, self._columns, self._plain = table, columns, plain
        self._people = [_Cells(table, columns, places, columns.axes, unit) for places in columns.people]
        self._image = _Cells(table, columns, columns.image, 2, unit) if columns.image else None
        self._first = min(columns.people[0].values())
        self._last = max(index for places in (*columns.people, columns.image) for index in places.values())
        # Trackers of pictures write a row for each person whom they find, and often no ids.
        several = columns.clocks and columns.match.layout.flat and columns.match.layout.scored
        self._usual_id = None if several else 1

    def parse(self, row: Row) -> tuple[float | None, list[Person]]:
        """A row with neither an id nor a joint says that nobody was in view."""
        (line, cells), columns, width = row, self._columns, len(self._columns.names)
        if len(cells) != width:
            if not self._plain and (len(trimmed(cells)) <= self._first or len(cells) > self._last):
                cells = cells + [""] * (width - len(cells))
            self._table.fitted((line, cells), width)
        time = None
        for index, tick in columns.clocks.items():
            time = (time or 0.0) + self._time(line, cells[index], tick)
        id = self._usual_id if columns.body is None else _body_id(cells[columns.body])
        people = []
        for number, person in enumerate(self._people, 1):
            points, confidence = person.read(line, cells)
            if (id == "" or not self._plain) and np.isnan(points).all():
                continue
            if id == "":
                raise self._table.error(line, "body: expected an id, got an empty cell")
            image = self._image and self._image.read(line, cells)[0]
            people.append(Person(number if len(self._people) > 1 else id, points, confidence, image))
        return time, people

    def _time(self, line: int, cell: str, tick: float) -> float:
        time = time_in(self._table, line, cell, tick)
        if not math.isfinite(time):
            expected = "a time such as 2024-03-05 14:30:05.25" if ":" in cell else "a number"
            raise self._table.error(line, f"time: expected {expected}, got {cell[:30]!r}")
        return time


class _Cells:
    """Takes one person's points and confidence from a row."""

    def __init__(self, table: Table, columns: Columns, places: Places, axes: int, unit: float) -> None:
        self._table, self._match, self._axes = table, columns.match, axes
        self._count = 1 + max(
            max(joint for joint, _ in places), *(max(each, default=0) for each in columns.match.sources)
        )
        single = {axes * joint + part: index for (joint, part), index in places.items() if part < axes}
        whole = {joint: index for (joint, part), index in places.items() if part == WHOLE}
        self._single, self._whole = itemgetter(*single.values()) if single else None, list(whole.values())
        slots = single | {axes * joint + axis: index for joint, index in whole.items() for axis in range(axes)}
        self._names = [columns.names[index] for index in slots.values()]
        self._order = np.full((self._count, axes), len(slots))  # after the row's numbers comes a NaN
        self._order.put(list(slots), range(len(slots)))
        self._complete = columns.match.sources == tuple((joint,) for joint in range(self._count))
        factors = np.array([columns.units.get(index, unit) / unit for index in slots.values()] + [1])
        self._factors = None if (factors == 1).all() else factors
        self._sure = {joint: index for (joint, part), index in places.items() if part == CONFIDENCE}
        self._sure_names, self._all_names = [columns.names[index] for index in self._sure.values()], columns.names

    def read(self, line: int, cells: list[str]) -> tuple[Array, Array | None]:
        picked = [*self._single(cells)] if self._single else []
        for index in self._whole:
            picked += self._point(line, cells[index], self._all_names[index])
        values = np.array([*self._table.numbers(line, picked, self._names), math.nan], np.float64)
        if self._factors is not None:
            with np.errstate(over="ignore"):
                values *= self._factors
        points = values.take(self._order) if self._complete else self._match.pick(values.take(self._order))
        if not self._sure:
            return points, None
        picked = [cells[index] for index in self._sure.values()]
        picked = [cell if cell[-1:].isdigit() else _STATES.get(column_key(cell), cell) for cell in picked]
        confidence = np.full(self._count, np.nan)
        confidence[list(self._sure)] = self._table.numbers(line, picked, self._sure_names)
        return points, self._match.pick(confidence, least=True)

    def _point(self, line: int, cell: str, name: str) -> list[str]:
        numbers = in_cell(cell)
        if len(numbers) == 1 and math.isnan(self._table.numbers(line, numbers, [name])[0]):
            return numbers * self._axes
        if len(numbers) != self._axes:
            raise self._table.error(line, f"{name}: expected {' '.join('xyz'[: self._axes])}, got {cell[:40]!r}")
        return numbers


def time_in(table: Table, line: int, cell: str, tick: float = 1.0) -> float:
    """The seconds in a cell that holds a number of `tick`s or a time of day. NaN if it holds no value."""
    if cell.replace(".", "", 1).isdecimal():
        return float(cell) * tick
    if ":" in cell:
        return _clock_time(cell.strip())
    return table.numbers(line, [cell], ["time"], "," if "," in cell and "." not in cell else ".")[0] * tick


def _clock_time(text: str) -> float:
    """Seconds from an ISO date and time, or from 12:30:05.25, or else NaN. Other dates are ambiguous, and unused."""
    with suppress(ValueError):
        return iso_seconds(text)
    date, _, time = text.rpartition(" ")
    if (match := _TIME_OF_DAY.fullmatch(time)) and (not date or _DATE.fullmatch(date)):
        return 3600 * float(match[1] or 0) + 60 * float(match[2]) + float(match[3].replace(",", "."))
    return math.nan


@lru_cache(maxsize=256)
def _body_id(cell: str) -> BodyId:
    whole = _WHOLE_NUMBER.fullmatch(cell.strip())
    return int(whole[1]) if whole and -(2**63) <= int(whole[1]) < 2**64 else from_cell(cell)
