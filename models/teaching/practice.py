"""The operations by which a person follows how teaching goes: `takes`, `meters` and `starts`. They change nothing."""

from ..online.meter import STEP, STEPS, Meter
from ..repair.furniture import FURNITURE
from .interface import Reply
from .runner import OperationRunner
from .steps import Steps


def takes(runner: OperationRunner) -> Steps[Reply]:
    yield None
    found = {}
    for track in runner.recognizer.bookkeeper.tracks():
        if (shown := track.capture) and shown.name is not None:
            seconds, left = round(shown.end - shown.start, 3), round(shown.end - track.last_seen, 3)
            found[shown.take] = {"take": shown.take, "name": shown.name, "seconds": seconds, "left": left}
    for id, (name, watched, said) in runner.state.recent.takes.items():
        seconds = round(float(watched.clip.times[-1]), 3)
        found[id] = {"take": id, "name": name, "seconds": seconds, "left": 0.0} | said
    return {"takes": list(found.values())}


def meters(runner: OperationRunner, body: int | str | None = None, sensor: str | None = None) -> Steps[Reply]:
    """Asking is what makes frames keep a body's meter, for as long as the meter reaches back."""
    yield None
    state, names = runner.state, runner.catalog.names()
    learned = sorted(names.keys() & state.table.ids[state.table.templates.names["slot"]].tolist())
    found = []
    for track in runner.recognizer.bookkeeper.tracks():
        meant = track.verdict != FURNITURE if body is None else str(body) == str(track.body)
        if meant and sensor in (None, track.sensor):
            meter = track.meter = track.meter or Meter()
            meter.until = track.last_seen + STEPS * STEP
            own = zip(learned, meter.read(track.last_seen, learned), strict=True)
            found.append({
                "sensor": track.sensor, "body": track.body, "time": track.last_seen,
                "names": [{"cluster": id, "name": names[id], "levels": levels} for id, levels in own],
            })  # fmt: skip
    return {"step": STEP, "learning": not state.classifier.current, "bodies": found}


def starts(runner: OperationRunner) -> Steps[Reply]:
    yield None
    catalog, found = runner.catalog, []

    def add(id: int, where: tuple, cluster: int | None, seconds: float | None, wrong: bool = False) -> None:
        if name := catalog.name_of(cluster := catalog.resolve(cluster)):
            about = dict(zip(("sensor", "body", "start", "utc"), where, strict=True))
            found.append({"id": id, "cluster": cluster, "name": name, **about, "seconds": seconds, "wrong": wrong})

    for track in runner.recognizer.bookkeeper.tracks():
        for each in track.episodes:
            add(each.id, (track.sensor, track.body, each.start, each.utc), each.cluster, None)
    for row in map(catalog.episode, runner.state.recent.starts):
        if row and not row.withdrawn:
            cluster = row.rejected[0] if row.rejected else row.cluster
            add(row.id, (row.sensor, row.body, row.start, row.utc), cluster, row.seconds, bool(row.rejected))
    return {"starts": sorted(found, key=lambda start: -start["id"])}
