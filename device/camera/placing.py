"""Puts MediaPipe's world landmarks, which are centred on the hips, back at their place before the camera.

Everything here is in MediaPipe's axes: x to the picture's right, y down and z away from the camera.
"""

import math

import numpy as np
from numpy.typing import NDArray

FIELD_OF_VIEW = 60.0  # degrees along the picture's longer side, as is usual for webcams and phones

_NEAREST, _FARTHEST = 0.3, 30.0  # metres
_DEPTH_SECONDS = 0.4  # over which the distance is averaged
_LARGEST_PULL = 0.3  # one picture counts as if it changed the distance by at most this share
_LEAST_WEIGHT = 0.01
# The nose, ears, shoulders, elbows, wrists, hips, knees and ankles. The face's many points would outvote them.
_FITTED = [0, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]

Array = NDArray[np.floating]


def confidence(image: Array, visibility: Array) -> Array:
    """A landmark's visibility, but 0 outside the picture, where MediaPipe only guesses."""
    inside = (np.abs(image[:, :2] - 0.5) <= 0.5).all(axis=1)
    return np.where(inside, np.clip(np.nan_to_num(visibility), 0, 1), 0.0)


class Placer:
    """Follows one person. Their distance is judged from their size, which is noisy, so it is averaged over time.

    Their direction from the camera is taken afresh from each picture, so a fall is not slowed.
    """

    def __init__(self) -> None:
        self._time, self._depth = -math.inf, math.nan

    def place(self, time: float, world: Array, image: Array, visibility: Array, aspect: float) -> Array:
        """The 33 `world` landmarks, shifted to where they best cover the `image` landmarks.

        Those are shares of the picture's width and height, and `aspect` is the width over the height. The result is
        NaN if the landmarks do not tell a place.
        """
        span = 2 * math.tan(math.radians(FIELD_OF_VIEW / 2)) / max(aspect, 1.0)
        rays = (image[_FITTED, :2] - 0.5) * (span * aspect, span)
        # A landmark lies on its ray if shift[:2] = misses + rays * shift[2].
        misses = rays * world[_FITTED, 2:] - world[_FITTED, :2]
        known = np.isfinite(misses).all(axis=1)
        rays, misses = rays[known], misses[known]
        weights = confidence(image, visibility)[_FITTED][known] + _LEAST_WEIGHT
        weights /= weights.sum()
        ray, miss = weights @ rays, weights @ misses
        spread = (weights @ (rays - ray) ** 2).sum()
        if spread > 1e-12:
            self._follow(time, -(weights @ ((rays - ray) * (misses - miss))).sum() / spread)
            return world + np.append(miss + ray * self._depth, self._depth)
        return np.full_like(world, np.nan)

    def _follow(self, time: float, depth: float) -> None:
        depth, step = min(max(depth, _NEAREST), _FARTHEST), time - self._time
        if 0 <= step < 5 * _DEPTH_SECONDS:
            pull = min(max(depth / self._depth - 1, -_LARGEST_PULL), _LARGEST_PULL)
            depth = self._depth * (1 + pull * -math.expm1(-step / _DEPTH_SECONDS))
        self._time, self._depth = time, depth
