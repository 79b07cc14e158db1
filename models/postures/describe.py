"""Plain words for a descriptor: what sets it apart from other activities, or from one in particular."""

import math
import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from .vocabulary import FeatureGroup, Vocabulary

_DETAILS = 4
_PLANTED = 1.3  # of the 2 that both feet have when they are still
_PLURALS = {"hand": "hands", "elbow": "elbows", "forearm": "forearms", "arm": "arms", "knee": "knees",
            "thigh": "thighs", "foot": "feet"}  # fmt: skip


class _Phrase(NamedTuple):
    score: float
    words: str
    limb: tuple[str, str | None]
    motion: bool


class _Table:
    """What wording needs of a vocabulary, as arrays: descriptions are made between frames, so they must be quick."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        groups = vocabulary.groups
        steps = [_steps_from_idle(group) for group in groups]
        self.own = [slice(*ends) for ends in pairwise([*vocabulary.firsts.tolist(), None])]
        self.pulls = np.concatenate(steps) ** 0.8
        self.salience = np.array([group.salience for group in groups])
        self.gains = self.salience / np.array([max(*own, 1) for own in steps]) ** 0.6
        self.spoken = np.array([bool(g.declared_as) or not g.measure.stance for g in groups])
        self.kinds = [((g.measure.part, g.measure.side), g.measure.motion) for g in groups]
        self.rests = [own.index(0) if 0 in own else 0 for own in steps]
        self.usual = (np.concatenate(steps) == 0).astype(float)


_table = lru_cache(maxsize=8)(_Table)


def describe(vocabulary: Vocabulary, cumulative: Floats, others: Floats | None = None) -> str:
    """Such as "sitting, right hand at the head, barely moving". What `others` have too is less worth saying."""
    table, relevances = _table(vocabulary), vocabulary.relevances(cumulative)
    relevance = dict(zip(vocabulary.features, relevances.tolist(), strict=True))
    stance = _stance(relevance)
    if flat := bool(vocabulary.is_flat(cumulative)):
        relevances = vocabulary.relevances(vocabulary.stated(cumulative))
        if stance == "standing" and relevance["left foot still"] + relevance["right foot still"] < _PLANTED:
            stance = "upright"  # someone who walks toward the camera hardly travels in the picture
    pulls = relevances * table.pulls  # the farther from idle, the more a feature says
    totals = np.add.reduceat(pulls, vocabulary.firsts)
    scores = (totals * table.gains * (0.7 + _gaps(vocabulary, cumulative, others))).tolist()
    phrases = []
    for index in ((totals > 0.3) & table.spoken).nonzero()[0].tolist():
        group, (limb, motion) = vocabulary.groups[index], table.kinds[index]
        if stance != "lying" or motion or group.declared_as:  # poses are worded for someone upright
            rest = table.rests[index] if motion and not group.declared_as else 0
            if words := _remark(group, pulls[table.own[index]].tolist(), rest):
                phrases.append(_Phrase(scores[index], words, limb, motion))
    stillness = [relevance[name] for name in ("left hand still", "right hand still", "keeping height")]
    if flat:
        phrases = [phrase._replace(words=_without_depth(phrase.words)) for phrase in phrases]
    unseen = all(map(math.isnan, stillness))
    calm = not unseen and not any(value < 0.7 for value in stillness)
    words = [
        stance,
        *_chosen(phrases, _DETAILS),
        "barely moving" if calm and stance not in ("walking", "upright") else "",
    ]
    return ", ".join(filter(None, words)) or ("too little seen" if unseen else "arms down")


def contrast(vocabulary: Vocabulary, cumulative: Floats, other: Floats) -> str:
    """How one descriptor differs from another, such as "right hand raised instead of down"."""
    flat = vocabulary.is_flat(cumulative) or vocabulary.is_flat(other)
    cumulative, other = vocabulary.stated(cumulative), vocabulary.stated(other)
    table, gaps = _table(vocabulary), _gaps(vocabulary, cumulative, other)
    gains = (vocabulary.relevances(cumulative) - vocabulary.relevances(other)).tolist()
    scores, phrases = (table.salience * gaps).tolist(), []
    for index in gaps.nonzero()[0].tolist():
        features, own = vocabulary.groups[index].features, gains[table.own[index]]
        more, less = features[own.index(max(own))], features[own.index(min(own))]
        if more != less:
            phrases.append(_Phrase(scores[index], _instead(more, less), *table.kinds[index]))
    words = ", ".join(_chosen(phrases, 2, least=0.02)) or "only slightly different"
    return _without_depth(words) if flat else words


def telling(vocabulary: Vocabulary, cumulative: Floats, others: Floats | None, count: int = 8) -> dict[str, float]:
    """The features that most set a descriptor apart, one from a group, with their relevance."""
    table, relevances = _table(vocabulary), np.nan_to_num(vocabulary.relevances(vocabulary.stated(cumulative)))
    usual = table.usual
    if others is not None:
        usual = (usual + 2 * np.nan_to_num(vocabulary.relevances(others))) / 3
    salience = table.salience[vocabulary.group_of_feature]
    best: dict[int, int] = {}
    for feature in np.argsort(salience * (usual - relevances), kind="stable").tolist():
        if relevances[feature] > 0.1:
            best.setdefault(int(vocabulary.group_of_feature[feature]), feature)
    worded = _without_depth if vocabulary.is_flat(cumulative) else str
    return {worded(vocabulary.features[f]): round(float(relevances[f]), 3) for f in list(best.values())[:count]}


def _without_depth(words: str) -> str:
    """A picture does not tell whether a hand is before the body or behind it."""
    return words.replace("before the body", "inward")


def _gaps(vocabulary: Vocabulary, cumulative: Floats, other: Floats | None) -> NDArray[np.float64]:
    """For each group, how far apart two descriptors are, from 0 to 1."""
    apart = np.full(len(cumulative), 0.15) if other is None else np.fmax(np.abs(cumulative - other), 0)
    return np.tanh(np.bincount(vocabulary.group_of_cut, apart) / 1.5)


def _stance(relevance: dict[str, float]) -> str:
    if relevance["lying"] > 0.5:
        return "lying" if relevance["hips near the floor"] > 0.3 else "bent double"
    low = relevance["hips near the floor"] + relevance["sitting"]
    if low > 0.6 and relevance["keeping height"] > 0.6:
        return "sitting"
    if low + relevance["half crouching"] > 0.45 and low > 0.15:
        return "crouching"
    if relevance["walking"] + relevance["walking slowly"] > 0.45:
        return "walking"
    return "" if math.isnan(low) else "standing"


def _steps_from_idle(group: FeatureGroup) -> list[int]:
    idle = [i for i, name in enumerate(group.features) if name in group.idle]
    return [min((abs(i - j) for j in idle), default=1) for i in range(len(group.features))]


def _remark(group: FeatureGroup, pulls: list[float], rest: int) -> str:
    """The one thing to say of a group. Motion to both sides of `rest` is a swing."""
    if rest:
        less, more = sorted((sum(pulls[:rest]), sum(pulls[rest:])))
        if less > 0.5 * more:
            return group.measure.swing
    return group.features[pulls.index(max(pulls))]


@lru_cache(maxsize=4096)
def _instead(more: str, less: str) -> str:
    subject = re.match(r"(left|right) \w+ |hands |head ", more)
    return f"{more} instead of {less.removeprefix(subject[0] if subject else '')}"


def _chosen(phrases: list[_Phrase], count: int, least: float = 0.25) -> list[str]:
    """The best few, poses before motions. Each thing said of a limb makes the next one less worth saying."""
    phrases = _paired(phrases)
    worth, chosen = [phrase.score for phrase in phrases], []
    while phrases and len(chosen) < count and (most := max(worth)) >= least:
        index = worth.index(most)
        chosen.append(best := phrases.pop(index))
        del worth[index]
        for index, phrase in enumerate(phrases):
            if phrase.limb == best.limb and phrase.motion == best.motion:
                worth[index] *= 0.35 if best.motion else 0.55
    return [phrase.words for phrase in sorted(chosen, key=lambda phrase: phrase.motion)]


def _paired(phrases: list[_Phrase]) -> list[_Phrase]:
    """Say "both knees bent" for "left knee bent" and "right knee bent"."""
    by_words = {phrase.words: phrase for phrase in phrases}
    for phrase in phrases:
        if phrase.words.startswith("left ") and (twin := by_words.get("right" + phrase.words[4:])):
            part, _, rest = phrase.words[5:].partition(" ")
            if part in _PLURALS and rest:
                del by_words[twin.words]
                score = 1.15 * max(phrase.score, twin.score)
                by_words[phrase.words] = _Phrase(score, f"both {_PLURALS[part]} {rest}", twin.limb, twin.motion)
    return list(by_words.values())
