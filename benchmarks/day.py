"""Replays 24 synthetic hours into a service with a model file, and follows its memory and speed."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import rig
from speed import invented_activities

from posewords.stream import Client

HOURS = 24
FRAMES = 3600 * rig.FPS
TURN = FRAMES // 20


def hour(number: int, inventions: list[np.ndarray]) -> list[bytes]:
    """Five people's routines over and over with fresh noise, and five activities that were never seen before."""
    rng = np.random.default_rng(number)
    routines = [rig.routine(seed=5 * number + n) for n in range(5)]
    joints = np.resize(np.concatenate([*routines, *inventions[5 * number :][:5]]), (FRAMES, 15, 3))
    joints += rng.normal(0, 0.003, joints.shape).astype(np.float32)
    return list(itertools.islice(rig.frames("day", joints, start=3600 * number), FRAMES))


def cost(line: rig.Line, frames: list[bytes]) -> tuple[float, float]:
    """Microseconds a frame: on the clock, and of the process's own processor time."""
    start, busy = time.perf_counter(), line.cpu_seconds()
    line.stream(frames)
    return (time.perf_counter() - start) / len(frames) * 1e6, (line.cpu_seconds() - busy) / len(frames) * 1e6


def compare(lines: dict[str, rig.Line], frames: list[bytes]) -> None:
    """They take turns, since the machine's own speed drifts from minute to minute."""
    turns = [[cost(line, frames[n : n + TURN])[0] for line in lines.values()] for n in range(0, FRAMES, TURN)]
    for name, median in zip(lines, np.median(turns, axis=0), strict=True):
        print(f"one more hour, {name}: {median:.1f} µs a frame")


def main(folder: Path) -> None:
    inventions = invented_activities(5 * (HOURS + 1), seed=1)
    model = rig.make_model(folder / "taught.posewords", 20)
    with rig.echo() as echo, rig.service(model) as service, Client(service.port, topics=[]) as client:
        print("hour  clusters  episodes  service MB  with workers MB  µs a frame  of processor  echo's µs")
        for number in range(HOURS):
            frames = hour(number, inventions)
            (wall, cpu), (bare, _) = cost(service, frames), cost(echo, frames)
            status, own, whole = client.status(), *service.megabytes()
            assert status.dropped == status.rejected == 0
            print(
                f"{number + 1:4}{status.clusters:10}{status.episodes:10}{own:12.1f}{whole:17.1f}"
                f"{wall:12.1f}{cpu:14.1f}{bare:11.1f}",
                flush=True,
            )
        crowded = rig.make_model(folder / "crowded.posewords", client.status().clusters)
        with rig.service(model) as fresh, rig.service(crowded) as alike:
            lines = {"this service": service, "a fresh one": fresh, "a fresh one with as many clusters": alike}
            compare(lines, hour(HOURS, inventions))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
