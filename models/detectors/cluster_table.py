"""The clusters' descriptors and the classifier of taught names, as the kernels see them."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from ..catalog.records import NameSettings
from ..compiling import aligned_zeros
from ..episodes import Clip
from ..postures.describe import describe
from ..postures.featurizer import Featurizer
from ..postures.kernels import FeatureTables
from ..postures.smoothing import FORGET_UNSEEN, smoothed_features
from ..postures.summaries import summarize
from . import clusters
from .clusters import FIRST_PHASE, MAX_CLUSTERS, MAX_PHASES, MEAN, NO_CLUSTER_YET
from .spotting.matching import Templates
from .spotting.shapes import parts_in_use
from .spotting.templates import assemble
from .taught.classifier import TaughtClassifier
from .taught.detector import TaughtNames, predict
from .tuning import Tuning, weights

_NO_TEMPLATES = assemble([])


class Scene(NamedTuple):
    """The mean of everything seen, how varied it was, and over how many seconds."""

    overall: Floats
    spread: float
    watched: float


class Rows(NamedTuple):
    """A cluster's descriptors, the mean first, and the seconds behind each."""

    descriptors: Floats
    masses: NDArray[np.float64]


class Knowledge(NamedTuple):
    """All that the compiled pass reads of a table."""

    tables: FeatureTables
    arrays: clusters.ClusterArrays
    names: TaughtNames
    templates: Templates


class ClusterTable:
    """Fixed arrays with a slot for each cluster. Slots are reused; ids never are."""

    def __init__(self, featurizer: Featurizer) -> None:
        vocabulary, rows = featurizer.vocabulary, (MAX_CLUSTERS, 1 + MAX_PHASES)
        self.featurizer, self.size = featurizer, vocabulary.size
        self.descriptors = aligned_zeros((*rows, 2 * self.size), np.float32)  # untouched pages take no memory
        self.masses, self.roles = np.zeros(rows), np.zeros(MAX_CLUSTERS, np.int8)
        self.overall = np.full(2 * self.size, np.nan, np.float32)
        poses = vocabulary.per_cut(group.measure.motion for group in vocabulary.groups).argmax()
        sources, turned = vocabulary.mirror()
        own_weights, both = weights(vocabulary), 2 * self.size
        unit = max(own_weights.max() / 32_000, own_weights.sum() / 8e6)  # for factors of 16 bits, and sums of 32
        self.scene_stats = clusters.SceneStats.array(poses=poses, unit=unit)
        self.arrays = clusters.ClusterArrays(
            self.scene_stats, Tuning.array(), self.overall, own_weights, np.tile(vocabulary.idle(), 2),
            np.where(turned, ~sources, sources), np.empty_like(self.overall), aligned_zeros((both,), np.int16),
            self.descriptors, self.masses, aligned_zeros((math.prod(rows), both), np.uint8),
            np.full(rows, clusters.STALE, np.float32), np.full(MAX_CLUSTERS, np.nan), self.roles,
        )  # fmt: skip
        self.ids = np.full(MAX_CLUSTERS + 1, -1)  # of each slot; the last stands for none
        self.slots: dict[int, int] = {}  # of each id
        self._saved_masses = np.zeros(MAX_CLUSTERS)  # NaN where descriptors have been replaced
        self._edition = 0
        self.set_taught(None, None, [], {})

    def add(self, id: int, slot: int | None = None) -> None:
        self.slots[id] = slot = int(self.masses[:, MEAN].argmin()) if slot is None else slot
        self.masses[slot, MEAN] = max(self.masses[slot, MEAN], clusters.RESERVED)
        self.scene_stats["slots"] = max(self.scene_stats["slots"][0], slot + 1)
        self.ids[slot], self._saved_masses[slot] = id, np.nan

    def remove(self, id: int) -> None:
        self.masses[self.slots.pop(id)] = 0

    def rows(self, id: int | None) -> Rows:
        """A copy. A cluster that the table does not hold has seen nothing."""
        if id not in self.slots:
            return Rows(np.full((1, 2 * self.size), np.nan, np.float32), np.full(1, clusters.RESERVED))
        return _rows(self.arrays, self.slots[id])

    def set_rows(self, id: int, rows: Rows) -> None:
        _set_rows(self.arrays, self.slots[id], rows)
        self._saved_masses[self.slots[id]] = np.nan

    def take_changed(self) -> list[int]:
        """The clusters whose descriptors have changed since the last call."""
        masses = self.masses[:, MEAN]
        changed = np.flatnonzero((masses != self._saved_masses) & (masses > 0))
        self._saved_masses[:] = masses
        return self.ids[changed].tolist()

    def scene(self) -> Scene:
        return Scene(self.overall.copy(), *(float(self.scene_stats[name][0]) for name in ("spread", "watched")))

    def set_scene(self, scene: Scene) -> None:
        self.overall[:], self.scene_stats["spread"], self.scene_stats["watched"] = scene

    def set_taught(
        self, classifier: TaughtClassifier | None, templates: Templates | None, groups: list[int | None],
        named: Mapping[int, NameSettings], silent: Collection[int] = (),
    ) -> None:  # fmt: skip
        """Replace what was trained, whole. `groups` gives the named cluster, if any, for each of its classes."""
        self.classifier, self._groups = (classifier or TaughtClassifier.blank(self.size)).read_only(), groups
        slots = np.array([-1 if id is None else self.slots[id] for id in groups], np.int64)
        self.roles[:] = clusters.LEARNING
        self.roles[[self.slots[id] for id in named]] = clusters.FIXED
        self.roles[[self.slots[id] for id in named if id in groups or id in silent]] = clusters.TAUGHT
        self._edition += 1
        names = TaughtNames(self.classifier.live, slots, self._edition)
        templates = templates or _NO_TEMPLATES
        self.templates = templates = templates._replace(names=templates.names.copy())
        templates.names["slot"] = slots
        for field in ("sensitivity", "hold", "cooldown"):
            templates.names[field] = [getattr(named.get(id or 0, NameSettings()), field) for id in groups]
        self.knowledge = Knowledge(self.featurizer.tables, self.arrays, names, templates)

    def spotting(self, id: int) -> tuple[str | None, list[str]]:
        """Whether a cluster is spotted as a gesture or as lasting, if it is, and the parts of the body that count."""
        if id not in self._groups:
            return None, []
        name = self.templates.names[self._groups.index(id)]
        return "gesture" if name["gesture"] else "lasting", parts_in_use(name["weights"])

    def mean(self, id: int) -> Floats:
        """The expected value of a cluster's cumulative relevances."""
        mean = self.descriptors[self.slots[id], MEAN, : self.size]
        return mean if self.masses[self.slots[id], FIRST_PHASE] else np.full_like(mean, np.nan)

    def describe(self, id: int) -> str:
        return describe(self.featurizer.vocabulary, self.mean(id), self.background())

    def background(self) -> Floats | None:
        """The mean of everything seen, against which a cluster stands out once there are a few."""
        return self.overall[: self.size] if len(self.slots) > 2 else None

    def radius(self) -> float:
        """The threshold for someone who is still."""
        return clusters.calm_threshold(float(self.scene_stats["spread"][0]), Tuning.threshold, Tuning.spread_power)

    def nearest(self, id: int, within: float = math.inf) -> int | None:
        """The other cluster whose mean is nearest to this one's."""
        slot, distance = clusters.nearest_mean(self.descriptors[self.slots[id], MEAN], self.slots[id], self.arrays)
        return int(self.ids[slot]) if distance < within else None

    def absorbed(self, rows: Rows, other: Rows) -> Rows:
        """The descriptors after they have learned the phases of others."""
        return self._learned(rows, other.descriptors[FIRST_PHASE:], other.masses[FIRST_PHASE:], self.radius())

    def fit_clip(self, rows: Rows, clip: Clip, radius: float | None = None) -> Rows:
        """The descriptors after they have learned a clip."""
        return self._learned(
            rows, *_sampled(clip, self.featurizer.cumulative_relevances(clip)), radius or self.radius()
        )

    def _learned(self, rows: Rows, smoothed: Floats, seconds: NDArray, radius: float) -> Rows:
        sizes = {"descriptors": 1, "masses": 1, "copies": 1 + MAX_PHASES, "norms": 1, "handicaps": 1}  # of one slot
        scratch = self.arrays._replace(**{name: getattr(self.arrays, name)[:n].copy() for name, n in sizes.items()})
        _set_rows(scratch, 0, rows)
        for row, lasted in zip(smoothed, seconds.tolist(), strict=True):
            if lasted > 0 and not np.isnan(row).all():
                clusters.absorb(np.array(row), lasted, radius, 0, scratch)
        return _rows(scratch, 0)

    def classify(self, clip: Clip) -> tuple[int | None, float]:
        """The best cluster for a whole clip, and the distance to it in thresholds."""
        cumulative = self.featurizer.cumulative_relevances(clip)
        smoothed, _ = _sampled(clip, cumulative)
        if not len(smoothed):
            return None, 0.0
        best, least = None, math.inf
        if self._groups:
            group, least = predict(self.classifier.whole, summarize(clip.times, cumulative), -1)
            best = self._groups[group]
        if least > 1 and self.slots:
            distances = np.empty((len(smoothed), self.scene_stats["slots"][0]))
            for features, row in zip(smoothed, distances, strict=True):
                clusters.measure(features, -1, self.arrays, row)
            mean = distances.mean(axis=0) / self.radius()
            if mean.min() < least:
                best, least = int(self.ids[mean.argmin()]), float(mean.min())
        return best, min(least, NO_CLUSTER_YET)


def _rows(arrays: clusters.ClusterArrays, slot: int) -> Rows:
    count = np.count_nonzero(arrays.masses[slot])
    return Rows(arrays.descriptors[slot, :count].copy(), arrays.masses[slot, :count].copy())


def _set_rows(arrays: clusters.ClusterArrays, slot: int, rows: Rows) -> None:
    count = len(rows.masses)
    arrays.descriptors[slot, :count], arrays.masses[slot] = rows.descriptors, 0
    arrays.masses[slot, :count], arrays.norms[slot], arrays.handicaps[slot] = rows.masses, clusters.STALE, np.nan


def _sampled(clip: Clip, cumulative: Floats) -> tuple[Floats, NDArray[np.float64]]:
    """Smoothed features for each tenth of a second in which enough was seen, and how long they lasted."""
    times = np.array(clip.times, np.float64)
    smoothed = smoothed_features(times, cumulative)
    seen = np.flatnonzero(~np.isnan(smoothed).all(axis=1))
    chosen = seen[np.unique(times[seen] // 0.1, return_index=True)[1]]
    return smoothed[chosen], np.diff(times[chosen], prepend=-np.inf).clip(0.05, FORGET_UNSEEN)
