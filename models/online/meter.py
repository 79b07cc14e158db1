"""How near one body has lately come to starting each name, read from the spotter's state while somebody looks."""

import math
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detectors.spotting.detector import STAYING, SURE
from ..detectors.spotting.features import RATE

STEP, STEPS = 0.2, 50  # the seconds of which one peak is kept, and how many are
HIGHEST = 10.0
_UNSEEN = 2 / RATE  # seconds by which the spotter's next tick is overdue when too little of the body is seen


def levels(names: NDArray, states: NDArray, body: Any, threshold: float) -> NDArray[np.float64]:
    """For each name, its threshold over the distance that the spotter compares with it: above 1, it fits.

    `body` is a BodyState that has just taken a frame. These are the distances of `_recognise` and of `lasting`.
    """
    spotter, guess, clock = body["spotter"], body["taught"], body["arbiter"]["clock"]
    if clock - spotter["features"]["due"] > _UNSEEN:
        return np.zeros(len(names))
    near = states["distance"] / threshold
    alone = np.where(states["started"], near / STAYING, near * names["threshold"] / SURE)
    agreed = np.maximum(near, guess["distance"] / threshold / names["sensitivity"])
    lasting = np.where(names["slot"] == guess["slot"], np.minimum(agreed, alone), alone)
    if spotter["fired_at"] == clock:  # a slow sensor's frame holds several ticks, and the best may have passed
        fired = names["slot"] == max(spotter["slot"], spotter["waiting"])
        near = np.where(fired, np.minimum(near, spotter["distance"]), near)
    return 1 / np.maximum(np.where(names["gesture"], near, lasting), 1 / HIGHEST)


class Meter:
    """The peak level of each name in each of the last steps of its sensor's clock. It is kept up `until` then."""

    def __init__(self) -> None:
        self.until = -math.inf
        self._steps: deque[tuple[int, dict[int, float]]] = deque(maxlen=STEPS)

    def note(self, time: float, clusters: list[int], levels: list[float]) -> None:
        step = math.floor(time / STEP)
        if not self._steps or step > self._steps[-1][0]:
            self._steps.append((step, {}))
        peaks = self._steps[-1][1]
        for cluster, level in zip(clusters, levels, strict=True):
            peaks[cluster] = max(level, peaks.get(cluster, 0.0))

    def read(self, time: float, clusters: list[int]) -> list[list[float | None]]:
        """Each one's peaks, of which the last is of `time`, and None where nothing was measured.

        They are rounded up, so that whatever passed 1 still does.
        """
        steps, last = dict(self._steps), math.floor(time / STEP)
        rows = [steps.get(step, {}) for step in range(last - STEPS + 1, last + 1)]
        return [[math.ceil(100 * row[id]) / 100 if id in row else None for row in rows] for id in clusters]
