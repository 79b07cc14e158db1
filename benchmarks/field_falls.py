"""Synthetic falls that are noticed, and false ones in real recordings."""

import os
from collections import Counter
from collections.abc import Iterable
from itertools import product
from pathlib import Path

import numpy as np
import sets
from field_streams import TITLES, frames_of, hours, load, table

from posewords.device import Frame, open_source, synthesize
from posewords.models import Recognizer, Unusual, clips_of

DIRECTIONS = {"backward": "fall", "forward": "trip", "sideways": "topple"}
BEFORE, FALL = 2.0, 0.8  # seconds before a synthetic fall, and until it reaches the floor


def falls() -> None:
    rows = [_noticed(title, [how], ["stand", "walk", "sit"], lost=False) for title, how in DIRECTIONS.items()]
    for title, stances in (("from the feet", ["stand", "walk"]), ("from a chair", ["sit"])):
        rows.append(_noticed(f"{title}, lost 0.1 s before the floor", list(DIRECTIONS.values()), stances, lost=True))
    table("Falls (synthetic)", ["Fall", "Noticed", "Median s after reaching the floor", "Latest"], rows)
    real = {TITLES[name]: [(take.activity, take.clip) for take in load(name)] for name in sets.NAMES}
    real["CAD-60"] += [(take.activity, take.clip) for take in sets.cad60_random()]
    real["UTKinect"] = [("uncut", stream.clip) for stream in sets.utkinect_streams()]
    squat = Path(os.environ["POSEWORDS_DATA"]) / "samples" / "azure" / "bodyweight_squat_side_view.csv"
    real["Azure Kinect squats"] = [("squat", clip) for clip in clips_of(open_source(squat, fps=30)).values()]
    rows = []
    for title, takes in real.items():
        false = Counter(what for what, clip in takes for _ in _falls(frames_of(clip)))
        length, where = hours(clip for _, clip in takes), ", ".join(f"{what} {n}" for what, n in false.most_common())
        rows.append([title, f"{60 * length:.1f}", false.total(), f"{false.total() / length:.0f}", where])
    table("False falls (real)", ["Recordings", "Minutes", "False falls", "An hour", "In"], rows)


def _falls(frames: Iterable[Frame]) -> list[float]:
    events = Recognizer(frozen=True).run(frames)
    return [event.time for event in events if isinstance(event, Unusual) and event.kind == "fall"]


def _noticed(title: str, activities: list[str], stances: list[str], lost: bool) -> list[object]:
    delays, trials = [], list(product(activities, stances, (0.6, 0.8, 1.2, 1.6), (10, 15, 30)))
    for seed, (how, before, seconds, fps) in enumerate(trials):
        slowed = seconds / FALL
        floor = (BEFORE + FALL) * slowed
        frames = synthesize([(before, BEFORE), (how, 2.5)], seed=seed, fps=fps * slowed, noise=0.01, facing=seed)
        for frame in frames:
            frame.time *= slowed
            frame.bodies = [] if lost and frame.time > floor - 0.1 else frame.bodies
        delays += [time - floor for time in _falls(frames) if BEFORE * slowed < time <= floor + 0.5][:1]
    return [title, f"{len(delays)} of {len(trials)}", np.median(delays), max(delays)]
