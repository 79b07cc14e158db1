"""Which way is up, from a camera's accelerometer and gyroscope."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SECONDS = 5.0  # a change of speed v tips the average by at most v / (g * SECONDS): 1.2 degrees for each m/s
GAP_SECONDS = 0.5  # after a longer silence the camera may point anywhere
_LEAST = 4.0  # m/s²: an average below this is not gravity


class Gravity:
    """A long average of the accelerometer, turned by the gyroscope so that it follows a tilting camera at once.

    At rest an accelerometer reads 1 g upwards. A robot's own accelerations average out, since its speed is bounded.
    """

    def __init__(self) -> None:
        self._mean = np.zeros(3)
        self._time = -math.inf
        self._samples = 0

    def add(self, time: float, acceleration: Sequence[float], turning: Sequence[float]) -> None:
        """One sample: seconds, m/s² and radians a second, both in the same right-handed axes."""
        if not math.isfinite(time + sum(acceleration) + sum(turning)):
            return
        step, self._time = time - self._time, time
        if not 0 <= step <= GAP_SECONDS:
            step, self._samples = 0.0, 0
        self._samples += 1
        x, y, z = self._mean.tolist()
        p, q, r = (step * rate for rate in turning)
        turned = np.array([x + y * r - z * q, y + z * p - x * r, z + x * q - y * p])
        self._mean = turned + max(step / SECONDS, 1 / self._samples) * (np.asarray(acceleration) - turned)

    def up(self) -> NDArray[np.float64] | None:
        """A unit vector in the samples' axes, or None while there is no telling."""
        length = math.hypot(*self._mean)
        return self._mean / length if length >= _LEAST else None
