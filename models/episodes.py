"""Stored episodes, and the compact form of their skeletons."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..device.skeleton import BodyId, Floats

_PACKED = np.dtype([("time", "<f4"), ("origin", "<f4", (3,)), ("joints", "<f2", (15, 3))])


class Clip(NamedTuple):
    """One body's skeletons in a level world: `times` (n,) in seconds from the first, and `joints` (n, 15, 3)."""

    times: NDArray[np.float64]
    joints: Floats


@dataclass(slots=True)
class StoredEpisode:
    """An episode that has ended. `start` is on its sensor's clock, and `moving` says that the sensor was driving."""

    id: int
    cluster: int | None
    sensor: str
    body: BodyId
    utc: float
    start: float
    seconds: float
    moving: bool


def pack(clip: Clip) -> bytes:
    """Half-precision offsets from the left shoulder, which keep a joint to within a millimetre."""
    packed = np.empty(len(clip.times), _PACKED)
    packed["time"] = clip.times - clip.times[:1]
    packed["origin"] = origin = np.nan_to_num(clip.joints[:, 3])
    with np.errstate(over="ignore"):
        packed["joints"] = clip.joints - origin[:, None]
    return packed.tobytes()


def unpack(blob: bytes) -> Clip:
    packed = np.frombuffer(blob, _PACKED)
    return Clip(packed["time"].astype(np.float64), packed["joints"] + packed["origin"][:, None])
