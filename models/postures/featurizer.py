"""From skeletons to posture words and the relevance of named features."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...device.skeleton import JOINTS, Floats, InputError, Pose
from ..episodes import Clip
from . import kernels
from .vocabulary import VOCABULARY, Vocabulary

GRANULARITY = 21
WORLD = 4096.0  # metres after which a pose wraps round, so that float32 skeletons stay exact on a map grid
MEASURES = kernels.POSE_MEASURES + kernels.MOTION_MEASURES
WORD_ANGLES = {
    "body": list(range(kernels.ANGLES)),
    "trunk": [0, 1, 2, 3, kernels.TWIST],
    "left_arm": [4, 5, 6, 7],
    "left_leg": [8, 9, 10, 11],
    "right_arm": [12, 13, 14, 15],
    "right_leg": [16, 17, 18, 19],
}


class Postures(NamedTuple):
    """A row for each frame: each angle's cell (-1 if unseen), the shares (NaN if unseen), and the kernel's notes."""

    cells: NDArray[np.int8]
    shares: Floats
    notes: NDArray[np.float64]


class Featurizer:
    """Discretizes joint angles into `granularity` cells a turn, and rates each posture on a vocabulary."""

    def __init__(self, granularity: int = GRANULARITY, vocabulary: Vocabulary = VOCABULARY) -> None:
        if not 3 <= granularity <= 127:
            raise InputError(f"granularity: expected 3 to 127, got {granularity}")
        self.granularity = granularity
        self.vocabulary = vocabulary
        self.trig = _trig(granularity)
        self.cuts = np.array([_cut(g.measure, cut) for g in vocabulary.groups for cut in g.cuts], np.float32)

    def __call__(self, times: ArrayLike, joints: ArrayLike, view: NDArray[np.float64] | None = None) -> Postures:
        """Featurize one body's recording: `times` is (n,) seconds, and `joints` is (n, 15, 3)."""
        times, joints = checked_recording(times, joints)
        postures = self.empty(len(times))
        view = view_of() if view is None else view
        kernels.featurize_aside(self.trig, self.cuts, fresh_memory(), times, joints, view, *postures)
        return postures

    def shares(self, clip: Clip) -> Floats:
        if np.less(clip.times[1:], clip.times[:-1]).any():
            raise InputError("times: expected rising seconds in a clip")
        return self(clip.times, clip.joints, view_of(moving=clip.moving)).shares

    def empty(self, frames: int) -> Postures:
        return Postures(
            np.empty((frames, kernels.ANGLES), np.int8),
            np.empty((frames, self.vocabulary.size), np.float32),
            np.empty((frames, kernels.NOTES)),
        )


def checked_recording(times: ArrayLike, joints: ArrayLike) -> tuple[NDArray[np.float64], Floats]:
    times, joints = np.array(times, np.float64), np.array(joints, np.float32, order="C")
    if times.ndim != 1 or joints.shape != (len(times), len(JOINTS), 3):
        raise InputError(f"expected times of shape (n,) and joints (n, 15, 3), got {times.shape} and {joints.shape}")
    if not (abs(times) < 1e15).all():
        raise InputError("times: expected finite seconds")
    return times, joints


def words(cells: NDArray[np.int8]) -> dict[str, str | None]:
    """One frame's posture words, for the whole body and each limb. A part with an unseen joint has none."""
    parts = {part: cells[angles].tolist() for part, angles in WORD_ANGLES.items()}
    return {part: None if -1 in found else ".".join(map(str, found)) for part, found in parts.items()}


def view_of(
    up: tuple[float, float, float] | None = None, pose: Pose | None = None, tilt: float = 0, moving: bool = False
) -> NDArray[np.float64]:
    """The transform from a sensor to a level world. `up` overrides `tilt`, and `pose` overrides `moving`."""
    x, y, z = (0, math.cos(math.radians(tilt)), -math.sin(math.radians(tilt))) if up is None else up
    length = math.hypot(x, y, z)
    if not 0 < length < math.inf:
        raise InputError(f"up: expected a direction, got {(x, y, z)}")
    x, y, z = x / length, y / length, z / length
    at = Pose(0, 0, 0) if pose is None else pose
    if not abs(at.x) + abs(at.y) + abs(at.z) + abs(at.yaw) < 1e9:
        raise InputError(f"pose: expected finite numbers, got {tuple(at)}")
    a, b, c = (-z * x, -z * y, 1 - z * z) if abs(z) < 0.999 else (0, -z, y)  # ahead, for a sensor facing the floor too
    length = math.hypot(a, b, c)
    a, b, c = a / length, b / length, c / length
    i, j, k = y * c - z * b, z * a - x * c, x * b - y * a  # to the sensor's left
    cos, sin = math.cos(at.yaw), math.sin(at.yaw)
    return np.array([
        i * cos + a * sin, j * cos + b * sin, k * cos + c * sin, math.remainder(at.y, WORLD),
        x, y, z, math.remainder(at.z, WORLD),
        a * cos - i * sin, b * cos - j * sin, c * cos - k * sin, math.remainder(at.x, WORLD),
        0, 0, 0, not moving or pose is not None,
    ]).reshape(4, 4)  # fmt: skip


def fresh_memory() -> NDArray[np.float64]:
    memory = np.full(kernels.MEMORY, np.nan)
    memory[kernels.RIGHT_X], memory[kernels.RIGHT_Z] = 1, 0
    return memory


def _cut(measure: str, cut: float) -> tuple[int, float, float]:
    if measure not in MEASURES:
        raise InputError(f"unknown measure {measure!r}: expected one of {', '.join(MEASURES)}")
    if measure.endswith("bend"):
        cut = -math.cos(math.radians(cut))
    return MEASURES.index(measure), cut, 1 / max(1.2 * abs(cut), 0.01)


@cache
def _trig(granularity: int) -> Floats:
    """Sines and cosines of a fixed Latin hypercube of angles in every cell: (angle, cell, 2, sample)."""
    rng = np.random.RandomState(0)  # the one generator whose stream NumPy has frozen
    within = (np.array([rng.permutation(kernels.SAMPLES) for _ in range(kernels.ANGLES)]) + 0.5) / kernels.SAMPLES
    edges = np.tile(np.linspace(-np.pi, np.pi, granularity + 1), (kernels.ANGLES, 1))
    spreads = slice(1, kernels.TWIST, 2)
    edges[spreads] = edges[spreads].clip(-np.pi / 2, np.pi / 2)
    angles = edges[:, :-1, None] + np.diff(edges)[:, :, None] * within[:, None, :]
    angles = np.concatenate([angles, np.full_like(angles[:, :1], np.nan)], axis=1)
    return np.ascontiguousarray(np.stack([np.sin(angles), np.cos(angles)], axis=2), np.float32)
