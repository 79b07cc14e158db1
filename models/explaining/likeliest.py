"""A cluster's likeliest postures, as real skeletons that face one way."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ...device.skeleton import Floats
from .matrix import thinned

_MOST_FRAMES = 400
_ALIKE = 0.07  # metres: the root mean square distance between two postures' joints
_LEAST_SHARE = 0.03


class Likely(NamedTuple):
    """`joints` are (15, 3): rightward, up from the lowest joint, and forward. `share` of the time is spent like it."""

    joints: NDArray[np.float64]
    share: float


def likeliest(joints: Floats, seconds: NDArray[np.float64], count: int = 4) -> list[Likely]:
    """The posture with the most time near it, then the same among those not yet covered, and so on.

    Whole-body posture words almost never repeat, so counting equal words would pick at random.
    """
    seen = np.isfinite(joints[:, [3, 6]]).all(axis=(1, 2))
    rows, weights = thinned(seconds * seen, _MOST_FRAMES, np.random.default_rng(0))
    if not len(rows):
        return []
    bodies = _facing_forward(joints[rows])
    flat = np.nan_to_num(bodies).reshape(len(bodies), -1)
    apart = cdist(flat, flat) / np.sqrt(bodies.shape[1])
    near, left, found = apart <= max(_ALIKE, 0.6 * np.median(apart)), weights / weights.sum(), []
    while len(found) < count and left.any():
        best = int(np.where(left > 0, (near * (1 - 0.1 * apart)) @ left, -1).argmax())
        share = float(near[best] @ left)
        if found and share < _LEAST_SHARE:
            break
        found.append(Likely(bodies[best] - [0, np.nanmin(bodies[best, :, 1]), 0], share))
        left = left * ~near[best]
    return found


def _facing_forward(joints: Floats) -> NDArray[np.float64]:
    points = np.where(np.isfinite(joints).all(axis=2, keepdims=True), joints, np.nan).astype(float)
    points -= points[:, [3, 6]].mean(axis=1, keepdims=True)
    across = points[:, 6] - points[:, 3] + np.nan_to_num(points[:, 12] - points[:, 9])
    angle = np.arctan2(across[:, 2], across[:, 0])[:, None]
    x, y, z = np.moveaxis(points, 2, 0)
    return np.stack([x * np.cos(angle) + z * np.sin(angle), y, x * np.sin(angle) - z * np.cos(angle)], axis=2)
