"""The one interface through which frames arrive, and the registry of file formats behind it."""

import reprlib
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from . import mcap_file, plain_csv
from .adjusting import Adjusted
from .datasets import CAD60, UTKINECT
from .kinect import KinectSettings, open_kinect
from .skeleton import Frame, InputError

Source = Iterable[Frame]

_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Format:
    """`open(path, sensor)` gives a source, or None if the file's opening is not that of this format."""

    looks_like: str
    open: Callable[[Path, str], Source | None]


@dataclass(frozen=True)
class _Recording:
    """Streams its file afresh each time that it is iterated."""

    frames: Callable[[], Iterator[Frame]]
    format: str = "csv"
    layout: str = "body15"

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()


def _format(
    looks_like: str, find: Callable[[Path], _Found | None], read: Callable[[_Found, str], Iterator[Frame]]
) -> Format:
    def open(path: Path, sensor: str) -> Source | None:
        found = find(path)
        return None if found is None else _Recording(partial(read, found, sensor))

    return Format(looks_like, open)


FORMATS = {
    "csv": _format("columns named time, head_x and so on", plain_csv.find, plain_csv.read),
    "cad60": _format(f"rows of {CAD60.width} numbers", CAD60.find, CAD60.read),
    "utkinect": _format(f"rows of {UTKINECT.width} numbers", UTKINECT.find, UTKINECT.read),
}


def open_source(
    name: str | Path,
    *,
    sensor: str | None = None,
    format: str | None = None,
    layout: str | None = None,
    units: str | None = None,
    fps: float | None = None,
    mirror: bool = False,
    range: float | None = None,
    kinect: KinectSettings | None = None,
) -> Source:
    """The frames of a recording, read as they are asked for. The file's content decides its format, unless given.

    `sensor` defaults to the file's stem. A missing, empty or unknown file raises InputError at once; a broken row
    raises it when iteration gets there.
    """
    source = _open(name, sensor, format, kinect or KinectSettings())
    return Adjusted(source, mirror, range) if mirror or range is not None else source


def _open(name: str | Path, sensor: str | None, format: str | None, kinect: KinectSettings) -> Source:
    if name == "kinect" or Path(name).suffix.lower() == ".mkv":
        return open_kinect(name, sensor or Path(name).stem, kinect)
    if mcap_file.find(_existing_file(name)):
        return _Recording(partial(mcap_file.read, Path(name), sensor), "mcap")
    if format is not None and format.lower() not in FORMATS:
        raise InputError(f"format: expected one of {', '.join(FORMATS)}, got {reprlib.repr(format)}")
    formats = FORMATS if format is None else {format.lower(): FORMATS[format.lower()]}
    path = _existing_file(name)
    for candidate in formats.values():
        source = candidate.open(path, path.stem if sensor is None else sensor)
        if source is not None:
            if next(iter(source), None) is None:
                raise InputError(f"{path}: expected at least one frame, got none")
            return source
    expected = " or ".join(f"{each.looks_like} ({key})" for key, each in formats.items())
    raise InputError(f"{path}: unknown format: expected UTF-8 text that has {expected}")


def _existing_file(name: str | Path) -> Path:
    path = Path(name)
    try:
        status = path.stat()
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: expected a file, got {'a folder' if path.is_dir() else 'a pipe or device'}")
    if not status.st_size:
        raise InputError(f"{path}: the file is empty")
    return path
