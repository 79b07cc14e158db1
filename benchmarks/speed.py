"""The cost of a label: beside River's DBSTREAM, and with ten times the names, clusters or people.

With POSEWORDS_DATA the skeletons are real, and otherwise synthetic. It also times the first line of `recognize`.
"""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
import sets

from posewords.device import Body, Frame, synthesize
from posewords.models import Clip, Model, Recognizer, Teacher, warm_up
from posewords.models.model import state_of

CLUSTERS = 64
ROUNDS = 7
FPS = 30
REAL = bool(os.environ.get("POSEWORDS_DATA"))
SIZES = (5, 100, 40), (50, 100, 40), (5, 1000, 40), (5, 100, 400)  # names, clusters and people


def invented_activities(count: int, seed: int = 0) -> list[np.ndarray]:
    """Four synthetic seconds each, in which the limbs swing between two random postures."""
    rng = np.random.default_rng(seed)
    standing = np.array([frame.bodies[0].joints for frame in synthesize([("stand", 4)], fps=FPS)])
    swing = (1 + np.sin(np.arange(len(standing)) / FPS * 4))[:, None] / 2
    clips = []
    for _ in range(count):
        joints = standing.copy()
        for joint, length in {4: 0.28, 5: 0.26, 7: 0.28, 8: 0.26, 10: 0.43, 11: 0.41, 13: 0.43, 14: 0.41}.items():
            direction = rng.normal(size=3) + swing * rng.normal(size=3) * 0.7
            joints[:, joint] = joints[:, joint - 1] + length * direction / np.linalg.norm(direction, axis=1)[:, None]
        clips.append(joints)
    return clips


@cache
def activities(stranger: bool = False) -> list[np.ndarray]:
    """Clips in a random order. The real ones are KARD's: nine people's, or those of the tenth."""
    if not REAL:
        return invented_activities(30 if stranger else 600, seed=stranger)
    clips = [take.clip.joints for take in sets.load("kard") if (take.person == 10) == stranger]
    return [clips[n] for n in np.random.default_rng(0).permutation(len(clips))]


@cache
def lessons() -> list[list[np.ndarray]]:
    """Three examples of each of 50 activities."""
    if not REAL:
        return [[joints, joints[10:], joints[20:]] for joints in invented_activities(50, seed=2)]
    found = defaultdict(list)
    for name in ("kard", "cad60", "utkinect", "florence3d"):
        for take in sets.load(name):
            found[name, take.activity].append(take.clip.joints[: 4 * FPS])
    return [own[:3] for own in found.values()]


def model_of(count: int, model: Model | None = None) -> tuple[Model, np.ndarray]:
    """A model with `count` clusters, and the skeletons that it saw. The threshold falls until it has found so many."""
    model, seen, threshold = model or Model(), [], 0.8
    clusters, clips = state_of(model).catalog.clusters, cycle(activities())
    while (before := len(clusters)) < count:
        seen.append(joints := next(clips))
        Recognizer(model, threshold=threshold).label(np.arange(len(joints)) / FPS, joints)
        threshold *= 1 if len(clusters) > before else 0.97
    return model, np.concatenate(seen or [next(clips)])


def microseconds(work: Callable[[], object], frames: int) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) / frames * 1e6


def first_line_seconds() -> float:
    recording = next((Path(__file__).parent.parent / "replay_data").glob("*.csv"))
    start = time.perf_counter()
    command = [sys.executable, "-m", "posewords.app", "recognize", str(recording), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=recording.parent) as process:
        assert process.stdout
        assert process.stdout.readline()
        seconds = time.perf_counter() - start
        process.stdout.read()
    return seconds


def beside_dbstream() -> None:
    from river.cluster import DBSTREAM

    model, joints = model_of(CLUSTERS)
    times = np.arange(len(joints)) / FPS
    recognizer = Recognizer(model)
    frames = [Frame("bench", t, [Body(1, skeleton)]) for t, skeleton in zip(times.tolist(), joints, strict=True)]

    # DBSTREAM gets our clusters' features ready-made, with a radius that gives it the same number of clusters.
    means = np.array([state_of(model).table.mean(cluster.id) for cluster in model.clusters()])
    noisy = np.repeat(means, 10, axis=0) + np.random.default_rng(0).normal(0, 0.01, (10 * len(means), means.shape[1]))
    points = [dict(enumerate(point)) for point in noisy.tolist()]
    rival = DBSTREAM(clustering_threshold=0.5, fading_factor=1e-4, cleanup_interval=1000)

    def dbstream() -> None:
        for point in points:
            rival.learn_one(point)
            rival.predict_one(point)

    def frame_by_frame() -> None:
        for frame in frames:
            recognizer.update(frame)
        recognizer.end("bench")

    contenders = {
        "DBSTREAM, learn and predict": (dbstream, len(points)),
        "Recognizer.update": (frame_by_frame, len(frames)),
        "Recognizer.label": (lambda: recognizer.label(times, joints), len(frames)),
    }
    rounds = [[microseconds(*contender) for contender in contenders.values()] for _ in range(ROUNDS + 1)][1:]
    medians = np.median(rounds, axis=0)
    print(f"{len(model.clusters())} clusters here, {rival.n_clusters} in DBSTREAM; medians of {ROUNDS} rounds")
    for name, cost in zip(contenders, medians, strict=True):
        print(f"{name:30}{cost:8.1f} µs a frame {medians[0] / cost:7.1f} times as fast")


def crowd(people: int, seconds: int) -> Iterator[Frame]:
    """Each has a sensor, and is at another place in what a stranger does."""
    joints = np.concatenate(activities(stranger=True))
    for n in range(seconds * FPS):
        for person in range(people):
            yield Frame(f"sensor {person}", n / FPS, [Body(1, joints[(n + 37 * person) % len(joints)])])


def costs_at(names: int, clusters: int, people: int) -> Iterator[float]:
    """Microseconds for a frame, in each round."""
    model = Model()
    examples = ((f"name {n}", joints) for n, own in enumerate(lessons()[:names]) for joints in own)
    Teacher(model).teach_all((name, Clip(np.arange(len(joints)) / FPS, joints)) for name, joints in examples)
    recognizer, frames = Recognizer(model_of(clusters, model)[0]), list(crowd(people, 3200 // people))
    for part in np.array_split(np.arange(len(frames)), 2 * ROUNDS + 1):
        yield microseconds(lambda part=part: [recognizer.update(frames[n]) for n in part], len(part))


def main() -> None:
    warm_up()
    print("Real" if REAL else "Synthetic", "skeletons, in processor time")
    beside_dbstream()
    print(" names  clusters  people  µs a frame of Recognizer.update")
    rounds = list(zip(*(costs_at(*size) for size in SIZES), strict=True))  # in turns, since the machine's speed drifts
    for (names, clusters, people), cost in zip(SIZES, np.median(rounds[1:], axis=0), strict=True):
        print(f"{names:6}{clusters:10}{people:8}{cost:12.1f}")
    print(f"{'recognize, first line':30}{statistics.median(first_line_seconds() for _ in range(5)):8.2f} s")


if __name__ == "__main__":
    main()
