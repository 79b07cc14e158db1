"""The experiment of Basu et al. on the real sets' episodes, and how often confident suggestions are right.

`experiment` takes any items with known groups. Run this file to print the figures and draw docs/assisted.png.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import sets

from posewords.models.catalog.records import EpisodeRecord
from posewords.models.postures.featurizer import Featurizer
from posewords.models.postures.summaries import components, summarize
from posewords.models.postures.vocabulary import VOCABULARY
from posewords.models.sorting.assisted import ClassifierLearner, HybridLearner, Items, MetricLearner
from posewords.models.sorting.sorter import Sorter

METHODS = ("random", "metric", "classifier", "hybrid", "best individual")
STARTS = {"cold": 0, "warm": 50}  # items that are in other groups beforehand
EXAMPLES = 10
ORDERS = 3
JOINING = 0.8  # the chance that a negative example joins a group that is already there
EPISODE_SECONDS = 5  # CAD-60's long recordings are cut into such pieces


def restaurant(labels: np.ndarray, target: object, rng: np.random.Generator) -> Iterator[int]:
    """The items of other groups, in the order of a Chinese restaurant process."""
    left, seated = rng.permutation(np.flatnonzero(labels != target)).tolist(), []
    while left:
        remaining = set(labels[left])
        tables = [label for label in seated if label in remaining]
        if tables and (rng.random() < JOINING or remaining <= set(seated)):
            table = tables[rng.integers(len(tables))]
        else:
            table = next(labels[row] for row in left if labels[row] not in seated)
        seated.append(table)
        yield left.pop(int(np.argmax(labels[left] == table)))


def experiment(items: Items, truth: Sequence[object], beforehand: int, orders: int = ORDERS) -> np.ndarray:
    """Precision at 10 as (groups of more than ten, examples, METHODS), each the mean over random orders."""
    labels, rng = np.array(truth), np.random.default_rng(0)
    targets = [label for label in np.unique(labels) if np.sum(labels == label) > EXAMPLES]
    found = np.zeros((len(targets), orders, EXAMPLES, len(METHODS)))
    for index, order in np.ndindex(len(targets), orders):
        target = targets[index]
        own, others = rng.permutation(np.flatnonzero(labels == target)), restaurant(labels, target, rng)
        placed = [row for _, row in zip(range(beforehand), others, strict=False)]
        for count, row in enumerate(own[:EXAMPLES]):
            placed += [row, *(other for _, other in zip(range(1), others, strict=False))]
            groups = {label: [each for each in placed if labels[each] == label] for label in np.unique(labels[placed])}
            offers = [rng.permutation(np.setdiff1d(range(len(labels)), placed))[:10]] + [
                learner().fit(items, groups).suggest_items(target, 10)
                for learner in (MetricLearner, ClassifierLearner, HybridLearner)
            ]
            scores = [np.sum(labels[offer] == target) / min(10, len(own) - count - 1) for offer in offers]
            found[index, order, count] = *scores, max(scores[1:3])
    return found.mean(axis=1)


def interval(values: np.ndarray) -> np.ndarray:
    """The 95% bootstrap interval of the mean along the first axis."""
    draws = np.random.default_rng(0).integers(len(values), size=(2000, len(values)))
    return np.percentile(values[draws].mean(axis=1), [2.5, 97.5], axis=0)


def report(results: dict[str, np.ndarray]) -> None:
    for start, result in results.items():
        means = result.mean(axis=1)
        columns = dict(zip(METHODS, means.T, strict=True))
        columns |= {f"hybrid - {name}": columns["hybrid"] - columns[name] for name in ("metric", "classifier")}
        for name, values in columns.items():
            print(f"{start} {name:20} {values.mean():.3f} ({'{:.3f} to {:.3f}'.format(*interval(values))})")


def plot(results: dict[str, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure

    figure, counts = Figure((9, 4.4), layout="constrained"), range(1, EXAMPLES + 1)
    panels = figure.subplots(2, len(results), sharex=True, sharey="row", height_ratios=(4, 1), squeeze=False)
    styles = (("#888888", ":"), ("#0072b2", "-"), ("#e69f00", "-"), ("#009e73", "-"), ("#000000", "--"))
    for (upper, lower), (start, result) in zip(panels.T, results.items(), strict=True):
        for name, values, (colour, line) in zip(METHODS, np.moveaxis(result, 2, 0), styles, strict=True):
            axes = lower if name == "random" else upper  # far below the rest
            axes.plot(counts, values.mean(axis=0), line, color=colour, label=name, linewidth=1.6)
            axes.fill_between(counts, *interval(values), color=colour, alpha=0.03 if line == "--" else 0.13, lw=0)
            axes.spines[["top", "right"]].set_visible(False)
        upper.set_title(f"{start.capitalize()} start")
        lower.set(xlabel="examples in the group", xticks=counts)
    figure.supylabel("precision at 10, with 95% intervals", fontsize="medium")
    figure.legend(handles=[*panels[0, 0].lines, *panels[1, 0].lines], loc="outside lower center", ncols=5)
    figure.savefig(path, dpi=110)


def episodes_of(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A set's summaries and their activities."""
    featurizer, found = Featurizer(), []
    for _, activity, clip in sets.load(name):
        shares = featurizer.cumulative_relevances(clip)
        parts = max(int(clip.times[-1] // EPISODE_SECONDS), 1) if name == "cad60" else 1
        found += [(summarize(clip.times[p], shares[p]), activity) for p in np.array_split(range(len(shares)), parts)]
    summaries, activities = map(np.array, zip(*found, strict=True))
    return summaries, activities


def sorter_of(summaries: np.ndarray, groups: dict[int, np.ndarray]) -> Sorter:
    placed = {int(row): group for group, rows in groups.items() for row in rows}
    episodes = [
        EpisodeRecord(n, n, "", 1, 0, 0, 1, False, True, placed.get(n), n in placed) for n in range(len(summaries))
    ]
    sorter = Sorter(VOCABULARY, lambda ids: {id: summaries[id].astype("<f2").tobytes() for id in ids})
    sorter.update(episodes, [], {n: str(n) for n in groups})
    return sorter


def acceptance(summaries: np.ndarray, labels: np.ndarray, share: float, examples: int, trials: int = 12) -> np.ndarray:
    """With groups for a share of the activities: how many are accepted rightly, are accepted, and could have been."""
    rng, totals = np.random.default_rng(1), np.zeros(3)
    for _ in range(trials):
        activities = rng.permutation(np.unique(labels))
        activities = activities[: max(round(share * len(activities)), 1)]
        groups = {n: rng.permutation(np.flatnonzero(labels == each))[:examples] for n, each in enumerate(activities, 1)}
        accepted = sorter_of(summaries, groups).confident(None, 0.8)
        right = sum(labels[id] == activities[group - 1] for id, group in accepted.items())
        totals += right, len(accepted), np.isin(labels, activities).sum() - examples * len(groups)
    return totals


def main() -> None:
    data = {name: episodes_of(name) for name in sets.NAMES}
    results: dict[str, list[np.ndarray]] = {start: [] for start in STARTS}
    for name, (summaries, labels) in data.items():
        items = Items({part: summaries[:, own] for part, own in components(VOCABULARY).items()})
        for start, beforehand in STARTS.items():
            results[start].append(result := experiment(items, labels, beforehand))
            print(name, f"({len(labels)} episodes, {len(result)} groups)", start, result.mean(axis=(0, 1)).round(3))
    pooled = {start: np.concatenate(each) for start, each in results.items()}
    report(pooled)
    plot(pooled, Path(__file__).parents[1] / "docs" / "assisted.png")
    for title, share in {"one group": 0, "half": 0.5, "all": 1}.items():
        for examples in (1, 3, 10):
            right, accepted, possible = np.array([acceptance(*each, share, examples) for each in data.values()]).T
            print(
                f"{title}, {examples} each: {right.sum() / max(accepted.sum(), 1):.3f} of {accepted.sum():.0f} right,",
                f"{right.sum() / possible.sum():.2f} found; right by set {(right / np.maximum(accepted, 1)).round(2)}",
            )


if __name__ == "__main__":
    main()
