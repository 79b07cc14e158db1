"""A small decision tree for each cluster against the rest, read as rules and judged on items that it never saw."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from .matrix import Indices, Relevances, Weights, thinned
from .results import Alternative, Explanation, Term

_HELD_OUT = 0.3
_MOST_ITEMS = 1500  # on each side of one tree
_MOST_COLUMNS = 512
_LEAST_GAIN = 0.02  # of precision for a term, and of recall for a rule
_LEAST_MARGIN = 0.3  # by which the share of its own items that the rules pick must pass that of any other cluster's

Path = dict[tuple[int, bool], float]  # for a column and a direction, the cut


def by_trees(
    items: Relevances, codes: Indices, labels: dict[int, Any], names: list[str], weights: Weights, groups: Indices,
    top: int, rng: np.random.Generator,
) -> dict[Any, Explanation]:  # fmt: skip
    """`codes` number the items' clusters from 0, and `labels` names those that are to be explained."""
    held = _held_out(codes, groups, weights, rng)
    training, testing = weights * ~held, weights * held
    means = {code: items.mean(weights * (codes == code)) for code in labels}
    tested = np.bincount(codes, testing)
    found = {}
    for code, label in labels.items():
        own, rules, picked = codes == code, [], np.zeros(len(items), bool)
        paths = _paths(items, training * own, training * ~own, top, rng)
        for path in _pruned(paths, items, training * own, training * ~own):
            terms = (Term(names[c], c, float(means[code][c]), cut, above) for (c, above), cut in path.items())
            rule = Alternative(tuple(sorted(terms, key=lambda term: not term.above)), 0, means[code])
            holds = rule.holds(items)
            picked |= holds
            precision, recall = _scores(holds, own, testing)
            descriptor = items.mean(weights * holds)
            rules.append(replace(rule, share=recall or 0.0, precision=precision, descriptor=descriptor))
        precision, recall = _scores(picked, own, testing)
        rates = np.bincount(codes, testing * picked) / np.maximum(tested, 1e-300)
        gaps = {other: np.nansum(np.abs(means[other] - means[code])) for other in labels if other != code}
        rival = max(gaps, key=lambda other: (rates[other], -gaps[other]), default=None)
        warning, confused = None, None
        if recall is None:
            warning = "has too few items to test its rules"
        elif rival is None and not rules:
            warning = "has no other cluster to be told apart from"
        elif rival is not None and recall - rates[rival] < _LEAST_MARGIN:
            confused = labels[rival if rates[rival] > recall / 2 else min(gaps, key=gaps.__getitem__)]
            warning = f"cannot be told apart from cluster {confused}"
        rules.sort(key=lambda rule: -rule.share)
        found[label] = Explanation(label, tuple(rules), means[code], precision, recall, warning, confused)
    return found


def _held_out(codes: Indices, groups: Indices, weights: Weights, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Some of each cluster's groups, or its last items if they are all of one group."""
    held, order = np.zeros(len(codes), bool), rng.permutation(groups.max() + 1)
    for code in np.unique(codes):
        rows = np.flatnonzero((codes == code) & (weights > 0))
        units = order[groups[rows]] if len(np.unique(groups[rows])) > 1 else -rows
        distinct = np.unique(units)
        if len(distinct) > 1:
            held[rows] = units < distinct[max(round(_HELD_OUT * len(distinct)), 1)]
    return held


def _scores(picked: NDArray[np.bool_], own: NDArray[np.bool_], weights: Weights) -> tuple[float | None, float | None]:
    if not weights[own].any():
        return None, None
    hits = weights[picked & own].sum()
    return float(hits and hits / weights[picked].sum()), float(hits / weights[own].sum())


def _pruned(paths: list[Path], items: Relevances, own: Weights, rest: Weights) -> list[Path]:
    """Without the terms that a rule merely inherited from the tree, or the rules that add little to wider ones."""
    tests = {key for path in paths for key in path}
    values = {column: items.values[:, [column]].toarray()[:, 0] for column, _ in tests}

    def holds(path: Path) -> NDArray[np.bool_]:
        return np.logical_and.reduce([(values[column] > cut) == above for (column, above), cut in path.items()])

    def precision(path: Path) -> float:
        return float(own @ (picked := holds(path)) / max((own + rest) @ picked, 1e-300))

    def shortened(path: Path) -> Path:
        least = precision(path) - _LEAST_GAIN
        for key in list(path):
            shorter = {other: cut for other, cut in path.items() if other != key}
            if shorter and precision(shorter) >= least:
                path = shorter
        return path

    kept, covered = [], np.zeros(len(items), bool)
    for path in sorted(map(shortened, paths), key=lambda path: -own @ holds(path)):
        if own @ (holds(path) & ~covered) > _LEAST_GAIN * own.sum():
            kept.append(path)
            covered |= holds(path)
    return kept


def _paths(items: Relevances, own: Weights, rest: Weights, depth: int, rng: np.random.Generator) -> list[Path]:
    if not rest.any():
        return []
    gaps = np.abs(np.nan_to_num(items.mean(own)) - np.nan_to_num(items.mean(rest)))
    columns = np.argsort(-gaps, kind="stable")[:_MOST_COLUMNS]
    (inside, heavy), (outside, light) = thinned(own, _MOST_ITEMS, rng), thinned(rest, _MOST_ITEMS, rng)
    heavy = heavy * np.sqrt(light.sum() / heavy.sum())  # halfway to balanced, or a small cluster would get no rule
    learner = DecisionTreeClassifier(
        max_depth=depth, max_leaf_nodes=2 * depth, min_weight_fraction_leaf=0.005, random_state=0
    )
    rows, masses = np.concatenate([inside, outside]), np.concatenate([heavy, light])
    learner.fit(items.values[rows][:, columns].toarray(), np.arange(len(rows)) < len(inside), masses)
    tree: Any = learner.tree_

    def below(node: int, path: Path) -> list[Path]:
        if tree.children_left[node] < 0:
            mine = tree.value[node, 0, 1] / tree.value[node, 0].sum()
            return [path] if mine > 0.5 and mine * tree.weighted_n_node_samples[node] > 0.05 * heavy.sum() else []
        column, cut = int(columns[tree.feature[node]]), float(tree.threshold[node])
        low, high = path | {(column, False): cut}, path | {(column, True): cut}
        paths = below(tree.children_left[node], low) + below(tree.children_right[node], high)
        return [path] if paths == [low, high] else paths

    return [path for path in below(0, {}) if path]
