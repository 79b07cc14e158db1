"""Turns a model's examples into what the recognizer needs, in this process or in a worker."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ..catalog.records import EpisodeRecord, NameSettings
from ..episodes import Clip
from ..postures.featurizer import Featurizer
from .cluster_table import ClusterTable, Rows
from .spotting import learning as spotting
from .spotting.features import features_of
from .spotting.matching import Templates
from .taught.augmenter import NO_GROUP, Example
from .taught.classifier import METHOD, QUICK, THOROUGH, TaughtClassifier, learn

_EXAMPLES = {QUICK: 60, THOROUGH: 1000}  # the most to learn from, unless that leaves a group fewer than two


class TrainingSet(NamedTuple):
    """What to learn from: the ids of each group's examples, and under None of those that belong in no group.

    `negatives` must not get a group's name. `choices` are the `kind` and `other_hand` of each group's settings.
    """

    examples: dict[int | None, list[int]]
    effort: int
    negatives: dict[int, list[int]]
    choices: dict[int, tuple[str | None, bool | None]]

    @classmethod
    def of(cls, episodes: Collection[EpisodeRecord], named: Mapping[int, NameSettings], effort: int) -> "TrainingSet":
        """The newest examples, from episodes that a person has said something about."""
        found: dict[int | None, list[int]] = {}
        against: dict[int | None, list[int]] = defaultdict(list)
        for episode in episodes:
            if episode.placed and episode.cluster in named:
                found.setdefault(episode.cluster, []).append(episode.id)
            elif episode.cluster not in named:
                found.setdefault(None, []).append(episode.id)
            for group in (None,) if episode.placed and episode.cluster is None else episode.rejected:
                against[group].append(episode.id)
        groups = sorted(named.keys() & found.keys())
        most = max(_EXAMPLES[effort] // max(len(found), 1), 2)
        examples = {group: sorted(found[group])[-most:] for group in [*groups, None] if groups and group in found}
        negatives = {group: sorted(against[group] + against[None])[-_EXAMPLES[effort] // 4 :] for group in groups}
        return cls(examples, effort, negatives, {id: (named[id].kind, named[id].other_hand) for id in groups})

    @property
    def ids(self) -> set[int]:
        return {id for ids in (*self.examples.values(), *self.negatives.values()) for id in ids}

    @property
    def groups(self) -> list[int]:
        return [group for group in self.examples if group is not None]

    @property
    def key(self) -> str:
        """A classifier is a cache, good for as long as this stays the same."""
        return hashlib.sha256(repr((METHOD, spotting.METHOD, *self)).encode()).hexdigest()[:16] if self.examples else ""


class Trained(NamedTuple):
    """The classifier and the spotter's templates, each with one entry for each group."""

    classifier: TaughtClassifier
    templates: Templates


class Trainer:
    def __init__(self, featurizer: Featurizer) -> None:
        self._featurizer = featurizer

    def warm_up(self) -> None:
        """Load the compiled kernels."""
        clips = {id: Clip(np.arange(30) / 30, np.zeros((30, 15, 3), np.float32)) for id in (1, 2)}
        self.train(TrainingSet({1: [1, 2]}, 50, {1: []}, {1: ("gesture", None)}), clips, 1.0)

    def train(
        self, wanted: TrainingSet, clips: Mapping[int, Clip], radius: float, watched: Iterable[Iterable[Clip]] = ()
    ) -> tuple[Trained, list[Rows]]:
        """Also gives the descriptors of each group. `watched` has clips of each of some clusters without a name."""
        shown = {id: spotting.demonstration_of(self._featurizer, clips[id]) for id in wanted.ids}
        materials = [
            spotting.Material(
                [shown[id] for id in wanted.examples[group]], [shown[id].features for id in wanted.negatives[group]],
                None if kind is None else kind == "gesture", other_hand,
            )
            for group, (kind, other_hand) in wanted.choices.items()
        ]  # fmt: skip
        templates = spotting.learn(
            materials, [[features_of(self._featurizer, clip) for clip in own] for own in watched]
        )
        examples = [
            Example(NO_GROUP if group is None else index, clips[id])
            for index, (group, ids) in enumerate(wanted.examples.items()) for id in ids
        ]  # fmt: skip
        kept = [
            [part for id in wanted.examples[group] for part in spotting.kept_clips(clips[id], shown[id])]
            for group in wanted.groups
        ]
        return Trained(learn(self._featurizer, examples, wanted.effort), templates), self.descriptors(kept, radius)

    def descriptors(self, clusters: Iterable[Iterable[Clip]], radius: float) -> list[Rows]:
        """For each cluster, what it would have learned from its clips alone."""
        table, found = ClusterTable(self._featurizer), []
        for clips in clusters:
            found.append(table.rows(None))
            for clip in clips:
                found[-1] = table.fit_clip(found[-1], clip, radius)
        return found
