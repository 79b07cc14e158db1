"""Measures offline learning on the real sets: offline.py [accuracy|recluster|paper|scale]."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import sets
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, jensenshannon

from posewords.device import Body, Frame
from posewords.device.formats.plain_csv import write_csv
from posewords.models import Clip, Model, Recognizer, Teacher, fit, warm_up
from posewords.models.evaluation import _joined
from posewords.models.model import state_of
from posewords.models.offline.aligning import match
from posewords.models.offline.documents import documents_of, words_of
from posewords.models.offline.fitting import corpus_of
from posewords.models.offline.topics import Topics, learn_topics


def matched(truth: ArrayLike, said: ArrayLike) -> float:
    """The share of items that are right when each activity is given one cluster. -1 is no cluster."""
    rows, (clusters, columns) = np.unique(truth, return_inverse=True)[1], np.unique(said, return_inverse=True)
    counts = np.zeros((rows.max() + 1, len(clusters)))
    np.add.at(counts, (rows, columns), 1)
    counts = counts[:, clusters >= 0]
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(rows)


def streams(takes: list[sets.Take], seed: int = 0) -> Iterator[tuple[Clip, np.ndarray]]:
    """For each person, their clips shuffled and joined, with each frame's activity ("" between two)."""
    for person in sorted({take.person for take in takes}):
        own = [take for take in takes if take.person == person]
        own = [own[n] for n in np.random.default_rng(seed + person).permutation(len(own))]
        clip, source = _joined([take.clip for take in own])
        yield clip, np.array([take.activity for take in own] + [""])[source]


def live(model: Model, takes: list[sets.Take], frozen: bool = True) -> float:
    played = [(truth, Recognizer(model, frozen=frozen).label(*clip[:2]).cluster) for clip, truth in streams(takes, 50)]
    truth, said = map(np.concatenate, zip(*played, strict=True))
    return matched(truth[truth != ""], said[truth != ""])


def accuracy() -> None:
    for name in sets.NAMES:
        takes = sets.load(name)
        true = len({take.activity for take in takes})
        for method, clusters, runs in (("kmeans", None, 1), ("kmeans", true, 1), ("kmeans", true, 4), ("lda", true, 1)):
            model = Model()
            found = fit(model, [take.clip for take in takes], method=method, clusters=clusters, runs=runs)
            tenths = [round(10 * (each.end - each.start)) for each in found.stretches]
            truth = np.repeat([takes[each.clip].activity for each in found.stretches], tenths)
            score = matched(truth, np.repeat([each.cluster for each in found.stretches], tenths))
            print(f"{name} {method} x{runs}: {len(found.clusters)} of {true} clusters, matched {score:.2f},", end=" ")
            print(f"held out {found.held_out:.2f}", end="")
            if clusters is None:
                frozen, warm = live(model, takes), live(model, takes, frozen=False)
                cold = live(empty := Model(), takes, frozen=False)
                new = sum(c.seconds for c in model.clusters() if c.id not in found.clusters)
                print(f"; live frozen {frozen:.2f},", end=" ")
                print(f"warm {warm:.2f} ({len(model.clusters())} clusters, {new:.0f} s in new ones),", end="")
                print(f" cold {cold:.2f} ({len(empty.clusters())})", end="")
            print(flush=True)


def recluster() -> None:
    for name in sets.NAMES:
        takes = sets.load(name)
        people = sorted({take.person for take in takes})
        for size in (1, 4):
            groups = [people[n : n + size] for n in range(0, len(people) - size + 1, size)]
            before, after = np.mean([_reclustered([t for t in takes if t.person in g]) for g in groups], axis=0)
            print(
                f"{name}, {size} in turn: episodes, clusters, live: {before.round(2)} to {after.round(2)}", flush=True
            )


def _reclustered(takes: list[sets.Take]) -> tuple:
    model, truths, owners = Model(), [], []
    for clip, truth in streams(takes):
        known, owner = set(state_of(model).catalog.stored), np.zeros(len(truth), int)
        Recognizer(model).label(*clip[:2])
        for episode in (state_of(model).catalog.stored[id] for id in state_of(model).catalog.stored.keys() - known):
            owner[(clip.times >= episode.start) & (clip.times <= episode.start + episode.seconds)] = episode.id
        truths += truth[(truth != "") & (owner > 0)].tolist()
        owners += owner[(truth != "") & (owner > 0)].tolist()

    def figures() -> tuple:
        return (
            matched(truths, [state_of(model).catalog.stored[id].cluster for id in owners]),
            len(model.clusters()),
            live(model, takes),
        )

    before = figures()
    Teacher(model).recluster()
    return before, figures()


def paper() -> None:
    """Section 4.1, on LDA's topics with the last person left out."""
    from sklearn.decomposition import LatentDirichletAllocation

    featurizer = state_of(Model()).featurizer
    for name in ("cad60", "kard"):
        takes = sets.load(name)
        last, count = max(take.person for take in takes), len({take.activity for take in takes})
        documents = [d for take in takes if take.person != last for d in documents_of(featurizer, take.clip)]
        corpus, words = corpus_of(featurizer.vocabulary, documents)
        lda = LatentDirichletAllocation(count, topic_word_prior=0.1, max_iter=15, random_state=0)
        theta = lda.fit_transform(corpus.counts)
        means = np.nan_to_num([document.summary[: featurizer.vocabulary.size] for document in documents])
        described = theta.T @ means / theta.sum(axis=0)[:, None]
        new = [(take.activity, featurizer(*take.clip[:2])) for take in takes if take.person == last]
        truth = np.concatenate([[activity] * len(postures.cells) for activity, postures in new])[::5]
        shares = np.nan_to_num(np.concatenate([postures.cumulative_relevances for _, postures in new]))[::5]
        spoken = words_of(np.concatenate([postures.cells for _, postures in new]), featurizer.granularity)[::5]
        bags = (spoken[:, :, None] == words).sum(axis=1).astype(float)
        near, quick = _timed(cdist, shares, described)
        inferred, slow = _timed(lda.transform, bags)
        near, inferred = near.argmin(axis=1), inferred.argmax(axis=1)
        print(
            f"{name}: frames agree {np.mean(near == inferred):.2f}; descriptors {matched(truth, near):.2f} in", end=" "
        )
        print(f"{1e6 * quick / len(truth):.1f} us, inference {matched(truth, inferred):.2f} in", end=" ")
        print(f"{1e6 * slow / len(truth):.0f} us")
        runs = [learn_topics(corpus, "lda", count, seed) for seed in range(4)]
        print("  pairs agree; documents agree by descriptors, by phi; ms by descriptors, by phi:", end=" ")
        print(np.mean([_aligned(corpus.features, *pair) for pair in combinations(runs, 2)], axis=0).round(2))


def _aligned(features: np.ndarray, ours: Topics, theirs: Topics) -> tuple:
    def by_descriptors() -> np.ndarray:
        pairs = match(ours.theta.T @ features, theirs.theta.T @ features)
        return np.array([pairs[topic] for topic in range(len(pairs))])

    def by_phi() -> np.ndarray:
        with np.errstate(invalid="ignore"):  # rounding makes the distance between equal topics NaN
            return linear_sum_assignment(np.nan_to_num(jensenshannon(theirs.phi[:, None], ours.phi[None], axis=2)))[1]

    (first, quick), (second, slow) = _timed(by_descriptors), _timed(by_phi)
    agreeing = [np.mean(order[theirs.theta.argmax(axis=1)] == ours.theta.argmax(axis=1)) for order in (first, second)]
    return np.mean(first == second), *agreeing, 1e3 * quick, 1e3 * slow


def scale() -> None:
    """The command on all of CAD-60 as CSV files; then the library on it, and on ten jittered copies."""
    clips = [take.clip for take in sets.load("cad60") + sets.cad60_random()]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{n}.csv") for n in range(len(clips))]
        for file, clip in zip(files, clips, strict=True):
            write_csv((Frame("", t, [Body(1, joints)]) for t, joints in zip(*clip[:2], strict=True)), file)
        command = [sys.executable, "-m", "posewords.app", "fit", *files, "--model", Path(folder, "model")]
        seconds = _timed(lambda: subprocess.run(command, check=True, capture_output=True), clock=time.perf_counter)[1]
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{sum(len(clip.times) for clip in clips):,} frames: {seconds:.1f} s,", end=" ")
        print(f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss / 1024:.0f} MB")
    noise = np.random.default_rng(0).normal
    more = [c._replace(joints=(c.joints + noise(0, 0.002, c.joints.shape)).astype("f4")) for c in clips * 10]
    fit(Model(), clips[:5])
    once, tenfold = (_timed(fit, Model(), each)[1] for each in (more[: len(clips)], more))
    print(f"library: {once:.1f} s of CPU, and {tenfold:.1f} s for ten times the frames")


def _timed(function: Callable, *arguments: object, clock: Callable = time.process_time) -> tuple:
    start = clock()
    return function(*arguments), clock() - start


if __name__ == "__main__":
    warm_up()
    for part in sys.argv[1:] or ("accuracy", "recluster", "paper", "scale"):
        {"accuracy": accuracy, "recluster": recluster, "paper": paper, "scale": scale}[part]()
