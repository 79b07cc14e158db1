"""How soon after a placement every group has new suggestions, through a service, a client and a model file."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from speed import FPS, invented_activities

from posewords.models import Clip, Model, Recognizer, Teacher
from posewords.models.catalog.records import EpisodeRecord
from posewords.models.model import state_of
from posewords.stream import Client, Service

EPISODES = 10_000
GROUPS = 50
EXAMPLES = 10  # in each group to begin with
PLACEMENTS = 40
PAUSE = 0.25  # seconds, as a quick person would take between placements


def fill(model: Model) -> None:
    """Synthetic episodes of one second. Episode n + 1 shows activity n % GROUPS."""
    rng, activities = np.random.default_rng(0), invented_activities(GROUPS)
    for index in range(EPISODES):
        start = rng.integers(2 * FPS)
        joints = activities[index % GROUPS][start : start + FPS] + rng.normal(0, 0.02, (15, 3))
        id = state_of(model).catalog.new_id("episode")
        episode = EpisodeRecord(id, id, "bench", 1, time.time(), index, 1.0, False, True, None)
        state_of(model).record(episode, Clip(np.arange(FPS) / FPS, joints.astype(np.float32)))
    teacher = Teacher(model)
    for group in range(GROUPS):
        teacher.place(range(group + 1, GROUPS * EXAMPLES + 1, GROUPS), f"activity {group}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Model(Path(folder) / "bench.posewords", write=True) as model:
        fill(model)
        with Service(Recognizer(model), port=0) as service, Client(port=service.port, timeout=60) as client:
            start = time.perf_counter()
            groups = client.suggest()["groups"]
            print(f"first suggestions, with the worker's start: {time.perf_counter() - start:.1f} s")
            acknowledged, waits = [], []
            for turn in range(PLACEMENTS):
                time.sleep(PAUSE)
                group, start = groups[turn % GROUPS], time.perf_counter()
                client.place(group["episodes"][0]["id"], group["cluster"])
                acknowledged.append(1000 * (time.perf_counter() - start))
                groups = client.suggest()["groups"]
                waits.append(1000 * (time.perf_counter() - start))
    right = [card["id"] % GROUPS == (n + 1) % GROUPS for n, group in enumerate(groups) for card in group["episodes"]]
    print(
        f"{EPISODES:,} episodes, {len(groups)} groups: median {statistics.median(waits):.0f} ms,",
        f"90th percentile {np.percentile(waits, 90):.0f} ms, worst {max(waits):.0f} ms;",
        f"the placement alone {statistics.median(acknowledged):.0f} ms;",
        f"{sum(right)} of the last {len(right)} suggestions were right",
    )


if __name__ == "__main__":
    main()
