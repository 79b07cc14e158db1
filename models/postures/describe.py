"""Plain words for a descriptor: what sets it apart from other activities, or from one in particular."""

import re
from typing import NamedTuple

import numpy as np

from ...device.skeleton import Floats
from .vocabulary import Group, Vocabulary

_DETAILS = 4
_SWINGS = {"hand rise": "moving up and down", "hand sweep": "moving side to side", "hand thrust": "moving to and fro"}
_PLURALS = {"hand": "hands", "elbow": "elbows", "forearm": "forearms", "arm": "arms", "knee": "knees",
            "thigh": "thighs", "foot": "feet"}  # fmt: skip
_STANCE_MEASURES = ("hips height", "trunk upright", "body travel")


class _Phrase(NamedTuple):
    score: float
    words: str
    group: Group


def describe(vocabulary: Vocabulary, shares: Floats, others: Floats | None = None) -> str:
    """Such as "sitting, right hand at the head, barely moving". What `others` have too is less worth saying."""
    relevance = dict(zip(vocabulary.features, vocabulary.relevances(shares).tolist(), strict=True))
    gaps = _gaps(vocabulary, shares, others)
    phrases = [
        phrase._replace(score=phrase.score * (0.7 + gap))
        for group, gap in zip(vocabulary.groups, gaps, strict=True)
        if (group.declared_as or group.measure not in _STANCE_MEASURES) and (phrase := _remark(group, relevance))
    ]
    stillness = [relevance[name] for name in ("left hand still", "right hand still", "keeping height")]
    calm = not any(value < 0.7 for value in stillness) and not np.isnan(stillness).all()
    stance = _stance(relevance)
    if stance == "lying":  # poses are worded for someone upright
        phrases = [phrase for phrase in phrases if phrase.group.motion or phrase.group.declared_as]
    words = [stance, *_chosen(phrases, _DETAILS), "barely moving" if calm and stance != "walking" else ""]
    return ", ".join(filter(None, words)) or ("too little seen" if np.isnan(stillness).all() else "arms down")


def contrast(vocabulary: Vocabulary, shares: Floats, other: Floats) -> str:
    """How one descriptor differs from another, such as "right hand raised instead of down"."""
    gain = np.nan_to_num(vocabulary.relevances(shares) - vocabulary.relevances(other))
    phrases = []
    for index, (group, gap) in enumerate(zip(vocabulary.groups, _gaps(vocabulary, shares, other), strict=True)):
        own = gain[vocabulary.group_of_feature == index]
        more, less = group.features[own.argmax()], group.features[own.argmin()]
        subject = re.match(r"((left|right) \w+ |hands |head )?", more)
        if more != less:
            less = less.removeprefix(subject[0] if subject else "")
            phrases.append(_Phrase(group.salience * gap, f"{more} instead of {less}", group))
    return ", ".join(_chosen(phrases, 2, least=0.02)) or "only slightly different"


def telling(vocabulary: Vocabulary, shares: Floats, others: Floats | None, count: int = 8) -> dict[str, float]:
    """The features that most set a descriptor apart, one from a group, with their relevance."""
    relevances = np.nan_to_num(vocabulary.relevances(shares))
    usual = np.array([name in group.idle for group in vocabulary.groups for name in group.features], float)
    if others is not None:
        usual = (usual + 2 * np.nan_to_num(vocabulary.relevances(others))) / 3
    salience = np.array([group.salience for group in vocabulary.groups])[vocabulary.group_of_feature]
    best: dict[int, int] = {}
    for feature in np.argsort(salience * (usual - relevances), kind="stable").tolist():
        if relevances[feature] > 0.1:
            best.setdefault(int(vocabulary.group_of_feature[feature]), feature)
    return {vocabulary.features[f]: round(float(relevances[f]), 3) for f in list(best.values())[:count]}


def _gaps(vocabulary: Vocabulary, shares: Floats, other: Floats | None) -> list[float]:
    """For each group, how far apart two descriptors are, from 0 to 1."""
    apart = np.full(len(shares), 0.15) if other is None else np.nan_to_num(np.abs(shares - other))
    return np.tanh(np.bincount(vocabulary.group_of_share, apart) / 1.5).tolist()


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
    return "" if np.isnan(low) else "standing"


def _remark(group: Group, relevance: dict[str, float]) -> _Phrase | None:
    """The one thing to say of a group, if it is often enough away from idle. The farther away, the more it says."""
    idle = [i for i, name in enumerate(group.features) if name in group.idle]
    values = [relevance[name] for name in group.features]
    steps = [min((abs(i - j) for j in idle), default=1) for i in range(len(values))]
    pull = [value * step**0.8 for value, step in zip(values, steps, strict=True)]
    if not sum(pull) > 0.3:
        return None
    best = max(range(len(pull)), key=pull.__getitem__)
    words, score = group.features[best], group.salience * sum(pull) / max(steps) ** 0.6
    if group.motion and idle and idle[0] > 0 and not group.declared_as:
        less, more = sorted((sum(pull[: idle[0]]), sum(pull[idle[0] :])))
        if less > 0.5 * more:
            swing = _SWINGS.get(group.measure.partition(" ")[2])
            words = f"{group.side} hand {swing}" if swing else "going up and down" if "rise" in group.measure else ""
    return _Phrase(score, words, group) if words else None


def _chosen(phrases: list[_Phrase], count: int, least: float = 0.25) -> list[str]:
    """The best few, poses before motions. Each thing said of a limb makes the next one less worth saying."""
    phrases = _paired(phrases)
    chosen: list[_Phrase] = []

    def worth(phrase: _Phrase) -> float:
        kind = (phrase.group.part, phrase.group.side, phrase.group.motion)
        said = sum((c.group.part, c.group.side, c.group.motion) == kind for c in chosen)
        return phrase.score * (0.35 if phrase.group.motion else 0.55) ** said

    while phrases and len(chosen) < count and worth(best := max(phrases, key=worth)) >= least:
        chosen.append(best)
        phrases.remove(best)
    return [phrase.words for phrase in sorted(chosen, key=lambda phrase: phrase.group.motion)]


def _paired(phrases: list[_Phrase]) -> list[_Phrase]:
    """Say "both knees bent" for "left knee bent" and "right knee bent"."""
    by_words = {phrase.words: phrase for phrase in phrases}
    for phrase in phrases:
        match = re.fullmatch(r"left (\w+) (.*)", phrase.words)
        if match and match[1] in _PLURALS and (twin := by_words.pop(f"right {match[1]} {match[2]}", None)):
            words = f"both {_PLURALS[match[1]]} {match[2]}"
            by_words[phrase.words] = _Phrase(1.15 * max(phrase.score, twin.score), words, twin.group)
    return list(by_words.values())
