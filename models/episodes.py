"""An episode's skeletons, and the compact form in which they are stored."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..device.skeleton import Floats

MOST_FRAMES = 600  # in a stored episode: 20 seconds at 30 frames a second
BREAK_SECONDS = 2.0  # without a frame, after which a recording counts as broken off
_PACKED = np.dtype([("time", "<f4"), ("origin", "<f4", (3,)), ("joints", "<f2", (15, 3))])
FRAME_BYTES = _PACKED.itemsize


class Clip(NamedTuple):
    """One body's skeletons in a level world: `times` (n,) in seconds, and `joints` (n, 15, 3).

    `moving` says that the sensor was driving in an unknown way, so that the body's own travel cannot be told.
    """

    times: NDArray[np.float64]
    joints: Floats
    moving: bool = False


def pieces(clip: Clip) -> Iterator[Clip]:
    """A clip in equal parts that are short enough to store, each timed from 0."""
    times, joints = np.asarray(clip.times, np.float64), np.asarray(clip.joints)
    parts = max(math.ceil(len(times) / MOST_FRAMES), 1)
    for own, points in zip(np.array_split(times, parts), np.array_split(joints, parts), strict=True):
        yield Clip(own - own[:1], points, clip.moving)


def unbroken(clip: Clip) -> Iterator[Clip]:
    """The stretches of a clip between the times when its body was out of view."""
    breaks = np.flatnonzero(np.diff(clip.times) > BREAK_SECONDS) + 1
    for times, joints in zip(np.split(clip.times, breaks), np.split(clip.joints, breaks), strict=True):
        yield Clip(times, joints, clip.moving)


def pack(clip: Clip) -> bytes:
    """Half-precision offsets from the left shoulder, which keep a joint to within a millimetre."""
    packed = np.empty(len(clip.times), _PACKED)
    packed["time"] = clip.times - clip.times[:1]
    joints, origin = clip.joints, clip.joints[:, 3]
    if not (usable := abs(joints) < 3e4).all():  # beyond this an offset may overflow
        joints, origin = np.where(usable, joints, np.nan), np.where(usable[:, 3], origin, 0)
    packed["origin"], packed["joints"] = origin, (joints - origin[:, None]).astype("<f2")
    return packed.tobytes()


def unpack(blob: bytes, moving: bool) -> Clip:
    packed = np.frombuffer(blob, _PACKED)
    return Clip(packed["time"].astype(np.float64), packed["joints"] + packed["origin"][:, None], moving)
