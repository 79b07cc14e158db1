"""The command line's spelling of KinectSettings: click's settings for each of its fields."""

from pathlib import Path
from typing import Any

import click

from ...device.kinect.settings import TRACKERS


def _file(help: str) -> dict[str, Any]:
    return {"type": click.Path(dir_okay=False, path_type=Path), "help": help}


KINECT_OPTIONS: dict[str, dict[str, Any]] = {
    "device": {"type": click.IntRange(0), "default": 0, "metavar": "N", "help": "Kinect: which camera, from 0."},
    "tracker": {
        "type": click.Choice(TRACKERS, case_sensitive=False),
        "default": "gpu",
        "help": "Kinect: where the body tracker computes.",
    },
    "tracker_model": _file("Kinect: the body tracker's .onnx file."),
    "k4a_library": _file("Kinect: the camera's library, such as Orbbec's libk4a.so."),
    "k4abt_library": _file("Kinect: the body tracker's library."),
}
