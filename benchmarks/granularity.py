"""Section 3.1 of Freedman and Zilberstein: ambiguity and accuracy against granularity. Draws docs/granularity.png."""

from pathlib import Path

import numpy as np
import sets
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.special import entr
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from posewords.models.postures import kernels
from posewords.models.postures.bones import HALF_SHOULDERS
from posewords.models.postures.featurizer import Featurizer
from posewords.models.postures.summaries import summarize

GRANULARITIES = (3, 5, 7, 9, 11, 13, 15, 17, 19, 21)
SAMPLES = 250
PIECE = 150  # frames: CAD-60's few long recordings are cut into clips of five seconds


def measure(takes: list[sets.Take], granularity: int) -> tuple[float, float]:
    """The mean entropy of a frame's pose groups over its greatest, and the accuracy on new people's clips."""
    featurizer, entropies, summaries = Featurizer(granularity), [], []
    vocabulary = featurizer.vocabulary
    scale = np.array([(not group.measure.motion) / np.log(len(group.features)) for group in vocabulary.groups])
    for take in takes:
        shares = featurizer.cumulative_relevances(take.clip)
        summaries.append(np.nan_to_num(summarize(take.clip.times, shares)))
        entropies.append(entr(vocabulary.relevances(shares[::5])) @ scale[vocabulary.group_of_feature])
    people, activities = [take.person for take in takes], [take.activity for take in takes]
    right = cross_val_score(RidgeClassifier(), np.array(summaries), activities, groups=people, cv=GroupKFold(4))
    return float(np.nanmean(np.concatenate(entropies)) / np.count_nonzero(scale)), float(right.mean())


def pieces(take: sets.Take) -> list[sets.Take]:
    times, joints, _ = take.clip
    parts = np.array_split(np.arange(len(times)), max(len(times) // PIECE, 1))
    return [take._replace(clip=sets.Clip(times[part], joints[part])) for part in parts]


def bodies(clip: sets.Clip, frame: int, granularity: int) -> np.ndarray:
    """Bones (sample, bone, end, xy) of postures drawn at random from those that share one frame's word."""
    cells = Featurizer(granularity)(clip.times, clip.joints).cells[frame, : kernels.TWIST]
    low, high = (2 * np.pi * (cells + step) / granularity - np.pi for step in (0, 1))
    for edge in (low, high):
        edge[1::2] = edge[1::2].clip(-np.pi / 2, np.pi / 2)
    angles = np.random.default_rng(0).uniform(low, high, (SAMPLES, len(cells)))
    points = np.zeros((15, SAMPLES, 2))
    for bone, (start, end, length) in enumerate(zip(kernels.FROM, kernels.TO, kernels.LENGTH, strict=True)):
        swing, spread, side = angles[:, 2 * bone], angles[:, 2 * bone + 1], 1 if 2 <= bone < 6 else -1
        if start in (3, 6):
            points[start] = points[1] + [side * HALF_SHOULDERS, 0]
        elif start in (9, 12):
            points[start] = [side * 0.1, 0]
        step = [side * np.sin(spread), (1 if bone < 2 else -1) * np.cos(spread) * np.cos(swing)]
        points[end] = points[start] + length * np.transpose(step)
    return points[np.transpose([(*kernels.FROM, 3, 9), (*kernels.TO, 6, 12)])].transpose(2, 0, 1, 3)


def draw(results: dict[str, np.ndarray], clip: sets.Clip) -> None:
    figure = Figure((9, 6), layout="constrained")
    upper, lower = figure.subfigures(2, height_ratios=(1.1, 1))
    frame = int(np.nanargmax(clip.joints[:, 8, 1]))
    for axes, granularity in zip(upper.subplots(1, 4), (3, 5, 9, 21), strict=True):
        bones = bodies(clip, frame, granularity)
        colours = ["#444444"] * 2 + ["#0072b2"] * 4 + ["#d55e00"] * 4 + ["#444444"] * 2
        axes.add_collection(LineCollection(list(bones.reshape(-1, 2, 2)), colors=colours, alpha=0.06, linewidths=1))
        axes.set(xlim=(-1, 1), ylim=(-0.95, 1.15), aspect="equal", title=f"g = {granularity}")
        axes.axis("off")
    for column, (axes, title) in enumerate(zip(lower.subplots(1, 2), ("Ambiguity", "Accuracy"), strict=True)):
        for (name, values), colour in zip(results.items(), ("#0072b2", "#e69f00", "#009e73", "#cc79a7"), strict=True):
            axes.plot(GRANULARITIES, values[:, column], "o-", color=colour, label=name, markersize=3)
        axes.set(title=title, xlabel="granularity g", xticks=GRANULARITIES, ylim=((0, 0.8), (0.5, 1))[column])
        axes.spines[["top", "right"]].set_visible(False)
        if not column:
            axes.legend(frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "granularity.png", dpi=100)


def main() -> None:
    data = {name: sets.load(name) for name in sets.NAMES}
    data["cad60"] = [piece for take in data["cad60"] for piece in pieces(take)]
    results = {name: np.array([measure(takes, g) for g in GRANULARITIES]) for name, takes in data.items()}
    print("| g |", " | ".join(map(str, GRANULARITIES)), "|")
    rows = {"Ambiguity, mean of the sets": np.mean([values[:, 0] for values in results.values()], axis=0)}
    for title, row in (rows | {f"Accuracy, {name}": values[:, 1] for name, values in results.items()}).items():
        print(f"| {title} |", " | ".join(f"{value:.2f}" for value in row), "|")
    draw(results, next(take.clip for take in data["kard"] if take.activity == "high arm wave"))


if __name__ == "__main__":
    main()
