"""From a sensor's frames to each body's clip."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ...device.skeleton import BodyId, Frame
from ..episodes import Clip
from .featurizer import view_of


def clips_of(frames: Iterable[Frame], *, tilt: float = 0.0, moving: bool = False) -> dict[tuple[str, BodyId], Clip]:
    """A clip for each sensor and body, on the sensor's clock. `tilt` and `moving` are as for a Recognizer."""
    times, joints, driven = defaultdict(list), defaultdict(list), set()
    usual = view_of(tilt=tilt, moving=moving)
    for frame in frames:
        view = usual if frame.up is None and frame.pose is None else view_of(frame.up, frame.pose, tilt, moving)
        for body in frame.bodies:
            key = frame.sensor, body.id
            times[key].append(frame.time)
            joints[key].append((body.joints @ view[:3, :3].T + view[:3, 3]).astype(np.float32))
            if not view[3, 3]:
                driven.add(key)
    return {key: Clip(np.array(times[key], np.float64), np.array(joints[key]), key in driven) for key in times}
