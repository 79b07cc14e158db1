"""What every reader and writer of a user's file needs: errors in one line, text, TOML, and writing all or nothing."""

import io
import math
import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import tomli
from charset_normalizer import from_bytes

from .skeleton import InputError

PRIVATE = 0o600  # the mode of every file that tells of people: for its owner alone
MAX_TOML = 100_000  # characters
MAX_DOTS = 250  # on a line: tomli's memory grows with the square of a dotted key's parts

_BLOCK = 2**14  # bytes
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is taken
_WITHOUT_BOM = ["utf_16_le", "utf_16_be"]


@contextmanager
def file_errors(path: str | Path) -> Iterator[None]:
    """Turn the errors of opening, decoding or writing a file into an InputError that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8, UTF-16 or Windows-1252; if it is text, save it as UTF-8") from None


@contextmanager
def located(where: object) -> Iterator[None]:
    """Begin the message of an InputError with the place where it arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a file of UTF-8, UTF-16 or Windows-1252 for reading."""
    with file_errors(path), path.open("rb") as file:
        yield io.TextIOWrapper(file, _encoding(_sample(file) if file.seekable() else file.peek()))


def _sample(file: io.BufferedReader) -> bytes:
    """The first block that is more than plain ASCII, read on to the end of a character."""
    block = next((each for each in iter(lambda: file.read(_BLOCK), b"") if not each.isascii() or b"\0" in each), b"")
    while not block[-2:].isascii() and len(block) < 4 * _BLOCK and (more := file.read(2)):
        block += more
    file.seek(0)
    return block


def _encoding(sample: bytes) -> str:
    """The library's own favourite is not used, since it takes some valid UTF-8, such as "€5", for Windows-1252."""
    wide = b"\0" in sample[:2]
    allowed = _WITHOUT_BOM if wide else _ENCODINGS
    fits = from_bytes(sample, cp_isolation=allowed, threshold=math.inf, preemptive_behaviour=False)
    best = min(fits, key=lambda fit: wide or allowed.index(fit.encoding), default=None)
    return "utf_8_sig" if best is None or best.encoding == "utf_8" else best.encoding


def lines_of(path: Path, longest: int) -> Generator[str, None, None]:
    """A file's lines, read as they are asked for. None may have over `longest` characters."""
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
            if len(line) > longest:
                raise InputError(f"{path}, line {number}: expected at most {longest:,} characters, got more")
            yield line.replace("\0", "\ufffd")  # the csv module of Python 3.10 refuses NUL


def read_toml(path: str | Path) -> dict[str, Any]:
    """The tables of a small TOML file."""
    with open_text(Path(path)) as file:
        text = file.read(MAX_TOML + 1)
    if len(text) > MAX_TOML or any(line.count(".") > MAX_DOTS for line in text.split("\n")):
        raise InputError(f"{path}: expected TOML of at most {MAX_TOML:,} characters, and {MAX_DOTS} dots on a line")
    try:
        tables = tomli.loads(text)
        repr(tables)  # fails for numbers and nesting that no message could show
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: expected TOML, with lines such as key = 'text': {str(error)[:200]}") from None
    return tables


@contextmanager
def replacing(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` if the block succeeds. Only its owner may read it."""
    if path.exists() and not overwrite:
        raise InputError(f"{path}: the file exists; --overwrite replaces it")
    with file_errors(path), tempfile.TemporaryDirectory(prefix=".posewords-", dir=path.parent) as folder:
        yield (draft := Path(folder, path.name))
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a cut in power could leave neither the old file nor the new
        make_private(draft)  # until now, the folder has kept others out
        draft.replace(path)


def make_private(path: Path) -> None:
    """Take a file from all but its owner, on a file system that has modes."""
    with suppress(OSError):
        path.chmod(PRIVATE)
