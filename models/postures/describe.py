"""Plain words for a descriptor: what sets it apart from other activities, or from one in particular."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from .reading import STANCES, WORTH_SAYING, Reading, reader_of
from .vocabulary import Vocabulary

CALM, UNSEEN, PLAIN = "barely moving", "too little seen", "arms down"
_DETAILS = 4
_CLEAR = 0.2  # the least relevance of a feature that is set against another
_PLURALS = {"hand": "hands", "elbow": "elbows", "forearm": "forearms", "arm": "arms", "knee": "knees",
            "thigh": "thighs", "foot": "feet"}  # fmt: skip


class _Phrase(NamedTuple):
    score: float
    words: str
    limb: tuple[str, str | None]
    motion: bool


def describe(vocabulary: Vocabulary, cumulative: Floats, others: Floats | None = None) -> str:
    """Such as "sitting, right hand at the head, barely moving". What `others` have too is less worth saying."""
    reader = reader_of(vocabulary)
    reading = _read(vocabulary, cumulative)
    stance, scores = STANCES[reading.stance], (reading.worth * (0.7 + _gaps(vocabulary, cumulative, others))).tolist()
    wordings, phrases = _wordings(vocabulary, reading), []
    for index in reading.worth.nonzero()[0].tolist():
        limb, motion = reader.kinds[index]
        if stance != "lying" or motion or vocabulary.groups[index].declared_as:  # poses are worded for someone upright
            phrases.append(_Phrase(scores[index], wordings[index], limb, motion))
    words = ", ".join(filter(None, [stance, *_chosen(phrases, _DETAILS), CALM if reading.calm else ""]))
    words = without_depth(words) if vocabulary.is_flat(cumulative) else words
    return words or (UNSEEN if reading.unseen else PLAIN)


def contrast(vocabulary: Vocabulary, cumulative: Floats, other: Floats) -> str:
    """How one descriptor differs from another, such as "right hand raised instead of down"."""
    reader = reader_of(vocabulary)
    own, others = (_wordings(vocabulary, _read(vocabulary, each), _CLEAR) for each in (cumulative, other))
    scores = (reader.salience * _gaps(vocabulary, vocabulary.stated(cumulative), vocabulary.stated(other))).tolist()
    phrases = [
        _Phrase(score, _instead(more, less), *kind)
        for score, more, less, kind in zip(scores, own, others, reader.kinds, strict=True)
        if more and less and more != less
    ]
    words = ", ".join(_chosen(phrases, 2, least=0.02)) or "only slightly different"
    return without_depth(words) if vocabulary.is_flat(cumulative) or vocabulary.is_flat(other) else words


def telling(vocabulary: Vocabulary, cumulative: Floats, others: Floats | None, count: int = 8) -> dict[str, float]:
    """The features that most set a descriptor apart, one from a group, with their relevance."""
    reader = reader_of(vocabulary)
    reading, usual = _read(vocabulary, cumulative), reader.usual
    if others is not None:
        usual = (usual + 2 * np.nan_to_num(vocabulary.relevances(others))) / 3
    said, relevances = reading.said[reading.said >= 0], reading.relevances
    said = said[relevances[said] > 0.1]
    order = np.argsort(reader.salience[vocabulary.group_of_feature[said]] * (usual - relevances)[said], kind="stable")
    worded = without_depth if vocabulary.is_flat(cumulative) else str
    return {worded(vocabulary.features[f]): round(float(relevances[f]), 3) for f in said[order[:count]].tolist()}


def _read(vocabulary: Vocabulary, cumulative: Floats) -> Reading:
    """A list of activities reads each about four times, and most have not changed since the last list."""
    return _read_packed(vocabulary, np.asarray(cumulative, np.float32).tobytes())


@lru_cache(maxsize=128)
def _read_packed(vocabulary: Vocabulary, packed: bytes) -> Reading:
    return reader_of(vocabulary).read(np.frombuffer(packed, np.float32))


def _wordings(vocabulary: Vocabulary, reading: Reading, least: float = 0.0) -> list[str]:
    """What is said of each group. That is nothing if it is of little worth and has less relevance than `least`."""
    said = reading.said
    if least:
        said = np.where((reading.relevances[said] >= least) | (reading.worth >= WORTH_SAYING), said, -1)
    wordings = [vocabulary.features[index] if index >= 0 else "" for index in said.tolist()]
    for index in reading.swings.nonzero()[0].tolist():
        wordings[index] = vocabulary.groups[index].measure.swing
    return wordings


def without_depth(words: str) -> str:
    """A picture does not tell whether a hand is before the body or behind it."""
    return words.replace("before the body", "inward")


def _gaps(vocabulary: Vocabulary, cumulative: Floats, other: Floats | None) -> NDArray[np.float64]:
    """For each group, how far apart two descriptors are, from 0 to 1."""
    apart = np.full(len(cumulative), 0.15) if other is None else np.fmax(np.abs(cumulative - other), 0)
    return np.tanh(np.bincount(vocabulary.group_of_cut, apart) / 1.5)


@lru_cache(maxsize=4096)
def _instead(more: str, less: str) -> str:
    subject = re.match(r"(left|right) \w+ |hands |head ", more)
    return f"{more} instead of {less.removeprefix(subject[0] if subject else '')}"


def _chosen(phrases: list[_Phrase], count: int, least: float = WORTH_SAYING) -> list[str]:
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
                score, rest = 1.15 * max(phrase.score, twin.score), rest.replace(" its ", " their ")
                by_words[phrase.words] = _Phrase(score, f"both {_PLURALS[part]} {rest}", twin.limb, twin.motion)
    return list(by_words.values())
