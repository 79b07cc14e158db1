"""The named features, which serve recognition, explanation and teaching.

A group cuts one measure of the body into complementary features, whose relevances sum to 1.

The recognizer works on *cumulative relevances*: for each cut, the relevance of all the features above it. A group of n
features has n - 1 of them (the degrees of freedom of Freedman and Zilberstein's Theorem 1), and a distance between
them knows that "at the chest" is nearer to "at the head" than "down" is.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats, InputError
from .measures import MEASURES, InPicture, Measure


@dataclass(frozen=True)
class FeatureGroup:
    """Complementary features: `features[i]` holds while the measure lies between `cuts[i - 1]` and `cuts[i]`."""

    measure: Measure
    cuts: tuple[float, ...]
    features: tuple[str, ...]
    salience: float = 1.0
    idle: frozenset[str] = frozenset()
    declared_as: str | None = None  # the group's name, if it is a user's own

    def __post_init__(self) -> None:
        if not self.cuts or len(self.features) != len(self.cuts) + 1 or any(a >= b for a, b in pairwise(self.cuts)):
            raise InputError(f"{self.measure.name}: expected rising cuts, and one feature more than cuts")


class Vocabulary:
    """Groups of features, and the conversion between relevances and cumulative relevances."""

    def __init__(self, groups: Iterable[FeatureGroup]) -> None:
        self.groups = tuple(groups)
        self.features = tuple(feature for group in self.groups for feature in group.features)
        self.group_of_cut = np.array([i for i, group in enumerate(self.groups) for _ in group.cuts])
        self.group_of_feature = np.array([i for i, group in enumerate(self.groups) for _ in group.features])
        self.size = len(self.group_of_cut)
        # A feature's relevance is the cumulative one below it less that above; a group's ends count as 1 and 0.
        self.firsts = np.searchsorted(self.group_of_feature, range(len(self.groups)))  # of each group's features
        self._below, self._above = np.full(len(self.features), -1), np.full(len(self.features), -2)
        cuts = np.arange(self.size)
        self._below[cuts + self.group_of_cut + 1] = self._above[cuts + self.group_of_cut] = cuts
        in_picture = self.per_cut(group.measure.in_picture for group in self.groups)
        self._guessed, self._deep = in_picture == InPicture.GUESSED, in_picture == InPicture.UNSEEN

    def relevances(self, cumulative: Floats) -> Floats:
        """(..., cuts) to (..., features). A group that was not seen is NaN in both."""
        padded = np.empty((*cumulative.shape[:-1], self.size + 2), np.float32)
        padded[..., :-2], padded[..., -2], padded[..., -1] = cumulative, 0, 1
        return (padded.take(self._below, -1) - padded.take(self._above, -1)).clip(0, 1)

    def is_flat(self, cumulative: Floats) -> NDArray[np.bool_]:
        """For each row of (..., cuts), whether it lacks all that only depth can tell."""
        return np.asarray(np.isnan(cumulative[..., self._deep]).all(axis=-1))

    def flattened(self, cumulative: Floats) -> Floats:
        """As a flat body would have it."""
        return np.where(self._deep, np.nan, cumulative)

    def stated(self, cumulative: Floats) -> Floats:
        """What may be put into words: what is only guessed of a flat body becomes unseen."""
        flat = self.is_flat(cumulative)
        return np.where(flat[..., None] & self._guessed, np.nan, cumulative) if flat.any() else cumulative

    def cumulative(self, relevances: Floats) -> Floats:
        """The inverse of `relevances`."""
        parts = np.split(relevances, self.firsts[1:], axis=-1)
        return np.concatenate([1 - np.cumsum(part[..., :-1], axis=-1) for part in parts], axis=-1)

    def idle(self) -> Floats:
        """The cumulative relevances of someone who stands still."""
        usual = [[name in group.idle or name == "standing" for name in group.features] for group in self.groups]
        return self.cumulative(np.concatenate([np.divide(own, max(sum(own), 1), dtype=np.float32) for own in usual]))

    def mirror(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """For each cut of a mirror image, the cut that it comes from, and whether it is 1 less that one."""
        places = {(group.declared_as, group.measure.name): index for index, group in enumerate(self.groups)}
        sources, turned = [], []
        for index, group in enumerate(self.groups):
            twin = places.get((group.declared_as, _other_side(group.measure.name)), index)
            own = np.flatnonzero(self.group_of_cut == twin)
            # As "leaning left" does, whose mirror image is at the other end of its own group.
            turns = not group.measure.side and _other_side(group.features[0]) == group.features[-1]
            sources.append(own[::-1] if turns else own)
            turned.append(turns)
        return np.concatenate(sources), self.per_cut(turned)

    def per_cut(self, values: Iterable[object]) -> NDArray:
        """One value for each group, repeated for each of its cuts."""
        return np.array(list(values))[self.group_of_cut]


def _other_side(text: str) -> str:
    return re.sub(r"\b(left|right)\b", lambda side: "left" if side[0] == "right" else "right", text)


def group_of(measure: Measure) -> FeatureGroup:
    """The features in which the table words a measure."""
    wordings, cuts = measure.words[::2], tuple(map(float, measure.words[1::2]))
    idle = frozenset(wording.strip("()") for wording in wordings if wording.startswith("("))
    return FeatureGroup(measure, cuts, tuple(wording.strip("()") for wording in wordings), measure.salience, idle)


VOCABULARY = Vocabulary(map(group_of, MEASURES.values()))
