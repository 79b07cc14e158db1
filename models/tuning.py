"""The constants of online clustering: one set for all data. docs/method.md explains what each is for."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from ..device.skeleton import Floats
from .vocabulary import Group, Vocabulary


@dataclass(frozen=True)
class Tuning:
    """Times are seconds. Distances are in thresholds, and evidence is such a distance times the seconds it lasted."""

    quick: float = 0.36  # the two recent averages that stand for a body
    slow: float = 0.9
    slow_weight: float = 0.2

    threshold: float = 1.76  # at the usual spread, for someone still
    spread_power: float = 0.57  # how far the threshold follows the spread of all that was seen
    restless_gain: float = 0.31  # how far it widens while a body keeps changing
    restless_memory: float = 4.6
    mean_weight: float = 0.47  # of a cluster's mean, beside 1 for its nearest phase

    loyalty: float = 0.08  # the margin for the current cluster
    youth: float = 0.96  # and a wider one while a cluster is new, so that it can take in all its phases
    youth_lasts: float = 4.7
    switch_evidence: float = 0.03
    switch_margin: float = 0.03
    spawn_evidence: float = 0.24
    spawn_margin: float = 0.08
    spawn_dwell: float = 0.45
    cap: float = 2.3  # beyond this, farther is hardly worse

    hindsight: float = 0.86  # a moment is learned this much later, when its label has settled
    phase_radius: float = 0.45
    phase_memory: float = 9.0
    merge_radius: float = 0.5

    def record(self) -> NDArray[np.void]:
        """As the kernels take it."""
        values = asdict(self)
        return np.array([tuple(values.values())], [(name, np.float64) for name in values])

    def weights(self, vocabulary: Vocabulary) -> Floats:
        """What each squared difference counts for: the quick average's shares, then the slow one's."""
        weights = vocabulary.per_share(_weight(group) for group in vocabulary.groups)
        return np.concatenate([weights, weights * self.slow_weight]).astype(np.float32)


def _weight(group: Group) -> float:
    return 0.45 if group.motion and group.part != "trunk" else 1.0


TUNING = Tuning()
