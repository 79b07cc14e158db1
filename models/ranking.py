"""The hybrid learner applied to episodes, which may be mirrored, with a confidence for each suggestion."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..device.skeleton import Floats
from .assisted import HybridLearner, Items
from .sides import Mirror, sorted_apart, to_turn
from .summaries import components
from .vocabulary import Vocabulary

MOST_EXAMPLES = 600  # the latest are learned from, but at least FEWEST_EXAMPLES of each group
FEWEST_EXAMPLES = 10


class Pile:
    """Episodes' summaries as items: n rows as they were done, then n rows mirrored."""

    def __init__(self, vocabulary: Vocabulary, summaries: Floats, like: "Pile | None" = None) -> None:
        self.size, self.shares = len(summaries), summaries[:, : vocabulary.size]
        self._first_size = self.size
        lender = None
        if like and "axes" in vars(like.items) and 1000 < like._first_size > 0.8 * self.size:
            lender, self._first_size = like.items, like._first_size
        both = np.vstack([summaries, Mirror(vocabulary)(summaries)])
        self.items = Items({name: both.compress(own, axis=1) for name, own in components(vocabulary).items()}, lender)

    def sides(self, rows: NDArray) -> tuple[Floats, Floats]:
        return self.items.features[rows], self.items.features[rows + self.size]

    def aligned(self, rows: NDArray) -> NDArray:
        """These rows or their mirror images, all on the same side."""
        return rows + self.size * to_turn(*self.sides(rows))

    def distances_to(self, row: int) -> Floats:
        """Squared, from each episode or its mirror image."""
        squares, features = self.items.squares.sum(axis=1), self.items.features
        apart = (squares + squares[row] - 2 * (features @ features[row])).reshape(2, -1).min(axis=0)
        apart[row] = -1
        return apart


class Ranking:
    """How well each episode fits each of `groups`, all of which have examples.

    `distances` is (episodes, groups), infinite for a rejected pair.
    """

    def __init__(self, pile: Pile, groups: Mapping[int, list[int]], rejected: Mapping[int, list[int]], aside: list[int]):
        self.groups, size, self._pile = list(groups), pile.size, pile
        most = max(MOST_EXAMPLES // len(groups), FEWEST_EXAMPLES)
        members = [np.array(rows[-most:]) for rows in groups.values()]
        refused = [np.array(rejected.get(group, [])[-most:], int) for group in groups]
        odd = np.array(aside[-MOST_EXAMPLES // 3 :], int)
        centres, mirrors = np.array([np.mean(pile.sides(rows), axis=1) for rows in members]).swapaxes(0, 1)
        features = pile.items.features
        self._sided = np.array([
            sorted_apart(centres[n], mirrors[n], np.vstack([np.delete(centres, n, axis=0), features[refused[n]]]))
            for n in range(len(members))
        ])  # fmt: skip
        self._examples = [rows if sided else pile.aligned(rows) for rows, sided in zip(members, self._sided, strict=True)]
        # What does not belong in a group does not belong when mirrored either, unless its sides are apart.
        known = np.concatenate([*members, odd])
        owner = np.repeat(np.arange(len(members) + 1), [*map(len, members), len(odd)])
        cannot = {}
        for column, sided in enumerate(self._sided):
            rows = np.concatenate([known[owner != column], refused[column]])
            cannot[column] = rows if sided else np.concatenate([rows, rows + size])
        learner = HybridLearner().fit(pile.items, dict(enumerate(self._examples)), cannot)
        self.weights = learner.weights
        self.distances, self._metric = self._either_side(learner.distances), self._either_side(learner.metric)
        self._typical = np.median(self._metric[:: max(size // 500, 1)], axis=0)
        self._against = [np.concatenate([rows, odd]) for rows in refused]
        for column, group in enumerate(groups):
            self.distances[rejected.get(group, []), column] = np.inf

    def evidence(self, rows: NDArray) -> NDArray:
        """(rows, groups, 4)"""
        metric = self._metric[rows] + 0.05
        best = self.distances[rows].argmin(axis=1)
        out = np.zeros((len(rows), 6))
        near = np.column_stack([self._nearest(rows, own, sided) for own, sided in zip(self._examples, self._sided)]) + .05
        at = np.arange(len(rows)), best
        own, n = metric[at].copy(), near[at].copy()
        metric[at] = near[at] = np.inf
        t = self._typical[best] + .05
        return best, np.log(np.column_stack([own, n, np.minimum(metric.min(axis=1), t), np.minimum(near.min(axis=1), t), t, np.array(list(map(len, self._examples)))[best], self._pile.items.squares[rows].sum(axis=1)]))

    def confidence(self, rows: NDArray) -> Floats:
        """(rows, groups): how likely each pair is to be right."""
        metric = np.where(np.isinf(self.distances[rows]), np.inf, self._metric[rows])
        odds = (2 / (metric + 0.05)) ** 4
        return odds / (1 + odds.sum(axis=1, keepdims=True))

    def _nearest(self, rows: NDArray, examples: NDArray, sided: bool) -> Floats:
        items, size = self._pile.items, self._pile.size
        examples = examples if sided else np.concatenate([examples, (examples + size) % (2 * size)])
        apart = items.squares[examples].sum(axis=1) - 2 * items.features[rows] @ items.features[examples].T
        return np.maximum(apart.min(axis=1, initial=np.inf) + items.squares[rows].sum(axis=1), 0)

    def _either_side(self, distances: Floats) -> Floats:
        own, mirrored = np.split(distances, 2)
        return np.minimum(own, mirrored, out=own.copy(), where=~self._sided)
