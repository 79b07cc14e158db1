"""Divides what a person types into terms, each of which means some of the wordings that cards use."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from ...device.skeleton import InputError

_BREAK, _NOT = ",", "not"
_SIDES = {"left", "right", "both"}
_FILLERS = {
    "a", "an", "the", "is", "are", "its", "their", "his", "her", "one", "someone", "person", "at", "to", "on", "of",
}  # fmt: skip
_SYNONYMS = {
    "feet": "foot", "leg": "foot", "legs": "foot", "hands": "hand", "arms": "arm", "elbows": "elbow", "knees": "knee",
    "forearms": "forearm", "thighs": "thigh", "shoulders": "shoulder", "face": "head", "seated": "sitting",
    "sit": "sitting", "stand": "standing", "walk": "walking", "lie": "lying", "lean": "leaning", "raise": "raised",
    "raising": "raised", "quickly": "fast", "no": _NOT, "without": _NOT, "barely": _NOT,
} | dict.fromkeys((";", "and", "while", "with", "but"), _BREAK)  # fmt: skip
_LOOSELY = {"arm": "hand", "up": "raised", "raised": "lifted"}  # tried when the words as given mean nothing

Words = tuple[str, ...]


class Term(NamedTuple):
    """Some words of a query, with the `wordings` (by index) and the `activities` (by title) that they can mean."""

    words: frozenset[str]
    negated: bool
    wordings: list[int]
    activities: set[int]


def plain(text: str) -> str:
    """Without case, accents or spare spaces."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join(re.sub("[\u0300-\u036f]", "", letters).casefold().split())


@lru_cache(maxsize=8192)
def words_of(text: str) -> Words:
    found: list[str] = re.findall(r"\w+|[,;]", plain(text))
    return tuple(_SYNONYMS.get(word, word) for word in found if word not in _FILLERS)


class _Index:
    """Finds those of some wordings that have all the words of a run."""

    def __init__(self, wordings: Sequence[Words]) -> None:
        self.wordings, self.having = wordings, defaultdict[str, set[int]](set)
        for index, own in enumerate(wordings):
            for word in own:
                self.having[word].add(index)

    def complete(self, beginning: str) -> None:
        """Let it stand for every word that begins so."""
        self.having[beginning] = {n for word, own in self.having.items() if word.startswith(beginning) for n in own}

    def saying(self, run: Words) -> list[int]:
        """A run goes over a comma or an "and" only if the wording does so at the same place."""
        found = sorted(set.intersection(*(self.having[word] for word in run)))
        return [n for n in found if _BREAK not in run or _sideless(run) in _sideless(self.wordings[n])]


def terms_of(text: str, wordings: Sequence[Words], titles: Mapping[int, str]) -> list[Term]:
    """Without commas, the longest run of words that means something comes first. An unknown word may be a beginning.

    An activity with a name is also found as "Activity 7".
    """
    named = [(id, words_of(each)) for id, title in titles.items() for each in {title, f"activity {id}"}]
    features, names = _Index(wordings), _Index([own for _, own in named])
    known, rest, terms = {*features.having, *names.having, *_LOOSELY}, words_of(text), []
    for word in set(rest) - known:
        if not word.isdigit():
            features.complete(word)
            names.complete(word)

    def meant(run: Words, negated: bool = False) -> Term | None:
        activities = {named[n][0] for n in names.saying(run)}
        for trial in (run, tuple(_LOOSELY.get(word, word) for word in run)):
            if found := [n for n in features.saying(trial) if _same_sense(wordings[n], trial)]:
                return Term(frozenset(trial), negated, found, activities)
        if activities:
            return Term(frozenset(run), negated, [], activities)
        return meant(tuple(word for word in run if word != _NOT), True) if _NOT in run and run[-1] != _NOT else None

    longest = max(map(len, (*wordings, *names.wordings))) + 1  # with a "not"
    while rest := tuple(dropwhile(_BREAK.__eq__, rest)):
        runs = (rest[:length] for length in range(min(len(rest), longest), 0, -1))
        whole = (run for run in runs if not _sideless(run).endswith(_BREAK) and (run[-1] != _NOT or run == rest))
        if not (first := next(((run, term) for run in whole if (term := meant(run))), None)):
            raise _unknown(rest[rest[0] == _NOT and len(rest) > 1], known)
        terms.append(first[1])
        rest = rest[len(first[0]) :]
    if terms:
        return terms
    if activities := {id for id, title in titles.items() if plain(text) in plain(title)}:  # a name without words
        return [Term(frozenset(), False, [], activities)]
    raise _unknown(text, ())


def _same_sense(own: Words, run: Words) -> bool:
    """Neither is "leaning" the same as "not leaning", nor "hand down" as "hand moving up and down"."""
    return (_NOT in own) == (_NOT in run) and (_BREAK not in own or _BREAK in run or not {"up", "down"} & set(run))


def _sideless(words: Words) -> str:
    return " ".join(word for word in words if word not in _SIDES)


def _unknown(word: str, known: Iterable[str]) -> InputError:
    close = difflib.get_close_matches(word, [each for each in known if each != word and not each.isdigit()], 1, 0.7)
    hint = f"Did you mean “{close[0]}”?" if close else "Try a name, or words such as “sitting, left hand raised”."
    return InputError(f"Nothing is called “{word[:40]}”. {hint}")
