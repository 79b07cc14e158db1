"""What runs in the child process. Pictures stay here: only skeletons are sent to the parent."""

from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from ..process import Parent
from ..supervised.job import Passed, Tracked
from .landmarker import PoseLandmarker, load
from .people import People
from .pictures import Video, Webcam


def run(source: int | Path, live: bool, model: Path, turns: int, parent: Parent, track: bool) -> None:
    """The work of a Job. Each picture is first given so many quarter `turns`, clockwise."""
    parent.send(Passed("mediapipe", f"version {load('mediapipe').__version__}"))
    people = People(partial(PoseLandmarker, model))
    parent.send(Passed("model", str(model)))
    if live and not track:
        return
    with closing(Video(source) if isinstance(source, Path) and not live else Webcam(source)) as camera:
        parent.send(Passed("device" if live else "recording", camera.name))
        if not track:
            return
        parent.send(Passed("tracker", "on the CPU"))
        for picture, time, dropped in camera:
            if parent.gone.is_set():
                return
            upright = np.ascontiguousarray(np.rot90(picture, -turns))
            parent.send(Tracked(time, people.find(upright, time), dropped=dropped))
