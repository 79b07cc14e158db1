"""Options that several commands share. A group reaches its command as one argument."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ...device import KinectSettings
from ...device.kinect.settings import TRACKERS
from ...stream.protocol import HOST, MAX_PORT, PORT
from . import config

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


class Whole(click.IntRange):
    """A whole number in a range, and small enough for the wire."""

    name = "integer"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str | None:
        return "N" if isinstance(param, click.Option) else None

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number = super().convert(value, param, ctx)
        if number >= 2**63:
            self.fail(f"{value} is too large.", param, ctx)
        return number


class Number(click.FloatRange):
    """A number in a range, which NaN is not."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


ANY_PORT, EPISODE = Whole(0, 65535), Whole(1)


def choice(*names: str) -> click.Choice:
    """One of these words, in any letter case."""
    return click.Choice(names, case_sensitive=False)


def group(name: str, make: Callable[..., Any] = dict, /, **options: dict[str, Any]) -> Decorator:
    """Add these options to a command, and pass their values as one argument called `name`, which `make` builds."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            group = {key: values.pop(key) for key in options}
            return command(**values, **{name: make(**group)})

        for key, settings in reversed(options.items()):
            click.option(f"--{key.replace('_', '-')}", **settings)(gathered)
        return gathered

    return decorate


# For `KinectSettings`.
KINECT: dict[str, dict[str, Any]] = {
    "device": {"type": click.IntRange(0), "default": 0, "metavar": "N", "help": "Kinect: which camera, from 0."},
    "tracker": {"type": choice(*TRACKERS), "default": "gpu", "help": "Kinect: where the body tracker computes."},
    "tracker_model": {"type": FILE, "help": "Kinect: the body tracker's .onnx file."},
    "k4a_library": {"type": FILE, "help": "Kinect: the camera's library, such as Orbbec's libk4a.so."},
    "k4abt_library": {"type": FILE, "help": "Kinect: the body tracker's library."},
}
POSE_MODEL = {"type": FILE, "help": "Webcam or video: MediaPipe's .task file.  [default: downloaded once]"}


def _with_kinect_settings(**values: Any) -> dict[str, Any]:
    kinect = KinectSettings(**{key: values.pop(key) for key in KINECT})
    return values | {"kinect": kinect}


# For `open_source`.
FILE_READING: dict[str, dict[str, Any]] = {
    "format": {"metavar": "NAME", "help": "The recording's format, if its content does not tell."},
    "layout": {"metavar": "NAME", "help": "A table's joints and axes, such as kinect2, if its header does not tell."},
    "units": {"metavar": "m|cm|mm", "help": "The unit of a file's coordinates."},
    "fps": {"type": Number(0.01, 10_000), "help": "Frames a second, for a file without times or in place of them."},
    "axes": {"metavar": "X,Y,Z", "help": "Where a file's axes point as the sensor looks, such as right,down,forward."},
    "mirror": {"is_flag": True, "help": "The source shows a mirror image: swap left and right."},
    "range": {"type": Number(0, min_open=True), "metavar": "METRES", "help": "Ignore people farther from the sensor."},
    "roll": {"type": Number(-360, 360), "default": 0.0, "metavar": "DEGREES", "help": "Turn the view clockwise."},
    "pose_model": POSE_MODEL,
}
_SENSOR = {"metavar": "NAME", "help": "The sensor's name in events.  [default: the file's name]"}
reading = group(
    "reading",
    _with_kinect_settings,
    **{"format": FILE_READING["format"], "sensor": _SENSOR} | FILE_READING,
    **KINECT,
)

# For `Recognizer`.
mounting = group(
    "mounting",
    tilt={"type": Number(-90, 90), "metavar": "DEGREES", "help": "How far the sensor looks down.  [default: found]"},
    moving={"is_flag": True, "help": "The sensor moves and gives no pose: ignore movement of the whole body."},
)
learning = group(
    "learning",
    threshold={"type": Number(0.01, 100), "default": 1.0, "help": "Higher makes fewer, broader activities."},
    frozen={"is_flag": True, "help": "Learn nothing, and answer with the best known activity."},
    false_alarms={"type": Number(0.001, 1000), "default": 10.0, "metavar": "N", "help": "False alarms allowed a day."},
)


def _explaining(method: str, intersection: str) -> tuple[str, str]:
    if intersection == "hard" and method != "agglomerative":
        raise click.UsageError("--intersection goes with --method agglomerative.")
    return method, intersection


explaining = group(
    "explaining",
    _explaining,
    method={
        "type": choice("expected", "agglomerative", "tree"),
        "default": "expected",
        "help": "By averages, by alternatives joined with 'or', or by tested rules.",
    },
    intersection={
        "type": choice("soft", "hard"),
        "default": "soft",
        "help": "With agglomerative: name what most of an alternative's members have, or what all of them have.",
    },
)

# For `Client` and `Sender`.
ADDRESS: dict[str, dict[str, Any]] = {
    "host": {"default": HOST, "metavar": "HOST", "help": "Where the service runs."},
    "port": {"type": Whole(1, MAX_PORT), "default": PORT, "help": "The service's first port."},
    "keys": {
        "type": FOLDER,
        "metavar": "FOLDER",
        "help": "For a service with keys: a client's from `posewords keys add`, or its own.",
    },
    "timeout": {"type": Number(0.1, 86400), "default": 5.0, "metavar": "SECONDS", "help": "How long to wait for it."},
}
address_from_config = config.option("Take --host, --port and --keys from the service's settings.", only=ADDRESS)


def connecting(command: Command) -> Command:
    """How to reach a service, as the argument `address`."""
    return group("address", **ADDRESS)(address_from_config(command))


threshold = click.option("--threshold", type=Number(0.01, 100), default=1.0, help="Higher finds more things familiar.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace OUT if it exists.")
out = click.argument("out", type=FILE)
page = click.option("--page", type=FILE, metavar="OUT.html", help="Write a web page that needs no network.")
granularity = click.option(
    "--granularity",
    type=int,
    metavar="N",
    help="Steps into which a new model divides each joint angle; a model file keeps its own.",
)
speed = click.option(
    "--speed", type=Number(0, min_open=True), default=1.0, help="Multiple of the recorded speed; inf for flat out."
)


def model(help: str, required: bool = False) -> Decorator:
    """The model file, as the argument `path`."""
    return click.option("--model", "path", type=FILE, required=required, help=help)


def as_json_or_csv(each: str) -> Decorator:
    """Output for programs or spreadsheets, as the argument `form`: "text", "json" or "csv"."""

    def form(csv: bool, json: bool) -> str:
        if csv and json:
            raise click.UsageError("Give either --csv or --json.")
        return "csv" if csv else "json" if json else "text"

    table = {"is_flag": True, "help": "Print a table that is safe to open in a spreadsheet."}
    return group("form", form, csv=table, json={"is_flag": True, "help": f"Print one line of JSON for each {each}."})


def as_json(each: str) -> Decorator:
    """Output for programs, as the argument `as_json`."""
    return click.option("--json", "as_json", is_flag=True, help=f"Print one line of JSON for each {each}.")
