"""Finds episodes by words such as "sitting, left hand raised", which name features of the vocabulary."""

import difflib
import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...device.names import folded, tidy
from ...device.skeleton import Floats, InputError
from ..postures.vocabulary import Vocabulary

MATCH = 0.25  # the least relevance that counts as a match: roughly, the share of an episode's time

_FILLERS = {"a", "an", "the", "is", "are", "their", "his", "her", "one", "someone", "person", "at", "to", "on", "of"}
_SYNONYMS = {
    "feet": "foot", "leg": "foot", "legs": "foot", "hands": "hand", "arms": "arm", "elbows": "elbow", "knees": "knee",
    "forearms": "forearm", "thighs": "thigh", "shoulders": "shoulder", "face": "head", "seated": "sitting",
    "sit": "sitting", "stand": "standing", "walk": "walking", "lie": "lying", "lean": "leaning", "raise": "raised",
    "raising": "raised", "quickly": "fast",
}  # fmt: skip
# Wordings that descriptions or people use, but no single feature has.
_PHRASES = {
    "barely moving": "both hands still", "arms down": "both hands down", "bent double": "lying",
    "moving up and down": "rising, {} lowering", "going up and down": "going up, going down",
    "moving side to side": "moving in, {} moving out", "moving to and fro": "pushing forward, {} pulling back",
}  # fmt: skip


def match(
    vocabulary: Vocabulary, words: str, shares: Floats, named: Mapping[str, NDArray[np.bool_]]
) -> NDArray[np.float32]:
    """How well each row of mean `shares` fits all the phrases, from 0 to 1. `named` has each group's rows."""
    text, scores = folded(tidy(words)), []
    for name in sorted(named, key=len, reverse=True):
        phrase = rf"(^|[,;]| and | while ) ?{re.escape(folded(tidy(name)) or name)}\.* ?(?=$|[,;]| and | while )"
        text, found = re.subn(phrase, ",", text)
        if found:  # a group may be named like a feature, and then either will do
            features = _fit(vocabulary, _words(name), shares)
            scores.append(np.maximum(named[name], 0 if features is None else 0.99 * features))
    for wording, meaning in _PHRASES.items():
        text = re.sub(rf"([^,;]*){wording}", r"\1" + meaning.format(r"\1"), text)
    for phrase in re.split(r"[,;]|\b(?:and|while|with)\b", text):
        rest = _words(phrase)
        while rest:  # without commas, the longest run of words that means something comes first
            for length in range(min(len(rest), 8), 0, -1):
                groups = [rows for name, rows in named.items() if set(rest[:length]) <= set(_words(name))]
                fit = _fit(vocabulary, rest[:length], shares)
                if fit is not None or groups:
                    scores.append(np.any(groups, axis=0) if fit is None else fit)
                    rest = rest[length:]
                    break
            else:
                raise _unknown(vocabulary, rest[0], named)
    if not scores:
        raise _unknown(vocabulary, words, named)
    return np.min(scores, axis=0).astype(np.float32)


def _words(text: str) -> list[str]:
    found: list[str] = re.findall(r"\w+", folded(text))
    return [_SYNONYMS.get(word, word) for word in found if word not in _FILLERS]


def _fit(vocabulary: Vocabulary, words: list[str], shares: Floats) -> Floats | None:
    """The relevance of the features that have all these words: on either side, unless one or "both" is named."""
    wanted = set(words) - {"both"}
    for trial in (wanted, {{"arm": "hand", "up": "raised", "raised": "lifted"}.get(word, word) for word in wanted}):
        found = [index for index, name in enumerate(vocabulary.features) if trial and trial <= set(_words(name))]
        found = [index for index in found if ("not" in trial) == ("not" in vocabulary.features[index].split())]
        if found:
            break
    else:
        return None
    # "Hand at head" means that feature, not "hand away from the head"; but "hand raised" includes "raised overhead".
    extra = {index: len(set(_words(vocabulary.features[index])) - trial - {"left", "right"}) for index in found}
    closest = {vocabulary.group_of_feature[index] for index in found if extra[index] == min(extra.values())}
    scores = []
    for index in closest:
        group, own = vocabulary.groups[index], Vocabulary([vocabulary.groups[index]])
        first = int(np.searchsorted(vocabulary.group_of_feature, index))
        chosen = [each - first for each in found if vocabulary.group_of_feature[each] == index]
        exact = [each for each in chosen if extra[first + each] == min(extra.values())]
        usual = {group.features[each] in group.idle for each in exact}
        chosen = [each for each in chosen if (group.features[each] in group.idle) in usual]
        relevance = np.nan_to_num(own.relevances(shares[:, vocabulary.group_of_cut == index]))
        scores.append(0.9 * relevance[:, chosen].sum(axis=1) + 0.1 * relevance[:, exact].sum(axis=1))
    return np.min(scores, axis=0) if "both" in words else np.max(scores, axis=0)


def _unknown(vocabulary: Vocabulary, word: str, names: Mapping[str, object]) -> InputError:
    known = {each for name in (*vocabulary.features, *names) for each in _words(name)}
    close = difflib.get_close_matches(word, known, 1, 0.7)
    hint = f"did you mean {close[0]!r}?" if close else "try a group's name, or 'sitting, left hand raised'"
    return InputError(f"words: no feature or group is called {word[:40]!r}; {hint}")
