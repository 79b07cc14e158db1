"""What runs in the child process, in which the SDK may hang or crash."""

from collections import deque
from contextlib import closing
from pathlib import Path

import numpy as np

from ..layouts import MAX_METRES, find_layout, from_levels
from ..process import Parent
from ..supervised.job import Passed, Tracked
from . import sdk
from .cameras import Camera, Playback
from .settings import KinectSettings
from .tracker import FOR_EVER, Person, Tracker, declare

_IN_FLIGHT = 2  # captures in the tracker at once: enough to keep it busy, and more would only grow stale there
_PATIENCE_MILLISECONDS = 20  # for a result; under a frame's time, so that captures never pile up in the camera


def run(settings: KinectSettings, recording: str | None, parent: Parent, track: bool) -> None:
    """The work of a Job."""
    pyk4a = sdk.load_pyk4a(settings)
    parent.send(Passed("pyk4a", str(Path(pyk4a.__file__).parent)))
    library = sdk.load_tracker(settings)
    declare(library)
    parent.send(Passed("libraries", library._name))
    model = sdk.find_model(settings)
    parent.send(Passed("model", str(model)))
    if recording is None and not track:
        return
    with closing(Camera(pyk4a, settings.device) if recording is None else Playback(pyk4a, recording)) as camera:
        parent.send(Passed("device" if recording is None else "recording", camera.name))
        if not track:
            return
        with closing(Tracker(library, camera.calibration, settings.tracker, model)) as tracker:
            parent.send(Passed("tracker", f"mode {settings.tracker}"))
            if isinstance(camera, Camera):
                _track_newest(camera, tracker, parent)
            else:
                _track_all(camera, tracker, parent)


def _track_newest(camera: Camera, tracker: Tracker, parent: Parent) -> None:
    ups: deque[list[float] | None] = deque()  # of the captures in the tracker
    dropped = 0
    for capture, up in camera:
        if parent.gone.is_set():
            return
        if len(ups) < _IN_FLIGHT and tracker.put(capture, 0):
            ups.append(up)
        else:
            dropped += 1
        wait = _PATIENCE_MILLISECONDS
        while ups and (result := tracker.take(wait)):
            parent.send(_tracked(*result, ups.popleft(), dropped))
            wait = dropped = 0


def _track_all(playback: Playback, tracker: Tracker, parent: Parent) -> None:
    for capture, up in playback:
        if parent.gone.is_set():
            return
        if tracker.put(capture, FOR_EVER) and (result := tracker.take(FOR_EVER)):
            parent.send(_tracked(*result, up, 0))


def _tracked(time: float, people: list[Person], up: list[float] | None, dropped: int) -> Tracked:
    layout, bodies = find_layout("azure32"), {}
    for id, positions, levels in people:
        joints = np.array(positions)
        joints[~(np.abs(joints) < 1000 * MAX_METRES).all(axis=1)] = np.nan
        bodies[id] = layout.body(id, joints, from_levels(np.array(levels, float)))
    return Tracked(time, bodies, None if up is None else layout.direction(up), dropped)
