"""Text on its way into and out of files: the one place that decodes it, and what keeps it text in a spreadsheet."""

import io
import json
import re
from collections.abc import Generator
from pathlib import Path
from typing import TextIO

from ..skeleton import InputError

# Whichever separator a spreadsheet splits at, a cell may begin after it.
_MAY_RUN = re.compile(r"""(?<=[,;\t\r\n])(?=[ "]*[-+=@'\uff0b\uff0d\uff1d\uff20])""")
_MARKS = re.compile(r"(?:^|(?<=[,;\t\r\n]))'")


def open_text(path: Path, errors: str = "replace") -> TextIO:
    """Open UTF-8, UTF-16 or UTF-32, which a file's first bytes tell apart as they do in JSON."""
    file = path.open("rb")
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors)


def lines_of(path: Path, longest: int, errors: str = "replace") -> Generator[str, None, None]:
    """A file's lines, read as they are asked for. None may have over `longest` characters."""
    try:
        with open_text(path, errors) as file:
            for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise InputError(f"{path}, line {number}: expected at most {longest:,} characters, got more")
                yield line
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def shown(value: object) -> str:
    """Something from a file, as a short part of a message's one line."""
    text = " ".join(str(value).split())
    return text if len(text) <= 240 else f"{text[:120]}...{text[-120:]}"


def to_cell(value: object) -> object:
    """A value for `csv.writer`, with apostrophes wherever a spreadsheet would take text for a formula or a number.

    >>> [to_cell(value) for value in ("wave", "=1+1", "007", "a;=b", -1)]
    ['wave', "'=1+1", "'007", "a;'=b", -1]
    """
    if not isinstance(value, str) or not value:
        return value
    return "'" * (not value[0].isalpha() or value[-1].isspace()) + _MAY_RUN.sub("'", value)


def from_cell(cell: str) -> str:
    """The text that `to_cell` was given. Blanks around an unmarked cell do not count."""
    return _MARKS.sub("", cell.lstrip() if cell.lstrip().startswith("'") else cell.strip())
