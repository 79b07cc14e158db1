"""Turns a model's examples into what the recognizer needs, in this process or in a worker."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ..catalog.records import EpisodeRecord
from ..episodes import Clip
from ..postures.featurizer import Featurizer
from .cluster_table import ClusterTable, Rows
from .taught.augmenter import NO_GROUP, Example
from .taught.classifier import METHOD, QUICK, THOROUGH, TaughtClassifier, learn

_EXAMPLES = {QUICK: 60, THOROUGH: 1000}  # the most to learn from, unless that leaves a group fewer than two


class TrainingSet(NamedTuple):
    """What to learn from: the ids of each group's examples, and under None of those that belong in no group."""

    examples: dict[int | None, list[int]]
    effort: int

    @classmethod
    def of(cls, episodes: Iterable[EpisodeRecord], named: set[int], effort: int) -> "TrainingSet":
        """The newest examples, from episodes that a person has said something about."""
        found: dict[int | None, list[int]] = {}
        for episode in episodes:
            if episode.placed and episode.cluster in named:
                found.setdefault(episode.cluster, []).append(episode.id)
            elif episode.cluster not in named and (episode.placed or named.intersection(episode.rejected)):
                found.setdefault(None, []).append(episode.id)
        groups = sorted(named.intersection(found))
        most = max(_EXAMPLES[effort] // max(len(found), 1), 2)
        return cls(
            {group: sorted(found[group])[-most:] for group in [*groups, None] if groups and group in found}, effort
        )

    @property
    def groups(self) -> list[int]:
        return [group for group in self.examples if group is not None]

    @property
    def key(self) -> str:
        """A classifier is a cache, good for as long as this stays the same."""
        return hashlib.sha256(repr((METHOD, *self)).encode()).hexdigest()[:16] if self.examples else ""


class Trainer:
    def __init__(self, featurizer: Featurizer) -> None:
        self._featurizer = featurizer

    def warm_up(self) -> None:
        """Load the compiled kernels."""
        times = np.arange(30) / 30
        self.train(TrainingSet({1: [1]}, effort=50), {1: Clip(times, np.zeros((30, 15, 3), np.float32))}, 1.0)

    def train(
        self, training_set: TrainingSet, clips: Mapping[int, Clip], radius: float
    ) -> tuple[TaughtClassifier, list[Rows]]:
        """The classifier, and the descriptors of each of its groups."""
        examples = [
            Example(NO_GROUP if group is None else index, clips[id])
            for index, (group, ids) in enumerate(training_set.examples.items()) for id in ids
        ]  # fmt: skip
        own = [[clips[id] for id in training_set.examples[group]] for group in training_set.groups]
        return learn(self._featurizer, examples, training_set.effort), self.descriptors(own, radius)

    def descriptors(self, clusters: Iterable[Iterable[Clip]], radius: float) -> list[Rows]:
        """For each cluster, what it would have learned from its clips alone."""
        table, found = ClusterTable(self._featurizer), []
        for clips in clusters:
            found.append(table.rows(None))
            for clip in clips:
                found[-1] = table.fit_clip(found[-1], clip, radius)
        return found
