"""The one interface through which frames arrive, and the registry of file formats behind it."""

import math
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from .adjusting import Adjusted
from .dating import dated
from .formats import azure_json, datasets, joint_table, mcap_file, mcap_reader, ros_bag
from .formats.plausibility import MANY_FRAMES, normalized
from .formats.reader import UNITS, FileSource, Hints, Reading
from .kinect import KinectSettings, open_kinect
from .layouts import find_layout
from .skeleton import Frame, InputError, brief

Source = Iterable[Frame]


@dataclass(frozen=True)
class Format:
    """`find` gives None if the file's opening is not that of this format. With `any_layout`, a user may name one."""

    looks_like: str
    find: Callable[[Path, Hints], Reading | None]
    any_layout: bool = False


# Tried in this order, after our own recordings.
FORMATS = {
    "rosbag": Format("a ROS 2 bag", ros_bag.find),
    "azure-json": Format("offline_processor's JSON", azure_json.find),
    "csv": Format("a header that names joints, such as head_x", joint_table.find, any_layout=True),
    "ntu": Format("NTU's counts and rows of 12 numbers", datasets.find_ntu),
    "cad60": Format(f"rows of {datasets.CAD60.width} numbers", datasets.CAD60.find),
    "utkinect": Format(f"rows of {datasets.UTKINECT.width} numbers", datasets.UTKINECT.find),
    "kard": Format("rows of 3 numbers", datasets.find_joint_rows, any_layout=True),
    "table": Format("rows of numbers in a --layout", joint_table.find_headerless, any_layout=True),
}
_RECORDING = "mcap"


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
    """The frames of a file, read as they are asked for, or of the live camera if `name` is "kinect".

    A file's content decides its `format`; `layout`, `units` (m, cm or mm) and `fps` are for what it does not say, or
    says wrongly. Its source names the `format` and `layout` that were used. `sensor` defaults to the file's stem.
    `mirror` swaps left and right, and `range` leaves out people more than so many metres from the sensor.

    A missing, empty, unknown or implausible file raises InputError at once; a broken row raises it when iteration
    gets there.
    """
    for field, value in (("fps", fps), ("range", range)):
        if value is not None and not (value > 0 and (field == "range" or value < math.inf)):
            raise InputError(f"{field}: expected a number above 0, got {value:g}")
    path = Path(name)
    format = _choice("format", format, [*FORMATS, _RECORDING])
    units = _choice("units", units, UNITS)
    stem = (path.absolute().parent if path.name == "metadata.yaml" else path.absolute()).stem
    hints = Hints(sensor or stem, find_layout(layout) if layout else None, UNITS[units] if units else None, fps)
    if (isinstance(name, str) and name.lower() == "kinect") or path.suffix.lower() == ".mkv":
        _refuse_hints(path, hints, "a Kinect")
        kinect = kinect or KinectSettings()
        source = open_kinect(name, hints.sensor if path.suffix else sensor or kinect.sensor, kinect)
    else:
        try:
            source = _open_file(path, format, hints, sensor)
        except OSError as error:
            problem = "no such file" if isinstance(error, FileNotFoundError) else error.strerror or error
            raise InputError(f"{path}: {problem}") from None
    return Adjusted(source, mirror, range) if mirror or range is not None else source


def _open_file(path: Path, format: str | None, hints: Hints, sensor: str | None) -> FileSource:
    _check_readable(path)
    if format in (None, _RECORDING) and path.is_file() and mcap_file.find(path):
        _refuse_hints(path, hints, "our own recordings")
        return _recording(path, sensor)
    keys = [key for key in FORMATS if format in (None, key) or (format, key) == ("csv", "table")]
    if hints.layout and not format:  # a table may be as wide as a data set's
        keys = [key for key in keys if key != "utkinect"]
    for key in keys:
        if (path.is_file() or key == "rosbag") and (reading := FORMATS[key].find(path, hints)):
            if hints.layout not in (None, reading.layout) and not FORMATS[key].any_layout:
                raise InputError(f"{path}: format {key} always has layout {reading.layout.name}; leave out --layout")
            frames = normalized(path, reading, hints)
            return FileSource(key, reading.layout.name, partial(_dated, frames, path))
    if format:
        expected = FORMATS[format].looks_like if format in FORMATS else "a recording of ours"
        raise InputError(f"{path}: not in format {format}: expected {expected}")
    expected = f"text with {FORMATS['csv'].looks_like}, or one of {', '.join([*FORMATS, _RECORDING])}"
    raise InputError(f"{path}: unknown format: expected {expected}")


def _recording(path: Path, sensor: str | None) -> FileSource:
    """A recording replays what was live, and so is not judged."""
    frames = partial(mcap_reader.read, path, sensor)
    layout = None
    for frame in islice(frames(), MANY_FRAMES):
        layout = next((body.native.layout for body in frame.bodies if body.native), "")
        if layout:
            break
    if layout is None:
        raise InputError(f"{path}: expected at least one frame, got none")
    return FileSource(_RECORDING, layout or "body15", partial(_dated, frames, path))


def _dated(frames: Callable[[], Iterator[Frame]], path: Path) -> Iterator[Frame]:
    return dated(frames(), path)


def _choice(field: str, value: str | None, choices: Iterable[str]) -> str | None:
    if value is not None and value.lower() not in choices:
        raise InputError(f"{field}: expected one of {', '.join(choices)}, got {brief(value)}")
    return value and value.lower()


def _refuse_hints(path: Path, hints: Hints, kind: str) -> None:
    for option, value in (("--layout", hints.layout), ("--units", hints.unit), ("--fps", hints.fps)):
        if value:
            raise InputError(f"{path}: {option} does not apply to {kind}; leave it out")


def _check_readable(path: Path) -> None:
    status = path.stat()
    if path.is_dir():
        if not (path / "metadata.yaml").is_file():
            raise InputError(f"{path}: expected a file or a ROS 2 bag, got a folder without metadata.yaml")
    elif not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: expected a file, got a pipe or device")
    elif not status.st_size:
        raise InputError(f"{path}: the file is empty")
