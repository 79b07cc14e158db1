"""Text as users bring it: a table of documents, and articles that define concepts."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files import file_errors, lines_of, open_text
from ..names import folded, tidy
from ..skeleton import InputError, brief, shown
from .table import SEPARATORS, Table, column_key

MAX_TEXTS = 100_000  # documents, or concepts
MAX_ARTICLE = 2_000_000  # characters
MAX_TOTAL = 100_000_000  # characters

FIELDS = ("title", "author", "authors", "keywords", "abstract", "summary", "description", "text", "body", "content")
GROUPS = ("group", "groups", "category", "label")
_PLAIN, _JSON_LINES = (".txt", ".md"), (".jsonl", ".ndjson")


@dataclass(frozen=True)
class Documents:
    """`fields` holds each text column's cells, and `groups` each group's documents, counted from 0."""

    titles: list[str]
    fields: dict[str, list[str]]
    groups: dict[str, list[int]]


def read_documents(path: str | Path, fields: Sequence[str] = (), group: str | None = None) -> Documents:
    """A table with a row for each document. Columns that are not named are found among FIELDS and GROUPS.

    A cell may list several groups, one on each line. Groups that differ only in letter case are one.
    """
    table = _find(Path(path), fields)
    used = {key: _column(table, key) for key in map(column_key, fields or [n for n in FIELDS if n in table.header])}
    group = group or next((key for key in GROUPS if key in table.header and key not in used), None)
    sorted_by = None if group is None else _column(table, group)
    titled_by = table.header.index("title") if "title" in table.header else min(used.values())
    found, spellings, total = Documents([], {key: [] for key in used}, {}), {}, 0
    for line, cells in table.rows():
        if len(table.header) == 1:  # with one column, a comma is only a comma
            cells = [", ".join(cells)]
        if len(cells) > max(used.values()) and "\n" not in cells[-1]:  # blank cells at the end were not typed
            cells += [""] * (len(table.header) - len(cells))
        cells = table.fitted((line, cells), len(table.header))
        total += sum(map(len, cells))
        _check_size(f"{path}, line {line}", len(found.titles) + 1, total)
        for key, column in used.items():
            found.fields[key].append(cells[column].strip())
        listed = "" if sorted_by is None else cells[sorted_by]
        for name in {spellings.setdefault(folded(n), n): None for n in map(tidy, listed.splitlines()) if n}:
            found.groups.setdefault(name, []).append(len(found.titles))
        found.titles.append(tidy(cells[titled_by]))
    if not found.titles:
        raise InputError(f"{path}: expected at least one row under the header, got none")
    return found


def read_concepts(path: str | Path) -> dict[str, str]:
    """Articles by their titles: a JSON Lines file with `title` and `text`, or a folder of such files and text files.

    A text file's name is its title. Articles with the same title are joined.
    """
    path, parts, total = Path(path), {}, 0
    with file_errors(path):
        for file in _files(path) if path.is_dir() else [path]:
            for title, text in _plain(file) if file != path and file.suffix.lower() in _PLAIN else _json_lines(file):
                parts.setdefault(tidy(title), []).append(text)
                total += len(text)
                _check_size(path, len(parts), total)
    if not parts:
        raise InputError(f"{path}: expected articles, as JSON Lines or as a folder of .jsonl, .txt or .md, got none")
    return {title: "\n".join(texts) for title, texts in parts.items()}


def _find(path: Path, fields: Sequence[str]) -> Table:
    wanted = set(map(column_key, fields or FIELDS))
    # Split at blanks, any heading that happens to use a column's name would pass for the header.
    for table in Table.possible(path, SEPARATORS.strip(" ")):
        if wanted.intersection(table.header):
            return table
    if fields:
        raise InputError(f"{path}: expected a table with a header that names {', '.join(fields)}")
    raise InputError(f"{path}: expected a table with a column such as title, abstract or text; --field names others")


def _column(table: Table, name: str) -> int:
    if (times := table.header.count(column_key(name))) != 1:
        among = shown(", ".join(table.header))
        raise table.error(table.start, f"expected one column {name!r}, got {times} among {among}")
    return table.header.index(column_key(name))


def _files(folder: Path) -> Iterator[Path]:
    for file in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.suffix.lower() in _PLAIN + _JSON_LINES and not hidden and file.is_file():
            yield file


def _plain(path: Path) -> Iterator[tuple[str, str]]:
    with open_text(path) as file:
        text = file.read(MAX_ARTICLE + 1)
    if len(text) > MAX_ARTICLE:
        raise InputError(f"{path}: expected at most {MAX_ARTICLE:,} characters, got more")
    yield path.stem.replace("_", " "), text


def _json_lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(lines_of(path, MAX_ARTICLE), 1):
        where = f"{path}, line {number}"
        if not line.strip():
            continue
        try:
            article = {column_key(key): value for key, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            got = brief(line.strip())
            raise InputError(f"{where}: expected one whole JSON object on each line, got {got}") from None
        title, text = article.get("title"), article.get("text")
        if type(title) not in (str, int) or not str(title).strip() or not isinstance(text, str):
            got = f"{brief(title)} and {brief(text)}"
            raise InputError(f"{where}: expected text under the keys title and text, got {got}")
        yield str(title).encode(errors="replace").decode(), text  # JSON may hold half a surrogate pair


def _check_size(where: object, texts: int, characters: int) -> None:
    if texts > MAX_TEXTS or characters > MAX_TOTAL:
        raise InputError(f"{where}: expected at most {MAX_TEXTS:,} texts and {MAX_TOTAL:,} characters, got more")
