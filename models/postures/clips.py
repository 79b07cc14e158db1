"""From a sensor's frames to each body's clip."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import BodyId, Frame, InputError
from ..episodes import Clip
from .featurizer import in_world, view_of
from .kernels import GAP_SECONDS


def clips_of(frames: Iterable[Frame], *, tilt: float = 0.0, moving: bool = False) -> dict[tuple[str, BodyId], Clip]:
    """A clip for each sensor and body, on the sensor's clock. `tilt` and `moving` are as for a Recognizer.

    Time never runs backwards in a clip: where the clock was set back, the clip goes on after a gap.
    """
    times, joints, driven = defaultdict(list), defaultdict(list), set()
    usual = view_of(tilt=tilt, moving=moving)
    for frame in frames:
        if not abs(frame.time) < 1e15:
            raise InputError(f"time: expected finite seconds, got {frame.time}")
        view = usual if frame.up is None and frame.pose is None else view_of(frame.up, frame.pose, tilt, moving)
        for body in frame.bodies:
            key = frame.sensor, body.id
            times[key].append(frame.time)
            joints[key].append(in_world(body.joints, view))
            if view.moving:
                driven.add(key)
    return {key: Clip(_onward(times[key]), np.array(joints[key]), key in driven) for key in times}


def _onward(times: list[float]) -> NDArray[np.float64]:
    """As for a Recognizer, a small step back takes no time."""
    onward, newest, shift = [], times[0], 0.0
    for time in times:
        if time + shift < newest - GAP_SECONDS:
            shift = newest + 2 * GAP_SECONDS - time
        newest = max(newest, time + shift)
        onward.append(newest)
    return np.array(onward, np.float64)
