"""The constants of online clustering: one set for all data. docs/method.md explains what each is for."""

import numpy as np

from ...device.skeleton import Floats
from ..compiling import Record
from ..postures.vocabulary import Vocabulary


class Settings(Record):
    """What the user of a Recognizer chooses."""

    threshold, frozen = 1.0, False


class Tuning(Record):
    """Times are seconds. Distances are in thresholds, and evidence is such a distance times the seconds it lasted."""

    slow_weight: float = 0.52  # of the slow average, beside 1 for the quick one
    threshold: float = 2.66  # at the usual spread, for someone still
    spread_power: float = 1.05  # how far the threshold follows the spread of all that was seen
    restless_gain: float = 0.058  # how far it widens while a body keeps changing
    restless_memory: float = 4.7
    mean_weight: float = 0.17  # of a cluster's mean, beside 1 for its nearest phase
    breadth_power: float = 0.051  # a cluster's distance grows with this power of its phases
    age_power: float = 0.082  # and with this of its seconds
    grown: float = 30.0  # up to so many
    extent_power: float = 0.45  # it shrinks with this power of how far the cluster is from idle, and the body too
    least_extent: float = 0.75  # of the usual; nearer to idle than this counts as no nearer
    late_entry: float = 0.19  # the handicap of beginning an activity at its last phase
    crowd_power: float = 0.15  # all distances shrink with this power of the number of clusters
    crowded: int = 24  # up to so many

    stay_margin: float = 0.06  # the margin for the current cluster
    youth: float = 3.5  # and a wider one while a cluster is new, so that it can take in all its phases
    youth_lasts: float = 1.2
    other_body_margin: float = 0.25  # and one for a cluster that another body spawned: no two people move alike
    other_hand: float = 1.05  # the handicap of a mirror image, which may match only such a cluster
    switch_evidence: float = 0.041
    switch_margin: float = 0.017
    spawn_evidence: float = 0.17
    spawn_margin: float = 0.02
    patience: float = 2.0  # the margin that a familiar body has, until that evidence is spent
    spawn_dwell: float = 0.31
    waning: float = 0.9  # a distance below this share of its peak is waning, and must last longer to spawn
    waning_dwell: float = 1.2
    arrival: float = 0.4  # a pose this near to another cluster's may be the end of the way there
    arrival_dwell: float = 2.0  # and must last this many times as long
    infancy: float = 1.7  # a cluster with fewer seconds learns at once, and nothing is spawned beside it
    cap: float = 2.7  # beyond this, farther is hardly worse

    hindsight: float = 1.4  # a moment is learned this much later, when its label has settled
    leaving: float = 0.22  # but not if it came this soon before the next activity
    brief_visit: float = 0.8  # or belongs to a shorter stay
    phase_radius: float = 0.77
    phase_memory: float = 12.0
    merge_radius: float = 0.37


def weights(vocabulary: Vocabulary) -> Floats:
    """What each squared difference of smoothed features counts for: the quick average's, then the slow one's."""
    quick = vocabulary.per_cut(group.measure.weight for group in vocabulary.groups)
    return np.concatenate([quick, quick * Tuning.slow_weight]).astype(np.float32)
