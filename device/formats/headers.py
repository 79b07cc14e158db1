"""Brings tables of other shapes into one: a single header, and a row for each body in each frame."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, count, islice, pairwise, zip_longest
from pathlib import Path

from ..skeleton import brief
from .columns import FRAME, WHOLE, find_body, find_clocks, title_of
from .naming import by_names
from .table import MAX_COLUMNS, OPENING, SEPARATORS, Row, Table, column_key

MAX_BODIES = 1000

_NOUN = "(?:joint|landmark|keypoint|kpt?|lm|marker|bodypart|part|point|node)s?"
_JOINT = re.compile(f"{_NOUN}(?:name|id|index|idx|type|no|num|number)?")
_MAYBE_JOINT = re.compile("name|id|index|idx|label|type")
_KIND = re.compile("(?:landmark|coord|coordinate)?(?:type|kind|space)")
_AXIS = re.compile(r"[xyz]\d*")
_FEW = 6  # joints, which are too few for a skeleton

Header = tuple[str, ...]


@dataclass(frozen=True)
class Reshaped(Table):
    """A table whose header is not a line of its file."""

    read: Callable[[], Iterator[Row]] = field(kw_only=True)

    @classmethod
    def of(cls, table: Table, header: Sequence[str], read: Callable[[], Iterator[Row]]) -> "Reshaped":
        return cls(table.path, table.separator, table.start, tuple(header), read=read)

    def rows(self) -> Iterator[Row]:
        return self.read()


def headed(path: Path) -> Iterator[Table]:
    """Each table that one of the file's first lines could head."""
    possible, step, seen = Table.possible(path), len(SEPARATORS), list[Table]()
    for index in count():
        seen += islice(possible, index + step + 1 - len(seen))
        if index == len(seen):
            return
        table, *below = seen[index::step]
        if len(table.header) >= 3:
            above = seen[index - step].header if index >= step else ()
            if stacked := _stacked(table, above, *(each.header for each in below)):
                yield stacked
            if 2 * sum(map(str.isdecimal, table.header)) < len(table.header):
                yield _grouped(table) or pivoted(table) or table


def _stacked(table: Table, above: Header, below: Header = ()) -> Table | None:
    """Joints in one row and axes in the next, or the reverse, as from pandas, DeepLabCut and Nuitrack, and in TRC."""
    axes_below = sum(map(bool, map(_AXIS.fullmatch, below))) >= _FEW and below != table.header
    axes_above = {"x", "y"} <= set(table.header) and (by_names(below) or {"0", "1", "2", "16"} <= set(below))
    if not (axes_below or (axes_above and len(below) > 30)):
        return None
    upper, lower = ([re.sub(r"unnamed\d+level\d+", "", key) for key in row] for row in (table.header, below))
    upper += [""] * (len(lower) - len(upper))
    lower = [key[0] if _AXIS.fullmatch(key) else key for key in lower]
    spanned: Iterator[str] = accumulate(upper, lambda last, key: key or last)
    keys = [span + low if low else own for own, span, low in zip_longest(upper, spanned, lower, fillvalue="")]
    if above[:1] == ("individuals",):
        keys = [f"person{sorted({*above[1:]}).index(owner) + 1}{key}" for owner, key in zip(above[1:], keys[1:])]  # noqa: B905
        keys.insert(0, "")
    body = Table(table.path, table.separator, table.start + 2, below)
    line, cells = next(body.rows(), (0, []))
    if find_clocks(third := tuple(map(column_key, cells)))[0]:  # pandas gives the names of its index a row
        keys = [name or key for name, key in zip_longest(third, keys, fillvalue="")]
        body = replace(body, start=line + 1)
    return Reshaped.of(table, keys, body.rows)


def _grouped(table: Table) -> Table | None:
    """The same columns again for each joint, perhaps after one whose cells name it."""
    header = table.header
    repeated = [key for key, times in Counter(header).items() if key and times >= _FEW]
    first = next((key for key in repeated if _JOINT.fullmatch(key) or key == "x"), None)
    if first is None:
        return None
    starts = [index for index, key in enumerate(header) if key == first]
    if len({header[start:end] for start, end in pairwise(starts)}) > 1:
        raise table.error(table.start, f"expected the same columns after each {first}, got others")
    labels = list(map(str, range(len(starts))))

    def labels_in(row: Row) -> list[str]:
        if first == "x" or not any(row[1][starts[0] :]):
            return []
        return [_label(cell) for cell in map(table.fitted(row, len(header)).__getitem__, starts)]

    def rows() -> Iterator[Row]:
        for row in table.rows():
            if any(label not in ("", usual) for label, usual in zip(labels_in(row), labels, strict=False)):
                raise table.error(row[0], f"{first}: expected the joints in the same order in every row")
            yield row

    labels = next((each for each in map(labels_in, islice(table.rows(), OPENING)) if each and all(each)), labels)
    ahead = starts[0] - header.index(repeated[0])  # the name need not come first
    owners = {
        at: label for start, label in zip(starts, labels, strict=True) for at in range(start - ahead, len(header))
    }
    keys = [owners.get(index, "") + key if key in repeated else key for index, key in enumerate(header)]
    return Reshaped.of(table, keys, rows)


def pivoted(table: Table) -> Table | None:
    """A table with a row for each joint, and a column that names or numbers it."""
    header = table.header
    bare = {index: re.sub(f"^{_NOUN}", "", key) for index, key in enumerate(header) if not re.search(r"\d(?!d)", key)}
    parts = {index: title.part for index, key in bare.items() if (title := title_of("0" + key)) and title.joint == 0}
    values = [index for index, part in parts.items() if part != WHOLE]
    columns = [index for each in (_JOINT, _MAYBE_JOINT) for index, key in enumerate(header) if each.fullmatch(key)]
    if not (columns and {0, 1} <= set(parts.values())):
        return None
    opening = [cells for _, cells in islice(table.rows(), OPENING) if len(cells) > max(columns + values)]

    def merit(index: int) -> tuple[bool, bool]:
        distinct = list({cells[index]: None for cells in opening})
        return by_names(distinct) is not None, len(distinct) > _FEW

    joint = max(columns, key=merit)
    kinds = [index for index, key in enumerate(header) if _KIND.fullmatch(key) and index != joint]
    naming = [*kinds[:1], joint]
    labels = _labels(table, naming, opening, MAX_COLUMNS // len(values))
    (clocks, _), body = find_clocks(header), find_body(header)
    frame = next((index for index, key in enumerate(header) if FRAME.fullmatch(key)), None)
    if (
        frame is None
        and clocks
        and 2 * len({cells[max(clocks)] for cells in opening if cells[max(clocks) :]}) < len(opening)
    ):
        frame = max(clocks)  # otherwise each row has a time of its own
    kept = [*clocks, *([] if body is None else [body])]
    keys = [header[index] for index in kept] + [label + bare[index] for label in labels for index in values]
    starts = {label: len(kept) + number * len(values) for number, label in enumerate(labels)}
    width = max(naming + values + kept + [frame or 0]) + 1

    def rows() -> Iterator[Row]:
        """A frame ends when its number changes or, without one, when a joint comes again."""
        now, people, latest = None, dict[object, Row](), Counter[tuple[str, str]]()
        for line, cells in table.rows():
            cells = table.fitted((line, cells + [""] * width * (not any(cells[joint:]))), max(width, len(header)))
            label, id = "".join([_label(cells[index]) for index in naming]), "" if body is None else cells[body]
            if latest[id, label] if frame is None else _plain(cells[frame]) != now:
                yield from people.values()
                now, people, latest = None if frame is None else _plain(cells[frame]), {}, Counter()
            latest[id, label] += 1  # a joint that comes again in one frame is another person's
            if (id, latest[id, label]) not in people:
                if len(people) == MAX_BODIES:
                    raise table.error(line, f"expected at most {MAX_BODIES} bodies in a frame, got more")
                people[id, latest[id, label]] = line, [cells[index] for index in kept] + [""] * (len(keys) - len(kept))
            if (start := starts.get(label)) is not None:
                people[id, latest[id, label]][1][start : start + len(values)] = [cells[index] for index in values]
            elif cells[joint].strip():
                raise table.error(
                    line, f"{header[joint]}: expected a joint of earlier frames, got {brief(cells[joint])}"
                )
        yield from people.values()

    return Reshaped.of(table, keys, rows)


def _labels(table: Table, naming: list[int], opening: list[list[str]], most: int) -> list[str]:
    """The joints that have rows. If unseen ones have none, only the whole file tells."""

    def counted(rows: Iterator[list[str]]) -> Counter[str]:
        labels = Counter[str]()
        for cells in rows:
            if len(cells) > max(naming) and cells[naming[-1]].strip():
                labels["".join([_label(cells[index]) for index in naming])] += 1
            if len(labels) > most:
                raise table.error(
                    table.start, f"{table.header[naming[-1]]}: expected at most {most:,} joints, got more"
                )
        return labels

    labels = counted(iter(opening))
    complete = len(labels) >= 15 and max(labels.values()) - min(labels.values()) <= 1
    return list(labels if complete else counted(cells for _, cells in table.rows()))


@lru_cache(maxsize=4096)
def _label(cell: str) -> str:
    return column_key(re.sub(r"(?<=\d)[.,]0+(e\+00)?$", "", _plain(cell)))


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip()
