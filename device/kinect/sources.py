"""Opens the live camera, or a recording of its depth images."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..skeleton import Frame, InputError
from .child import Child
from .framing import Framer
from .live import LiveKinect
from .settings import KinectSettings


def open_kinect(name: str | Path, sensor: str, settings: KinectSettings) -> Iterable[Frame]:
    """The frames of the live camera if `name` is "kinect", or else of that .mkv file.

    Missing software or an unreadable file raises InputError at once. A missing camera does not: it is waited for.
    """
    recording = None if isinstance(name, str) and name.lower() == "kinect" else Path(name)
    if recording is not None and not recording.is_file():
        raise InputError(f"{recording}: no such file")
    with Child(settings, recording, track=False) as child:
        list(child)
    return LiveKinect(sensor, settings) if recording is None else _Recording(recording, sensor, settings)


@dataclass(frozen=True)
class _Recording:
    """Tracks every capture of its file, afresh each time that it is iterated."""

    path: Path
    sensor: str
    settings: KinectSettings

    def __iter__(self) -> Iterator[Frame]:
        framer = Framer(self.sensor)
        with Child(self.settings, self.path) as child:
            for kind, *message in child:
                if kind == "frame":
                    time, people, up, _ = message
                    yield framer.frame(time, people, up, elapsed=1 / 30)
