"""Suggestions and searches over a model's episodes, from their summaries."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import InputError
from ..catalog.records import EpisodeRecord
from ..postures.describe import describe
from ..postures.vocabulary import Vocabulary
from .ranking import Pile, Ranking
from .searching import MATCH, match

Card = dict[str, Any]

LIKELY_GROUPS = 3


class Sorter:
    """Answers from what `update` has told it, and learns again only when asked after a change."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._episodes: dict[int, EpisodeRecord] = {}  # the most lately changed come last
        self._summaries: dict[int, bytes] = {}
        self._descriptions: dict[int, str] = {}
        self._names: dict[int, str] = {}
        self._pile: Pile | None = None
        self._ranking: Ranking | None = None
        self._pile_due = self._ranking_due = True
        self._examples: dict[int, list[int]] = {}
        self._unsorted = np.zeros(0, int)

    def update(
        self, episodes: list[EpisodeRecord], summaries: dict[int, bytes], removed: list[int], names: dict[int, str]
    ) -> None:
        """Take in new or changed episodes, the ids of those that are gone, and the names of all groups."""
        for id in removed:
            self._pile_due |= self._episodes.pop(id, None) is not None
            self._summaries.pop(id, None)
            self._descriptions.pop(id, None)
        for episode in episodes:
            self._episodes.pop(episode.id, None)
            self._episodes[episode.id] = episode
            if self._summaries.get(episode.id) != summaries[episode.id]:
                self._summaries[episode.id], self._pile_due = summaries[episode.id], True
                self._descriptions.pop(episode.id, None)
        self._ranking_due |= self._pile_due or bool(episodes) or names.keys() != self._names.keys()
        self._names = dict(names)

    def suggest(self, group: int | None, count: int) -> dict[str, Any]:
        """The unsorted episodes that best fit one group, or each."""
        ranking, groups = self._ranked(), []
        for cluster in sorted(self._names.keys() if group is None else self._names.keys() & {group}):
            cards = []
            if ranking and cluster in ranking.groups:
                column = ranking.groups.index(cluster)
                distances = ranking.distances[self._unsorted, column]
                every = np.arange(len(distances))
                best = np.argpartition(distances, count)[:count] if count < len(every) else every
                best = best[np.isfinite(distances[best])]
                rows = self._unsorted[best[np.argsort(distances[best], kind="stable")]]
                sure = ranking.confidence(rows)[:, column].tolist()
                cards = [self._card(row) | {"confidence": round(c, 3)} for row, c in zip(rows, sure, strict=True)]
                cards.sort(key=lambda card: -card["confidence"])
            examples = len(self._examples.get(cluster, ()))
            groups.append({"cluster": cluster, "name": self._names[cluster], "examples": examples, "episodes": cards})
        weights = ranking.weights if ranking else {}
        return {
            "groups": groups,
            "sorted_by": _in_words(weights),
            "weights": {name: round(share, 3) for name, share in weights.items()},
        }

    def confident(self, group: int | None, confidence: float) -> dict[int, int]:
        """The likeliest group of each unsorted episode, where it is at least this sure."""
        if not (ranking := self._ranked()):
            return {}
        rows = self._unsorted[np.isfinite(ranking.distances[self._unsorted]).any(axis=1)]
        sure = np.where(np.isfinite(ranking.distances[rows]), ranking.confidence(rows), -1)
        return {
            self._piled().ids[row]: ranking.groups[column]
            for row, column, best in zip(rows, sure.argmax(axis=1), sure.max(axis=1), strict=True)
            if best >= confidence and group in (None, ranking.groups[column])
        }

    def search(self, query: Mapping[str, Any], offset: int, count: int) -> dict[str, Any]:
        """The episodes that pass every filter: the best match first with `words` or `like`, or else the newest."""
        ranking, pile = self._ranked(), self._piled()
        episodes = [self._episodes[id] for id in pile.ids]
        wanted, order = _passing(episodes, query), [-np.arange(pile.size), [-episode.utc for episode in episodes]]
        if words := (query.get("words") or "").strip():
            clusters = np.array([episode.cluster or 0 for episode in episodes])
            named = {name: clusters == id for id, name in self._names.items()}
            fit = match(self._vocabulary, words, pile.shares, named)
            wanted &= fit >= MATCH
            order.append(-fit)
        if (like := query.get("like")) is not None:
            if like not in pile.rows:
                raise InputError(f"episode {like}: no such episode is stored")
            order.append(pile.distances_to(pile.rows[like]))
        rows = np.lexsort(order)
        page = rows[wanted[rows]][offset : offset + count]
        cards = [self._card(row) | {"likely": []} for row in page]
        if ranking:
            for card, sure in zip(cards, ranking.confidence(page), strict=True):
                best = [(ranking.groups[n], float(sure[n])) for n in np.argsort(-sure, kind="stable") if sure[n] > 0]
                card["likely"] = [
                    {"cluster": id, "name": self._names[id], "confidence": round(c, 3)}
                    for id, c in best[:LIKELY_GROUPS]
                ]
        return {"total": int(wanted.sum()), "episodes": cards}

    def smaller_half(self, cluster: int) -> list[int]:
        """The smaller part of the best two-way split of a cluster's episodes, by 2-means."""
        pile = self._piled()
        rows = np.array([row for row, id in enumerate(pile.ids) if self._episodes[id].cluster == cluster], int)
        if len(rows) < 2:
            raise InputError(f"cluster {cluster}: a split takes two stored episodes, and it has {len(rows)}")
        points = pile.sides(rows)[0]
        if (points == points[0]).all():
            raise InputError(f"cluster {cluster}: its episodes are all alike; say which to split off")
        from sklearn.cluster import KMeans

        second = KMeans(2, n_init=5, random_state=0).fit_predict(points) == 1  # pyright: ignore[reportArgumentType]
        return [pile.ids[row] for row in min(rows[second], rows[~second], key=lambda half: (len(half), -half[0]))]

    def _piled(self) -> Pile:
        if self._pile is None or self._pile_due:
            self._pile, self._pile_due = Pile(self._vocabulary, self._summaries, self._pile), False
        return self._pile

    def _ranked(self) -> Ranking | None:
        if self._ranking_due:
            pile, placed, rejected = self._piled(), defaultdict(list), defaultdict(list)
            unsorted = np.ones(pile.size, bool)
            for id, episode in self._episodes.items():
                if episode.placed:
                    placed[episode.cluster].append(pile.rows[id])
                    unsorted[pile.rows[id]] = False
                for group in episode.rejected:
                    rejected[group].append(pile.rows[id])
            self._unsorted = np.flatnonzero(unsorted)
            self._examples = {group: placed[group] for group in sorted(self._names) if group in placed}
            self._ranking = Ranking(pile, self._examples, rejected, placed[None]) if self._examples else None
            self._ranking_due = False
        return self._ranking

    def _card(self, row: int) -> Card:
        episode = self._episodes[self._piled().ids[row]]
        if episode.id not in self._descriptions:
            self._descriptions[episode.id] = describe(self._vocabulary, self._piled().shares[row])
        return {
            "id": episode.id, "cluster": episode.cluster, "name": self._names.get(episode.cluster or 0),
            "state": _state(episode), "rejected": list(episode.rejected), "sensor": episode.sensor,
            "body": episode.body, "utc": episode.utc, "start": episode.start, "seconds": episode.seconds,
            "description": self._descriptions[episode.id],
        }  # fmt: skip


def _state(episode: EpisodeRecord) -> str:
    return "unsorted" if not episode.placed else "aside" if episode.cluster is None else "placed"


def _passing(episodes: list[EpisodeRecord], query: Mapping[str, Any]) -> NDArray[np.bool_]:
    since, until, cluster, state, ids = map(query.get, ("since", "until", "cluster", "state", "ids"))
    chosen = None if ids is None else set(ids)
    return np.array([
        (since is None or episode.utc + episode.seconds >= since) and (until is None or episode.utc <= until)
        and cluster in (None, episode.cluster) and state in (None, _state(episode))
        and (chosen is None or episode.id in chosen)
        for episode in episodes
    ], bool)  # fmt: skip


def _in_words(weights: Mapping[str, float]) -> str | None:
    """Nothing until the examples have made the weights differ."""
    if len(set(weights.values())) < 2:
        return None
    first, second, *_ = sorted(weights, key=weights.__getitem__, reverse=True)
    return f"you sort mostly by {first}" + (f" and {second}" if weights[second] > 0.75 * weights[first] else "")
