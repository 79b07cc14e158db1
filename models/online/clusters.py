"""The table of clusters: their descriptors, as the kernels see them, and who each one is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats, InputError
from ..episodes import Clip
from ..lessons import kernels as lesson_kernels
from ..lessons.lesson import Lesson
from ..postures.describe import describe
from ..postures.featurizer import Featurizer
from ..postures.summaries import summarize
from . import descriptor_kernels, kernels
from .tuning import TUNING

MAX_KEPT = kernels.MAX_CLUSTERS - 64  # the rest are for discovery


@dataclass(slots=True)
class ClusterEntry:
    """A cluster's identity and history. `slot` is its row in the table; `pinned` means that a person shaped it."""

    id: int
    slot: int
    name: str | None = None
    seconds: float = 0.0
    episodes: int = 0
    last_seen: float | None = None
    pinned: bool = False


class Rows(NamedTuple):
    """A cluster's descriptors, the mean first, and the seconds behind each."""

    descriptors: Floats
    masses: NDArray[np.float64]


class ClusterTable:
    """Fixed arrays with a slot for each cluster. Slots are reused; ids never are."""

    def __init__(self, featurizer: Featurizer) -> None:
        self.featurizer, self.size = featurizer, featurizer.vocabulary.size
        self.tuning = TUNING.record()
        self.weights = TUNING.weights(featurizer.vocabulary)
        rows = (kernels.MAX_CLUSTERS, 1 + descriptor_kernels.MAX_PHASES)
        self.descriptors = np.zeros((*rows, 2 * self.size), np.float32)  # untouched pages take no memory
        self.masses = np.zeros(rows)
        self.overall = np.full(2 * self.size, np.nan, np.float32)
        poses = featurizer.vocabulary.per_share(group.motion for group in featurizer.vocabulary.groups).argmax()
        self.room = np.array([(0, poses, kernels.USUAL_SPREAD, 0)], kernels.ROOM)
        self.ids = np.full(kernels.MAX_CLUSTERS + 1, -1)  # of each slot; the last stands for none
        self.by_id: dict[int, ClusterEntry] = {}
        self.by_slot: dict[int, ClusterEntry] = {}
        self.roles = np.zeros(kernels.MAX_CLUSTERS, np.int8)
        self.follow: Callable[..., None] | None = None  # the lesson's kernel, given all but a body's own arguments
        self._lesson: Lesson | None = None
        self._groups: list[int] = []  # the cluster that each of the lesson's groups stands for
        self._edition = 0

    def arrays(self) -> tuple[NDArray, ...]:
        """What `judge` takes."""
        return self.room, self.tuning, self.overall, self.descriptors, self.masses, self.weights, self.roles

    def check_room(self, clusters: int) -> None:
        """For more clusters that a person makes."""
        kept = sum(entry.pinned for entry in self.by_id.values())
        if clusters and (kept + clusters > MAX_KEPT or len(self.by_id) + clusters > kernels.MAX_CLUSTERS):
            raise InputError(f"the model is full: forget a cluster first (it holds {MAX_KEPT} that a person made)")

    def add(self, id: int, slot: int | None = None) -> ClusterEntry:
        if slot is None:
            slot = next(slot for slot in range(kernels.MAX_CLUSTERS) if slot not in self.by_slot)
        self.masses[slot, 0] = max(self.masses[slot, 0], descriptor_kernels.RESERVED)
        self.room["slots"] = max(self.room["slots"][0], slot + 1)
        entry = self.by_id[id] = self.by_slot[slot] = ClusterEntry(id, slot)
        self.ids[slot] = id
        return entry

    def remove(self, entry: ClusterEntry, into: ClusterEntry | None = None) -> None:
        if into:
            descriptors, masses = self.rows(entry)
            self.absorb(into, descriptors[1:], masses[1:])
            into.seconds += entry.seconds
            into.episodes += entry.episodes
            into.last_seen = max(filter(None, (into.last_seen, entry.last_seen)), default=None)
            self._groups = [into.id if id == entry.id else id for id in self._groups]
        del self.by_id[entry.id], self.by_slot[entry.slot]
        self.masses[entry.slot] = 0
        if entry.name is not None:
            self.assign_roles()

    def rows(self, entry: ClusterEntry) -> Rows:
        count = np.count_nonzero(self.masses[entry.slot])
        return Rows(self.descriptors[entry.slot, :count].copy(), self.masses[entry.slot, :count].copy())

    def set_rows(self, entry: ClusterEntry, rows: Rows) -> None:
        count = len(rows.masses)
        self.descriptors[entry.slot, :count] = rows.descriptors.reshape(count, -1)
        self.masses[entry.slot] = np.pad(rows.masses, (0, 1 + descriptor_kernels.MAX_PHASES - count))

    def set_lesson(self, lesson: Lesson | None, groups: list[int]) -> None:
        self._lesson, self._groups = lesson, groups
        self.assign_roles()

    def assign_roles(self) -> None:
        """Bring the kernels' view of names and of the lesson up to date."""
        named = {id: entry.slot for id, entry in self.by_id.items() if entry.name is not None}
        slots = np.array([named.get(id, -1) for id in self._groups], np.int64)
        self.roles[:] = descriptor_kernels.LEARNING
        self.roles[list(named.values())] = descriptor_kernels.FIXED
        self.roles[slots[slots >= 0]] = descriptor_kernels.TAUGHT
        self._edition += 1
        self.follow = self._lesson and partial(lesson_kernels.follow, self._edition, slots, *self._lesson.live)

    def shares(self, entry: ClusterEntry) -> Floats:
        """The expected value of a cluster's feature shares."""
        mean = self.descriptors[entry.slot, 0, : self.size]
        return mean if self.masses[entry.slot, 1] else np.full_like(mean, np.nan)

    def describe(self, entry: ClusterEntry) -> str:
        return describe(self.featurizer.vocabulary, self.shares(entry), self.background())

    def background(self) -> Floats | None:
        """The shares of everything seen, against which a cluster stands out once there are a few."""
        return self.overall[: self.size] if len(self.by_id) > 2 else None

    def radius(self) -> float:
        """The threshold for someone who is still."""
        return kernels.calm_threshold(float(self.room["spread"][0]), TUNING.threshold, TUNING.spread_power)

    def nearest(self, entry: ClusterEntry, within: float = math.inf) -> ClusterEntry | None:
        """The other cluster whose mean is nearest to this one's."""
        slot, distance = descriptor_kernels.nearest_mean(entry.slot, self.descriptors, self.masses, self.weights)
        return self.by_slot.get(slot) if distance < within else None

    def absorb(self, entry: ClusterEntry, moments: Floats, seconds: NDArray, radius: float | None = None) -> None:
        """Teach a cluster some moments, each of which lasted `seconds`."""
        radius = TUNING.phase_radius * (radius or self.radius())
        into = self.descriptors[entry.slot], self.masses[entry.slot]
        for moment, lasted in zip(moments, seconds.tolist(), strict=True):
            if lasted > 0 and not np.isnan(moment).all():
                descriptor_kernels.absorb(moment, lasted, radius, TUNING.phase_memory, *into, self.weights)

    def study(self, entry: ClusterEntry, clip: Clip, radius: float | None = None) -> None:
        """Teach a cluster a clip."""
        moments, seconds = self._moments(clip, self.featurizer.shares(clip))
        self.absorb(entry, moments, seconds, radius)

    def classify(self, clip: Clip) -> tuple[ClusterEntry | None, float]:
        """The best cluster for a whole clip, and the distance to it in thresholds."""
        shares = self.featurizer.shares(clip)
        moments, _ = self._moments(clip, shares)
        if not len(moments):
            return None, 0.0
        best, least = None, math.inf
        if self._lesson:
            group, distance = self._lesson.whole(summarize(clip.times, shares))
            best, least = self.by_id.get(self._groups[group]), distance
        if least > 1 and self.by_id:
            distances = np.empty((len(moments), self.room["slots"][0]))
            for moment, row in zip(moments, distances, strict=True):
                descriptor_kernels.measure(
                    moment, -1, self.tuning[0], self.descriptors, self.masses, self.weights, self.roles, row
                )
            mean = distances.mean(axis=0) / self.radius()
            if mean.min() < least:
                best, least = self.by_slot[int(mean.argmin())], float(mean.min())
        return best, min(least, kernels.NO_CLUSTER_YET)

    def _moments(self, clip: Clip, shares: Floats) -> tuple[Floats, NDArray[np.float64]]:
        """A moment for each tenth of a second in which enough was seen, and how long it lasted."""
        times = np.array(clip.times, np.float64)
        moments = descriptor_kernels.moments_of(times, shares, self.tuning)
        seen = np.flatnonzero(~np.isnan(moments).all(axis=1))
        chosen = seen[np.unique(times[seen] // 0.1, return_index=True)[1]]
        return moments[chosen], np.diff(times[chosen], prepend=-np.inf).clip(0.05, descriptor_kernels.FORGET_UNSEEN)
