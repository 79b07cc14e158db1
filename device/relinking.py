"""Keeps a person the same body when a tracker loses them for a moment and gives them a new id."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .skeleton import JOINTS, BodyId, Floats

GAP_SECONDS = 1.0  # after longer, whoever stands there may be someone else
REACH_METRES = 0.3  # how far a trunk may seem to jump at once; two people's are further apart
METRES_A_SECOND = 0.7  # and how that grows during a gap
MEMORY_SECONDS = 60.0  # how long an absent id is remembered, in case the tracker itself brings it back

Id = TypeVar("Id", bound=BodyId)
_TRUNK = [index for index, name in enumerate(JOINTS) if name.endswith(("neck", "torso", "shoulder", "hip"))]


class _Seen(NamedTuple):
    body: int
    time: float
    joints: Floats


class Relinker:
    """Turns a tracker's ids into bodies' ids. A body keeps the tracker's id unless that would reuse one."""

    def __init__(self) -> None:
        self._seen: dict[int, _Seen] = {}
        self._highest = -1

    def link(self, time: float, people: Mapping[int, Floats]) -> dict[int, int]:
        """The body for each tracker id in one frame, given each one's joints."""
        self._seen = {id: seen for id, seen in self._seen.items() if time - seen.time <= MEMORY_SECONDS}
        new = {id: joints for id, joints in people.items() if id not in self._seen}
        absent = {id: (time - seen.time, seen.joints) for id, seen in self._seen.items() if id not in people}
        for id, previous in successors(new, absent).items():
            self._seen[id] = self._seen.pop(previous)
        for id in sorted(people):
            body = self._seen[id].body if id in self._seen else max(id, self._highest + 1)
            self._highest = max(self._highest, body)
            self._seen[id] = _Seen(body, time, people[id])
        return {id: self._seen[id].body for id in people}

    def restart(self) -> None:
        """A new tracker counts afresh, so its ids say nothing of those before."""
        self._seen.clear()


def successors(new: Mapping[Id, Floats], absent: Mapping[Id, tuple[float, Floats]]) -> dict[Id, Id]:
    """The absent id that each new one continues, if any. The nearest pairs are made first.

    `new` gives each one's joints, and `absent` the seconds since each was last seen, with its joints then.
    """
    recent = [id for id, (gap, _) in absent.items() if 0 <= gap <= GAP_SECONDS]
    if not (new and recent):
        return {}
    trunks = np.array([absent[id][1] for id in recent])[:, _TRUNK]
    reaches = REACH_METRES + METRES_A_SECOND * np.array([absent[id][0] for id in recent])
    distances = np.array([_distances(joints[_TRUNK], trunks) for joints in new.values()])
    distances[~(distances <= reaches)] = np.inf
    ids, found = list(new), {}
    while distances.min() < np.inf:
        row, column = np.unravel_index(distances.argmin(), distances.shape)
        found[ids[row]] = recent[column]
        distances[row] = distances[:, column] = np.inf
    return found


def _distances(trunk: Floats, others: Floats) -> NDArray[np.floating]:
    """Between the centres of a trunk and of each other one, by the joints seen in both. NaN if there are none."""
    steps = others - trunk
    seen = ~np.isnan(steps).any(axis=2, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.linalg.norm(np.where(seen, steps, 0).sum(axis=1) / seen.sum(axis=1), axis=1)
