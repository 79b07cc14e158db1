"""Plain CSV, our own format: `time`, optionally `body`, then `<joint>_x`, `_y`, `_z`. See docs/formats.md."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from operator import itemgetter
from pathlib import Path

import numpy as np

from .layouts import LAYOUTS
from .skeleton import JOINTS, Body, BodyId, Frame, InputError
from .table import Row, Table, column_key

COORDINATES = tuple(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")
CONFIDENCES = tuple(f"{joint}_confidence" for joint in JOINTS)
MAX_BODIES = 1000

# What may follow a column's name, as in "time (ms)", and the factor that it implies.
_SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3}
_METRES = {"": 1.0, "m": 1.0, "cm": 1e-2, "mm": 1e-3}
_PLAIN = {"": 1.0}
_COORDINATE_KEYS = frozenset(column_key(name) + unit for name in COORDINATES for unit in _METRES)

_LARGEST_BODY = 5.0  # metres from its middle to a typical joint
_ANOTHER_PERSON = 0.3  # metres between two skeletons of one moment
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9]\d{0,17})([.,]0+(e\+00)?)?")
_FORMULA = ("=", "+", "-", "@", "'")  # a spreadsheet would run a cell that starts so; an apostrophe marks it as text


def find(path: Path) -> Table | None:
    table = Table.with_header(path, lambda keys: len(_COORDINATE_KEYS.intersection(keys)) >= 3)
    if table:
        _Columns(table)  # refuses a faulty header at once
    return table


def read(table: Table, sensor: str) -> Iterator[Frame]:
    """Rows of one time are one frame. The frames before a broken row are delivered before it is reported."""
    columns = _Columns(table)
    now, bodies = None, dict[BodyId, Body]()
    try:
        for row in table.rows():
            time, body = columns.parse(row)
            if now is not None and _starts_frame(table, row[0], now, bodies, time, body):
                yield Frame(sensor, now, list(bodies.values()))
                bodies = {}
            now = time
            if body:
                bodies[body.id] = body
    except InputError:
        if now is not None:
            yield Frame(sensor, now, list(bodies.values()))
        raise
    if now is not None:
        yield Frame(sensor, now, list(bodies.values()))


def write_csv(frames: Iterable[Frame], path: str | Path) -> None:
    """Writes one sensor's frames as plain CSV, to a tenth of a millimetre. `up` and `pose` are not kept.

    Confidence is written if the first body has it.
    """
    frames = iter(frames)
    opening = []
    for frame in frames:
        opening.append(frame)
        if frame.bodies:
            break
    confident = any(body.confidence is not None for frame in opening for body in frame.bodies)
    header = ["time", "body", *COORDINATES, *(CONFIDENCES if confident else ())]
    try:
        with Path(path).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(header)
            for frame in chain(opening, frames):
                for cells in [_cells(body, confident) for body in frame.bodies] or [[]]:
                    writer.writerow([round(frame.time, 6), *cells] + [""] * (len(header) - 1 - len(cells)))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


class _Columns:
    """Where a table keeps each value, and in which unit."""

    def __init__(self, table: Table) -> None:
        self._table = table
        wanted = {"time": _SECONDS} | dict.fromkeys(COORDINATES, _METRES)
        if any(column_key(name) in table.header for name in CONFIDENCES):
            wanted |= dict.fromkeys(CONFIDENCES, _PLAIN)
        found = {name: column for name, units in wanted.items() if (column := self._find(name, units))}
        if missing := [name for name in wanted if name not in found]:
            more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
            hint = "" if missing == ["time"] else "; a column with nothing to hold may be left empty"
            raise table.error(table.start, f"the header lacks {', '.join(missing[:3])}{more}{hint}")
        self._names = list(found)
        self._pick = itemgetter(*(index for index, _ in found.values()))
        self._factors = np.array([factor for _, factor in found.values()])
        self._body = self._find("body", {"": 1.0, "id": 1.0})
        self._size_checked = False

    def parse(self, row: Row) -> tuple[float, Body | None]:
        """The row's time and body. A row with neither an id nor a joint says that nobody was in view."""
        table, line = self._table, row[0]
        cells = table.fitted(row, len(table.header))
        picked = self._pick(cells)
        values = self._factors * table.numbers(line, picked, self._names)
        time, joints, confidence = float(values[0]), values[1 : 1 + len(COORDINATES)], values[1 + len(COORDINATES) :]
        if not math.isfinite(time):
            raise table.error(line, f"time: expected a number of seconds, got {picked[0][:20]!r}")
        id = _body_id(table.text(line, cells[self._body[0]], "body")) if self._body else 1
        if id == "":
            if np.isnan(joints).all():
                return time, None
            raise table.error(line, "body: expected an id, got an empty cell")
        try:
            known = np.where(np.isnan(confidence), 1.0, confidence) if confidence.size else None
            body = LAYOUTS["body15"].body(id, joints.reshape(-1, 3), known)
        except InputError as error:
            raise table.error(line, error) from None
        if not self._size_checked:
            self._check_size(line, body)
        return time, body

    def _find(self, name: str, units: Mapping[str, float]) -> tuple[int, float] | None:
        factors = {column_key(name) + unit: factor for unit, factor in units.items()}
        found = [(index, factors[key]) for index, key in enumerate(self._table.header) if key in factors]
        if len(found) > 1:
            raise self._table.error(self._table.start, f"{name}: expected one such column, got {len(found)}")
        return found[0] if found else None

    def _check_size(self, line: int, body: Body) -> None:
        seen = body.joints[~np.isnan(body.joints[:, 0])]
        if len(seen) < 3:
            return
        self._size_checked = True
        if sorted(np.linalg.norm(seen - seen.mean(axis=0), axis=1))[len(seen) // 2] > _LARGEST_BODY:
            problem = f"joints: expected metres, got a body {np.ptp(seen, axis=0).max():.0f} long"
            raise self._table.error(line, f"{problem}; name another unit in the header, as in 'head_x (mm)'")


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


def _body_id(text: str) -> BodyId:
    whole = _WHOLE_NUMBER.fullmatch(text)
    return int(whole[1]) if whole else text.removeprefix("'")


def _cells(body: Body, confident: bool) -> list[object]:
    values = body.joints.ravel().tolist()
    if confident and body.confidence is not None:
        values += body.confidence.tolist()
    id = f"'{body.id}" if isinstance(body.id, str) and body.id.lstrip().startswith(_FORMULA) else body.id
    return [id, *("" if math.isnan(value) else f"{value:.4f}" for value in values)]
