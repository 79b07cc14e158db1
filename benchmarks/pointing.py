"""How far a reported `pointing` is from where the arm rests, on two gestures of MSRC-12.

Five people show each gesture three times, and the others are watched.
An arm's rest is its stillest 0.4 s near an action point, among those in which it is lifted 45 degrees or more.
"""

from collections.abc import Iterator

import numpy as np
from field_streams import frames_of, table
from msrc12 import EARLY, LATE, Recording, recordings

from posewords.device import JOINTS
from posewords.models import Episode, Model, Pointing, Recognizer, Teacher

ARMS = {"push right": ["right"], "shoot": ["left", "right"]}
TEACHERS, SHOWN, REST = 5, 3, 0.4


def degrees(vectors: np.ndarray, other: np.ndarray) -> np.ndarray:
    cosines = vectors @ other / np.linalg.norm(vectors, axis=-1) / np.linalg.norm(other)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def errors(model: Model, recording: Recording) -> Iterator[tuple[float, float, float, float]]:
    """For each right start: the arm's degrees from its rest, those of the first and last pointing, and the wait."""
    times, joints, _ = recording.clip
    ends = [[JOINTS.index(f"{side}_{joint}") for side in ARMS[recording.name]] for joint in ("shoulder", "wrist")]
    arm = (joints[:, ends[1]] - joints[:, ends[0]]).sum(axis=1)[:, [2, 0, 1]]  # in the world's axes
    events = list(Recognizer(model).run(frames_of(recording.clip)))
    starts = [e for e in events if isinstance(e, Episode) and e.state == "started" and e.name == recording.name]
    for point in recording.points:
        firsts = times[(times > point - EARLY) & (times < point + LATE - REST)]
        windows = [arm[(times >= first) & (times <= first + REST)] for first in firsts]
        lifted = [each for each in windows if len(each) > 5 and degrees(each.mean(axis=0), np.array([0, 0, -1])) >= 45]
        start = next((each for each in starts if -EARLY <= each.time - point <= LATE), None)
        if start and lifted:
            rest = min(lifted, key=lambda each: degrees(each, each.mean(axis=0)).max()).mean(axis=0)
            told = [e for e in events if isinstance(e, Pointing) and e.id == start.id and e.time <= point + LATE + REST]
            off = [float(degrees(np.array(each.pointing.direction), rest)) for each in told] or [np.nan]
            wait = told[0].time - start.time if told else np.nan
            yield float(degrees(arm[times.searchsorted(start.time)], rest)), off[0], off[-1], wait


def main() -> None:
    found, model, rows = [each for each in recordings() if each.name in ARMS], Model(), []
    teachers = sorted({each.person for each in found})[:TEACHERS]
    shown = (each.demonstrations(SHOWN) for each in found if each.person in teachers)
    Teacher(model).teach_all(pair for pairs in shown for pair in pairs)
    for name in ARMS:
        asked = [each for each in found if each.name == name and each.person not in teachers]
        *angles, waits = np.array([row for each in asked for row in errors(model, each)]).T
        spreads = ["{:.1f} ({:.0f})".format(*np.nanpercentile(each, [50, 90])) for each in angles]
        rows.append([name, len(waits), f"{np.isfinite(waits).mean():.0%}", *spreads, f"{np.nanmedian(waits):.2f}"])
    headings = [
        "Gesture",
        "Starts",
        "With a pointing",
        "Arm at the start",
        "First pointing",
        "Last pointing",
        "Wait, s",
    ]
    table("Degrees from the arm's rest: median (90th percentile)", headings, rows)


if __name__ == "__main__":
    main()
