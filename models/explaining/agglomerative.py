"""Dividing one cluster's items into subsets that share features (Freedman and Zilberstein, section 2.2)."""

import numpy as np
from scipy.spatial.distance import cdist

from .matrix import Indices, Relevances, Weights

MOST_ITEMS = 256  # of one cluster: the work is quadratic
_MOST_COLUMNS = 1024
_MOST_SUBSETS = 3
_LEAST_SHARE = 0.1
_COVERED = 0.75
_FIRST_LIMIT = 0.7  # of the mean distance between two items


def subsets(items: Relevances, weights: Weights) -> list[Indices]:
    """The rows of the few subsets that hold most of the weight, heaviest first.

    The paper's distance, |m1 - m2| * |x1 - x2|, is 0 for any two subsets of equal mass m. Adding the lighter mass to
    its first factor gives max(m1, m2) * |x1 - x2|, by which such ties go to the likest pair. Subsets are too different
    to combine when they are nearly as far apart as two items usually are; that limit grows while they remain scattered.
    """
    mean = np.nan_to_num(items.mean(weights))
    columns = np.argsort(-mean, kind="stable")[:_MOST_COLUMNS]
    centres = items.values[:, columns].toarray() + items.unseen[:, columns].toarray() * mean[columns]
    masses, members = weights / weights.sum(), [[row] for row in range(len(weights))]
    apart = cdist(centres, centres, "cityblock")
    limit = _FIRST_LIMIT * masses @ apart @ masses + 1e-9
    np.fill_diagonal(apart, np.inf)
    while True:
        costs = np.where(apart <= limit, np.maximum.outer(masses, masses) * apart, np.inf)
        a, b = divmod(int(costs.argmin()), len(costs))
        if np.isfinite(costs[a, b]):
            centres[a] = np.average(centres[[a, b]], axis=0, weights=[len(members[a]), len(members[b])])
            members[a] += members[b]
            masses[a] += masses[b]
            apart[a] = apart[:, a] = np.abs(centres - centres[a]).sum(axis=1)
            apart[a, a] = np.inf
            kept = np.arange(len(masses)) != b
            centres, masses, apart = centres[kept], masses[kept], apart[kept][:, kept]
            del members[b]
        else:
            main = [index for index in np.argsort(-masses)[:_MOST_SUBSETS] if masses[index] >= _LEAST_SHARE]
            if masses[main].sum() >= _COVERED:
                return [np.array(members[index]) for index in main]
            limit *= 1.1
