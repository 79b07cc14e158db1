"""Opens the live camera, or a recording of its depth images."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from ..formats.reader import FileSource
from ..skeleton import Frame, InputError
from .child import messages
from .framing import Framer, Tracked
from .live import LiveKinect
from .settings import KinectSettings


def open_kinect(name: str | Path, sensor: str, settings: KinectSettings) -> Iterable[Frame]:
    """The frames of the live camera if `name` is "kinect", or else of that .mkv file.

    Missing software or an unreadable file raises InputError at once. A missing camera does not: it is waited for.
    """
    recording = None if isinstance(name, str) and name.lower() == "kinect" else Path(name)
    if recording is not None and not recording.is_file():
        raise InputError(f"{recording}: no such file")
    list(messages(settings, recording, track=False))
    if recording is None:
        return LiveKinect(sensor, settings)
    return FileSource("mkv", "azure32", partial(_tracked, recording, sensor, settings))


def _tracked(recording: Path, sensor: str, settings: KinectSettings) -> Iterator[Frame]:
    framer = Framer(sensor)
    with closing(messages(settings, recording)) as heard:
        yield from (framer.frame(each, elapsed=1 / 30) for each in heard if isinstance(each, Tracked))
