"""Assisted clustering (Basu, Fisher, Drucker and Lu, 2010): suggestions for the groups that a person is making.

The learners know nothing of skeletons. docs/method.md lists where they depart from the paper.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from ...device.skeleton import Floats, InputError

Matrix = Any  # a row for each item: a NumPy array, or any of SciPy's sparse matrices
Rows = Sequence[int] | NDArray[np.intp]

AXES = 100  # principal components, as in the paper
PRIOR_EXAMPLES = 4  # equal weights count for as much as this many examples
BACKGROUND = 200  # unsorted items that stand in for negative examples...
BACKGROUND_WORTH = 5  # ...and together count as this many
PENALTIES = {"l1": 0.002, "l2": 0.005}
STEPS = 40  # of gradient descent
TRUST = 1.2  # how far a perfect classifier spreads the items, beside the metric
_TINY = 1e-9


class Items:
    """Things to be sorted. Each field gives one component distance, and side by side the fields are the features.

    A component distance is squared Euclidean, in the field's own units. NaN in a dense field means unknown.
    """

    def __init__(self, fields: Mapping[str, Matrix]) -> None:
        blocks = _blocks(fields)
        self.names, widths = list(fields), [block.shape[1] for block in blocks]
        self.field_of = np.repeat(np.arange(len(blocks)), widths)
        self.columns = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
        self._moments = [_moments(block) if isinstance(block, np.ndarray) else None for block in blocks]
        self._base: Items | None = None  # whose axes these share
        self.features, self.squares = self._prepared(blocks)

    def alike(self, fields: Mapping[str, Matrix]) -> Self:
        """Other items with the same fields, measured from these items' means, so that what was learned applies."""
        other = copy(self)
        other._base = self if self._base is None else self._base
        other.features, other.squares = self._prepared(_blocks(fields))
        return other

    def _prepared(self, blocks: list[Matrix]) -> tuple[Matrix, Floats]:
        """The features, and the square of each item's length in each field."""
        parts, lengths = zip(*map(_completed, blocks, self._moments), strict=True)
        squares = np.column_stack(lengths)
        if not np.isfinite(squares).all():
            raise InputError("fields: expected finite numbers, or NaN in a dense field")
        if all(self._moments):
            return np.hstack(parts), squares
        from scipy import sparse

        return sparse.hstack([sparse.csr_array(part) for part in parts], "csr", np.float32), squares

    def __len__(self) -> int:
        return len(self.squares)

    @cached_property
    def axes(self) -> Floats:
        """(features, axes): the principal components if features are many, scaled to a total variance of 1."""
        if self._base is not None:
            return self._base.axes
        sample, width = self.features[_evenly(np.arange(len(self)), 2000)], len(self.field_of)
        if width <= AXES:
            axes = np.eye(width)
        elif len(self) <= 2 * AXES:
            rows = sample if isinstance(sample, np.ndarray) else sample.toarray()
            axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[2][:AXES].T
        elif isinstance(sample, np.ndarray):  # dense fields have been centred
            axes = np.linalg.eigh(sample.T @ sample)[1][:, : -AXES - 1 : -1]
        else:
            from sklearn.decomposition import TruncatedSVD

            with np.errstate(invalid="ignore", divide="ignore"):  # if all items are the same
                axes = np.asarray(TruncatedSVD(AXES, random_state=0).fit(sample).components_).T
        return (axes / np.sqrt((sample @ axes).var(axis=0).sum() + 1e-6)).astype(np.float32)


class Learner(ABC):
    """Ranks items for a group and groups for an item, from the first example on.

    After `fit`, `distances` has a row for each item and a column for each of `groups`, and less is better. `weights`
    gives each field's share in telling the groups apart: equal until the examples say more, and empty without a metric.

    >>> items = Items({"size": [[1], [2], [8], [9]]})
    >>> HybridLearner().fit(items, {"small": [0]}).suggest_items("small", 2)
    [1, 2]
    """

    distances: Floats
    weights: dict[str, float]

    def fit(
        self, items: Items, groups: Mapping[Any, Rows], rejected: Mapping[Any, Rows] | None = None, aside: Rows = ()
    ) -> Self:
        """`groups` and `rejected` give the rows that do and do not belong in each group; `aside` belong in none."""
        self.groups: list[Hashable] = [group for group, rows in groups.items() if len(rows)]
        must, cannot = np.zeros((2, len(items), len(self.groups)), bool)
        self._sorted = np.zeros(len(items), bool)
        self._sorted[_checked(aside, items)] = True
        for column, group in enumerate(self.groups):
            rows = _checked(groups[group], items)
            must[rows, column] = self._sorted[rows] = True
            cannot[_checked((rejected or {}).get(group, ()), items), column] = True
        self._rejected = cannot
        rows = np.flatnonzero(self._sorted | cannot.any(axis=1))
        must, cannot = must[rows], (cannot[rows] | self._sorted[rows, None]) & ~must[rows]
        self.weights = {}
        self.distances = self._learn(items, rows, must, cannot) if self.groups else np.zeros((len(items), 0), "f4")
        return self

    def suggest_items(self, group: Hashable, count: int = 10) -> list[int]:
        """The rows of the unsorted items that best fit a group. A group without examples gets none."""
        if group not in self.groups:
            return []
        column = self.groups.index(group)
        rows = np.flatnonzero(~self._sorted & ~self._rejected[:, column])
        return rows[np.argsort(self.distances[rows, column], kind="stable")[:count]].tolist()

    def suggest_groups(self, item: int, count: int = 3) -> list[Hashable]:
        """The groups that best fit an item."""
        order = np.argsort(self.distances[item], kind="stable")
        return [self.groups[column] for column in order if not self._rejected[item, column]][:count]

    @abstractmethod
    def _learn(self, items: Items, rows: NDArray, must: NDArray, cannot: NDArray) -> Floats:
        """`must` and `cannot` are (rows, groups), for the `rows` about which anything is known."""


class MetricLearner(Learner):
    """One weighted sum of the component distances, from an item to a group's centroid. `alphas` average 1."""

    def _learn(self, items: Items, rows: NDArray, must: NDArray, cannot: NDArray) -> Floats:
        known, sizes = items.features[rows], must.sum(axis=0)
        centroids = np.asarray(known.T @ (must / sizes).astype(np.float32))
        alphas, gaps = np.zeros((2, len(items.names)), np.float32)
        # An example is measured against the others of its group, or else it would be its own best match.
        others = np.where(must & (sizes > 1), (sizes / np.maximum(sizes - 1, 1)) ** 2, np.nan)
        tests = int(np.count_nonzero(others > 0)) if cannot.any() else 0
        for field, columns in enumerate(items.columns if tests else ()):
            own = centroids[columns]
            apart = items.squares[rows, field, None] + (own * own).sum(axis=0) - 2 * (known[:, columns] @ own)
            near, far = np.nanmean(apart * others), apart[cannot].mean()
            gaps[field] = max(far - near, 0)  # the cost's minimum has this closed form...
            alphas[field] = gaps[field] / (abs(far) + 1e-6)  # ...and its gamma is the field's own scale
        learned = tests / (tests + PRIOR_EXAMPLES) if alphas.any() else 0
        alphas = learned * alphas / (alphas.mean() + _TINY) + (1 - learned)
        self.alphas = alphas
        shares = alphas * (gaps if learned else 1)
        self.weights = dict(zip(items.names, (shares / shares.sum()).tolist(), strict=True))
        weighted = centroids * alphas[items.field_of, None]
        self._slopes, self._offsets = -2 * weighted, (centroids * weighted).sum(axis=0)
        return self._metric_of(items)

    def _metric_of(self, items: Items) -> Floats:
        distances = items.features @ self._slopes
        distances += (items.squares @ self.alphas)[:, None]
        distances += self._offsets
        return np.maximum(distances, 0, out=distances)


class ClassifierLearner(Learner):
    """A logistic regression for each group, in which positive and negative examples weigh the same."""

    def __init__(self, penalty: Literal["l1", "l2"] = "l2") -> None:
        if penalty not in PENALTIES:
            raise InputError(f"penalty: expected l1 or l2, got {penalty!r}")
        self.penalty = penalty

    def _learn(self, items: Items, rows: NDArray, must: NDArray, cannot: NDArray) -> Floats:
        unsorted = _evenly(np.setdiff1d(np.arange(len(items)), rows, assume_unique=True), BACKGROUND)
        extra = np.ones((len(unsorted), must.shape[1]))
        positive = np.vstack([must, 0 * extra])
        negative = np.vstack([cannot, extra * BACKGROUND_WORTH / max(len(unsorted), 1)])
        inputs = items.features[np.concatenate([rows, unsorted])] @ items.axes
        centre = inputs.mean(axis=0)
        slopes, bias = _regress(inputs - centre, _halved(positive), _halved(negative), self.penalty)
        self._slopes, self._offsets = items.axes @ -slopes, centre @ slopes - bias
        return self._doubt_of(items)

    def _doubt_of(self, items: Items) -> Floats:
        return _logistic(items.features @ self._slopes + self._offsets)


class HybridLearner(MetricLearner):
    """The metric, with each group's classifier as one more distance that counts for that group alone.

    `metric` keeps the distances without the classifiers, in the fields' own units.
    """

    def __init__(self, penalty: Literal["l1", "l2"] = "l2") -> None:
        self._classifier = ClassifierLearner(penalty)

    def _learn(self, items: Items, rows: NDArray, must: NDArray, cannot: NDArray) -> Floats:
        self.metric = super()._learn(items, rows, must, cannot)
        doubt = self._classifier._learn(items, rows, must, cannot)
        sample = _evenly(np.arange(len(items)), 2000)
        scale = self.metric[sample].std(axis=0).mean() / (doubt[sample].std(axis=0).mean() + 1e-6)
        # The same closed form: the better a classifier tells must from cannot, the more it counts.
        gaps = 2 * (doubt[rows] * (_halved(cannot) - _halved(must))).sum(axis=0)
        self._trust = TRUST * scale * np.where(cannot.any(axis=0), np.maximum(gaps, 0), 0.5)
        return self.metric + self._trust * (doubt - 1)


def measured(learner: HybridLearner, items: Items) -> tuple[Floats, Floats]:
    """The `distances` and the `metric` of items that are `alike` to those from which it learned."""
    metric = learner._metric_of(items)
    return metric + learner._trust * (learner._classifier._doubt_of(items) - 1), metric


def _regress(inputs: Floats, positive: Floats, negative: Floats, penalty: str) -> tuple[Floats, Floats]:
    """Every group's slopes and bias at once, by accelerated proximal gradient descent (FISTA).

    `positive` and `negative` are each row's weight for each group. A library would fit the groups one by one.
    """
    inputs = np.column_stack([inputs, np.ones(len(inputs), np.float32)])
    weight, strength = positive + negative, np.float32(PENALTIES[penalty])
    step = 4 / ((inputs * inputs).sum(axis=1) @ weight)  # one over a bound on each group's curvature
    best = ahead = np.zeros((inputs.shape[1], weight.shape[1]), np.float32)
    for count in range(STEPS):
        moved = ahead - step * (inputs.T @ (weight * _logistic(inputs @ ahead) - positive))
        if penalty == "l1":
            moved[:-1] -= moved[:-1].clip(-step * strength, step * strength)
        else:
            moved[:-1] /= 1 + step * strength
        best, ahead = moved, moved + count / (count + 3) * (moved - best)
    return best[:-1], best[-1]


def _logistic(values: NDArray) -> NDArray:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def _halved(weights: NDArray) -> Floats:
    """Each column scaled to a sum of one half."""
    return (weights / (2 * weights.sum(axis=0) + _TINY)).astype(np.float32)


def _blocks(fields: Mapping[str, Matrix]) -> list[Matrix]:
    blocks = [field if hasattr(field, "tocsr") else np.asarray(field, np.float32) for field in fields.values()]
    if any(block.ndim != 2 for block in blocks) or len({block.shape[0] for block in blocks}) != 1:
        raise InputError("fields: expected one or more matrices, each with a row for every item")
    return blocks


def _moments(block: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and variance, over the values that are known."""
    known = np.isfinite(block)
    count = np.maximum(known.sum(axis=0), 1).astype(np.float32)
    mean = block.sum(axis=0, where=known) / count
    return mean, np.square(block - mean).sum(axis=0, where=known) / count


def _completed(block: Matrix, moments: tuple[Floats, Floats] | None) -> tuple[Matrix, Floats]:
    """A field and its rows' squared lengths. An unknown value is the mean, and as far from others as values are."""
    if moments is None:
        return block, np.asarray(block.multiply(block).sum(axis=1), np.float32).ravel()
    unknown, block = np.isnan(block), block - moments[0]
    block[unknown] = 0
    return block, np.einsum("ij,ij->i", block, block) + unknown @ moments[1]


def _evenly(rows: NDArray, most: int) -> NDArray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def _checked(rows: Rows, items: Items) -> NDArray[np.intp]:
    found = np.asarray(rows, np.intp)
    if ((found < 0) | (found >= len(items))).any():
        raise InputError(f"rows: expected numbers from 0 to {len(items) - 1}")
    return found
