"""Discovery as an operator meets it: `novel` events, the growth of the model, and several people on one model."""

from collections import Counter

import numpy as np
import sets
from field_streams import HOUR, TITLES, by_person, load, repeated, shuffled, spliced, table, taught, tested, truth
from scipy.optimize import linear_sum_assignment
from scipy.stats.contingency import crosstab
from sets import Stream, Take

from posewords.models import Clip, Model, Recognizer
from posewords.models.model import state_of

TURN = 8.0  # seconds for which a new activity goes on
WATCHED = 2  # people of each set who are watched for an hour


def novelty() -> None:
    header = ["Set", "New activities announced", "Median delay, s", "90% within, s"]
    table("From a new activity's start to its `novel` event (spliced)", header, map(_delays, sets.NAMES))
    header = ["Set", "Activities", "Clusters at first", "After 30 min", "After 60 min", "False `novel`", "If taught"]
    table("An hour of familiar activity (real clips, repeated with synthetic jitter)", header, map(_hour, sets.NAMES))
    header = ["Stream", "Model", "Recordings", "With a `novel` event", "Median delay, s", "`novel` a minute"]
    table("Uncut recordings", header, _uncut())


def _spawns(model: Model, clip: Clip) -> np.ndarray:
    """The times of the `novel` events: a cluster labels the frame that spawns it."""
    newest = state_of(model).catalog.next_ids["cluster"]
    ids, first = np.unique(Recognizer(model).label(clip.times, clip.joints).cluster, return_index=True)
    return clip.times[first[ids >= newest]]


def _delays(name: str) -> list[object]:
    delays, due = [], 0
    for seed, own in enumerate(by_person(load(name))):
        activities = dict.fromkeys(take.activity for take in shuffled(own, seed))
        turns = [_turn([take for take in own if take.activity == activity]) for activity in activities]
        stream = spliced(turns)
        times = _spawns(Model(), stream.clip)
        for _, first, last in stream.ranges[1:]:
            delays += (times[(first <= times) & (times <= last)][:1] - first).tolist()
        due += len(turns) - 1
    return [TITLES[name], f"{len(delays)} of {due}", *np.percentile(delays, [50, 90])]


def _turn(takes: list[Take]) -> Take:
    times, joints, _ = spliced(repeated(takes, TURN)).clip
    return takes[0]._replace(clip=Clip(times[times <= TURN], joints[times <= TURN]))


def _hour(name: str) -> list[object]:
    """Means over the people watched. `If taught` counts `novel` events in a stranger's hour of taught activities."""
    found = []
    for own in by_person(load(name))[:WATCHED]:
        model = Model()
        _spawns(model, spliced(shuffled(own)).clip)
        counts, false = [len({take.activity for take in own}), len(model.clusters())], 0
        for seed in (1, 2):
            false += len(_spawns(model, spliced(repeated(own, HOUR / 2, seed)).clip))
            counts.append(len(model.clusters()))
        found.append([*counts, false])
    stranger = spliced(repeated(by_person(tested(name))[0], HOUR)).clip
    return [TITLES[name], *(f"{mean:g}" for mean in np.mean(found, axis=0)), len(_spawns(taught(name), stranger))]


def _uncut() -> list[list[object]]:
    def row(title: str, model: str, runs: list[tuple[Model, Clip]]) -> list[object]:
        found = [_spawns(*run) - run[1].times[0] for run in runs]
        delays, minutes = [t[0] for t in found if len(t)], sum(np.ptp(clip.times) for _, clip in runs) / 60
        return [title, model, len(runs), len(delays), np.median(delays), sum(map(len, found)) / minutes]

    def having_seen(stream: Stream) -> Model:
        _spawns(model := Model(), stream.clip)
        return model

    random, streams, own = sets.cad60_random(), sets.utkinect_streams(), by_person(load("cad60"))
    watched = [(having_seen(spliced(shuffled(own[take.person - 1]))), take.clip) for take in random]
    first, second = streams[::2], streams[1::2]
    again = [(having_seen(before), after.clip) for before, after in zip(first, second, strict=True)]
    return [
        row("CAD-60 `random`", "taught the 13 activities", [(taught("cad60"), take.clip) for take in random]),
        row("CAD-60 `random`", "has watched that person", watched),
        row("UTKinect, first take", "empty", [(Model(), stream.clip) for stream in first]),
        row("UTKinect, second take", "has watched the first", again),
    ]


def people() -> None:
    header = ["Set", "Activities", "Clusters after each person", "Activities that join", "Drinking joins"]
    header += ["Matched", "Purity"]
    table("Four people in turn on one model (spliced)", header, map(_people, sets.NAMES))


def _people(name: str) -> list[object]:
    """An activity joins if its commonest cluster is one that was an earlier person's commonest for it.

    Lumping activities together would make more of them join, so all four people's frames are also scored as one.
    """
    recognizer, counts, joins, frames = Recognizer(), [], [], []
    homes: dict[str, set[int]] = {}
    for own in by_person(load(name))[:4]:
        stream = spliced(shuffled(own))
        said = recognizer.label(stream.clip.times, stream.clip.joints).cluster
        actual = truth(stream, stream.clip.times)
        frames.append((said[actual != ""], actual[actual != ""].astype(str)))
        for activity in sorted({take.activity for take in own}):
            [(home, _)] = Counter(said[(actual == activity) & (said >= 0)].tolist() or [-1]).most_common(1)
            if activity in homes:
                joins.append((activity, home in homes[activity] - {-1}))
            homes.setdefault(activity, set()).add(home)
        counts.append(len(recognizer.model.clusters()))
    drinks = [joined for activity, joined in joins if activity.startswith("drink")]
    joined = f"{sum(joined for _, joined in joins)} of {len(joins)}"
    said, actual = map(np.concatenate, zip(*frames, strict=True))
    shares = crosstab(said[said >= 0], actual[said >= 0]).count / len(said)
    scores = shares[linear_sum_assignment(shares, maximize=True)].sum(), shares.max(axis=1).sum()
    drinking = f"{sum(drinks)} of 3" if drinks else ""
    return [TITLES[name], len(homes), ", ".join(map(str, counts)), joined, drinking, *scores]
