"""From a sensor's frames to each body's clip."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...device.relinking import linked
from ...device.skeleton import BodyId, Frame, InputError
from ..episodes import Clip
from ..postures.featurizer import view_of
from ..postures.flat import in_metres
from ..postures.kernels import GAP_SECONDS
from .recordings import Sighting, repaired


def clips_of(
    frames: Iterable[Frame], *, tilt: float | None = None, moving: bool = False
) -> dict[tuple[str, BodyId], Clip]:
    """A clip for each sensor and body, on the sensor's clock. `tilt` and `moving` are as for a Recognizer.

    The skeletons are repaired and levelled as a Recognizer does it. Time never runs backwards in a clip: where the
    clock was set back, the clip goes on after a gap.
    """
    sightings, rows = [], defaultdict(list)
    usual = view_of(tilt=tilt or 0, moving=moving)
    for frame in linked(map(_checked, frames)):
        view = usual if frame.up is None and frame.pose is None else view_of(frame.up, frame.pose, tilt or 0, moving)
        stream, stated = (frame.sensor, frame.recording), frame.up is not None or tilt is not None
        for body in frame.bodies:
            rows[frame.sensor, body.id].append(len(sightings))
            sightings.append(Sighting(stream, body.id, frame.time, body.joints, body.confidence, view, stated))
    joints, clips = repaired(sightings), {}
    for key, own in rows.items():
        times = _onward([sightings[row].time for row in own])
        clips[key] = Clip(times, in_metres(times, joints[own]), any(sightings[row].view.moving for row in own))
    return clips


def _checked(frame: Frame) -> Frame:
    if not abs(frame.time) < 1e15:
        raise InputError(f"time: expected finite seconds, got {frame.time}")
    return frame


def _onward(times: list[float]) -> NDArray[np.float64]:
    """As for a Recognizer, a small step back takes no time."""
    onward, newest, shift = [], times[0], 0.0
    for time in times:
        if time + shift < newest - GAP_SECONDS:
            shift = newest + 2 * GAP_SECONDS - time
        newest = max(newest, time + shift)
        onward.append(newest)
    return np.array(onward, np.float64)
