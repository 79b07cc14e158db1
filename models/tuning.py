"""The constants of online clustering: one set for all data. docs/method.md explains what each is for."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from ..device.skeleton import Floats
from .vocabulary import Group, Vocabulary

# What a group counts for, by the end of its measure's name or else by its part of the body.
_WEIGHTS = (
    ("hand speed", 0.6),
    (("hand rise", "hand thrust", "hand sweep"), 0.3),
    ("foot speed", 0.8),
    (("body rise", "trunk bow"), 1.1),
    (("travel", "advance", "turn"), 2.4),
    (("elbow bend", "elbow height", "elbow forward", "elbow out", "pitch"), 1.4),
)
_PART_WEIGHTS = {"arms": 1.0, "legs": 0.7, "trunk": 0.6}


@dataclass(frozen=True)
class Tuning:
    """Times are seconds. Distances are in thresholds, and evidence is such a distance times the seconds it lasted."""

    quick: float = 0.16  # the two recent averages that stand for a body
    slow: float = 0.8
    slow_weight: float = 0.26

    threshold: float = 2.54  # at the usual spread, for someone still
    spread_power: float = 1.0  # how far the threshold follows the spread of all that was seen
    restless_gain: float = 0.067  # how far it widens while a body keeps changing
    restless_memory: float = 1.5
    mean_weight: float = 0.17  # of a cluster's mean, beside 1 for its nearest phase

    loyalty: float = 0.12  # the margin for the current cluster
    youth: float = 1.5  # and a wider one while a cluster is new, so that it can take in all its phases
    youth_lasts: float = 3.2
    switch_evidence: float = 0.06
    switch_margin: float = 0.017
    spawn_evidence: float = 0.15
    spawn_margin: float = 0.02
    patience: float = 1.0  # the margin that a familiar body has, until that evidence is spent
    spawn_dwell: float = 0.62
    waning: float = 0.9  # a distance below this share of its crest is waning, and must last longer to spawn
    waning_dwell: float = 1.2
    infancy: float = 1.2  # a cluster with fewer seconds learns at once, and nothing is spawned beside it
    cap: float = 2.3  # beyond this, farther is hardly worse

    hindsight: float = 1.5  # a moment is learned this much later, when its label has settled
    phase_radius: float = 0.51
    phase_memory: float = 8.8
    merge_radius: float = 0.5
    cycle_radius: float = 1.8  # two clusters this near merge if they keep taking turns
    cycle_turn: float = 4.0  # each for less than this

    def record(self) -> NDArray[np.void]:
        """As the kernels take it."""
        values = asdict(self)
        return np.array([tuple(values.values())], [(name, np.float64) for name in values])

    def weights(self, vocabulary: Vocabulary) -> Floats:
        """What each squared difference counts for: the quick average's shares, then the slow one's."""
        weights = vocabulary.per_share(_weight(group) for group in vocabulary.groups)
        return np.concatenate([weights, weights * self.slow_weight]).astype(np.float32)


def _weight(group: Group) -> float:
    return next((weight for ending, weight in _WEIGHTS if group.measure.endswith(ending)), _PART_WEIGHTS[group.part])


TUNING = Tuning()
