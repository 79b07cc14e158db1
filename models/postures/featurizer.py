"""From skeletons to posture words and the relevance of named features."""

import hashlib
import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...device.skeleton import JOINTS, Floats, InputError, Pose, with_depth
from ..compiling import aligned
from ..episodes import Clip
from . import kernels
from .bones import FROM, HALF_HIPS, HALF_SHOULDERS, NO_BONE, TO, TRUNK
from .kernels import Postures
from .measures import RIGHT, Kind, Measure
from .vocabulary import VOCABULARY, Vocabulary

GRANULARITY = 21
WORLD = 4096.0  # metres after which a pose wraps round, so that float32 skeletons stay exact on a map grid
_METHOD = 1  # raise this when a kernel changes what a descriptor or a summary means
_AVERAGES = 0.12, 0.71  # seconds; descriptors stay good while those of smoothing.py are within a factor of two
WORD_ANGLES = {
    "body": list(range(kernels.ANGLES)),
    "trunk": [0, 1, 2, 3, kernels.TWIST],
    "left_arm": [4, 5, 6, 7],
    "left_leg": [8, 9, 10, 11],
    "right_arm": [12, 13, 14, 15],
    "right_leg": [16, 17, 18, 19],
}


class View(NamedTuple):
    """The fields of a kernels.Sensor."""

    rotation: list[tuple[float, float, float]]
    origin: tuple[float, float, float]
    moving: bool


class Featurizer:
    """Discretizes joint angles into `granularity` cells a turn, and rates each posture on a vocabulary."""

    def __init__(self, granularity: int = GRANULARITY, vocabulary: Vocabulary = VOCABULARY) -> None:
        if not 3 <= granularity <= 127:
            raise InputError(f"granularity: expected 3 to 127, got {granularity}")
        self.granularity = granularity
        self.vocabulary = vocabulary
        self.cuts = np.array([_cut(g.measure, cut) for g in vocabulary.groups for cut in g.cuts], np.float32)
        _, at, steepness = self.cuts.T
        cuts = kernels.Cut.array(len(at), at=at, steepness=steepness)
        self.tables = kernels.FeatureTables(_trig(granularity), formulas_of(vocabulary), cuts)
        # Stored descriptors, summaries and classifiers are caches, good for as long as this stays the same.
        recipe = (_METHOD, granularity, self.cuts.tobytes(), *_AVERAGES)
        self.fingerprint = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]

    def __call__(self, times: ArrayLike, joints: ArrayLike, view: View | None = None) -> Postures:
        """Featurize one body's recording: `times` is (n,) seconds, and `joints` is (n, 15, 3)."""
        times, joints = checked_recording(times, joints)
        count = len(times)
        out = Postures(np.empty((count, kernels.ANGLES), np.int8), np.empty((count, len(self.cuts)), np.float32))
        kernels.featurize_clip(skeletons_of(times, joints, view), self.tables, kernels.ClipState.array(), out)
        return out

    def cumulative_relevances(self, clip: Clip) -> Floats:
        if np.less(clip.times[1:], clip.times[:-1]).any():
            raise InputError("times: expected rising seconds in a clip")
        return self(clip.times, clip.joints, view_of(moving=clip.moving)).cumulative_relevances


def skeletons_of(times: NDArray[np.float64], joints: Floats, view: View | None = None) -> NDArray:
    sensor = kernels.Sensor.one(**(view or view_of())._asdict())
    return kernels.Skeleton.array(len(times), time=times, joints=joints, sensor=sensor)


def checked_recording(times: ArrayLike, joints: ArrayLike) -> tuple[NDArray[np.float64], Floats]:
    times, joints = np.array(times, np.float64), np.array(joints, np.float32, order="C")
    if joints.shape[1:] == (len(JOINTS), 2):
        joints = with_depth(joints)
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
) -> View:
    """The View from a sensor to a level world. `up` overrides `tilt`, and `pose` overrides `moving`."""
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
    rotation = [
        (i * cos + a * sin, j * cos + b * sin, k * cos + c * sin),
        (x, y, z),
        (a * cos - i * sin, b * cos - j * sin, c * cos - k * sin),
    ]
    origin = math.remainder(at.y, WORLD), math.remainder(at.z, WORLD), math.remainder(at.x, WORLD)
    return View(rotation, origin, moving and pose is None)


def _cut(measure: Measure, cut: float) -> tuple[int, float, float]:
    if measure.kind == Kind.BEND:
        cut = -math.cos(math.radians(cut))
    return measure.ids[0], cut, 1 / max(1.2 * abs(cut), 0.01)


@lru_cache(maxsize=8)
def formulas_of(vocabulary: Vocabulary) -> NDArray:
    """The Formula by which the kernels take each group's measure."""
    counts = np.bincount(vocabulary.group_of_cut)
    formulas = kernels.Formula.array(len(counts), first_cut=counts.cumsum() - counts, end_cut=counts.cumsum())
    for f, measure in zip(formulas, (group.measure for group in vocabulary.groups), strict=True):
        f.kind, f.axis, f.in_picture = measure.kind, measure.axis or 0, measure.in_picture
        f.sign = -1 if measure.side == "left" and measure.axis == RIGHT else 1
        if joints := [JOINTS.index(joint) for joint in measure.joints.split()]:
            (f.start, start_x, start_level), (f.end, end_x, end_level) = _root(joints[0]), _root(joints[-1])
            f.shift[RIGHT], f.climb = end_x - start_x, end_level - start_level
            f.trunk = TRUNK if f.climb else NO_BONE
            if measure.kind in (Kind.SLOPE, Kind.TIPPING, Kind.BEND):
                f.bone, f.next_bone = TO.index(joints[1]), TO.index(joints[-1])
    return formulas


def _root(joint: int) -> tuple[int, float, int]:
    """The bone that reaches a joint, and where its limb starts: how far to the right, and how many trunks up."""
    if joint in TO and TO.index(joint) != TRUNK:
        return TO.index(joint), *_root(FROM[TO.index(joint)])[1:]
    side, _, name = JOINTS[joint].rpartition("_")
    half, level = {"neck": (0, 1), "shoulder": (HALF_SHOULDERS, 1), "torso": (0, 0), "hip": (HALF_HIPS, 0)}[name]
    return NO_BONE, -half if side == "left" else half, level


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
    return aligned(np.stack([np.sin(angles), np.cos(angles)], axis=2).astype(np.float32))
