"""The skeleton that every sensor is mapped onto, and the frame that carries it.

Coordinates are metres in Kinect v2 axes: right-handed, y up, z away from the sensor, so the left side of someone
who faces the sensor is at smaller x. NaN, and only NaN, means that a joint was not seen.

A body is *flat* if all its seen joints have a z of exactly 0, as from a camera without depth. Its x and y then have
the same directions, but any one unit, such as pixels.
"""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

JOINTS = (
    "head", "neck", "torso",
    "left_shoulder", "left_elbow", "left_wrist", "right_shoulder", "right_elbow", "right_wrist",
    "left_hip", "left_knee", "left_ankle", "right_hip", "right_knee", "right_ankle",
)  # fmt: skip
OTHER_SIDE = (0, 1, 2, 6, 7, 8, 3, 4, 5, 12, 13, 14, 9, 10, 11)
STICKS = (
    (0, 1), (1, 2), (1, 3), (3, 4), (4, 5), (2, 9), (9, 10), (10, 11),
    (1, 6), (6, 7), (7, 8), (2, 12), (12, 13), (13, 14),
)  # fmt: skip
"""The pairs of joints between which a stick figure has a line."""

Floats = NDArray[np.float32]
BodyId = int | str


class InputError(ValueError):
    """Something that a user gave us cannot be used. The message is one line that names the cause."""


def brief(value: object) -> str:
    """Any value in a few characters, for an error's message."""
    shortener = reprlib.Repr()
    shortener.maxlevel = 2
    return shortener.repr(value)[:100]


def shown(value: object) -> str:
    """Text from a file, without quotes, as a short part of a message's one line."""
    text = " ".join(str(value).split())
    return text if len(text) <= 240 else f"{text[:120]}...{text[-120:]}"


class Pose(NamedTuple):
    """Where a moving sensor stands, as odometry gives it: metres in a world whose z is up.

    `yaw` is the direction in which the sensor looks, in radians anticlockwise from the world's x axis.
    """

    x: float
    y: float
    yaw: float
    z: float = 0.0


class Native(NamedTuple):
    """A body as its sensor gave it: a row of `joints` for each joint of the named layout, in its own units and axes."""

    layout: str
    joints: NDArray[np.floating]
    confidence: NDArray[np.floating] | None


@dataclass(slots=True, init=False, eq=False)
class Body:
    """One person in one frame: `joints` is (15, 3) in the order of JOINTS, `confidence` is (15,) from 0 to 1.

    Joints of shape (15, 2) make a flat body. `native` is what `joints` was made from, if a layout made it.
    Whoever alters `joints` must make a new Body.
    """

    id: BodyId
    joints: Floats
    confidence: Floats | None
    native: Native | None

    def __init__(
        self, id: BodyId, joints: ArrayLike, confidence: ArrayLike | None = None, native: Native | None = None
    ) -> None:
        self.id, self.native = id, native
        self.joints = _checked("joints", joints, (len(JOINTS), 3))
        self.confidence = None if confidence is None else _checked("confidence", confidence, (len(JOINTS),))

    @classmethod
    def over(cls, id: BodyId, joints: Floats, confidence: Floats | None) -> "Body":
        """From arrays of the right type and shape that nobody will alter. They are neither checked nor copied."""
        body = cls.__new__(cls)
        body.id, body.joints, body.confidence, body.native = id, joints, confidence, None
        return body


@dataclass(slots=True, eq=False)
class Frame:
    """Everyone whom one sensor saw at one moment.

    `time` is seconds on that sensor's own clock. `up` is the vertical in the sensor's axes, if it is not level.
    A frame from a file has the identity of that `recording`, and its `utc` if the file tells when it was taken.
    """

    sensor: str
    time: float
    bodies: Sequence[Body]
    up: tuple[float, float, float] | None = None
    pose: Pose | None = None
    utc: float | None = None
    recording: int | None = None


def mirrored(joints: Floats) -> Floats:
    """Skeletons of shape (..., 15, 3) as a mirror would show them: what the left hand did, the right hand does."""
    return np.ascontiguousarray(joints[..., OTHER_SIDE, :] * np.array([-1, 1, 1], np.float32))


def flat_rows(joints: NDArray[np.floating]) -> NDArray[np.bool_]:
    """For each skeleton of shape (..., 15, 3), whether it is flat. One of which nothing is seen is not."""
    return np.asarray(~(abs(joints[..., 2]) > 0).any(axis=-1) & ~np.isnan(joints.max(axis=-1)).all(axis=-1))


def is_flat(joints: NDArray[np.floating]) -> bool:
    """Whether a skeleton, or all that is seen in several, is flat."""
    return not abs(joints.flat[2] if joints.size else 1) > 0 and bool(flat_rows(joints.reshape(-1, 3)))


def with_depth(points: NDArray) -> NDArray:
    """Rows of (x, y) as rows of (x, y, 0), or of NaN where either is NaN."""
    unseen = np.isnan(points).any(axis=-1, keepdims=True)
    return np.where(unseen, np.nan, np.concatenate([points, np.zeros_like(points[..., :1])], axis=-1))


def _checked(field: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    try:
        array = np.array(values, np.float32, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{field}: expected numbers of shape {shape}") from None
    if array.shape != shape:
        if array.shape == (len(JOINTS), 2) and len(shape) == 2:
            return with_depth(array)
        raise InputError(f"{field}: expected shape {shape}, got {array.shape}")
    return array
