"""The `erase` operation. docs/operating.md says what it promises."""

import math

from ...device.skeleton import InputError
from ..detectors.taught.classifier import THOROUGH
from ..episodes import StoredEpisode
from ..model import Model
from ..online.clusters import ClusterEntry, ClusterTable
from ..online.training import TrainingSet
from ..storage.store import storable
from .interface import Reply
from .runner import OperationRunner, Steps

_DESCRIBED_BY = 30  # episodes


def erase(
    desk: OperationRunner, episodes: list[int] | None = None, sensor: str | None = None, since: float | None = None,
    until: float | None = None, everything: bool = False, keep_taught: bool = False,
) -> Steps[Reply]:  # fmt: skip
    model, known = desk.model, desk.model.table.by_id
    if everything != all(choice is None for choice in (episodes, sensor, since, until)):
        raise InputError("expected either everything, or what to erase: episodes, a sensor, since or until")
    first, last = -math.inf if since is None else since, math.inf if until is None else until
    if first > last:
        raise InputError("since: expected a time before until")
    listed, sensor = None if episodes is None else set(episodes), sensor and storable(sensor)

    def meant(id: int, seen_by: str, began: float, seconds: float) -> bool:
        return (listed is None or id in listed) and sensor in (None, seen_by) and first - seconds <= began <= last

    desk.events += desk.recognizer._cut([
        track for track in desk.recognizer._tracks()
        if track.episode and meant(track.episode.id, storable(track.sensor), track.episode.utc, math.inf)
    ])  # fmt: skip
    doomed = {
        id for id, e in model.stored.items()
        if meant(id, e.sensor, e.utc, e.seconds) and not (keep_taught and e.taught)
    }  # fmt: skip
    touched = {cluster for id in doomed if (cluster := model.stored[id].cluster)} | (
        set(known) if everything else set()
    )
    for id in sorted(touched):
        if not _describing(model, known[id], doomed):  # an open episode that is not to be erased may yet describe it
            desk.events += desk.recognizer.interrupt(known[id])
    left = {id: ids for id in sorted(touched) if (ids := _describing(model, known[id], doomed))}
    described = dict(zip(left, (yield from desk.descriptors(list(left.values()))), strict=True)) if left else {}

    erased = [model.stored[id] for id in sorted(doomed & model.stored.keys())]
    erased = [episode for episode in erased if not (keep_taught and episode.taught)]
    forgotten = [id for id in sorted(touched - described.keys()) if id in known]
    if erased or forgotten or everything:
        _remove(desk, erased, forgotten)
    for id in described.keys() & known.keys():
        model.table.set_rows(known[id], described[id])
        model.put_cluster(known[id])
    if everything:
        blank = ClusterTable(model.featurizer)
        model.table.overall[:], model.table.scene_stats["watched"] = blank.overall, 0
        model.table.scene_stats["spread"] = blank.scene_stats["spread"]
    yield None  # for a service to publish what has happened so far, so that it too leaves the history

    chosen = model.log.between(since, until) & (listed is None)
    if sensor is not None:
        chosen &= model.log.having("sensor", [sensor])
    if not everything:
        chosen &= ~model.log.having("sensor", [""])  # what happened to clusters, and restarts
    events = model.log.remove(chosen | model.log.having("episode", doomed))
    yield from desk.settle()
    yield model.store.compact()
    return {"episodes": [episode.id for episode in erased], "forgotten": forgotten, "events": events}


def _describing(model: Model, entry: ClusterEntry, doomed: set[int]) -> list[int]:
    """The episodes by which to describe a cluster from now on: the newest, and a group's examples if it has any."""
    left = [episode for episode in model.episodes_of(entry) if episode.id not in doomed]
    return [episode.id for episode in [e for e in left if e.placed] or left][-_DESCRIBED_BY:]


def _remove(desk: OperationRunner, episodes: list[StoredEpisode], clusters: list[int]) -> None:
    """Along with the lesson, if it was learned from them, and the undo steps, which hold old descriptors."""
    model = desk.model
    for id in clusters:
        desk.events += desk.recognizer.interrupt(model.table.by_id[id])
    for episode in episodes:
        if episode.id in model.stored:
            model.remove_episode(episode.id)
    for id in clusters:
        desk.events.append(model.remove_cluster(model.table.by_id[id]))
    for episode in [episode for episode in model.taught.values() if not set(clusters).isdisjoint(episode.rejected)]:
        kept = tuple(id for id in episode.rejected if id not in clusters)
        model.mark_episode(episode, episode.cluster, episode.placed, kept)
    if any(episode.taught for episode in episodes) or model.syllabus().key != model.lesson_key:
        desk.erasures += 1
        model.install(TrainingSet({}, THOROUGH), None)
    while model.undo_steps:
        model.store.delete("undo", model.undo_steps.pop())
