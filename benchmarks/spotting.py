"""Right and false starts of taught gestures, in uncut recordings. It takes about five minutes."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from field_streams import by_person, frames_of, hours, load, shuffled, spliced, table
from msrc12 import EARLY, GESTURES, LATE, Recording, recordings

from posewords.models import Clip, Episode, Model, Recognizer, Teacher

Case = tuple[list[tuple[str, Clip]], list[Recording]]  # what is shown, and what is then watched


def own(found: list[Recording], shown: int) -> Iterator[Case]:
    """Each person shows one gesture, and then goes on with it, and does the eleven others."""
    for person, name in zip(sorted({each.person for each in found}), cycle(GESTURES)):
        theirs = [each for each in found if each.person == person]
        if examples := [pair for each in theirs if each.name == name for pair in each.demonstrations(shown)]:
            yield examples, [each.after(shown) if each.name == name else each for each in theirs]


def strangers(found: list[Recording], vocabularies: list[tuple[str, ...]]) -> Iterator[Case]:
    """Five people show some gestures three times each, and the next five do all twelve."""
    teams = [[each for each in found if (each.person - 1) // 5 == team] for team in range(4)]
    for turn, names in enumerate(vocabularies):
        examples = [pair for each in teams[turn % 4] if each.name in names for pair in each.demonstrations(3)]
        yield examples, teams[(turn + 1) % 4]


def starts(recognizer: Recognizer, clip: Clip) -> list[Episode]:
    return [e for e in recognizer.run(frames_of(clip)) if isinstance(e, Episode) and e.state == "started" and e.name]


def figures(cases: Iterator[Case], daily: list[Clip]) -> list[object]:
    delays, due, fired, idle, watched = [], 0, 0, 0, []
    for (examples, asked), day in zip(cases, cycle(daily)):
        recognizer = Recognizer(Model())
        Teacher(recognizer).teach_all(examples)
        for recording in asked:
            begun = starts(recognizer, recording.clip)
            fired, times = fired + len(begun), [each.time for each in begun if each.name == recording.name]
            for point in recording.points if recording.name in dict(examples) else ():
                due += 1
                if near := [time for time in times if -EARLY <= time - point <= LATE]:
                    times.remove(near[0])
                    delays.append(near[0] - point)
        idle, watched = idle + len(starts(recognizer, day)), [*watched, day]
    right = len(delays)
    return [
        right / due,
        right / fired,
        2 * right / (due + fired),
        float(np.median(delays)),
        f"{idle / hours(watched):.1f}",
    ]


def main() -> None:
    found, daily = list(recordings()), [spliced(shuffled(own)).clip for own in by_person(load("cad60"))]
    trials = {
        "One gesture, shown once by the same person": own(found, 1),
        "One gesture, shown three times by the same person": own(found, 3),
        "One gesture, shown by five other people": strangers(found, [(name,) for name in GESTURES]),
        "Twelve gestures, shown by five other people": strangers(found, [GESTURES] * 4),
    }
    header = ["Taught", "Found", "Right", "F1", "Delay, s", "False an hour of daily life"]
    table("Starts of taught gestures", header, ([title, *figures(cases, daily)] for title, cases in trials.items()))


if __name__ == "__main__":
    main()
