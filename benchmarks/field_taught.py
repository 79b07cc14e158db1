"""Taught activities under hard conditions, and the `started` events that a robot acts on."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import sets
from field_streams import TITLES, by_person, frames_of, held_out, hours, shuffled, spliced, table, taught, tested, truth
from sets import Stream, Take

from posewords.device import JOINTS, Body, Frame, Pose
from posewords.device.skeleton import OTHER_SIDE
from posewords.models import Clip, Episode, Model, Recognizer, clips_of

GRACE = 1.0  # seconds on either side of an activity, in which its `started` counts
LEGS = [index for index, joint in enumerate(JOINTS) if joint.endswith(("knee", "ankle"))]
LEFT_ARM = [JOINTS.index("left_elbow"), JOINTS.index("left_wrist")]
OF_LEGS = {
    "relaxing on couch", "talking on couch", "working on computer", "forward kick", "side kick", "bend", "walk",
    "sit down", "stand up", "carry", "pickUp", "sitDown", "standUp", "tie lace", "bow",
}  # fmt: skip
FEW = {
    "utkinect": [("waveHands",), ("sitDown",), ("waveHands", "clapHands"), ("pickUp", "throw")],
    "kard": [("high arm wave",), ("drink",), ("high arm wave", "hand clap"), ("drink", "bend")],
    "cad60": [("drinking water",), ("drinking water", "writing on whiteboard")],
}


class Rated(NamedTuple):
    """A clip with its tracker's confidence in each joint."""

    clip: Clip
    confidence: np.ndarray


Condition = Callable[[Clip], Clip | Rated]


def noisy(clip: Clip) -> Clip:
    return clip._replace(joints=clip.joints + np.random.default_rng(0).normal(0, 0.02, clip.joints.shape))


def dropped(clip: Clip) -> Clip:
    kept = np.random.default_rng(len(clip.times)).random(len(clip.times)) >= 0.1
    return Clip(clip.times[kept], clip.joints[kept])


def halved(clip: Clip) -> Clip:
    return Clip(clip.times[::2], clip.joints[::2])


def turned(clip: Clip) -> Clip:
    return clip._replace(joints=_yawed(clip.joints, np.full(len(clip.times), np.pi / 4)))


def legless(clip: Clip) -> Clip:
    joints = clip.joints.copy()
    joints[:, LEGS] = np.nan
    return clip._replace(joints=joints)


def flipping(clip: Clip) -> Clip:
    """Left and right change places for one frame in each second."""
    joints, flips = clip.joints.copy(), np.flatnonzero(np.diff((clip.times + 0.5) // 1)) + 1
    joints[flips] = joints[flips][:, OTHER_SIDE]
    return clip._replace(joints=joints)


def swapped(clip: Clip) -> Clip:
    """Left and right change places for three seconds in every ten, from the second second on."""
    joints, flips = clip.joints.copy(), (clip.times - 1) % 10 < 3
    joints[flips] = joints[flips][:, OTHER_SIDE]
    return clip._replace(joints=joints)


def guessed(clip: Clip, limbs: list[int], confidence: float = 0.02) -> Rated:
    """These joints drift about their true places, by 20 cm along each axis and over a few seconds."""
    random, shape = np.random.default_rng(len(clip.times)), (3, 1, len(limbs), 3)
    phases = 2 * np.pi * (random.uniform(0.05, 0.4, shape) * clip.times[:, None, None] + random.random(shape))
    joints, sure = clip.joints.copy(), np.ones(clip.joints.shape[:2])
    joints[:, limbs] += 0.16 * np.sin(phases).sum(axis=0)
    sure[:, limbs] = confidence
    return Rated(clip._replace(joints=joints), sure)


def tilted(clip: Clip, degrees: float = 30) -> Clip:
    """Seen by a sensor that looks down."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return clip._replace(joints=clip.joints @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]))


def driven(clip: Clip, odometry: bool = False, moving: bool = False) -> Clip:
    """Seen from a sensor that weaves at up to 0.5 m/s and turns at up to 30° a second. Odometry lags by 30 ms."""

    def path(times: np.ndarray) -> np.ndarray:
        return np.array([0.8 * np.sin(0.5 * times), 0.4 * np.sin(0.75 * times + 1), 0.52 * np.sin(times + 2)])

    ahead, left, yaw = path(clip.times)
    joints = _yawed(clip.joints - np.column_stack([left, 0 * left, ahead])[:, None], -yaw)
    if not odometry:
        return Clip(clip.times, joints, moving)
    frames = list(frames_of(Clip(clip.times, joints)))
    for frame, pose in zip(frames, path(clip.times - 0.03).T.tolist(), strict=True):
        frame.pose = Pose(*pose)
    return clips_of(frames)["bench", 1]


def _yawed(joints: np.ndarray, radians: np.ndarray) -> np.ndarray:
    (x, y, z), cos, sin = np.moveaxis(joints, 2, 0), np.cos(radians)[:, None], np.sin(radians)[:, None]
    return np.stack([x * cos + z * sin, y, z * cos - x * sin], axis=2)


CONDITIONS: dict[str, Condition] = {
    "2 cm of noise": noisy,
    "10% of frames dropped": dropped,
    "half the frame rate": halved,
    "turned 45°": turned,
    "legs hidden": legless,
    "legs guessed": partial(guessed, limbs=LEGS),
    "legs guessed, with no confidence given": lambda clip: guessed(clip, LEGS).clip,
    "left arm guessed": partial(guessed, limbs=LEFT_ARM),
    "a flip every second": flipping,
    "sides swapped for 3 s in every 10": swapped,
    "looking down by 30°, unstated": tilted,
    "driving, with `pose`": partial(driven, odometry=True),
    "driving, with `moving`": partial(driven, moving=True),
    "driving, with neither": driven,
}


def _needs(title: str, take: Take) -> bool:
    """Whether a take uses the limbs that a condition takes away. An arm is in use if it ever stops hanging down."""
    if title.startswith("left arm"):
        shoulder, wrist = (take.clip.joints[:, JOINTS.index(joint)] for joint in ("left_shoulder", "left_wrist"))
        return (
            take.activity in OF_LEGS or np.percentile(np.linalg.norm(wrist - shoulder + [0, 0.5, 0], axis=1), 90) > 0.3
        )
    return title.startswith("legs") and take.activity in OF_LEGS


def robustness() -> None:
    models = {name: taught(name) for name in sets.NAMES}

    def scores(title: str = "", alter: Condition = lambda clip: clip) -> np.ndarray:
        takes = ([take for take in tested(name) if not _needs(title, take)] for name in models)
        return np.array([_scores(own, model, alter) for own, model in zip(takes, models.values(), strict=True)])

    def row(title: str, found: np.ndarray, form: str) -> list[str]:
        return [title, *(format(100 * value, form) for value in (*found[:, 0], *found.mean(axis=0)))]

    clean = scores()
    rows = [row("clean, in percent", clean, ".1f")]
    for title, alter in CONDITIONS.items():
        change = scores(title, alter) - (scores(title) if title.startswith(("legs", "left arm")) else clean)
        rows.append(row(title, change, "+.1f"))
    header = ["Condition", *TITLES.values(), "Mean", "Right and familiar", "Whole clips"]
    table("Frames named rightly, and the change in points (real people, synthetic conditions)", header, rows)


def _rated(clip: Clip | Rated) -> Rated:
    return clip if isinstance(clip, Rated) else Rated(clip, np.full(clip.joints.shape[:2], np.nan))


def _as_read(rated: Rated) -> Clip:
    """The clip that a recording of it gives."""
    (times, joints, moving), confidence = rated
    rows = zip(times.tolist(), joints, confidence, strict=True)
    return clips_of((Frame("bench", time, [Body(1, *body)]) for time, *body in rows), moving=moving)["bench", 1]


def _scores(takes: list[Take], model: Model, alter: Condition) -> list[float]:
    names, right, familiar = {cluster.id: cluster.name for cluster in model.clusters()}, [], []
    for own in by_person(takes):
        stream = spliced(shuffled(own))
        (times, joints, moving), confidence = _rated(alter(stream.clip))
        said = Recognizer(model, frozen=True, moving=moving).label(times, joints, confidence)
        wanted = truth(stream, times)
        right.append((wanted == [names.get(cluster) for cluster in said.cluster.tolist()])[wanted != ""])
        familiar.append(right[-1] & (said.novelty <= 1)[wanted != ""])
    clips = [model.classify(_as_read(_rated(alter(take.clip)))).name == take.activity for take in takes]
    return [np.concatenate(right).mean(), np.concatenate(familiar).mean(), np.mean(clips)]


def starts() -> None:
    streams = {name: [spliced(shuffled(own)) for own in by_person(tested(name))] for name in FEW}
    streams["utkinect"] = [stream for stream in sets.utkinect_streams() if held_out(stream.person)]
    random = [Stream(take.person, take.clip, []) for take in sets.cad60_random()]
    trials = [(f"{TITLES[name]}, {'uncut' if name == 'utkinect' else 'spliced'}", name, streams[name]) for name in FEW]
    rows = (
        [title, count or "all", *_starts(name, own, [few for few in [(), *FEW[name]] if len(few) == count])]
        for title, name, own in [*trials, ("CAD-60 `random`, uncut", "cad60", random)]
        for count in (0, 2, 1)
    )
    header = ["Stream", "Taught", "Missed", "Median delay, s", "90% within, s", "False an hour", "Repeated", "Named"]
    table("Starts of taught activities, with discovery running", header, rows)


def _starts(name: str, streams: list[Stream], vocabularies: list[tuple[str, ...]]) -> list[object]:
    """`Named` is the share of frames, among those of activities that were not taught, that get a name."""
    delays, due, false, again, named = [], 0, 0, 0, []
    for activities in vocabularies:
        recognizer = Recognizer(taught(name, activities))
        known = {cluster.name for cluster in recognizer.model.clusters()}
        for stream in streams:
            events = list(recognizer.run(frames_of(stream.clip)))
            begun = [e for e in events if isinstance(e, Episode) and e.state == "started" and e.name]
            ranges = _wanted(stream, known)
            hits = [
                [e.time for e in begun if e.name == what and a - GRACE <= e.time <= b + GRACE] for what, a, b in ranges
            ]
            delays += [times[0] - first for times, (_, first, _) in zip(hits, ranges, strict=True) if times]
            due, again = due + len(ranges), again + sum(len(times[1:]) for times in hits)
            false += len(begun) - len({time for times in hits for time in times})
            actual = truth(stream, stream.clip.times) if stream.ranges else ["random"] * len(stream.clip.times)
            said = (event.name for event in events if event.topic == "activity")
            named += [got is not None for got, what in zip(said, actual, strict=True) if what and what not in known]
    hourly = round(false / len(vocabularies) / hours(stream.clip for stream in streams))
    timing = [f"{due - len(delays)} of {due}", *np.percentile(delays, [50, 90])] if delays else [due or "", "", ""]
    return [*timing, hourly, again if due else "", f"{np.mean(named):.0%}" if named else ""]


def _wanted(stream: Stream, known: set[str | None]) -> list[tuple[str, float, float]]:
    """The ranges of taught activities. One that follows its like at once is no new start."""
    ranges: list[tuple[str, float, float]] = []
    for what, first, last in stream.ranges:
        if ranges and ranges[-1][0] == what and first - ranges[-1][2] < GRACE:
            first = ranges.pop()[1]
        ranges.append((what, first, last))
    return [each for each in ranges if each[0] in known]
