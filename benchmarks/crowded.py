"""Makes a large synthetic model in seconds, for other benchmarks: `python benchmarks/crowded.py big.posewords`.

Nothing is recognised. Each activity joins one synthetic motion's legs to the arms of two others, and its episodes are
written straight into the model, as one visit after another in the hours before now.
"""

import sys
import time
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from posewords.device import JOINTS, synthesize
from posewords.models import Clip, Model
from posewords.models.catalog.records import EpisodeRecord, Findings
from posewords.models.model import state_of
from posewords.models.state import ModelState

LEGS = {"stand": "standing", "sit": "sitting", "walk": "walking", "squat": "squatting"}
ARMS = {"stand": "resting", "wave": "waving", "drink": "drinking", "reach": "reaching", "point": "pointing"}
SENSOR, FPS, SECONDS, TAKES = "kitchen", 10, 3, 4  # each activity has so many different clips
VISIT, BREAK = 400, 600  # episodes, and the seconds for which the room is then empty


def motion(activity: str, seed: int) -> np.ndarray:
    frames = synthesize([(activity, SECONDS + 1)], seed=seed, fps=FPS)
    return np.array([frame.bodies[0].joints for frame in frames[FPS:]], np.float32)


def clip_of(motions: dict[str, np.ndarray], legs: str, right: str, left: str) -> Clip:
    """Both arms come from right arms, since the motions have nothing for a left one alone."""
    joints = motions[legs].copy()
    shoulder, *arm = (JOINTS.index(f"right_{joint}") for joint in ("shoulder", "elbow", "wrist"))
    for side, source, mirror in (("right", right, 1), ("left", left, -1)):
        own, *own_arm = (JOINTS.index(f"{side}_{joint}") for joint in ("shoulder", "elbow", "wrist"))
        joints[:, own_arm] = joints[:, [own]] + (motions[source][:, arm] - motions[source][:, [shoulder]]) * (
            mirror,
            1,
            1,
        )
    return Clip(np.arange(len(joints)) / FPS, joints)


def row(state: ModelState, kind: str, body: int | str, utc: float, seconds: float, **more: object) -> EpisodeRecord:
    id = state.catalog.new_row_id(kind)
    fields = {"moving": False, "has_clip": False, "cluster": None, "kind": kind} | more
    return EpisodeRecord(id, state.catalog.uid(id), SENSOR, body, utc, 0.0, seconds, **fields)


def fill(
    model: Model, activities: int = 100, episodes: int = 10_000, named: int = 30, end: float | None = None
) -> None:
    """Add activities and stored episodes that last until `end`, or now. That takes 12 hours for 10,000 of them.

    The commonest activities are `named`, each with three placed examples. Every fifth visit ends in a fall.
    """
    state, rng = state_of(model), np.random.default_rng(0)
    takes = [{each: motion(each, seed) for each in {*LEGS, *ARMS}} for seed in range(TAKES)]
    clips, examples = {}, {}
    for right, left, legs in islice(cycle(product(ARMS, ARMS, LEGS)), activities):
        state.table.add(id := state.catalog.spawn(time.time()))
        clips[id] = [clip_of(motions, legs, right, left) for motions in takes]
        state.table.set_rows(id, state.table.fit_clip(state.table.rows(None), clips[id][0]))
        if len(clips) <= named:
            state.catalog.name(id, f"{LEGS[legs]}, right {ARMS[right]}, left {ARMS[left]}")
            examples[id] = 3
    often = 1 / np.arange(3, activities + 3)
    order = rng.permutation([*clips, *rng.choice(list(clips), episodes - activities, p=often / often.sum())]).tolist()
    visits = [order[first : first + VISIT] for first in range(0, episodes, VISIT)]
    began = utc = (end := end or time.time()) - SECONDS * episodes - BREAK * len(visits)
    for body, visit in enumerate(visits, 1):
        state.record(row(state, "presence", body, utc := utc + BREAK, SECONDS * len(visit)), None)
        for id in visit:
            examples[id] = examples.get(id, 0) - 1
            episode = row(state, "episode", body, utc, SECONDS, cluster=id, placed=examples[id] >= 0)
            state.record(episode, clips[id][rng.integers(TAKES)])
            utc += SECONDS
        if body % 5 == 0:
            found = Findings(3.0, "fell backwards")
            state.record_alarm(row(state, "fall", body, utc - SECONDS, SECONDS, alarm=found), Clip(*falling()))
    for hour in np.arange(began, end, 3600).tolist():
        state.record(row(state, "watch", "", hour, min(3600, end - hour)), None)


def falling() -> tuple[np.ndarray, np.ndarray]:
    frames = synthesize([("stand", 1), ("fall", SECONDS - 1)], fps=FPS)
    return np.array([frame.time for frame in frames]), np.array([f.bodies[0].joints for f in frames], np.float32)


if __name__ == "__main__":
    with Model(Path(sys.argv[1]), write=True) as made:
        fill(made)
