"""The one interface through which frames arrive, and the registry of file formats behind it."""

import logging
import math
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from .adjusting import Adjusted, rolled
from .camera.sources import TrackedVideo, camera_job, is_video, webcam_of, webcam_sensor
from .dating import dated
from .files import file_errors
from .formats import arrays, bvh, datasets, headerless, joint_table, json_file, mcap_file, mcap_reader, ros_bag
from .formats.axes import parsed, spelled
from .formats.choosing import MANY_FRAMES, choose
from .formats.converting import converted
from .formats.reader import UNITS, FileSource, Hints, Reading
from .kinect import KinectSettings, open_kinect
from .kinect.sources import is_kinect, is_kinect_recording
from .layouts import find_layout
from .skeleton import Frame, InputError, brief
from .supervised.child import check
from .supervised.live import LiveCamera

log = logging.getLogger(__name__)

Source = Iterable[Frame]


@dataclass(frozen=True)
class Format:
    """`find` gives no reading of a file of another format. With `any_layout`, a user may name one."""

    looks_like: str
    find: Callable[[Path, Hints], list[Reading]]
    any_layout: bool = False
    folders: bool = False


# Tried in this order, after our own recordings.
FORMATS = {
    "rosbag": Format("a ROS bag", ros_bag.find, folders=True),
    "numpy": Format("a NumPy array of joints", arrays.find, any_layout=True),
    "azure-json": Format("offline_processor's JSON", json_file.find_azure),
    "json": Format("JSON that holds keypoints", json_file.find, any_layout=True, folders=True),
    "bvh": Format("BVH's HIERARCHY", bvh.find),
    "trc": Format("TRC's PathFileType and DataRate", datasets.find_trc),
    "csv": Format("a header that names joints, such as head_x", joint_table.find, any_layout=True),
    "ntu": Format("NTU's counts and rows of 12 numbers", datasets.find_ntu),
    "cad60": Format(f"rows of {datasets.CAD60.width} numbers", datasets.CAD60.find),
    "utkinect": Format(f"rows of {datasets.UTKINECT.width} numbers", datasets.UTKINECT.find),
    "kard": Format("a row of 3 or 4 numbers for each joint", headerless.find_joint_rows, any_layout=True),
    "table": Format("a row of numbers for each frame", headerless.find_body_rows, any_layout=True),
}
_ALSO = ("csv", "table"), ("table", "kard")  # a format that a user may name, and another that it includes
_RECORDING, _VIDEO = "mcap", "video"
_OPENING = 2**16  # bytes, in which a Kinect's recording says what it is


def open_source(
    name: str | Path,
    *,
    sensor: str | None = None,
    format: str | None = None,
    layout: str | None = None,
    units: str | None = None,
    fps: float | None = None,
    axes: str | None = None,
    mirror: bool = False,
    range: float | None = None,
    roll: float = 0.0,
    kinect: KinectSettings | None = None,
    pose_model: str | Path | None = None,
) -> Source:
    """The frames of a file, read as they are asked for, or of a live camera: "kinect", "webcam" or "webcam:1".

    A file's content decides its `format`; `layout`, `units` (m, cm or mm), `fps` and `axes` are for what it does not
    say, or says wrongly. `axes` is where x, y and z point as the sensor looks, such as "right,down,forward". Its source
    names the `format`, `layout`, `axes` and `unit` that were used. `sensor` defaults to the file's stem.
    `mirror` swaps left and right, and `range` leaves out people more than so many metres from the sensor.
    `roll` turns what the sensor saw clockwise by so many degrees. `pose_model` is MediaPipe's, for webcams and videos.

    A missing, empty, unknown or implausible file raises InputError at once; a broken row raises it when iteration
    gets there.
    """
    for field, value in (("fps", fps), ("range", range)):
        if value is not None and not (value > 0 and (field == "range" or value < math.inf)):
            raise InputError(f"{field}: expected a number above 0, got {value:g}")
    if not abs(roll) <= 360:
        raise InputError(f"roll: expected degrees from -360 to 360, got {roll:g}")
    path, kinect = Path(name), kinect or KinectSettings()
    format = _choice("format", format, [*FORMATS, _RECORDING, _VIDEO])
    units = _choice("units", units, UNITS)
    stem = (path.absolute().parent if path.name == "metadata.yaml" else path.absolute()).stem
    unit, turn = UNITS[units] if units else None, parsed(axes) if axes else None
    hints = Hints(sensor or stem, find_layout(layout) if layout else None, unit, fps, turn, roll)
    sensor = sensor or camera_name(name, kinect)
    tracker = tracker_of(name, format)
    if tracker == "kinect":
        _refuse_hints(path, hints, "a Kinect")
        source = open_kinect(name, sensor or stem, kinect)
    elif tracker:
        _refuse_hints(path, hints, f"a {tracker}")
        if tracker == "webcam" and kinect.device:
            raise InputError(f"--device is for a Kinect; write webcam:{kinect.device}")
        turns = round(roll / 90)  # the pose model needs an upright picture; the rest is done to the skeletons
        source, roll = _open_pictures(name, sensor or stem, pose_model, turns), roll - 90 * turns
    else:
        with file_errors(path):
            source = _open_file(path, format, hints, sensor)
        roll = 0.0
    return Adjusted(source, mirror, range, roll) if mirror or range is not None or roll else source


def camera_name(name: str | Path, kinect: KinectSettings | None = None) -> str | None:
    """What a live camera's sensor is called by default. None if `name` is that of a file."""
    if is_kinect(name):
        return (kinect or KinectSettings()).sensor
    device = webcam_of(name)
    return None if device is None else webcam_sensor(device)


def tracker_of(name: str | Path, format: str | None = None) -> str | None:
    """Whose pictures a source holds: "kinect", "webcam" or "video". None for a file of skeletons."""
    if camera_name(name):
        return "kinect" if is_kinect(name) else "webcam"
    path = Path(name)
    with file_errors(path):
        _check_readable(path)
        if format or path.is_dir():
            return _VIDEO if format == _VIDEO else None
        with path.open("rb") as file:
            opening = file.read(_OPENING)
    return "kinect" if is_kinect_recording(opening) else _VIDEO if is_video(path, opening) else None


def _open_pictures(name: str | Path, sensor: str, model: str | Path | None, turns: int) -> Source:
    """Missing software or an unreadable video raises InputError at once. A missing webcam is waited for."""
    device, path = webcam_of(name), Path(name)
    if device is None:
        video = TrackedVideo(path, sensor, camera_job(path, False, model, turns))
        return FileSource(_VIDEO, "mediapipe33", partial(dated, video, path))
    check(job := camera_job(device, True, model, turns))
    return LiveCamera(sensor, job)


def _open_file(path: Path, format: str | None, hints: Hints, sensor: str | None) -> FileSource:
    if format in (None, _RECORDING) and path.is_file() and mcap_file.find(path):
        _refuse_hints(path, hints, "our own recordings")
        return _recording(path, sensor, hints.roll)
    keys = [key for key in FORMATS if format in (None, key) or (format, key) in _ALSO]
    if hints.layout and not format:  # a table may be as wide as a data set's
        keys = [key for key in keys if key != "utkinect"]
    for key in keys:
        if (path.is_file() or FORMATS[key].folders) and (readings := FORMATS[key].find(path, hints)):
            layouts = [reading.layout for reading in readings]
            if hints.layout not in (None, *layouts) and not FORMATS[key].any_layout:
                raise InputError(f"{path}: format {key} always has layout {layouts[0].name}; leave out --layout")
            source = _chosen(path, key, readings, hints)
            other = key == "kard" and source.layout != "kard15" and not (hints.layout or format)
            return replace(source, format="table") if other else source
    if format:
        expected = FORMATS[format].looks_like if format in FORMATS else "a recording of ours"
        raise InputError(f"{path}: not in format {format}: expected {expected}")
    if path.is_dir():
        raise InputError(f"{path}: expected a file, a ROS 2 bag or a folder of JSON, got a folder without either")
    expected = f"text with {FORMATS['csv'].looks_like}, or one of {', '.join([*FORMATS, _RECORDING, _VIDEO])}"
    raise InputError(f"{path}: unknown format: expected {expected}")


def _chosen(path: Path, format: str, readings: list[Reading], hints: Hints) -> FileSource:
    try:
        choice = choose(readings, hints)
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None
    for notice in choice.notices:
        log.warning("%s: %s", path, notice)

    def frames() -> Iterator[Frame]:
        return dated(rolled(converted(path, choice, hints), hints.roll), path)

    layout = hints.layout or choice.reading.layout
    return FileSource(format, layout.name, frames, spelled(choice.axes), None if choice.flat else choice.unit)


def _recording(path: Path, sensor: str | None, roll: float) -> FileSource:
    """A recording replays what was live, and so is not judged."""
    frames = partial(mcap_reader.read, path, sensor)
    layout = None
    for frame in islice(frames(), MANY_FRAMES):
        layout = next((body.native.layout for body in frame.bodies if body.native), "")
        if layout:
            break
    if layout is None:
        raise InputError(f"{path}: expected at least one frame, got none")
    return FileSource(_RECORDING, layout or "body15", lambda: rolled(dated(frames(), path), roll))


def _choice(field: str, value: str | None, choices: Iterable[str]) -> str | None:
    if value is not None and value.lower() not in choices:
        raise InputError(f"{field}: expected one of {', '.join(choices)}, got {brief(value)}")
    return value and value.lower()


def _refuse_hints(path: Path, hints: Hints, kind: str) -> None:
    for option, value in {"layout": hints.layout, "units": hints.unit, "fps": hints.fps, "axes": hints.axes}.items():
        if value is not None:
            raise InputError(f"{path}: --{option} does not apply to {kind}; leave it out")


def _check_readable(path: Path) -> None:
    try:
        status = path.stat()
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    if path.is_dir():
        return
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: expected a file, got a pipe or device")
    if not status.st_size:
        raise InputError(f"{path}: the file is empty")
