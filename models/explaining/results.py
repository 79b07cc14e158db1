"""What an explanation holds, and how it reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .matrix import Relevances


class Term(NamedTuple):
    """A test of one feature: its relevance is `above` the `cut`, or is not. `relevance` is its value in the cluster."""

    name: str
    column: int
    relevance: float
    cut: float
    above: bool = True

    @property
    def text(self) -> str:
        return self.name if self.above else f"not {self.name}".removeprefix("not not ")


@dataclass(frozen=True)
class Alternative:
    """Terms that hold together, for a `share` of a cluster's weight. For a tree's rule, that share is its recall."""

    terms: tuple[Term, ...]
    share: float
    descriptor: NDArray[np.float64] = field(repr=False, compare=False)
    precision: float | None = None

    @property
    def text(self) -> str:
        return _joined(self.terms)

    def holds(self, items: Relevances) -> NDArray[np.bool_]:
        values = items.values[:, [term.column for term in self.terms]].toarray()
        return ((values > [term.cut for term in self.terms]) == [term.above for term in self.terms]).all(axis=1)


@dataclass(frozen=True)
class Explanation:
    """One cluster in words. `descriptor` has a relevance for each feature, NaN where none of its items showed it.

    A tree also gives `precision` and `recall` on held-out items, and a `warning` if it cannot tell the cluster from
    the others; `confused_with` is then the label of the likest.
    """

    label: Any
    alternatives: tuple[Alternative, ...]
    descriptor: NDArray[np.float64] = field(repr=False, compare=False)
    precision: float | None = None
    recall: float | None = None
    warning: str | None = None
    confused_with: Any = None

    @property
    def text(self) -> str:
        """One line, such as "standing and (left arm raised or right arm raised)"."""
        options = [alternative.terms for alternative in self.alternatives]
        if len(options) < 2:
            return _joined(options[0] if options else ())
        common = set.intersection(*({term.text for term in terms} for terms in options))
        rests = [[term for term in terms if term.text not in common] for terms in options]
        if not all(rests):  # one alternative includes the others
            common, rests = set(), options
        either = " or ".join(f"({_joined(terms)})" if len(terms) > 1 else _joined(terms) for terms in rests)
        return f"{_joined([term for term in options[0] if term.text in common])} and ({either})" if common else either

    def matches(self, features: Any) -> NDArray[np.bool_]:
        """Which rows of a feature matrix the words pick out. An unseen feature counts as absent."""
        items = Relevances.of(features, len(self.descriptor))
        found = np.zeros(len(items), bool)
        for alternative in self.alternatives:
            found |= alternative.holds(items)
        return found

    def __str__(self) -> str:
        return self.text


def _joined(terms: Sequence[Term]) -> str:
    names = [term.name for term in terms]  # a rule may bound one feature from both sides
    words = dict.fromkeys(f"partly {term.name}" if names.count(term.name) > 1 else term.text for term in terms)
    return " and ".join(words) or "nothing sets it apart"
