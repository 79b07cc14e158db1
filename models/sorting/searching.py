"""Finds episodes and activities by words such as "sitting, left hand raised", or by an activity's title."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats, InputError
from ..postures.describe import CALM, PLAIN, UNSEEN, without_depth
from ..postures.reading import STANCES, Reading, reader_of
from ..postures.vocabulary import Vocabulary
from .wording import Term, Words, terms_of, words_of

MATCH = 0.25  # the least relevance that counts as a match: roughly, the share of an episode's time
_SAID = 0.5  # what a description can say fits at least this well


class _Wording(NamedTuple):
    """Something that a card can say: a `feature` of a `group`, the group's swing, or something of the whole body."""

    text: str
    group: int = -1
    feature: int = -1

    @property
    def words(self) -> Words:
        """The words of one side are also those of both."""
        own = words_of(self.text)
        return ("both", *own) if own[:1] in (("left",), ("right",)) else own


class EpisodeSearch:
    """An episode matches if its description can say the words, or if they hold for a good part of it."""

    def __init__(self, vocabulary: Vocabulary, text: str, titles: Mapping[int, str]) -> None:
        self._vocabulary, self._wordings = vocabulary, _wordings_of(vocabulary)
        self._terms = terms_of(text, [wording.words for wording in self._wordings], titles)

    def fit(self, shares: Floats, clusters: NDArray) -> Floats:
        """How well each row of mean `shares`, with its cluster, fits all the terms: from MATCH to 1, or else less."""
        reading = reader_of(self._vocabulary).read(shares) if any(term.wordings for term in self._terms) else None
        fits = []
        for term in self._terms:
            fit = np.isin(clusters, list(term.activities)).astype(np.float32)
            if reading and term.wordings:  # an activity may be named like a feature, and then either will do
                fit = np.maximum(fit, 0.99 * self._fit(term, reading))
            fits.append(np.where(fit < MATCH, 1 - fit, 0) if term.negated else fit)
        return np.min(fits, axis=0)

    def _fit(self, term: Term, reading: Reading) -> Floats:
        """On either side, unless one or "both" is named."""
        found = [self._wordings[index] for index in term.wordings]
        extra = {each: len(set(each.words) - term.words - {"left", "right", "both"}) for each in found}
        # "Hand at head" is that feature, not "hand away from the head"; but "hand raised" includes "raised overhead".
        closest = [each for each in found if extra[each] == min(extra.values())]
        sides = defaultdict(list)
        for each in closest:
            side = self._vocabulary.groups[each.group].measure.side if each.group >= 0 else None
            sides[side if "both" in term.words else None].append(self._fit_one(each, found, reading))
        return np.min([np.max(fits, axis=0) for fits in sides.values()], axis=0)

    def _fit_one(self, wording: _Wording, found: list[_Wording], reading: Reading) -> Floats:
        vocabulary, (text, group, feature) = self._vocabulary, wording

        def share(features: list[int]) -> Floats:
            return np.nan_to_num(reading.relevances[:, features]).sum(axis=1)

        def both(pattern: str) -> Floats:
            return np.minimum(*(share([vocabulary.features.index(pattern.format(side))]) for side in ("left", "right")))

        if feature >= 0:
            usual = reader_of(vocabulary).usual
            kin = list({f for _, own, f in found if own == group and f >= 0 and usual[f] == usual[feature]})
            fit = 0.9 * share(kin) + 0.1 * share([feature])
            said = np.isin(reading.said[:, group], kin) & (reading.worth[:, group] > 0)
        elif group >= 0:
            first, size = vocabulary.firsts[group], len(vocabulary.groups[group].features)
            ways = share([*range(first, first + size // 2)]), share([*range(first + size // 2 + 1, first + size)])
            fit, said = np.minimum(*ways), reading.swings[:, group]
        elif text == CALM:
            fit, said = both("{} hand still") * reading.calm, reading.calm
        elif text == UNSEEN:
            fit, said = np.zeros(len(reading.unseen), np.float32), reading.unseen
        elif text == PLAIN:
            fit = both("{} hand down")
            said = (reading.stance == STANCES.index("")) & ~reading.unseen & ~(reading.worth > 0.3).any(axis=1)
        else:
            fit = share([n for n, name in enumerate(vocabulary.features) if name == text])
            said = reading.stance == STANCES.index(text)
        return np.where(said, _SAID + (1 - _SAID) * fit, np.minimum(fit, MATCH + (_SAID - MATCH) * fit))


def activities_saying(vocabulary: Vocabulary, text: str, cards: Mapping[int, tuple[str, str]]) -> set[int]:
    """Those whose title or description says all the words. `cards` has the two for each activity."""
    phrases = {id: [_as_said(each) for each in description.split(", ")] for id, (_, description) in cards.items()}
    # A card never says "not leaning", so that means the cards which do not say "leaning".
    possible = (each.words for each in _wordings_of(vocabulary) if each.text == CALM or "not" not in each.words)
    wordings = list({*possible, *(phrase for own in phrases.values() for phrase in own)})
    try:
        terms = terms_of(text, wordings, {id: title for id, (title, _) in cards.items()})
    except InputError:
        return set()
    found = set(cards)
    for term in terms:
        meant = {wordings[index] for index in term.wordings}
        found = {id for id in found if (id in term.activities or not meant.isdisjoint(phrases[id])) != term.negated}
    return found


def _as_said(phrase: str) -> Words:
    """What is said of both hands is also said of the left one."""
    own = words_of(phrase)
    return ("left", "right", *own) if own[:1] == ("both",) else own


@lru_cache(maxsize=8)
def _wordings_of(vocabulary: Vocabulary) -> list[_Wording]:
    features = [
        _Wording(text, int(vocabulary.group_of_feature[feature]), feature)
        for feature, name in enumerate(vocabulary.features)
        for text in dict.fromkeys((name, without_depth(name)))
    ]
    swinging = np.flatnonzero(reader_of(vocabulary).swinging).tolist()
    swings = [_Wording(vocabulary.groups[group].measure.swing, group) for group in swinging]
    return [*features, *swings, *(_Wording(text) for text in (*STANCES, CALM, UNSEEN, PLAIN) if text)]
