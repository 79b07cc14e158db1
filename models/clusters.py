"""The table of clusters: their descriptors, as the kernels see them, and who each one is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..device.skeleton import Floats
from . import cluster_kernels as kernels
from .tuning import TUNING
from .vocabulary import Vocabulary


@dataclass(slots=True)
class ClusterEntry:
    """A cluster's identity and history. `slot` is its row in the table."""

    id: int
    slot: int
    name: str | None = None
    seconds: float = 0.0
    episodes: int = 0
    last_seen: float | None = None


class ClusterTable:
    """Fixed arrays with a slot for each cluster. Slots are reused; ids never are."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.size = vocabulary.size
        self.tuning = TUNING.record()
        self.weights = TUNING.weights(vocabulary)
        rows = (kernels.MAX_CLUSTERS, 1 + kernels.MAX_PHASES)
        self.descriptors = np.zeros((*rows, 2 * self.size), np.float32)  # untouched pages take no memory
        self.masses = np.zeros(rows)
        self.overall = np.full(2 * self.size, np.nan, np.float32)
        self.room = np.array([(0, kernels.USUAL_SPREAD, 0)], kernels.ROOM)
        self.ids = np.full(kernels.MAX_CLUSTERS + 1, -1)  # of each slot; the last stands for none
        self.by_id: dict[int, ClusterEntry] = {}
        self.by_slot: dict[int, ClusterEntry] = {}

    def arrays(self) -> tuple[NDArray, NDArray, Floats, Floats, NDArray, Floats]:
        """What `judge` takes."""
        return self.room, self.tuning, self.overall, self.descriptors, self.masses, self.weights

    def add(self, id: int, slot: int | None = None) -> ClusterEntry:
        if slot is None:
            slot = next(slot for slot in range(kernels.MAX_CLUSTERS) if slot not in self.by_slot)
        self.masses[slot, 0] = max(self.masses[slot, 0], kernels.RESERVED)
        self.room["slots"] = max(self.room["slots"][0], slot + 1)
        entry = self.by_id[id] = self.by_slot[slot] = ClusterEntry(id, slot)
        self.ids[slot] = id
        return entry

    def remove(self, entry: ClusterEntry) -> None:
        del self.by_id[entry.id], self.by_slot[entry.slot]
        self.masses[entry.slot] = 0

    def rows(self, entry: ClusterEntry) -> tuple[Floats, NDArray[np.float64]]:
        """A cluster's descriptors, the mean first, and the seconds behind each."""
        count = np.count_nonzero(self.masses[entry.slot])
        return self.descriptors[entry.slot, :count], self.masses[entry.slot, :count]

    def shares(self, entry: ClusterEntry) -> Floats:
        """The expected value of a cluster's feature shares."""
        mean = self.descriptors[entry.slot, 0, : self.size]
        return mean if self.masses[entry.slot, 1] else np.full_like(mean, np.nan)

    def background(self) -> Floats | None:
        """The shares of everything seen, against which a cluster stands out once there are a few."""
        return self.overall[: self.size] if len(self.by_id) > 2 else None

    def radius(self) -> float:
        """The threshold for someone who is still."""
        return kernels.calm_threshold(float(self.room["spread"][0]), TUNING.threshold, TUNING.spread_power)

    def distances(self, entry: ClusterEntry) -> Floats:
        """From one cluster's mean to that in each slot; infinite for itself and for empty slots."""
        slots = self.room["slots"][0]
        squared = np.nan_to_num((self.descriptors[:slots, 0] - self.descriptors[entry.slot, 0]) ** 2) @ self.weights
        squared[self.masses[:slots, 1] == 0] = squared[entry.slot] = np.inf
        return np.sqrt(squared)

    def nearest(self, entry: ClusterEntry) -> ClusterEntry | None:
        distances = self.distances(entry)
        return self.by_slot[int(distances.argmin())] if distances.min() < np.inf else None

    def absorb(self, entry: ClusterEntry, moments: Floats, seconds: NDArray) -> None:
        """Teach a cluster some moments, each of which lasted `seconds`."""
        radius, into = TUNING.phase_radius * self.radius(), (self.descriptors[entry.slot], self.masses[entry.slot])
        for moment, lasted in zip(moments, seconds.tolist(), strict=True):
            if lasted > 0 and not np.isnan(moment).all():
                kernels.absorb(moment, lasted, radius, TUNING.phase_memory, *into, self.weights)

    def merge(self, entry: ClusterEntry, into: ClusterEntry) -> None:
        descriptors, masses = self.rows(entry)
        self.absorb(into, descriptors[1:], masses[1:])
        into.seconds += entry.seconds
        into.episodes += entry.episodes
        into.last_seen = max(filter(None, (into.last_seen, entry.last_seen)), default=None)
        self.remove(entry)
