"""The hybrid learner applied to episodes, which may be mirrored, with a confidence for each suggestion."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from ..postures.summaries import BLOCKS, components
from ..postures.vocabulary import Vocabulary
from .assisted import HybridLearner, Items, measured
from .sides import Mirror, sorted_apart, to_turn
from .source import SummarySource

MOST_EXAMPLES = 600  # the latest are learned from, but at least FEWEST_EXAMPLES of each group
FEWEST_EXAMPLES = 10
SAMPLE = 1000  # episodes that stand for all in means and principal axes
# Confidence is one half at a group's reach: REACH if the pile's mean distance from it is USUAL, and more if that is.
REACH, USUAL, USUAL_LIMITS = 5.8, 20.0, (13.0, 25.0)
STEEPNESS = 4.5
PREFERENCE = 4.3  # for the best group over the next


class Pile:
    """Some episodes' summaries as items: a row for each as it was done, then a row for each mirrored.

    With a `base`, they are measured as its items are.
    """

    def __init__(self, vocabulary: Vocabulary, summaries: Sequence[bytes], base: "Pile | None" = None) -> None:
        self._vocabulary, self.size = vocabulary, len(summaries)
        self._mirror = base._mirror if base else Mirror(vocabulary)
        self._columns = base._columns if base else {k: np.flatnonzero(v) for k, v in components(vocabulary).items()}
        own = np.frombuffer(b"".join(summaries), "<f2").reshape(-1, BLOCKS * vocabulary.size).astype(np.float32)
        both = np.vstack([own, self._mirror(own)])
        fields = {name: both.take(columns, axis=1) for name, columns in self._columns.items()}
        self.items: Items = base.items.alike(fields) if base else Items(fields)

    def alike(self, summaries: Sequence[bytes]) -> "Pile":
        return Pile(self._vocabulary, summaries, self)

    def others(self, source: SummarySource, ids: Sequence[int]) -> Iterator["Pile"]:
        """A few at a time."""
        return (self.alike(summaries) for _, summaries in source.in_parts(ids))

    def sides(self, rows: NDArray) -> tuple[Floats, Floats]:
        return self.items.features[rows], self.items.features[rows + self.size]

    def aligned(self, rows: NDArray) -> NDArray:
        """These rows or their mirror images, all on the same side."""
        return rows + self.size * to_turn(*self.sides(rows))

    def distances_to(self, one: "Pile") -> Floats:
        """Squared, from each episode or its mirror image to the first of another pile."""
        squares, features = self.items.squares.sum(axis=1), self.items.features
        apart = squares + one.items.squares[0].sum() - 2 * (features @ one.items.features[0])
        return apart.reshape(2, -1).min(axis=0)


def sample_of(ids: Iterable[int]) -> list[int]:
    """All of a few, or else SAMPLE of them, evenly through time."""
    ordered = sorted(ids)
    return [ordered[n] for n in np.linspace(0, len(ordered) - 1, min(SAMPLE, len(ordered))).round().astype(int)]


class Ranking:
    """How well episodes fit each of `groups`, all of which have examples.

    It learns from the examples and a `sample` of all episodes, and measures any episode when it is first asked to.
    The means and the principal axes are those of the `base`.
    """

    def __init__(
        self, base: Pile, source: SummarySource, sample: list[int], groups: Mapping[int, list[int]],
        rejected: Mapping[int, list[int]], aside: list[int],
    ) -> None:  # fmt: skip
        self.groups, self._base, self._source = list(groups), base, source
        self._rejected = [np.array(rejected.get(group, []), int) for group in groups]
        most = max(MOST_EXAMPLES // len(groups), FEWEST_EXAMPLES)
        lists = [own[-most:] for own in (*groups.values(), *self._rejected)] + [aside[-MOST_EXAMPLES // 3 :]]
        ids = np.array(sorted({id for own in (sample, *lists) for id in own}), int)
        *chosen, odd = (ids.searchsorted(own) for own in lists)
        members, refused = chosen[: len(groups)], chosen[len(groups) :]
        pile = base.alike(source.of(ids.tolist()))
        centres, mirrors = np.array([np.mean(pile.sides(rows), axis=1) for rows in members]).swapaxes(0, 1)
        features, size = pile.items.features, pile.size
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
        self._learner = learner = HybridLearner().fit(pile.items, dict(enumerate(examples)), cannot)
        self.weights = learner.weights
        self._measured: dict[int, Floats] = {}
        metric = self._keep(ids.tolist(), learner.distances, learner.metric)[:, 1]
        usual = metric[ids.searchsorted(sample)].mean(axis=0).clip(*USUAL_LIMITS)
        self._reach = REACH * (usual / USUAL) ** 1.7 / np.array(list(map(len, members))) ** 0.1
        for column, rows in enumerate(refused):  # what is as far as something turned down is in doubt too
            if len(turned_down := np.concatenate([rows, odd])):
                nearest = np.percentile(metric[turned_down, column], 25) + 0.05
                self._reach[column] = min(self._reach[column], nearest)

    def distances(self, ids: Sequence[int]) -> Floats:
        """(episodes, groups), infinite for a rejected pair."""
        return self._measure(ids)[:, 0]

    def confidence(self, ids: Sequence[int]) -> Floats:
        """(episodes, groups): the chance that an episode is near enough to a group, and that none suits it better."""
        distances, metric = self._measure(ids).swapaxes(0, 1)
        metric += 0.05
        allowed = np.isfinite(distances)
        best = np.arange(len(ids)), distances.argmin(axis=1)
        behind = np.subtract(distances, distances[best][:, None], out=np.full_like(metric, np.inf), where=allowed)
        preference = np.exp(-PREFERENCE * behind / metric[best][:, None])
        preference /= np.maximum(preference.sum(axis=1, keepdims=True), 1)
        return preference / (1 + (metric / self._reach) ** STEEPNESS)

    def _measure(self, ids: Sequence[int]) -> Floats:
        """(episodes, 2, groups): the distances, and the metric alone."""
        new = [id for id in ids if id not in self._measured]
        for pile in self._base.others(self._source, tuple(new)):
            self._keep(new[: pile.size], *measured(self._learner, pile.items))
            del new[: pile.size]
        return np.array([self._measured[id] for id in ids], np.float32).reshape(len(ids), 2, len(self.groups))

    def _keep(self, ids: list[int], distances: Floats, metric: Floats) -> Floats:
        both = np.stack([self._either_side(distances), self._either_side(metric)], axis=1, dtype=np.float32)
        for column, rejected in enumerate(self._rejected):
            if len(rejected):
                both[np.isin(ids, rejected), 0, column] = np.inf
        self._measured.update(zip(ids, both, strict=True))
        return both

    def _either_side(self, distances: Floats) -> Floats:
        own, mirrored = np.split(distances, 2)
        return np.minimum(own, mirrored, out=own.copy(), where=~self._sided)
