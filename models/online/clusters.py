"""The table of clusters: their descriptors, as the kernels see them, and who each one is."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats, InputError
from ..detectors import clusters
from ..detectors.clusters import FIRST_PHASE, MAX_CLUSTERS, MAX_PHASES, MEAN
from ..detectors.taught.classifier import TaughtClassifier
from ..detectors.taught.detector import TaughtNames, predict
from ..detectors.tuning import Tuning, weights
from ..episodes import Clip
from ..postures.describe import describe
from ..postures.featurizer import Featurizer
from ..postures.smoothing import FORGET_UNSEEN, smoothed_features
from ..postures.summaries import summarize
from .arbiter import NO_CLUSTER_YET
from .pipeline import Knowledge, plain

MAX_KEPT = MAX_CLUSTERS - 64  # the rest are for discovery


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
        vocabulary, rows = featurizer.vocabulary, (MAX_CLUSTERS, 1 + MAX_PHASES)
        self.featurizer, self.size = featurizer, vocabulary.size
        self.descriptors = np.zeros((*rows, 2 * self.size), np.float32)  # untouched pages take no memory
        self.masses, self.roles = np.zeros(rows), np.zeros(MAX_CLUSTERS, np.int8)
        self.overall = np.full(2 * self.size, np.nan, np.float32)
        poses = vocabulary.per_cut(group.measure.motion for group in vocabulary.groups).argmax()
        self.scene_stats = clusters.SceneStats.array(poses=poses)
        self.arrays = clusters.ClusterArrays(
            self.scene_stats, Tuning.array(), self.overall, weights(vocabulary), self.descriptors, self.masses,
            self.roles,
        )  # fmt: skip
        self.ids = np.full(MAX_CLUSTERS + 1, -1)  # of each slot; the last stands for none
        self.by_id: dict[int, ClusterEntry] = {}
        self.by_slot: dict[int, ClusterEntry] = {}
        self._edition = 0
        self.set_classifier(None, [])

    def check_room(self, more: int) -> None:
        """For more clusters that a person makes."""
        kept = sum(entry.pinned for entry in self.by_id.values())
        if more and (kept + more > MAX_KEPT or len(self.by_id) + more > MAX_CLUSTERS):
            raise InputError(f"the model is full: forget a cluster first (it holds {MAX_KEPT} that a person made)")

    def add(self, id: int, slot: int | None = None) -> ClusterEntry:
        if slot is None:
            slot = next(slot for slot in range(MAX_CLUSTERS) if slot not in self.by_slot)
        self.masses[slot, MEAN] = max(self.masses[slot, MEAN], clusters.RESERVED)
        self.scene_stats["slots"] = max(self.scene_stats["slots"][0], slot + 1)
        entry = self.by_id[id] = self.by_slot[slot] = ClusterEntry(id, slot)
        self.ids[slot] = id
        return entry

    def remove(self, entry: ClusterEntry, into: ClusterEntry | None = None) -> None:
        if into:
            descriptors, masses = self.rows(entry)
            self.absorb(into, descriptors[FIRST_PHASE:], masses[FIRST_PHASE:])
            into.seconds += entry.seconds
            into.episodes += entry.episodes
            into.last_seen = max(filter(None, (into.last_seen, entry.last_seen)), default=None)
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
        self.masses[entry.slot] = np.pad(rows.masses, (0, 1 + MAX_PHASES - count))

    def set_classifier(self, classifier: TaughtClassifier | None, groups: list[int]) -> None:
        """Replace the classifier whole. `groups` gives the cluster for which each of its groups stands."""
        self.classifier = (classifier or TaughtClassifier.blank(self.size)).read_only()
        self._groups = tuple(groups)
        self.assign_roles()

    def assign_roles(self) -> None:
        """Bring the kernels' view of names and of the classifier up to date."""
        named = {id: entry.slot for id, entry in self.by_id.items() if entry.name is not None}
        slots = np.array([named.get(id, -1) for id in self._groups], np.int64)
        self.roles[:] = clusters.LEARNING
        self.roles[list(named.values())] = clusters.FIXED
        self.roles[slots[slots >= 0]] = clusters.TAUGHT
        self._edition += 1
        names = TaughtNames(self.classifier.live, slots, self._edition)
        self.knowledge = plain(Knowledge(self.featurizer.tables, self.arrays, names))

    def mean(self, entry: ClusterEntry) -> Floats:
        """The expected value of a cluster's cumulative relevances."""
        mean = self.descriptors[entry.slot, MEAN, : self.size]
        return mean if self.masses[entry.slot, FIRST_PHASE] else np.full_like(mean, np.nan)

    def describe(self, entry: ClusterEntry) -> str:
        return describe(self.featurizer.vocabulary, self.mean(entry), self.background())

    def background(self) -> Floats | None:
        """The mean of everything seen, against which a cluster stands out once there are a few."""
        return self.overall[: self.size] if len(self.by_id) > 2 else None

    def radius(self) -> float:
        """The threshold for someone who is still."""
        return clusters.calm_threshold(float(self.scene_stats["spread"][0]), Tuning.threshold, Tuning.spread_power)

    def nearest(self, entry: ClusterEntry, within: float = math.inf) -> ClusterEntry | None:
        """The other cluster whose mean is nearest to this one's."""
        slot, distance = clusters.nearest_mean(self.descriptors[entry.slot, MEAN], entry.slot, self.arrays)
        return self.by_slot.get(slot) if distance < within else None

    def absorb(self, entry: ClusterEntry, smoothed: Floats, seconds: NDArray, radius: float | None = None) -> None:
        """Teach a cluster rows of smoothed features, each of which lasted `seconds`."""
        radius = radius or self.radius()
        for row, lasted in zip(smoothed, seconds.tolist(), strict=True):
            if lasted > 0 and not np.isnan(row).all():
                clusters.absorb(row, lasted, radius, entry.slot, self.arrays)

    def fit_clip(self, entry: ClusterEntry, clip: Clip, radius: float | None = None) -> None:
        """Teach a cluster a clip."""
        self.absorb(entry, *_sampled(clip, self.featurizer.cumulative_relevances(clip)), radius)

    def classify(self, clip: Clip) -> tuple[ClusterEntry | None, float]:
        """The best cluster for a whole clip, and the distance to it in thresholds."""
        cumulative = self.featurizer.cumulative_relevances(clip)
        smoothed, _ = _sampled(clip, cumulative)
        if not len(smoothed):
            return None, 0.0
        best, least = None, math.inf
        if self._groups:
            group, least = predict(self.classifier.whole, summarize(clip.times, cumulative), -1)
            best = self.by_id.get(self._groups[group])
        if least > 1 and self.by_id:
            distances = np.empty((len(smoothed), self.scene_stats["slots"][0]))
            for features, row in zip(smoothed, distances, strict=True):
                clusters.measure(features, -1, self.arrays, row)
            mean = distances.mean(axis=0) / self.radius()
            if mean.min() < least:
                best, least = self.by_slot[int(mean.argmin())], float(mean.min())
        return best, min(least, NO_CLUSTER_YET)


def _sampled(clip: Clip, cumulative: Floats) -> tuple[Floats, NDArray[np.float64]]:
    """Smoothed features for each tenth of a second in which enough was seen, and how long they lasted."""
    times = np.array(clip.times, np.float64)
    smoothed = smoothed_features(times, cumulative)
    seen = np.flatnonzero(~np.isnan(smoothed).all(axis=1))
    chosen = seen[np.unique(times[seen] // 0.1, return_index=True)[1]]
    return smoothed[chosen], np.diff(times[chosen], prepend=-np.inf).clip(0.05, FORGET_UNSEEN)
