"""Which column of a table holds what: told by its header in the usual spellings, or else by its width and a layout."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache

from ..layouts import LAYOUTS, Layout
from .reader import UNITS, Clock
from .table import Table, column_key

CONFIDENCE, WHOLE = 3, 4  # parts of a joint, after x, y and z. WHOLE is all three in one cell.

_PARTS = ("x", "y", "z", "confidence", "position")
_SECONDS = (
    dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0)
    | dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3)
    | dict.fromkeys(("us", "μs", "usec", "microseconds"), 1e-6)
    | dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9)
    | {"ticks": 1e-7}
)
_TIME = re.compile(
    "(?P<name>(?:device|relative|elapsed|frame|date|unix|system)?time(?:stamps?)??|elapsed|stamp|t|(?=.{3}))"
    f"(?:in)?(?P<unit>{'|'.join(_SECONDS)})?"
)
_FRAME = re.compile("frames?(?:id|no|num|number|index|idx|count)?")
_BODY = re.compile("(?:body|person|user|skeleton|player)(?:id|index)?|track(?:ing)?id")
_LEVELS = ("trackingstate", "state", "confidencelevel")
_SYNONYMS = {"hipcentre": "hip_center", "shouldercentre": "shoulder_center"}


@dataclass
class Columns:
    """`joints` gives the column for (a joint's place in the layout, a part of it), and `units` a column's own unit.

    `tick` is the seconds in one unit of the `time` column. `levels` says that confidence is a sensor's 0, 1 or 2.
    """

    layout: Layout
    names: list[str]
    joints: dict[tuple[int, int], int]
    units: dict[int, float] = field(default_factory=dict)
    time: int | None = None
    tick: float = 1.0
    clock: Clock = "frames"
    body: int | None = None
    levels: bool = False
    flat: bool = False  # no joint has a z
    absent: list[str] = field(default_factory=list)


def names_joints(table: Table) -> bool:
    return sum(_joint(key) is not None for key in table.header) >= 3


def by_name(table: Table, preferred: Layout | None) -> Columns:
    """The layout is the one whose joints the header matches best."""
    found = {index: joint for index, key in enumerate(table.header) if (joint := _joint(key))}
    named = {name for name, part, _ in found.values() if part != CONFIDENCE}

    def likeness(layout: Layout) -> tuple[float, bool]:
        return len(named.intersection(layout.names)) / len(named.union(layout.names)), layout is preferred

    flat = not any(part in (2, WHOLE) for _, part, _ in found.values())
    fitting = (each for each in LAYOUTS.values() if each.flat == flat or each is preferred or each.name == "body15")
    layout = max(fitting, key=likeness)
    columns = Columns(layout, list(table.header), {}, flat=flat)
    for index, (name, part, suffix) in found.items():
        if name in layout.names and not (part == CONFIDENCE and (layout.names.index(name), part) in columns.joints):
            columns.names[index] = f"{name}_{_PARTS[part]}"
            if columns.joints.setdefault((layout.names.index(name), part), index) != index:
                raise table.error(table.start, f"{columns.names[index]}: expected one such column, got 2")
            if suffix in UNITS:
                columns.units[index] = UNITS[suffix]
            columns.levels |= suffix in _LEVELS
    _check_complete(table, columns, strict=layout.name == "body15" and preferred is None)
    _find_time(table, columns)
    ids = [index for index, key in enumerate(table.header) if _BODY.fullmatch(key)]
    columns.body = min(ids, key=lambda index: table.header[index] not in ("body", "bodyid"), default=None)
    return columns


def by_order(layout: Layout, width: int, whole: bool = False) -> Columns | None:
    """Perhaps a time, then for each joint x, y, z (in one cell, if `whole`) and perhaps a confidence."""
    each, lead = divmod(width, len(layout.names))
    parts = {1: [WHOLE], 2: [WHOLE, CONFIDENCE]} if whole else {3: [0, 1, 2], 4: [0, 1, 2, CONFIDENCE]}
    if each not in parts or lead > 1:
        return None
    places = [(joint, part) for joint in range(len(layout.names)) for part in parts[each]]
    names = [f"column {index + 1}" for index in range(width)]
    joints = {place: index for index, place in enumerate(places, lead)}
    return Columns(layout, names, joints, time=0 if lead else None, clock="unknown" if lead else "frames")


def _check_complete(table: Table, columns: Columns, strict: bool) -> None:
    """A joint needs all its coordinates or none, and plain CSV needs every joint."""
    lacking, count = [], 2 if columns.flat else 3
    for place, name in enumerate(columns.layout.names):
        axes = [f"{name}_{_PARTS[axis]}" for axis in range(count) if (place, axis) not in columns.joints]
        if not axes or (place, WHOLE) in columns.joints or name not in columns.layout.used:
            continue
        if strict or len(axes) < count:
            lacking += axes
        else:
            columns.absent.append(name)
    if lacking:
        more = f" and {len(lacking) - 3} more" if len(lacking) > 3 else ""
        hint = "a column with nothing to hold may be left empty"
        raise table.error(table.start, f"the header lacks {', '.join(lacking[:3])}{more}; {hint}")


def _find_time(table: Table, columns: Columns) -> None:
    """A column called time is preferred to other clocks, and any clock to frame numbers."""
    clocks = [(index, match) for index, key in enumerate(table.header) if (match := _TIME.fullmatch(key))]
    if (count := sum(match[0] == "time" for _, match in clocks)) > 1:
        raise table.error(table.start, f"time: expected one such column, got {count}")
    if clocks:
        columns.time, match = min(clocks, key=lambda clock: clock[1]["name"] != "time")
        columns.tick = _SECONDS.get(match["unit"], 1.0)
        plain = match[0] == "time" and columns.layout.name == "body15"
        columns.clock = "seconds" if match["unit"] or plain else "unknown"
    else:
        columns.time = next((index for index, key in enumerate(table.header) if _FRAME.fullmatch(key)), None)


@lru_cache(maxsize=4096)
def _joint(key: str) -> tuple[str, int, str] | None:
    """The joint that a column's key names, the part of it, and the unit or the word for confidence."""
    pattern, spellings = _joint_names()
    match = pattern.fullmatch(key)
    if not match:
        return None
    axis = match["before"] or match["after"]
    part = CONFIDENCE if match["sure"] else "xyz".index(axis) if axis else WHOLE
    return spellings[match["joint"]], part, match["sure"] or match["unit"] or ""


@cache
def _joint_names() -> tuple[re.Pattern[str], dict[str, str]]:
    spellings = {each: name for layout in LAYOUTS.values() for name in layout.names for each in _spellings(name)}
    spellings |= _SYNONYMS
    pattern = (
        "(?:k4abtjoint|jointtype|joints?|skel|skeleton|pose|landmarks?|world)?(?:pos|position)?(?P<before>[xyz])?"
        f"(?P<joint>{'|'.join(spellings)})(?:(?:pos|position)?(?P<after>[xyz])?(?:pos|position)?(?P<unit>{'|'.join(UNITS)})?"
        f"|(?P<sure>confidence|conf|visibility|vis|score|{'|'.join(_LEVELS)}))"
    )
    return re.compile(pattern), spellings


def _spellings(name: str) -> Iterator[str]:
    yield column_key(name)
    side, _, part = name.partition("_")
    if side in ("left", "right"):
        part = column_key(part)
        yield from (part + side, side[0] + part, part + side[0])
