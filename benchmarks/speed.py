"""The cost of a label with 64 clusters, beside River's DBSTREAM, and how soon `recognize` gives its first line."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from river.cluster import DBSTREAM

from posewords.device import Body, Frame, synthesize
from posewords.models import Model, Recognizer, warm_up
from posewords.models.model import state_of

CLUSTERS = 64
ROUNDS = 7
FPS = 30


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


def model_of(count: int, model: Model | None = None) -> tuple[Model, np.ndarray]:
    """A model that has discovered `count` clusters, and the skeletons that it saw."""
    model, seen = model or Model(), []
    recognizer = Recognizer(model)
    for joints in invented_activities(4 * count):
        if len(state_of(model).catalog.clusters) >= count:
            break
        recognizer.label(np.arange(len(joints)) / FPS, joints)
        seen.append(joints)
    return model, np.concatenate(seen)


def microseconds(work: Callable[[], object], frames: int) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) / frames * 1e6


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


def main() -> None:
    warm_up()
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
    print(f"{'recognize, first line':30}{statistics.median(first_line_seconds() for _ in range(5)):8.2f} s")


if __name__ == "__main__":
    main()
