"""A user's text, made safe for a spreadsheet's cell."""

import re

# Whichever separator a spreadsheet splits at, a cell may begin after it.
_MAY_RUN = re.compile(r"""(?<=[,;\t\r\n])(?=[ "]*[-+=@'\uff0b\uff0d\uff1d\uff20])""")
_MARKS = re.compile(r"(?:^|(?<=[,;\t\r\n]))'")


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
