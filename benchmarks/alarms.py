"""Learn what is normal without labels, freeze, and count the `unfamiliar` alarms. It needs POSEWORDS_DATA."""

from itertools import groupby
from operator import itemgetter

import numpy as np
import sets
from field_streams import HOUR, TITLES, by_person, frames_of, load, repeated, shuffled, spliced, table
from sets import Take

from posewords.models import Anomaly, Clip, Model, Recognizer

GRACE = 0.5  # seconds after an unseen activity in which its alarm may still start
ALLOWED, WATCHED = 100, 2 * HOUR  # false alarms a day, and the seconds for which a model learns and is then asked


def alarm_times(recognizer: Recognizer, clip: Clip) -> np.ndarray:
    events = recognizer.run(frames_of(clip))
    return np.array([each.time for each in events if isinstance(each, Anomaly) and each.state == "started"])


def having_watched(takes: list[Take]) -> Model:
    clip, model = spliced(takes).clip, Model()
    Recognizer(model).label(clip.times, clip.joints)
    return model


def takes_of(name: str) -> list[Take]:
    """CAD-60 has one long recording of most activities, so each is cut in three."""
    if name != "cad60":
        return load(name)
    return [
        take._replace(clip=Clip(times - times[0], joints))
        for take in load(name)
        for times, joints in zip(*(np.array_split(values, 3) for values in take.clip[:2]), strict=True)
    ]


def unseen(name: str, rounds: int) -> np.ndarray:
    """The share of unseen stretches that are caught, the false alarms for each normal take, and the median delay."""
    delays, stretches, false, normal = [], 0, 0, 0
    for seed, own in enumerate(by_person(takes_of(name))):
        last = {take.activity: take for take in own}
        for odd in (set(sorted(last)[third::3]) for third in range(3)):
            earlier = [take for take in own if take.activity not in odd and take is not last[take.activity]]
            model, asked = having_watched(shuffled(earlier * rounds, seed)), spliced(shuffled([*last.values()], seed))
            times = alarm_times(Recognizer(model, frozen=True), asked.clip)
            due = np.zeros(len(times), bool)
            marked = [(activity in odd, first, end) for activity, first, end in asked.ranges]
            for run in [list(run) for is_odd, run in groupby(marked, itemgetter(0)) if is_odd]:
                due |= (within := (run[0][1] <= times) & (times <= run[-1][2] + GRACE))
                delays += (times[within][:1] - run[0][1]).tolist()
                stretches += 1
            false, normal = false + np.count_nonzero(~due), normal + len(last) - len(odd)
    return np.array([len(delays) / stretches, false / normal, np.median(delays)])


def calibrated(name: str) -> list[object]:
    own = by_person(load(name))[0]
    recognizer = Recognizer(having_watched(repeated(own, WATCHED, 1)), frozen=True, false_alarms=ALLOWED)
    state, _, _, expected = recognizer.readiness()
    raised = len(alarm_times(recognizer, spliced(repeated(own, WATCHED, 2)).clip))
    return [TITLES[name], state, expected, raised * 24 * HOUR // WATCHED]


if __name__ == "__main__":
    for rounds in (3, 1):
        figures = {TITLES[name]: unseen(name, rounds) for name in sets.NAMES}
        rows = [[title, *row] for title, row in (figures | {"Mean": np.mean([*figures.values()], axis=0)}).items()]
        table(f"Earlier takes watched {rounds} times", ["Set", "Caught", "False a normal take", "Delay, s"], rows)
    header = ["Set", "State", "Expected a day", "Raised a day"]
    table(f"With {ALLOWED} allowed a day (real clips, repeated with jitter)", header, map(calibrated, sets.NAMES))
