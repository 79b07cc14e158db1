"""Freedman and Zilberstein's three ways to explain a cluster (section 2.2), for any items and any clustering."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...device.skeleton import InputError
from .agglomerative import MOST_ITEMS, subsets
from .matrix import Indices, Relevances, Weights, thinned
from .results import Alternative, Explanation, Term

METHODS = ("expected", "agglomerative", "tree")
INTERSECTIONS = ("soft", "hard")
_WORTH_SAYING = 0.3  # of the most telling feature's lead


def explain(
    features: Any, labels: ArrayLike, names: Sequence[str], method: str = "expected", *,
    weights: ArrayLike | None = None, intersection: str = "soft", groups: ArrayLike | None = None,
    salience: ArrayLike | None = None, top: int = 4, seed: int = 0,
) -> dict[Any, Explanation]:  # fmt: skip
    """An explanation for each label, in order. Its `text` is one line; `alternatives` hold the terms behind it.

        for label, found in explain(features, KMeans(5).fit_predict(features), names, "tree").items():
            print(label, found.text, found.precision, found.recall, found.warning)

    `features` is (items, names), dense or scipy-sparse, with relevances from 0 to 1 and NaN for unseen. `labels` are
    numbers or strings, one for each item; -1 is noise, which gets no explanation but counts among the others.
    `weights` say how much each item counts (the paper's phi). To put an item in several clusters, as a topic model
    does with a word, repeat its row with each label and weight. An alternative has at most `top` terms.
    `salience` says for each feature how readily the first two methods mention it.

    - `expected`: the weighted mean, worded by the features in which it most exceeds the other items' mean.
    - `agglomerative`: up to three alternatives, each a subset of like items. Its descriptor is their unweighted
      mean if `intersection` is `soft`, and their product if `hard`, which names only what every one of them has
      (a term's relevance is then the least among them, since a long product vanishes).
    - `tree`: rules, with precision and recall on held-out items and a warning if clusters cannot be told apart.
      Items with the same value in `groups`, such as one episode's frames, are held out together.
    """
    for name, value, known in (("method", method, METHODS), ("intersection", intersection, INTERSECTIONS)):
        if value not in known:
            raise InputError(f"{name}: expected one of {', '.join(known)}, got {value!r}")
    if top < 1:
        raise InputError(f"top: expected at least 1, got {top}")
    names, rng = [str(name) for name in names], np.random.default_rng(seed)
    items = Relevances.of(features, len(names))
    masses = np.ones(len(items)) if weights is None else _each("weights", weights, items).astype(float)
    if not (np.isfinite(masses) & (masses >= 0)).all():
        raise InputError("weights: expected finite numbers, none below 0")
    distinct, codes = _numbered("labels", labels, items)
    known = {code: label for code, label in enumerate(distinct) if label != -1 and masses[codes == code].any()}
    if method == "tree" and known:
        from .rules import by_trees  # only trees pay for importing scikit-learn

        together = np.arange(len(items)) if groups is None else _numbered("groups", groups, items)[1]
        return by_trees(items, codes, known, names, masses, together, top, rng)
    favour = np.ones(len(names)) if salience is None else np.asarray(salience, float)
    if favour.shape != (len(names),):
        raise InputError(f"salience: expected one for each of the {len(names)} names, got shape {favour.shape}")
    found = {}
    for code, label in known.items():
        own, others = masses * (codes == code), np.nan_to_num(items.mean(masses * (codes != code)))
        wording = partial(_terms, others=others, names=names, salience=favour, top=top)
        if method == "expected":
            descriptor = items.mean(own)
            options = [Alternative(wording(descriptor), 1.0, descriptor)]
        else:
            rows, own = thinned(own, MOST_ITEMS, rng)
            options = _alternatives(items[rows], own, wording, intersection == "hard")
            descriptor = _mixed(options)
        found[label] = Explanation(label, tuple(option for option in options if option.terms), descriptor)
    return found


def _alternatives(
    items: Relevances, weights: Weights, wording: Callable[[NDArray], tuple[Term, ...]], hard: bool
) -> list[Alternative]:
    by_words: dict[frozenset[int], Alternative] = {}
    for rows in subsets(items, weights):
        part = items[rows]
        descriptor = telling = part.mean(np.ones(len(rows)))
        if hard:
            values = part.values.toarray() + part.unseen.toarray()  # an unseen feature rules nothing out
            descriptor, telling = values.prod(axis=0) + 0 * telling, values.min(axis=0) + 0 * telling
        share = float(weights[rows].sum() / weights.sum())
        option = Alternative(wording(telling), share, descriptor)
        words = frozenset(term.column for term in option.terms)
        if twin := by_words.get(words):
            option = replace(twin, share=twin.share + share, descriptor=_mixed([twin, option]))
        by_words[words] = option
    return sorted(by_words.values(), key=lambda option: -option.share)


def _mixed(options: list[Alternative]) -> NDArray[np.float64]:
    descriptors = Relevances.of([option.descriptor for option in options], len(options[0].descriptor))
    return descriptors.mean(np.array([option.share for option in options]))


def _terms(mean: NDArray, others: NDArray, names: list[str], salience: NDArray, top: int) -> tuple[Term, ...]:
    """The features in which `mean` leads `others` most, each cut halfway between the two."""
    lead = np.nan_to_num(salience * (mean - others))
    best = np.argsort(-lead, kind="stable")[:top].tolist()
    least = max(_WORTH_SAYING * lead.max(initial=0), 1e-9)
    return tuple(Term(names[c], c, float(mean[c]), float(mean[c] + others[c]) / 2) for c in best if lead[c] >= least)


def _each(name: str, values: ArrayLike, items: Relevances) -> NDArray:
    values = np.asarray(values)
    if values.shape != (len(items),):
        raise InputError(f"{name}: expected one for each of the {len(items)} items, got shape {values.shape}")
    return values


def _numbered(name: str, values: ArrayLike, items: Relevances) -> tuple[list[Any], Indices]:
    try:
        distinct, codes = np.unique(_each(name, values, items), return_inverse=True)
    except TypeError:
        raise InputError(f"{name}: expected all numbers or all strings") from None
    return distinct.tolist(), codes
