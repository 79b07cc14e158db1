"""Which column of a table holds what, told by a header in any usual spelling. See docs/formats.md."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ..layouts import LAYOUTS
from .naming import Match, by_names, by_numbers, joints_in
from .reader import UNITS, Clock, Hints
from .table import OPENING, Table, in_cell

CONFIDENCE, WHOLE = 3, 4  # parts of a joint, after x, y and z. WHOLE is all its coordinates in one cell.
PARTS = ("x", "y", "z", "confidence", "position")

Places = dict[tuple[int, int], int]  # the column for a joint's place in the file and a part of it

_SECONDS = (
    dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
    | dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3)
    | dict.fromkeys(("us", "μs", "usec", "microseconds"), 1e-6)
    | dict.fromkeys(("ns", "nsec", "nsecs", "nanosec", "nanoseconds"), 1e-9)
    | {"ticks": 1e-7}
)
_TIME = re.compile(
    "(?P<name>(?:device|relative|elapsed|frame|date|unix|system|video)?time(?:stamps?)??|elapsed|(?:header)?stamp|ts?"
    f"|(?=.{{3}}))(?:in)?(?P<unit>{'|'.join(_SECONDS)})?"
)
_ROS_STAMP = {"sec": 1.0, "secs": 1.0, "nsec": 1e-9, "nsecs": 1e-9, "nanosec": 1e-9}  # two columns that add up
FRAME = re.compile("frames?(?:id|no|nr|num|number|index|idx|count)?")
_PERSON = "body|person|user|skeleton|player|individual"
_BODY = re.compile(f"(?:{_PERSON})(?:id|index|idx|no|number)?|track(?:ing|er)?id|track")
_OWNER = re.compile(rf"(?:{_PERSON}|p)\d+(?=\D)")
_LEVELS = ("trackingstate", "state", "status", "confidencelevel")
_SURE = "|".join((*_LEVELS, "confidence|conf|visibility|visible|vis|score|likelihood|probability|prob"))
_FILLER = re.compile(r"position|pos(?!e)|coordinates?|coords?|crd|location|\d+(?!d)")
_SPACE = "(?:world|real|camera|cam|image|img|normali[sz]ed|norm|pixels?|px|color|depth|projection|proj|[23]d|w)?"
_AFTER = re.compile(f"(?P<a>{_SPACE})(?P<part>[xyzvcsp]|{_SURE})(?P<b>{_SPACE})(?:in)?(?P<unit>{'|'.join(UNITS)})?")
_BEFORE = re.compile(f"(?P<a>.*?)(?P<part>[xyzvc]|{_SURE})(?P<b>{_SPACE}(?:joint|landmark|keypoint|kp|lm)?)")
_NO_PLACE = re.compile("rot|orient|quat|vel|acc|angle|box")
_LONGEST_KEY = 80


class Title(NamedTuple):
    """What a column's name says. A `family` is one set of coordinates, such as world or image landmarks."""

    owner: str
    family: str
    joint: str | int
    part: int
    word: str  # the unit, or the word for confidence


@dataclass
class Columns:
    """One way to read a table's rows. `names` are what errors call its columns, and `units` are those that they state.

    `people` has the columns of each person in a row, and `image` those of MediaPipe's image landmarks. `clocks` gives
    the seconds in a unit of each column that adds to the time.
    """

    match: Match
    names: list[str]
    people: list[Places]
    image: Places = field(default_factory=dict)
    units: dict[int, float] = field(default_factory=dict)
    clocks: dict[int, float] = field(default_factory=dict)
    clock: Clock = "frames"
    body: int | None = None
    levels: bool | None = None
    axes: int = 3
    by_order: bool = False


def by_header(table: Table, hints: Hints) -> list[Columns]:
    """The ways to read the best family of joints that the header names or numbers."""
    titles = {index: title for index, key in enumerate(table.header) if (title := title_of(key))}
    families = defaultdict[tuple[str, bool], dict[int, Title]](dict)
    for index, title in titles.items():
        if title.part != CONFIDENCE:
            families[title.family, isinstance(title.joint, str)][index] = title

    def merit(family: tuple[str, bool]) -> tuple[bool, ...]:
        parts = {title.part for title in families[family].values()}
        return parts != {WHOLE}, bool(parts & {2, WHOLE}), "world" in family[0] or family[0] == "w", family[1]

    ranked = sorted(families, key=lambda family: (merit(family), len(families[family])), reverse=True)
    for family in ranked:
        if found := list(_readings(table, families[family], titles, hints)):
            others = (families[other] for other in ranked if other != family and not re.search("px|pixel", other[0]))
            joints = _joints(families[family])
            image = next((other for other in others if _joints(other) == joints), {})
            for columns in found:
                if columns.match.layout.name == "mediapipe33" and merit(family)[2]:
                    columns.image = {(joints.index(t.joint), t.part): index for index, t in image.items() if t.part < 2}
            return found
    for family in ranked:
        if merit(family)[0] and not family[1] and (count := len(_joints(families[family]))) >= 10:
            skeleton = f"--layout {hints.layout.name}" if hints.layout else "a known skeleton, such as 17, 25 or 33"
            raise table.error(table.start, f"expected as many numbered joints as in {skeleton}, got {count}")
    return []


def find_clocks(header: Sequence[str]) -> tuple[dict[int, float], Clock]:
    """A column called time is preferred to other clocks, and any clock to frame numbers."""
    clocks = {index: match for index, key in enumerate(header) if (match := _TIME.fullmatch(key))}
    if not clocks:
        return dict([(index, 1.0) for index, key in enumerate(header) if FRAME.fullmatch(key)][:1]), "frames"
    index = min(clocks, key=lambda index: clocks[index]["name"] != "time")
    halves = {_ROS_STAMP[match["unit"]]: at for at, match in clocks.items() if match["unit"] in _ROS_STAMP}
    if len(halves) == 2 and index in halves.values():
        return {at: tick for tick, at in halves.items()}, "seconds"
    return {index: _SECONDS.get(clocks[index]["unit"], 1.0)}, "seconds" if clocks[index]["unit"] else "unknown"


def find_body(header: Sequence[str]) -> int | None:
    ids = [index for index, key in enumerate(header) if _BODY.fullmatch(key)]
    return min(ids, key=lambda at: (header[at] not in ("body", "bodyid"), "track" not in header[at]), default=None)


@lru_cache(maxsize=8192)
def title_of(key: str) -> Title | None:
    """What a key such as leftwristx, x15 or p2kp15conf says."""
    if len(key) > _LONGEST_KEY:
        return None
    owner = found[0] if (found := _OWNER.match(key)) and not _AFTER.fullmatch(key[found.end() :]) else ""
    key = re.sub("(?<=crd)[012]$", lambda axis: "xyz"[int(axis[0])], key.removeprefix(owner))
    numbers = [(key[: at.start()], int(at[0]), key[at.end() :]) for at in re.finditer(r"\d{1,4}", key)]
    for before, joint, after in [*joints_in(key), *reversed(numbers)]:
        before, after = _FILLER.sub("", before), _FILLER.sub("", after)
        if _NO_PLACE.search(before):
            return None
        unit = after if after in UNITS else ""
        if found := _AFTER.fullmatch(after):
            unit, rest = found["unit"] or "", before
        elif (unit or re.fullmatch(_SPACE, after)) and (found := _BEFORE.fullmatch(before)):
            rest = "" if unit else after
        elif after == unit:
            return Title(owner, before + "*", joint, WHOLE, unit)
        else:
            continue
        part = PARTS.index(found["part"]) if found["part"] in PARTS else CONFIDENCE
        return Title(owner, rest + found["a"] + found["b"], joint, part, found["part"] if part == CONFIDENCE else unit)
    return None


def _joints(family: dict[int, Title]) -> list[str | int]:
    return list(dict.fromkeys(title.joint for title in family.values()))


def _readings(table: Table, family: dict[int, Title], titles: dict[int, Title], hints: Hints) -> Iterator[Columns]:
    joints, parts = _joints(family), {title.part for title in family.values()}
    sure = {index: title for index, title in titles.items() if title.part == CONFIDENCE and title.joint in joints}
    sure = {index: title for index, title in sure.items() if len(title.word) > 1 or len(sure) >= len(joints)}
    numbers = [joint for joint in joints if isinstance(joint, int)]
    axes = _axes_in_cell(table, family) if WHOLE in parts else len(parts)
    if len(joints) < 3 or axes < 2:
        return
    flat = axes == 2 and 2 not in parts
    if numbers:
        matches = by_numbers(numbers, 2 if flat else 3 + bool(sure), hints)
    else:
        matches = _named(list(map(str, joints)), flat, hints)
    for match in matches:
        used = {joints[place] for place in match.used}
        names, people = list(table.header), {title.owner: Places() for title in family.values()}
        for index, title in (family | sure).items():
            names[index] = f"{title.joint}_{PARTS[title.part]}"
            part = CONFIDENCE if title.part == 2 and match.layout.flat and match.layout.scored else title.part
            first = people.get(title.owner, {}).setdefault((joints.index(title.joint), part), index)
            if first != index and part != CONFIDENCE and title.joint in used:
                raise table.error(table.start, f"{names[index]}: expected one such column, got 2")
        _check_complete(table, family, used, 2 if flat else 3)
        columns = Columns(match, names, list(people.values()), body=find_body(table.header), by_order=bool(numbers))
        columns.units = {index: UNITS[title.word] for index, title in family.items() if title.word and not hints.unit}
        columns.levels = any(title.word in _LEVELS for title in sure.values()) or None
        columns.axes = 2 if flat or (match.layout.flat and match.layout.scored) else 3
        columns.clocks, columns.clock = find_clocks(table.header)
        yield columns


def _named(joints: list[str], flat: bool, hints: Hints) -> list[Match]:
    """Names that MediaPipe has, with a z, may also be its image landmarks."""
    match, image = by_names(joints, flat, hints.layout), LAYOUTS["mediapipe33_image"]
    foreign = set(joints) - {*image.names, "left_hand", "right_hand"}
    if not match or flat or foreign or (hints.layout and hints.layout is not image):
        return [match] if match else []
    world = match.layout if set(joints) == set(match.layout.names) else LAYOUTS["mediapipe33"]
    places = {name: place for place, name in enumerate(joints)}
    return [Match.of(layout, places) for layout in ([image] if hints.layout else [world, image])]


def _axes_in_cell(table: Table, family: dict[int, Title]) -> int:
    """How many numbers the first cell that holds a point has."""
    rows = (cells for _, cells in islice(table.rows(), OPENING))
    cells = (row[index] for row in rows for index, title in family.items() if title.part == WHOLE and index < len(row))
    return min(3, next((len(in_cell(cell)) for cell in cells if re.search("[1-9]", cell)), 3))


def _check_complete(table: Table, family: dict[int, Title], used: set[str | int], axes: int) -> None:
    """A joint that we use needs all its coordinates or none."""
    held = {(title.joint, title.part) for title in family.values()}
    partial = [joint for joint in _joints(family) if joint in used and (joint, WHOLE) not in held]
    lacking = [f"{joint}_{PARTS[axis]}" for joint in partial for axis in range(axes) if (joint, axis) not in held]
    if lacking:
        more = f" and {len(lacking) - 3} more" if len(lacking) > 3 else ""
        hint = "a column with nothing to hold may be left empty"
        raise table.error(table.start, f"the header lacks {', '.join(lacking[:3])}{more}; {hint}")
