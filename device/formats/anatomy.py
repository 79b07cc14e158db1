"""Measures of skeletons, of shape (bodies, 15, 3), that tell a person from a misreading. Most are NaN if unknown."""

import math

import numpy as np
from numpy.typing import NDArray

from ..layouts import Layout
from .reader import Array

_SIDES = np.array([[3, 4, 5, 9, 10, 11], [6, 7, 8, 12, 13, 14]])
SHOULDER, ELBOW, WRIST, HIP, KNEE, ANKLE = range(6)
_LIMBS = _SIDES[:, [0, 1, 0, 3, 4]].ravel(), _SIDES[:, [1, 2, 3, 4, 5]].ravel()  # arm, forearm, flank, thigh, shin
_SHARES = np.tile([0.16, 0.15, 0.27, 0.25, 0.23], 2)  # of a person's height
_SPANS, _WIDEST = ([3, 9, 0, 1], [6, 12, 1, 2]), np.array([0.3, 0.22, 0.22, 0.26])  # shoulders, hips, neck, chest


def median(values: NDArray[np.floating]) -> float:
    known = np.sort(values[np.isfinite(values)])  # several times as fast as NumPy's median, for so few
    return float(known[(known.size - 1) // 2] + known[known.size // 2]) / 2 if known.size else math.nan


def middle(joints: Array, joint: int) -> Array:
    """Between the left and the right one."""
    return joints[:, _SIDES[:, joint]].mean(axis=1)


def _lengths(joints: Array, ends: tuple) -> Array:
    lengths = np.linalg.norm(joints[:, ends[0]] - joints[:, ends[1]], axis=2)
    return np.where(lengths > 0, lengths, np.nan)


def _direction(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def height(joints: Array) -> float:
    """Of someone who has these limbs."""
    return median(_lengths(joints, _LIMBS) / _SHARES)


def misfit(joints: Array) -> tuple[float, float]:
    """How far the bones are from a person's, which keep their lengths, and by what factor the oddest limb is off."""
    limbs = np.log(_lengths(joints, _LIMBS) / _SHARES)
    usual = np.array([median(limb) for limb in limbs.T])
    if np.isnan(usual).all():
        return math.inf, 1.0
    odd = abs(usual - median(usual))
    spans = np.log([median(span) for span in _lengths(joints, _SPANS).T] / _WIDEST) - median(usual)
    unsteady = median(abs(np.diff(limbs, axis=0)))
    lopsided = np.fmax(abs(usual[:5] - usual[5:]), 0).mean()
    total = np.nanmean(odd) + np.fmax(spans, 0).mean() + (lopsided + np.fmax(unsteady, 0)) / 2
    return float(total), math.exp(np.nanmax(odd))


def trunks(joints: Array) -> Array:
    """The directions from hips to shoulders, or else from shoulders to head, of the bodies that show either."""
    shoulders = middle(joints, SHOULDER)
    trunk = shoulders - middle(joints, HIP)
    directions = _direction(trunk if np.isfinite(trunk).any() else joints[:, 0] - shoulders)
    return directions[np.isfinite(directions).all(axis=1)]


def upright(joints: Array, up: Array | tuple[int, int, int]) -> float:
    """The share of bodies whose trunks are within 45° of that direction."""
    along = trunks(joints) @ up
    return float((along > 0.7).mean()) if along.size else math.nan


def is_centred(joints: Array) -> bool:
    """Whether the hips stay at the origin. `joints` are in metres."""
    return bool(np.fmax.reduce(np.linalg.norm(middle(joints, HIP), axis=1), initial=np.nan) < 0.1)


def facing(joints: Array) -> Array:
    """Where each body's chest points, if its axes are right-handed."""
    shoulders = middle(joints, SHOULDER)
    return _direction(np.cross(joints[:, 3] - joints[:, 6], shoulders - middle(joints, HIP)))


def bends(joints: Array) -> tuple[Array, Array]:
    """The sine of the knees' and of the elbows' bend in each body: positive as people bend, in right-handed axes."""
    sines = []
    for root, sign in ((HIP, 1), (SHOULDER, -1)):
        first, hinge, last = (joints[:, _SIDES[:, root + step]] for step in range(3))
        axis = np.cross(_direction(hinge - first), _direction(last - hinge))
        sines.append(sign * (axis * _direction(first[:, :1] - first[:, 1:])).sum(axis=2).mean(axis=1))
    return sines[0], sines[1]


def lead(points: Array, layout: Layout) -> float:
    """How far the nose and toes are ahead in right-handed axes, from -1 to 1. `points` are the layout's own joints."""
    joints, names = layout.gathered(points), layout.names
    ahead, cosines = facing(joints), []
    ears = [names.index(name) for name in ("left_ear", "right_ear") if name in names]
    for tip in ("nose", *(f"{side}_{toe}" for side in ("left", "right") for toe in ("foot", "big_toe", "foot_index"))):
        if tip in names:
            base = joints[:, 11 if tip.startswith("left") else 14]
            if tip == "nose":
                base = points[:, ears].mean(axis=1) if ears else base * np.nan
                base = np.where(np.isnan(base), joints[:, 1], base)
            cosines.append(median((_direction(points[:, names.index(tip)] - base) * ahead).sum(axis=1)))
    return median(np.array(cosines))
