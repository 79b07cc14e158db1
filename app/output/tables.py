"""Tables for the terminal and for spreadsheets."""

import codecs
import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence

import click

from ...device.formats.cells import to_cell
from .terminal import plain


def aligned(rows: Iterable[Sequence[object]], sides: str) -> Iterator[str]:
    """Lines with the cells in columns. `sides` has < or > for each."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)).rstrip()


def say_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Without a byte order mark, Excel would not read the names as UTF-8."""
    with click.open_file("-", "wb") as out:
        writer = csv.writer(codecs.getwriter("utf-8-sig")(out, "backslashreplace"))
        writer.writerow(columns)
        writer.writerows([to_cell(_as_text(row.get(column))) for column in columns] for row in rows)


def _as_text(value: object) -> object:
    """Text that cannot drive a terminal either. A spreadsheet would round a long number, such as a Kinect's body id."""
    if isinstance(value, float):
        return round(value, 3)
    return plain(value) if isinstance(value, str) or (isinstance(value, int) and abs(value) >= 10**15) else value
