"""Section 3.2 of Freedman and Zilberstein: what each kind of descriptor costs, and how faithful its words are.

The frames of each set are clustered by k-means, or grouped by their true activity. Descriptions are made from half of
the frames' clips, and must pick out each cluster's frames among the other clips.
"""

import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
import sets
from sklearn.cluster import KMeans
from sklearn.metrics import f1_score

from posewords.models.explaining.descriptors import explain
from posewords.models.explaining.frames import Features, features_of
from posewords.models.postures.vocabulary import VOCABULARY

FRAMES = 8000
TOP = 3

Descriptions = dict[int, tuple[Callable[[np.ndarray], np.ndarray], int]]  # how each picks frames, and its terms


def ours(frames: Features, labels: np.ndarray, method: str, **options: str) -> Descriptions:
    found = explain(
        frames.values, labels, frames.names, method, groups=frames.clips, salience=frames.salience, top=TOP, **options
    )
    return {k: (each.matches, sum(len(option.terms) for option in each.alternatives)) for k, each in found.items()}


def categories(values: np.ndarray) -> np.ndarray:
    """Each group as one variable, whose value is its most relevant feature."""
    groups = range(len(VOCABULARY.groups))
    return np.transpose([np.nan_to_num(values[:, VOCABULARY.group_of_feature == g]).argmax(axis=1) for g in groups])


def prototypes(frames: Features, labels: np.ndarray) -> Descriptions:
    """In the manner of Kim et al.: a real frame, and the few variables on which its cluster agrees with it most.

    Theirs learns the clusters too, by Gibbs sampling. Here they are given, so the best prototype can be had exactly.
    """
    variables, found = categories(frames.values), {}
    for label in np.unique(labels):
        own, rest = variables[labels == label], variables[labels != label]
        lead = np.empty(own.shape)
        for column, (mine, theirs) in enumerate(zip(own.T, rest.T, strict=True)):
            shares = [np.bincount(values, minlength=variables.max() + 1) / len(values) for values in (mine, theirs)]
            lead[:, column] = (shares[0] - shares[1])[mine]
        best = np.sort(lead)[:, -TOP:].sum(axis=1).argmax()
        subspace = np.argsort(lead[best])[-TOP:]
        found[label] = partial(agrees, subspace, own[best, subspace]), TOP
    return found


def agrees(subspace: np.ndarray, prototype: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (categories(values)[:, subspace] == prototype).all(axis=1)


METHODS = {
    "expected value": partial(ours, method="expected"),
    "agglomerative, soft": partial(ours, method="agglomerative"),
    "agglomerative, hard": partial(ours, method="agglomerative", intersection="hard"),
    "decision tree": partial(ours, method="tree"),
    "prototype and subspace": prototypes,
}


def main() -> None:
    scores, seconds, terms, peaks = defaultdict(list), defaultdict(list), defaultdict(list), {}
    for name in sets.NAMES:
        takes, rng = sets.load(name), np.random.default_rng(0)
        every = features_of(take.clip for take in takes)
        rows = rng.permutation(len(every.values))[:FRAMES]
        values, clips = every.values[rows], every.clips[rows]
        truth = np.unique([take.activity for take in takes], return_inverse=True)[1]
        half = np.zeros(len(takes), bool)
        for activity in np.unique(truth):
            half[rng.permutation(np.flatnonzero(truth == activity))[::2]] = True
        known = half[clips]
        frames = every._replace(values=values[known], clips=clips[known])
        found = KMeans(truth.max() + 1, random_state=0).fit_predict(np.nan_to_num(values))
        for kind, labels in (("k-means", found), ("true", truth[clips])):
            for method, describe in METHODS.items():
                began = time.process_time()
                described = describe(frames, labels[known])
                seconds[method].append((time.process_time() - began) / len(described))
                terms[method] += [size for _, size in described.values()]
                picked = {label: picks(values[~known]) for label, (picks, _) in described.items()}
                each = [f1_score(labels[~known] == label, own, zero_division=0) for label, own in picked.items()]
                scores[method, kind].append(np.mean(each))
                if method not in peaks:
                    tracemalloc.start()
                    describe(frames, labels[known])
                    peaks[method] = tracemalloc.get_traced_memory()[1] / 1e6
                    tracemalloc.stop()
    print("| Descriptor |", " | ".join(sets.NAMES), "| true activities | terms | ms a cluster | peak MB |")
    for method in METHODS:
        faithful = " | ".join(f"{f1:.2f}" for f1 in (*scores[method, "k-means"], np.mean(scores[method, "true"])))
        cost = f"{np.mean(terms[method]):.1f} | {1000 * np.median(seconds[method]):.0f} | {peaks[method]:.0f}"
        print(f"| {method} | {faithful} | {cost} |")


if __name__ == "__main__":
    main()
