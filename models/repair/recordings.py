"""The repairs over a whole recording, outside a recognizer."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...device.skeleton import BodyId, Floats, flat_rows
from ..postures.bones import POINTS
from ..postures.featurizer import View
from ..postures.kernels import Motion
from .steps import RepairState, Replay, SensorState, repair_all

_BLOCK = 4096  # skeletons at a time, which bounds the memory for their records
_UNRATED = np.full(POINTS, np.nan, np.float32)


class Sighting(NamedTuple):
    """One body in one frame of a stream. `stated` says whether the view's vertical was given."""

    stream: Hashable
    body: BodyId
    time: float
    joints: Floats
    confidence: Floats | None
    view: View
    stated: bool


def repaired(sightings: Sequence[Sighting]) -> Floats:
    """Their mended joints in the level world. If a tilt is found, they are mended again, starting from the last one."""
    streams, bodies = _numbered(each.stream for each in sightings), _numbered(each[:2] for each in sightings)
    sensors = SensorState.array(max(streams, default=0) + 1)
    joints = _replayed(sightings, streams, bodies, sensors)
    return _replayed(sightings, streams, bodies, sensors) if sensors["vertical"]["changes"].any() else joints


def _numbered(keys: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _replayed(sightings: Sequence[Sighting], streams: list[int], bodies: list[int], sensors: np.ndarray) -> Floats:
    states, out = RepairState.array(max(bodies, default=0) + 1), np.empty((len(sightings), POINTS, 3), np.float32)
    for start in range(0, len(sightings), _BLOCK):
        block = slice(start, start + _BLOCK)
        _, _, times, joints, confidences, views, stated = zip(*sightings[block], strict=True)
        replays = Replay.array(len(times), sensor=streams[block], body=bodies[block], stated=stated)
        replays["confidence"] = [_UNRATED if each is None else each for each in confidences]
        given = replays["given"]
        given["time"], given["joints"] = times, joints
        for field, values in zip(View._fields, zip(*views, strict=True), strict=True):
            given["sensor"][field] = values
        repair_all(replays, sensors, states, Motion.array())
        mended, sensor = replays["repaired"]["joints"], replays["repaired"]["sensor"]
        placed = mended @ sensor["rotation"].transpose(0, 2, 1) + sensor["origin"][:, None]
        out[block] = np.where(flat_rows(mended)[:, None, None], mended, placed)
    return out
