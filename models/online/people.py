"""What each person in view is doing now and did lately, for whoever has not been listening."""

from collections.abc import Generator
from typing import Any

import numpy as np

from ...device.skeleton import Floats
from ..catalog.records import body_of
from ..model import state_of
from ..postures.describe import describe
from ..postures.smoothing import TICK
from ..repair.furniture import FURNITURE
from ..state import ModelState
from ..storage.store import storable
from .arbiter import HISTORY
from .recognizer import Recognizer
from .track import OpenAlarm, Track

LATELY = 120.0  # seconds that a timeline covers
MOST_PEOPLE = 100  # in one reply
_AT_A_TIME = 4  # people who are described between two frames
_MOMENT = 1.2  # seconds whose average is put into words: about a stride, or a wave there and back
_ARRIVAL = 0.8  # seconds at the start of an episode that still hold the way there
_TOUCHING = 0.25  # seconds between two episodes of one cluster that make one stretch, as when naming has cut one

_Stretch = tuple[float, float, int]  # from, until, and the cluster


def people(recognizer: Recognizer) -> Generator[None, None, dict[str, Any]]:
    """The reply to the op `people`. Each sensor's are in the order in which they appeared. It pauses for frames."""
    state, bookkeeper = state_of(recognizer.model), recognizer.bookkeeper
    tracks = [track for track in bookkeeper.tracks() if track.latest]
    shown = tracks[:MOST_PEOPLE]
    ended: dict[Track, list[_Stretch]] = {track: [] for track in shown}
    for sensor in {track.sensor for track in shown}:
        seen, stored = {track.body: track for track in shown if track.sensor == sensor}, storable(sensor)
        now = max(track.utc(track.last_seen) for track in seen.values())
        rows = state.catalog.ledger.during(now - LATELY, now, ["episode"], "sensor, body, utc, seconds, cluster")
        for where, body, utc, seconds, cluster in rows:
            if where == stored and (track := seen.get(body_of(body))) and (id := state.catalog.resolve(cluster)):
                ended[track].append((utc - track.offset, utc - track.offset + seconds, id))
    found = []
    for first in range(0, len(shown), _AT_A_TIME):
        if first:
            yield None
        present = set(bookkeeper.tracks())  # the arrays of someone who was lost meanwhile may be another's by now
        for track in filter(present.__contains__, shown[first : first + _AT_A_TIME]):
            found.append(_person(state, track, ended[track], bookkeeper.alarms.open.get(track)))
    return {"total": len(tracks) - len(shown) + len(found), "people": found, "lately": LATELY}


def _person(state: ModelState, track: Track, ended: list[_Stretch], alarm: OpenAlarm | None) -> dict[str, Any]:
    """Only an open episode says what someone does. The cluster of a single frame may be a guess."""
    assert track.latest
    first, now, name_of = track.appeared, track.last_seen, state.catalog.name_of
    open = [(each.start, now, each.cluster) for each in track.episodes]
    timeline = _joined([(max(start, first), min(end, now), id) for start, end, id in ended + open if end >= first])
    cluster = open[0][2] if open else None
    guess = None if open else state.catalog.resolve(track.latest.cluster)
    return {
        "sensor": track.sensor, "body": track.body, "furniture": track.verdict == FURNITURE,
        "description": describe(state.featurizer.vocabulary, _moment(track)),
        "novelty": track.latest.novelty, "in_view": round(now - first, 3), "cluster": cluster, "name": name_of(cluster),
        "seconds": next((round(now - start, 3) for start, _, id in reversed(timeline) if id == cluster), None),
        "guess": guess, "guess_name": name_of(guess), "alarm": alarm and alarm.started.kind,
        "timeline": [
            {"cluster": id, "name": name_of(id), "began": round(now - start, 3), "ended": round(now - end, 3)}
            for start, end, id in timeline
        ],
    }  # fmt: skip


def _moment(track: Track) -> Floats:
    """The average of a body's latest features, from within one episode. What is not seen now stays unknown."""
    now, ticks = track.recent_features(), int(track.state["ticks"])
    settled = min((track.last_seen - each.start - _ARRIVAL for each in track.episodes), default=0.0)
    count = min(round(min(settled, _MOMENT) / TICK), ticks)
    if count < 2:
        return now
    rows = track.pool.bodies.recent[track.row, np.arange(ticks - count, ticks) % HISTORY, : len(now)]
    return np.where(np.isnan(rows), now, rows).mean(axis=0)


def _joined(stretches: list[_Stretch]) -> list[_Stretch]:
    """The oldest first. A gesture lies within the activity during which it was made, and follows it."""
    joined: list[_Stretch] = []
    latest: dict[int, int] = {}  # for each cluster, its place in `joined`
    for start, end, id in sorted(stretches):
        if id in latest and start - (before := joined[latest[id]])[1] <= _TOUCHING:
            joined[latest[id]] = before[0], max(before[1], end), id
        else:
            latest[id] = len(joined)
            joined.append((start, end, id))
    return joined
