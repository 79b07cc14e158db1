"""Suggestions and searches over a model's episodes, from their summaries."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ...device.skeleton import Floats, InputError
from ..catalog.records import EpisodeRecord
from ..catalog.titles import title_of
from ..postures.describe import describe
from ..postures.vocabulary import Vocabulary
from .ranking import SAMPLE, Pile, Ranking, sample_of
from .searching import MATCH, EpisodeSearch
from .source import Fetch, SummarySource

Card = dict[str, Any]

LIKELY_GROUPS = 3


class Sorter:
    """Answers from what `update` has told it, and learns again only when asked after a change.

    A search fetches the summaries that it needs, and lets them go. Suggestions measure every episode after each
    placement, so from the first of those on it keeps them.
    """

    def __init__(self, vocabulary: Vocabulary, fetch: Fetch) -> None:
        self._vocabulary, self._fetch = vocabulary, fetch
        self.clear()

    def clear(self) -> None:
        self._episodes: dict[int, EpisodeRecord] = {}  # the most lately changed come last
        self._source = SummarySource(self._vocabulary, self._fetch)
        self._names: dict[int, str] = {}
        self._ranking: Ranking | None = None
        self._examples: dict[int, list[int]] = {}
        self._unranked, self._taught = 0, False  # since the ranking was learned: how many episodes, and if any teaches
        self._sample: Pile | None = None
        self._changes = 0  # of episodes, since the sample was taken

    def update(self, episodes: list[EpisodeRecord], removed: list[int], names: dict[int, str]) -> None:
        """Take in new or changed episodes, the ids of those that are gone, and the names of all groups."""
        changed = {episode.id: episode for episode in episodes}
        for id in [*removed, *changed]:
            if old := self._episodes.pop(id, None):
                self._taught |= old.taught or changed.get(id, old).seconds != old.seconds  # an erasure has cut it
        self._source.forget([*removed, *changed])
        self._episodes |= changed
        self._changes += len(removed) + len(episodes)
        self._unranked += len(removed) + len(episodes)
        self._taught |= any(episode.taught for episode in episodes) or names.keys() != self._names.keys()
        self._names = dict(names)

    def suggest(self, group: int | None, count: int) -> dict[str, Any]:
        """The unsorted episodes that best fit one group, or each."""
        self._source.keep = True
        ranking, groups, unsorted = self._ranked(), [], self._unsorted()
        apart = dict(zip(ranking.groups, ranking.distances(unsorted).T, strict=True)) if ranking else {}
        chosen: dict[int, dict[int, float]] = {}  # for each group, the confidence of each episode
        for cluster in sorted(self._names.keys() if group is None else self._names.keys() & {group}):
            chosen[cluster] = {}
            if ranking and cluster in apart:
                distances = apart[cluster]
                every = np.arange(len(distances))
                best = np.argpartition(distances, count)[:count] if count < len(every) else every
                best = best[np.isfinite(distances[best])]
                ids = [unsorted[n] for n in best[np.argsort(distances[best], kind="stable")]]
                sure = ranking.confidence(ids)[:, ranking.groups.index(cluster)].tolist()
                chosen[cluster] = dict(zip(ids, sure, strict=True))
        known = self._cards(list({id for own in chosen.values() for id in own}))
        for cluster, own in chosen.items():
            cards = [known[id] | {"confidence": round(sure, 3)} for id, sure in own.items() if id in known]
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
        ids = self._unsorted()
        sure = np.where(np.isfinite(ranking.distances(ids)), ranking.confidence(ids), -1)
        return {
            id: ranking.groups[column]
            for id, column, best in zip(ids, sure.argmax(axis=1), sure.max(axis=1), strict=True)
            if best >= confidence and group in (None, ranking.groups[column])
        }

    def search(self, query: Mapping[str, Any], offset: int, count: int, likely: bool = True) -> dict[str, Any]:
        """The episodes that pass every filter: the best match first with `words` or `like`, or else the newest."""
        episodes = _passing(self._episodes.values(), query)
        ids = np.array([episode.id for episode in episodes], int)
        wanted, order = np.ones(len(ids), bool), [-ids, [-episode.utc for episode in episodes]]
        if words := (query.get("words") or "").strip():
            fit = self._fit(words, episodes)
            wanted = fit >= MATCH
            order.append(-fit)
        if (like := query.get("like")) is not None:
            order.append(np.where(ids == like, -1, self._distances_to(like, ids.tolist())))
        rows = np.lexsort(order)
        page = self._cards(ids[rows[wanted[rows]][offset : offset + count]].tolist())
        cards = [card | {"likely": []} for card in page.values()]
        if likely and page and (ranking := self._ranked()):
            for card, sure in zip(cards, ranking.confidence(list(page)), strict=True):
                best = [(ranking.groups[n], float(sure[n])) for n in np.argsort(-sure, kind="stable") if sure[n] > 0]
                card["likely"] = [
                    {"cluster": id, "name": self._names[id], "confidence": round(c, 3)}
                    for id, c in best[:LIKELY_GROUPS]
                ]
        return {"total": int(wanted.sum()), "episodes": cards}

    def smaller_half(self, cluster: int) -> list[int]:
        """The smaller part of the best two-way split of a cluster's episodes, by 2-means."""
        ids = sorted(id for id, episode in self._episodes.items() if episode.cluster == cluster)
        if len(ids) < 2:
            raise InputError(f"it takes two stored episodes to split an activity, and this one has {len(ids)}")
        piles = self._base().others(self._source, ids)
        points = np.vstack([pile.items.features[: pile.size] for pile in piles])
        if (points == points[0]).all():
            raise InputError("this activity's episodes are all alike; say which to split off")
        from sklearn.cluster import KMeans

        second = KMeans(2, n_init=5, random_state=0).fit_predict(points) == 1  # pyright: ignore[reportArgumentType]
        halves = np.array(ids)[second].tolist(), np.array(ids)[~second].tolist()
        return min(halves, key=lambda half: (len(half), -half[0]))

    def _fit(self, words: str, episodes: list[EpisodeRecord]) -> Floats:
        seen = {episode.cluster for episode in self._episodes.values() if episode.cluster is not None}
        titles = {id: title_of(id, self._names.get(id)) for id in seen | self._names.keys()}
        search, fits = EpisodeSearch(self._vocabulary, words, titles), [np.zeros(0, np.float32)]
        for ids, summaries in self._source.in_parts([episode.id for episode in episodes]):
            clusters = np.array([self._episodes[id].cluster or 0 for id in ids])
            fits.append(search.fit(self._shares(summaries), clusters))
        return np.concatenate(fits, dtype=np.float32)

    def _distances_to(self, like: int, ids: list[int]) -> Floats:
        if like not in self._episodes:
            raise InputError(f"episode {like}: no such episode is stored")
        base = self._base()
        [one], piles = base.others(self._source, [like]), base.others(self._source, ids)
        return np.concatenate([np.zeros(0, np.float32), *(pile.distances_to(one) for pile in piles)])

    def _base(self) -> Pile:
        """What stands for all episodes. Of many, it is taken anew only once a fifth have changed."""
        stale = self._changes > (len(self._episodes) / 5 if len(self._episodes) > SAMPLE else 0)
        if self._sample is None or stale:
            self._sample, self._changes = Pile(self._vocabulary, self._source.of(sample_of(self._episodes))), 0
        return self._sample

    def _shares(self, summaries: list[bytes]) -> Floats:
        """The first block of each summary: the mean of each cut."""
        size = self._vocabulary.size
        packed = b"".join(summary[: 2 * size] for summary in summaries)
        return np.frombuffer(packed, "<f2").reshape(-1, size).astype(np.float32)

    def _unsorted(self) -> list[int]:
        return sorted(id for id, episode in self._episodes.items() if not episode.placed)

    def _ranked(self) -> Ranking | None:
        """It is learned again after a person's word, or once a fifth of the episodes have changed."""
        if self._taught or self._unranked > len(self._episodes) / 5:
            placed, rejected, self._ranking = defaultdict(list), defaultdict(list), None
            for id, episode in self._episodes.items():
                if episode.placed:
                    placed[episode.cluster].append(id)
                for group in episode.rejected:
                    rejected[group].append(id)
            self._examples = {group: placed[group] for group in sorted(self._names) if group in placed}
            if self._examples:
                known = self._examples, rejected, placed[None]
                self._ranking = Ranking(self._base(), self._source, sample_of(self._episodes), *known)
            self._unranked, self._taught = 0, False
        return self._ranking

    def _cards(self, ids: list[int]) -> dict[int, Card]:
        """Of those that have not just gone."""
        found = zip(ids, self._source.of(ids), strict=True)
        return {id: self._card(id, summary) for id, summary in found if id not in self._source.gone}

    def _card(self, id: int, summary: bytes) -> Card:
        episode = self._episodes[id]
        name = self._names.get(episode.cluster or 0)
        return {
            "id": episode.id, "cluster": episode.cluster, "name": name,
            "title": None if episode.cluster is None else title_of(episode.cluster, name),
            "state": _state(episode), "rejected": list(episode.rejected), "sensor": episode.sensor,
            "body": episode.body, "utc": episode.utc, "start": episode.start, "seconds": episode.seconds,
            "description": _described(self._vocabulary, summary[: 2 * self._vocabulary.size]),
        }  # fmt: skip


@lru_cache(maxsize=1024)  # most suggestions stay from one placement to the next
def _described(vocabulary: Vocabulary, shares: bytes) -> str:
    return describe(vocabulary, np.frombuffer(shares, "<f2").astype(np.float32))


def _state(episode: EpisodeRecord) -> str:
    return "unsorted" if not episode.placed else "aside" if episode.cluster is None else "placed"


def _passing(episodes: Iterable[EpisodeRecord], query: Mapping[str, Any]) -> list[EpisodeRecord]:
    since, until, cluster, state, ids = map(query.get, ("since", "until", "cluster", "state", "ids"))
    chosen = None if ids is None else set(ids)
    return [
        episode for episode in episodes
        if (since is None or episode.utc + episode.seconds >= since) and (until is None or episode.utc <= until)
        and cluster in (None, episode.cluster) and state in (None, _state(episode))
        and (chosen is None or episode.id in chosen)
    ]  # fmt: skip


def _in_words(weights: Mapping[str, float]) -> str | None:
    """Nothing until the examples have made the weights differ."""
    if len(set(weights.values())) < 2:
        return None
    first, second, *_ = sorted(weights, key=weights.__getitem__, reverse=True)
    return f"you sort mostly by {first}" + (f" and {second}" if weights[second] > 0.75 * weights[first] else "")
