"""What runs in the child process, in which the SDK may hang or crash."""

from collections import deque
from contextlib import closing
from pathlib import Path
from time import monotonic

import numpy as np

from ..layouts import MAX_METRES, find_layout, from_levels
from ..process import Parent
from ..supervised.job import Passed, Tracked
from . import sdk
from .cameras import Camera, Playback
from .settings import KinectSettings
from .tracker import FOR_EVER, Person, Tracker, declare

# A quick tracker works on several captures at once, and may answer three frames late. In a slow one, any more than
# keep it busy would only grow stale. So it always gets two, and more only while its oldest is not yet due, which
# it is after the shortest delay that the tracker has shown.
_BUSY = 2
_LONGEST_DELAY, _JITTER = 0.125, 0.005  # seconds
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
    inside: deque[tuple[float, list[float] | None]] = deque()  # when each capture went in, and its `up`
    dropped, delay = 0, _LONGEST_DELAY

    def hand_on(wait: int) -> None:
        nonlocal dropped, delay
        while inside and (result := tracker.take(wait)):
            entered, up = inside.popleft()
            delay = min(delay, monotonic() - entered)
            parent.send(_tracked(*result, up, dropped))
            wait = dropped = 0

    for capture, up in camera:
        if parent.gone.is_set():
            return
        hand_on(0)  # what has become ready since makes room
        wanted = len(inside) < _BUSY or monotonic() - inside[0][0] < delay - _JITTER
        if wanted and tracker.put(capture, 0):
            inside.append((monotonic(), up))
        else:
            dropped += 1
        hand_on(_PATIENCE_MILLISECONDS)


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
