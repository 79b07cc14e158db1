"""Text tables as people and spreadsheets save them: any common separator, decimal commas, titles, empty rows."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ..files import lines_of
from ..skeleton import InputError, brief

if TYPE_CHECKING:
    from _csv import Reader

MAX_LINE = 100_000  # characters
MAX_COLUMNS = 5_000
MAX_TITLE_LINES = 100
OPENING = 10_000  # rows that may be read to learn what a table holds
SEPARATORS = ",;\t| "

Row = tuple[int, list[str]]  # a line number, from 1, and that line's cells

_NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "null", "none"})
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<group>[.,'\u2019\s])\d{3}((?P=group)\d{3})*((?!(?P=group))[.,]\d*)?")
_UNIT = re.compile(r"\s*(?:[(\[]?(?:[cm]?m|[mun\xb5]?s|sec|-)[)\]]?\s*)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: "Left Wrist X" and "left_wrist_x" are one column."""
    return "".join(filter(str.isalnum, name.casefold()))


@dataclass(frozen=True)
class Table:
    """A table in a file. `header` holds the keys of its columns, if it has a header; `start` is its first line."""

    path: Path
    separator: str
    start: int
    header: tuple[str, ...] = ()

    @classmethod
    def possible(cls, path: Path, separators: str = SEPARATORS) -> Iterator["Table"]:
        """The table under each of the file's first lines, were that line its header."""
        for line, separator, cells in _openings(path, separators):
            yield cls(path, separator, line, tuple(map(column_key, trimmed(cells))))

    @classmethod
    def of_numbers(cls, path: Path, fits: Callable[[list[str]], bool]) -> "Table | None":
        """The table of numbers without a header, if one of its first rows `fits`."""
        starts: dict[str, int] = {}  # a damaged first row must be reported, not taken for a title
        for line, separator, cells in _openings(path):
            opening = ",".join(["", *filter(None, cells[:12]), ""])  # pandas numbers the columns that have no name
            numbered_columns = opening in (",0,1,2,", ",0,1,2,3,", ",0,1,2,3,4,") or ",1,2,3,4,5,6,7," in opening
            if _mostly_numbers(cells) and not numbered_columns:
                start = starts.setdefault(separator, line)
                if fits(cells):
                    return cls(path, separator, start)
        return None

    def rows(self) -> Iterator[Row]:
        """The rows, read as they are asked for. Headers, rows of units, comments and empty rows are left out."""
        with closing(lines_of(self.path, MAX_LINE)) as lines:
            reader = _split(islice(lines, self.start - 1, None), self.separator)
            line = self.start
            try:
                for cells in reader:
                    if self._holds_data(cells):
                        yield line, cells
                    line = self.start + reader.line_num
            except csv.Error as error:
                raise self.error(line, f"expected a row of cells, got a {error}; is a quote left open?") from None

    def fitted(self, row: Row, width: int) -> list[str]:
        """The row's cells, which must number `width`. Empty cells after those do not count."""
        line, cells = row
        if len(cells) < width or any(map(str.strip, cells[width:])):
            hint = "; decimal commas need another separator" if self.separator == "," and len(cells) > width + 3 else ""
            got = f"only {brief(cells[0])}" if len(cells) == 1 else len(cells)
            raise self.error(line, f"expected {width} cells, got {got}{hint}")
        return cells

    def numbers(self, line: int, cells: Sequence[str], names: Sequence[str], mark: str = "") -> list[float]:
        """The cells as numbers, with NaN for those that hold none. `names` are what an error calls them.

        `mark` is the decimal mark, by default the one that these cells mostly use.
        """
        try:
            return list(map(float, cells))
        except ValueError:
            text = "".join(cells)
        mark = mark or ("," if text.count(",") > text.count(".") else ".")
        values = []
        for cell, name in zip(cells, names, strict=True):
            try:
                values.append(_number(cell, mark))
            except ValueError:
                hint = "; is that a decimal mark or a thousands mark?" if _AMBIGUOUS.fullmatch(cell.strip()) else ""
                raise self.error(line, f"{name}: expected a number, got {brief(cell)}{hint}") from None
        return values

    def place(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def error(self, line: int, problem: object) -> InputError:
        return InputError(f"{self.place(line)}: {problem}")

    def _holds_data(self, cells: list[str]) -> bool:
        if cells and cells[0][:1].isdecimal() and not (self.header and self.header[0][:1].isdecimal()):
            return True  # as most rows do
        if not any(map(str.strip, cells)) or (len(cells) > 2 and all(map(_UNIT.fullmatch, cells))):
            return False
        if cells[0].startswith(("#", "```")) and len(cells) != len(self.header) and not _mostly_numbers(cells):
            return False
        begins_alike = self.header and self.header[:1] == (
            column_key(cells[0]),
        )  # spares most rows the whole comparison
        return not (begins_alike and tuple(map(column_key, trimmed(cells))) == self.header)


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last that holds anything."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def in_cell(cell: str) -> list[str]:
    """The numbers in a cell such as `1 2 3`, `(1, 2, 3)` or `<1;2;3>`."""
    cell = cell.strip().strip("()[]<>").strip()
    return re.split(r"\s*[;|]\s*|,?\s+", cell) if re.search(r"[;|\s]", cell) else cell.split(",")


def _split(lines: Iterable[str], separator: str) -> "Reader":
    if separator == " ":  # any run of blanks
        lines = (" ".join(line.split()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _openings(path: Path, separators: str = SEPARATORS) -> Iterator[tuple[int, str, list[str]]]:
    """Each of the file's first lines, split in each way that it could be."""
    with closing(lines_of(path, MAX_LINE)) as lines:
        for number, line in enumerate(islice(lines, MAX_TITLE_LINES + 1), 1):
            for separator in separators:
                cells = next(_split([line], separator))
                if len(trimmed(cells)) > MAX_COLUMNS:
                    raise InputError(f"{path}, line {number}: expected at most {MAX_COLUMNS:,} columns, got more")
                yield number, separator, cells[:MAX_COLUMNS]


def _number(cell: str, mark: str) -> float:
    """`mark` is the decimal mark that the row mostly uses."""
    cell = unicodedata.normalize("NFKC", cell).strip().replace("\N{MINUS SIGN}", "-")
    if cell.casefold() in _NO_VALUE:
        return math.nan
    if _AMBIGUOUS.fullmatch(cell):
        if mark not in cell:
            raise ValueError(cell)
    elif grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped["group"], "")
    return float(cell.replace(",", "."))


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()][:200]
    return len(filled) >= 3 and 2 * sum(map(is_number, filled)) > len(filled)


def is_number(cell: str) -> bool:
    """Whether it holds one number, or three, as a point does."""
    parts = cell.split()
    with suppress(ValueError):
        numbers = [_number(part, "," if "," in part else ".") for part in (parts if len(parts) == 3 else [cell])]
        return not math.isnan(numbers[0])
    return False
