"""Fits an RbfClassifier. The samples are kept in a byte for each value, and worked through a block at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....device.skeleton import Floats
from .byte_matrix import packed, rounded
from .detector import HIDDEN, RbfClassifier

_BLOCK = 256  # rows that are worked on at a time
_STEPS, _UNSEEN = 80, -128  # in a byte: the steps in one unit of an input, which lies within 1.5 of 0, and NaN
_ROUNDING = 2e-7  # added to the diagonal of the normal equations, to outweigh the errors of float32
_FOR_BASIS = 6000  # samples that are enough to find the principal directions


class Samples(NamedTuple):
    """Inputs to learn from, with the group of each and the index of the example that it came from."""

    inputs: Floats
    groups: NDArray[np.int64]
    sources: NDArray[np.int64]


class Recipe(NamedTuple):
    """How to learn an RbfClassifier. Variances and squared distances are in cumulative relevances."""

    directions: int
    descriptors: int
    noise: float  # the variance within a group below which a direction is not stressed further
    width: float  # of a descriptor's influence, as a share of the mean squared distance between inputs
    ridge: float
    radius: float
    doubt: float
    balance: float = 1.0  # 1 makes all groups weigh the same; live, an activity that lasts longer is likelier
    least: float = 1.0  # the share of the radius that is left where the examples of each group are much alike


def fit(batches: Iterable[Samples], gains: Floats, recipe: Recipe) -> RbfClassifier:
    """Only one batch at a time is held as it is given."""
    coded, groups, sources, centre = _gathered(batches, len(gains))
    stride = max(len(groups) // _FOR_BASIS, 1)
    some = (np.concatenate(coded[n : n + stride])[::stride] for n in range(0, len(coded), stride))
    basis = _principal((_centred(block, centre, gains) for block in some), len(centre), recipe.directions + 32)
    basis = rounded(basis)  # here and below, so that what is learned next allows for it
    inside, outside = _projected(coded, centre, gains, basis)
    metric = rounded(_metric(inside, groups, recipe))
    placed = [block @ metric.T for block in _emptying(inside)]
    chosen = _spread_over_groups(groups, recipe.descriptors)
    descriptors = rounded(np.array([placed[row // _BLOCK][row % _BLOCK] for row in chosen]))
    width = recipe.width * (_mean_squared_distance(placed, descriptors) + 1)

    _, kinds, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    weights = (sizes.astype(float) ** -recipe.balance)[kinds]
    regression = _Regression(descriptors, width, recipe.ridge, groups.max() + 1)
    to_kin = []  # from each sample to the other examples of its group
    for rows, block in zip(_slices(len(groups)), _emptying(placed), strict=True):
        squared = squared_distances(block, descriptors)
        kin = (groups[rows, None] == groups[chosen]) & (sources[rows, None] != sources[chosen])
        to_kin.append(squared.min(axis=1, where=kin, initial=recipe.radius**2))
        regression.add(squared, groups[rows], weights[rows] / weights.sum())
    usual = np.sqrt(np.quantile(np.concatenate(to_kin) + outside, 0.75))
    radius = float(np.clip(1.9 * usual, recipe.least * recipe.radius, recipe.radius))
    return RbfClassifier(
        centre, gains.astype(np.float32), packed(basis), packed(metric), packed(descriptors),
        (descriptors**2).sum(axis=1), groups[chosen].astype(np.int64),
        np.ascontiguousarray(regression.solve(), np.float32), width, radius, recipe.doubt,
    )  # fmt: skip


def squared_distances(a: NDArray, b: NDArray) -> NDArray:
    """From each row of `a` to each row of `b`."""
    squared = a @ (-2 * b.T)
    squared += (a * a).sum(axis=1)[:, None]
    squared += (b * b).sum(axis=1)
    return np.maximum(squared, 0, out=squared)


class _Regression:
    """The normal equations of a kernel ridge regression from the nearness to each descriptor to a sample's group.

    They are ill-conditioned, so products are taken in float32 only about each block's mean, and are summed in float64.
    Their matrix is symmetric, and is held as strips of rows that each begin at the diagonal.
    """

    def __init__(self, descriptors: Floats, width: float, ridge: float, groups: int) -> None:
        self._width, self._parts, self._strips = width, _slices(len(descriptors)), []
        self._moments, self._means = np.zeros((len(descriptors), groups)), []
        for rows in self._parts:
            nearness = self._nearness(squared_distances(descriptors[rows], descriptors[rows.start :]))
            self._strips.append(ridge * nearness + _ROUNDING * np.eye(*nearness.shape))

    def add(self, squared: Floats, groups: NDArray[np.int64], weights: NDArray) -> None:
        """`squared`, each sample's squared distance to each descriptor, is overwritten."""
        nearness, total = self._nearness(squared), weights.sum()
        mean = (weights / total).astype(np.float32) @ nearness
        wanted = (groups[:, None] == np.arange(self._moments.shape[1])) * weights[:, None]
        nearness -= mean
        self._moments += nearness.T @ wanted.astype(np.float32) + np.outer(mean, wanted.sum(axis=0))
        self._means.append(np.sqrt(total) * mean.astype(float))
        nearness *= np.sqrt(weights, dtype=np.float32)[:, None]
        self._add_products(nearness)

    def solve(self) -> NDArray:
        """The coefficients of each group, by block elimination in place, since LAPACK would need two whole matrices."""
        self._add_products(np.array(self._means))
        moments, pairs = self._moments, list(zip(self._parts, self._strips, strict=True))
        for n, (rows, strip) in enumerate(pairs):
            diagonal, beyond = np.hsplit(strip, [len(strip)])
            factors, moments[rows] = np.linalg.solve(diagonal, beyond), np.linalg.solve(diagonal, moments[rows])
            moments[rows.stop :] -= beyond.T @ moments[rows]
            for columns, (_, later) in zip(_slices(beyond.shape[1]), pairs[n + 1 :], strict=True):
                later -= beyond[:, columns].T @ factors[:, columns.start :]
            beyond[:] = factors
        for rows, strip in reversed(pairs):
            moments[rows] -= strip[:, len(strip) :] @ moments[rows.stop :]
        return moments.T

    def _add_products(self, values: NDArray) -> None:
        for rows, strip in zip(self._parts, self._strips, strict=True):
            strip += values[:, rows].T @ values[:, rows.start :]

    def _nearness(self, squared: Floats) -> Floats:
        squared *= np.float32(-1 / self._width)
        return np.exp(squared, out=squared)


def _slices(count: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]


def _emptying(blocks: list[NDArray]) -> Iterator[NDArray]:
    """Each in turn. It is taken from the list, so that its memory can serve the next step."""
    while blocks:
        yield blocks.pop(0)


def _gathered(batches: Iterable[Samples], size: int) -> tuple[list[NDArray[np.int8]], NDArray, NDArray, Floats]:
    """The inputs in blocks, their groups, their sources, and their centre, which is NaN where no example was seen."""
    coded, groups, sources = [np.empty((0, size), np.int8)], [], []
    total, seen = np.zeros((2, size))
    for batch in batches:
        for rows in _slices(len(batch.groups)):
            steps = np.rint(batch.inputs[rows] * _STEPS).clip(-127, 127)
            unseen = np.isnan(steps)
            steps[unseen] = 0
            total, seen = total + steps.sum(axis=0), seen + len(steps) - unseen.sum(axis=0)
            steps[unseen] = _UNSEEN
            joined = np.concatenate([coded.pop(), steps.astype(np.int8)])
            coded += [joined[part].copy() for part in _slices(len(joined))]
        groups.append(batch.groups)
        sources.append(batch.sources)
    with np.errstate(invalid="ignore"):
        centre = np.append(total / seen / _STEPS, HIDDEN * (1 - seen.mean() / sum(map(len, groups))))
    return coded, np.concatenate(groups), np.concatenate(sources), centre.astype(np.float32)


def _centred(coded: NDArray[np.int8], centre: Floats, gains: Floats) -> Floats:
    """As `predict` does it. An input that no example showed has no centre, so it counts for nothing."""
    unseen, inputs = coded == _UNSEEN, np.empty((len(coded), len(centre)), np.float32)
    np.multiply(coded, gains / _STEPS, out=inputs[:, :-1])
    inputs[:, :-1] -= centre[:-1] * gains
    inputs[:, :-1][unseen] = 0
    inputs[:, -1] = HIDDEN * np.count_nonzero(unseen, axis=1) / len(gains) - centre[-1]
    return inputs


def _principal(blocks: Iterable[Floats], size: int, count: int) -> Floats:
    """The directions in which the inputs vary most, as orthonormal rows, by randomized subspace iteration."""
    scatter, samples = np.zeros((size, size), np.float32), 0
    for block in blocks:
        scatter += block.T @ block
        samples += len(block)
    span = np.random.default_rng(0).standard_normal((size, count + 32), np.float32)
    for _ in range(2):
        span = np.linalg.qr(scatter @ span)[0]
    variances, directions = np.linalg.eigh(span.T @ scatter @ span / samples)
    return (span @ directions[:, -min(count, max(np.count_nonzero(variances > 1e-4), 1)) :]).T


def _projected(coded: list[NDArray], centre: Floats, gains: Floats, basis: Floats) -> tuple[list[NDArray], Floats]:
    """Blocks of the inputs on the basis, and the squared length of what that leaves out. `coded` is emptied."""
    inside, outside = [], []
    for block in _emptying(coded):
        inputs = _centred(block, centre, gains)
        inside.append(inputs @ basis.T)
        outside.append(np.einsum("ij,ij->i", inputs, inputs) - np.einsum("ij,ij->i", inside[-1], inside[-1]))
    return inside, np.concatenate(outside).clip(0)


def _metric(inside: list[NDArray], groups: NDArray[np.int64], recipe: Recipe) -> Floats:
    """Whiten what varies within groups, and favour the directions that tell groups apart."""
    (kinds, sizes), size = np.unique(groups, return_counts=True), inside[0].shape[1]
    sums, scatter = np.zeros((len(kinds), size)), np.zeros((size, size))
    for rows, block in zip(_slices(len(groups)), inside, strict=True):
        sums += (kinds[:, None] == groups[rows]).astype(np.float32) @ block
        scatter += block.T @ block
    means = sums / sizes[:, None]
    apart = means - means.mean(axis=0)
    within, between = (scatter - sums.T @ means) / len(groups), apart.T @ apart / len(means)
    variances, directions = np.linalg.eigh(within)
    whiten = directions / np.sqrt(1 + variances.clip(0) / recipe.noise)
    worth, directions = np.linalg.eigh(whiten.T @ (between + 0.5 * within) @ whiten / recipe.noise)
    worth = worth.clip(0)
    return (whiten @ directions * np.sqrt(worth / (worth + 0.3)))[:, -recipe.directions :].T.astype(np.float32)


def _mean_squared_distance(placed: list[Floats], descriptors: Floats) -> float:
    """From a sample to a descriptor."""
    count = sum(map(len, placed))
    mean, square = (sum((block**power).sum(axis=0, dtype=float) for block in placed) / count for power in (1, 2))
    return float(np.sum(square - 2 * mean * descriptors.mean(axis=0) + (descriptors**2).mean(axis=0)))


def _spread_over_groups(groups: NDArray[np.int64], count: int) -> NDArray[np.intp]:
    """A random choice of samples, with as many of each group as it allows."""
    order = np.random.default_rng(0).permutation(len(groups))
    rank = np.empty(len(groups))
    for group in np.unique(groups):
        own = groups[order] == group
        rank[own] = np.arange(np.count_nonzero(own))
    return order[np.argsort(rank, kind="stable")[: max(count, 4 * (groups.max() + 2))]]
