"""Label tables: which activity each recording, or part of one, shows."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from .files import located
from .formats.table import Row, Table
from .names import folded, tidy
from .skeleton import Frame, InputError, brief, shown
from .source import open_source

MAX_ROWS = 50_000
_SLACK = 1e-6  # seconds: a typed time meets its frame despite rounding

_UNITS = ("", "s", "sec", "seconds", "time", "times", "timesec", "timeseconds")
_SPELLINGS = {
    "file": ("file", "filename", "path", "recording"),
    "activity": ("activity", "label", "action"),
    "start": tuple(word + unit for word in ("start", "begin", "from") for unit in _UNITS),
    "end": tuple(word + unit for word in ("end", "stop", "to") for unit in _UNITS),
    "person": ("person", "personid", "subject", "subjectid", "participant"),
    "body": ("body", "bodyid"),
    "sensor": ("sensor",),
}
_COLUMNS = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings}


@dataclass(frozen=True)
class Label:
    """One row of a table. `start` and `end` are seconds on the recording's own clock, and both belong to the range.

    `where` names the table and the line, for messages.
    """

    file: Path
    activity: str
    start: float = -math.inf
    end: float = math.inf
    person: str | None = None
    body: str | None = None
    sensor: str | None = None
    where: str = field(default="", compare=False)

    def error(self, problem: object) -> InputError:
        return InputError(f"{self.where}: {problem}")


def read_labels(path: str | Path) -> list[Label]:
    """The rows of a table with the columns `file,activity[,start,end,person,body,sensor]`, each once.

    Activities and people that differ only in letter case or a closing period are one, spelled as they first appear.
    """
    table = _find(Path(path))
    columns = _columns(table)
    labels: dict[Label, Label] = {}  # by what they point at
    activities: dict[str, str] = {}
    people: dict[str, str] = {}
    for number, row in enumerate(table.rows(), 1):
        if number > MAX_ROWS:
            raise table.error(row[0], f"expected at most {MAX_ROWS:,} rows, got more")
        label = _label(table, columns, row)
        activity = activities.setdefault(folded(label.activity), label.activity)
        person = label.person and people.setdefault(folded(label.person), label.person)
        label = replace(label, activity=activity, person=person)
        target = replace(label, file=label.file.resolve(), activity="", person=None)
        first = labels.setdefault(target, label)
        if (first.activity, first.person) != (activity, person):
            raise label.error(f"the same frames are labelled otherwise on {first.where.rpartition(', ')[2]}")
    if not labels:
        raise InputError(f"{path}: expected at least one row under the header, got none")
    return list(labels.values())


def is_label_table(path: Path) -> bool:
    """Whether a file has the header of a label table, whatever its rows hold."""
    try:
        return path.is_file() and _find(path) is not None
    except InputError:
        return False


def labelled_frames(labels: Iterable[Label], **reading: Any) -> Iterator[tuple[Label, list[Frame]]]:
    """Each label with the frames of its one body, file by file. A file is read once; `reading` is for `open_source`."""
    by_file: dict[Path, list[Label]] = defaultdict(list)
    for label in labels:
        by_file[label.file].append(label)
    for file, own in by_file.items():
        starts, ends = np.array([(label.start - _SLACK, label.end + _SLACK) for label in own]).T
        found: list[list[Frame]] = [[] for _ in own]
        first, last = math.inf, -math.inf
        with located(own[0].where):
            for frame in open_source(file, **reading):
                first, last = min(first, frame.time), max(last, frame.time)
                for index in np.flatnonzero((starts <= frame.time) & (frame.time <= ends)):
                    found[index].append(frame)
        for label, frames in zip(own, found, strict=True):
            if not frames:
                raise label.error(f"no frames in this range; {file.name} runs from {first:.2f} s to {last:.2f} s")
            yield label, _of_one_body(label, frames)


def _find(path: Path) -> Table:
    """The table under the line that names the most columns, since a title may hold some of the same words."""
    known = {table: {_COLUMNS[key] for key in table.header if key in _COLUMNS} for table in Table.possible(path)}
    if fitting := [table for table in known if {"file", "activity"} <= known[table]]:
        return max(fitting, key=lambda table: (len(known[table]), -len(table.header)))
    raise InputError(f"{path}: expected a table with a header that names the columns file and activity")


def _columns(table: Table) -> dict[str, int]:
    """Where each column is. Its own name goes before any other spelling."""
    columns = {}
    for column, spellings in _SPELLINGS.items():
        for wanted in ((column,), spellings):
            places = [place for place, key in enumerate(table.header) if key in wanted]
            if len(places) > 1:
                raise table.error(table.start, f"expected one column for the {column}, got {len(places)}")
            if places:
                columns.setdefault(column, places[0])
                break
    for key in table.header:  # to pass over "start_frame" would teach the whole file
        for column, hints in (("start", ("start", "begin", "first")), ("end", ("end", "stop", "last", "duration"))):
            if column not in columns and key.startswith(hints) and not key.endswith("name"):
                raise table.error(table.start, f"expected a column {column}, in seconds, got {brief(key)}")
    return columns


def _label(table: Table, columns: dict[str, int], row: Row) -> Label:
    line, width = row[0], len(table.header)
    cells = table.fitted((line, row[1] + [""] * (width - len(row[1]))), width)
    text = {column: cells[place].strip() for column, place in columns.items()}
    for column in ("file", "activity"):
        if not text[column] or "\0" in text[column]:
            raise table.error(line, f"{column}: expected a name, got {brief(text[column])}")
    start, end = table.numbers(line, [text.get("start", ""), text.get("end", "")], ["start", "end"])
    start, end = -math.inf if math.isnan(start) else start, math.inf if math.isnan(end) else end
    if start >= end:
        raise table.error(line, f"expected an end after the start, got {start:g} and {end:g}")
    places = [table.path.parent / name for name in (text["file"], PureWindowsPath(text["file"]).as_posix())]
    if not (file := next(filter(os.path.exists, places), None)):  # Path.exists raises if a name is too long
        raise table.error(line, f"{shown(places[1])}: no such file; files are relative to the table")
    return Label(
        file, tidy(text["activity"]), start, end, tidy(text.get("person", "")) or None, text.get("body") or None,
        text.get("sensor") or None, table.place(line),
    )  # fmt: skip


def _of_one_body(label: Label, frames: list[Frame]) -> list[Frame]:
    seen = Counter((frame.sensor, body.id) for frame in frames for body in frame.bodies)
    if not seen:
        raise label.error(f"nobody is in view in this part of {label.file.name}")
    ids = (str(label.body), str(label.body).removesuffix(".0"))  # a column with blanks is often saved as decimals
    chosen = [key for key in seen if label.sensor in (None, key[0]) and (label.body is None or str(key[1]) in ids)]
    if len(chosen) != 1:
        most = seen.most_common(4)
        present = ", ".join(f"body {shown(id)} of {shown(sensor)} in {n} frames" for (sensor, id), n in most)
        if not chosen:
            raise label.error(f"no such body is in view, only {present}")
        column = "sensor" if len({sensor for sensor, _ in chosen}) > 1 else "body"
        raise label.error(f"{len(chosen)} people are in view ({present}); say which in a column called {column}")
    [(sensor, id)] = chosen
    own = [replace(f, bodies=[body]) for f in frames if f.sensor == sensor for body in f.bodies if body.id == id]
    if (np.diff([frame.time for frame in own]) < 0).any():
        raise label.error(f"the clock of {label.file.name} is set back in this range; cut it with `posewords convert`")
    if own[0].time == own[-1].time:
        raise label.error("expected at least two frames of the body, got one")
    return own
