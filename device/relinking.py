"""Keeps a person the same body when a tracker loses them for a moment and gives them a new id."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .skeleton import JOINTS, Floats

GAP_SECONDS = 1.0  # after longer, whoever stands there may be someone else
REACH_METRES = 0.3  # how far a trunk may seem to jump at once; two people's are further apart
METRES_A_SECOND = 0.7  # and how that grows during a gap
MEMORY_SECONDS = 60.0  # how long an absent id is remembered, in case the tracker itself brings it back

_TRUNK = [index for index, name in enumerate(JOINTS) if name.endswith(("neck", "torso", "shoulder", "hip"))]


class _Seen(NamedTuple):
    body: int
    time: float
    trunk: Floats


class Relinker:
    """Turns a tracker's ids into bodies' ids. A body keeps the tracker's id unless that would reuse one."""

    def __init__(self) -> None:
        self._seen: dict[int, _Seen] = {}
        self._highest = -1

    def link(self, time: float, people: Mapping[int, Floats]) -> dict[int, int]:
        """The body for each tracker id in one frame, given each one's joints."""
        self._seen = {id: seen for id, seen in self._seen.items() if time - seen.time <= MEMORY_SECONDS}
        trunks = {id: joints[_TRUNK] for id, joints in people.items()}
        pairs = [
            (distance, new, old)
            for new in people.keys() - self._seen.keys()
            for old, seen in self._seen.items()
            if old not in people
            and (gap := time - seen.time) <= GAP_SECONDS
            and (distance := _distance(trunks[new], seen.trunk)) <= REACH_METRES + METRES_A_SECOND * gap
        ]
        for _, new, old in sorted(pairs):
            if new not in self._seen and old in self._seen:
                self._seen[new] = self._seen.pop(old)
        for id in sorted(people):
            body = self._seen[id].body if id in self._seen else max(id, self._highest + 1)
            self._highest = max(self._highest, body)
            self._seen[id] = _Seen(body, time, trunks[id])
        return {id: self._seen[id].body for id in people}

    def restart(self) -> None:
        """A new tracker counts afresh, so its ids say nothing of those before."""
        self._seen.clear()


def _distance(one: Floats, other: Floats) -> float:
    """Between two trunks' centres, by the joints seen in both."""
    steps = one - other
    steps = steps[~np.isnan(steps).any(axis=1)]
    return math.hypot(*steps.mean(axis=0)) if len(steps) else math.inf
