"""The constants of online clustering: one set for all data. docs/method.md explains what each is for."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from ..postures.vocabulary import Group, Vocabulary

# What a group counts for, by the end of its measure's name or else by its part of the body.
_WEIGHTS = (
    ("hand speed", 0.8),
    (("hand rise", "hand thrust", "hand sweep"), 0.45),
    ("foot speed", 1.0),
    (("body rise", "trunk bow"), 1.35),
    (("travel", "advance", "turn"), 1.5),
    (("elbow bend", "elbow height", "elbow forward", "elbow out", "pitch"), 1.7),
)
_PART_WEIGHTS = {"arms": 1.0, "legs": 1.0, "trunk": 0.85}


@dataclass(frozen=True)
class Tuning:
    """Times are seconds. Distances are in thresholds, and evidence is such a distance times the seconds it lasted."""

    quick: float = 0.12  # the two recent averages that stand for a body
    slow: float = 0.71
    slow_weight: float = 0.49

    threshold: float = 2.85  # at the usual spread, for someone still
    spread_power: float = 1.3  # how far the threshold follows the spread of all that was seen
    restless_gain: float = 0.05  # how far it widens while a body keeps changing
    restless_memory: float = 4.7
    mean_weight: float = 0.14  # of a cluster's mean, beside 1 for its nearest phase
    breadth_power: float = 0.038  # a cluster's distance grows with this power of its phases
    age_power: float = 0.091  # and with this of its seconds
    grown: float = 60.0  # up to so many

    loyalty: float = 0.12  # the margin for the current cluster
    youth: float = 4.3  # and a wider one while a cluster is new, so that it can take in all its phases
    youth_lasts: float = 1.1
    stranger: float = 0.3  # and one for a cluster that another body spawned, since no two people move alike
    switch_evidence: float = 0.056
    switch_margin: float = 0.017
    spawn_evidence: float = 0.17
    spawn_margin: float = 0.02
    patience: float = 2.0  # the margin that a familiar body has, until that evidence is spent
    spawn_dwell: float = 0.38
    waning: float = 0.9  # a distance below this share of its crest is waning, and must last longer to spawn
    waning_dwell: float = 1.2
    arrival: float = 0.5  # a pose this near to another cluster's may be the end of the way there
    arrival_dwell: float = 2.0  # and must last this many times as long
    infancy: float = 1.8  # a cluster with fewer seconds learns at once, and nothing is spawned beside it
    cap: float = 2.7  # beyond this, farther is hardly worse

    hindsight: float = 1.4  # a moment is learned this much later, when its label has settled
    phase_radius: float = 0.8
    phase_memory: float = 8.8
    merge_radius: float = 0.4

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
