"""The Kinect's two sources: the live camera, and a recording of depth images."""

from collections.abc import Iterable
from pathlib import Path

from ..skeleton import Frame
from .settings import KinectSettings


def open_kinect(name: str | Path, sensor: str, settings: KinectSettings) -> Iterable[Frame]:
    """The frames of the live camera if `name` is "kinect", or else of that .mkv file."""
    raise NotImplementedError
