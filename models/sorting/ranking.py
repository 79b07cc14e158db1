"""The hybrid learner applied to episodes, which may be mirrored, with a confidence for each suggestion."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from ..postures.summaries import BLOCKS, components
from ..postures.vocabulary import Vocabulary
from .assisted import HybridLearner, Items
from .sides import Mirror, sorted_apart, to_turn

MOST_EXAMPLES = 600  # the latest are learned from, but at least FEWEST_EXAMPLES of each group
FEWEST_EXAMPLES = 10
# Confidence is one half at a group's reach: REACH if the pile's mean distance from it is USUAL, and more if that is.
REACH, USUAL, USUAL_LIMITS = 5.8, 20.0, (13.0, 25.0)
STEEPNESS = 4.5
PREFERENCE = 4.3  # for the best group over the next


class Pile:
    """Episodes' summaries as items: a row for each of `ids` as it was done, then a row for each mirrored.

    Rows are taken over from an `earlier` pile, until a fifth of them have changed.
    """

    def __init__(self, vocabulary: Vocabulary, summaries: Mapping[int, bytes], earlier: "Pile | None" = None) -> None:
        self.ids, self.size, self._summaries = sorted(summaries), len(summaries), dict(summaries)
        self.rows = {id: row for row, id in enumerate(self.ids)}
        sources = np.full(self.size, -1)
        if earlier:
            sources[:] = [earlier.rows[id] if earlier._summaries.get(id) == summaries[id] else -1 for id in self.ids]
        kept = int((sources >= 0).sum())
        self._changes = earlier._changes + max(self.size, earlier.size) - kept if earlier else 0
        if self._changes >= self.size / 5:
            earlier, sources[:], self._changes = None, -1, 0
        packed = np.frombuffer(b"".join(summaries[self.ids[row]] for row in np.flatnonzero(sources < 0)), "<f2")
        new = packed.reshape(-1, BLOCKS * vocabulary.size).astype(np.float32)
        both = np.vstack([new, Mirror(vocabulary)(new)])
        fields = {name: both.take(np.flatnonzero(own), axis=1) for name, own in components(vocabulary).items()}
        if earlier:
            mirrors = np.where(sources < 0, -1, sources + earlier.size)
            self.items: Items = earlier.items.revised(np.concatenate([sources, mirrors]), fields)
            self.shares: Floats = earlier.shares[sources]
            self.shares[sources < 0] = new[:, : vocabulary.size]
        else:
            self.items, self.shares = Items(fields), new[:, : vocabulary.size].copy()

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

    def __init__(
        self, pile: Pile, groups: Mapping[int, list[int]], rejected: Mapping[int, list[int]], aside: list[int]
    ) -> None:
        self.groups, size = list(groups), pile.size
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
        examples = [rows if sided else pile.aligned(rows) for rows, sided in zip(members, self._sided, strict=True)]
        # What does not belong in a group does not belong when mirrored either, unless its sides are apart.
        known = np.concatenate([*members, odd])
        owner = np.repeat(np.arange(len(members) + 1), [*map(len, members), len(odd)])
        cannot = {}
        for column, sided in enumerate(self._sided):
            rows = np.concatenate([known[owner != column], refused[column]])
            cannot[column] = rows if sided else np.concatenate([rows, rows + size])
        learner = HybridLearner().fit(pile.items, dict(enumerate(examples)), cannot)
        self.weights = learner.weights
        self.distances, self._metric = self._either_side(learner.distances), self._either_side(learner.metric)
        usual = self._metric.mean(axis=0).clip(*USUAL_LIMITS)
        self._reach = REACH * (usual / USUAL) ** 1.7 / np.array(list(map(len, members))) ** 0.1
        for column, rows in enumerate(refused):  # what is as far as something turned down is in doubt too
            if len(turned_down := np.concatenate([rows, odd])):
                nearest = np.percentile(self._metric[turned_down, column], 25) + 0.05
                self._reach[column] = min(self._reach[column], nearest)
        for column, group in enumerate(groups):
            self.distances[rejected.get(group, []), column] = np.inf

    def confidence(self, rows: NDArray) -> Floats:
        """(rows, groups): the chance that an episode is near enough to a group, and that no other suits it better."""
        distances, metric = self.distances[rows], self._metric[rows] + 0.05
        allowed = np.isfinite(distances)
        best = np.arange(len(rows)), distances.argmin(axis=1)
        behind = np.subtract(distances, distances[best][:, None], out=np.full_like(metric, np.inf), where=allowed)
        preference = np.exp(-PREFERENCE * behind / metric[best][:, None])
        preference /= np.maximum(preference.sum(axis=1, keepdims=True), 1)
        return preference / (1 + (metric / self._reach) ** STEEPNESS)

    def _either_side(self, distances: Floats) -> Floats:
        own, mirrored = np.split(distances, 2)
        return np.minimum(own, mirrored, out=own.copy(), where=~self._sided)
