"""The `erase` operation. docs/operating.md says what it promises."""

import math

from msgspec.structs import replace

from ...device.skeleton import InputError
from ..catalog.catalog import Catalog
from ..catalog.records import Totals
from ..detectors.cluster_table import ClusterTable, Rows
from ..storage.store import storable
from .interface import Reply
from .runner import OperationRunner, Steps

_DESCRIBED_BY = 30  # episodes


def erase(
    runner: OperationRunner, episodes: list[int] | None = None, sensor: str | None = None, since: float | None = None,
    until: float | None = None, everything: bool = False, keep_taught: bool = False,
) -> Steps[Reply]:  # fmt: skip
    state, catalog = runner.state, runner.catalog
    if everything != all(choice is None for choice in (episodes, sensor, since, until)):
        raise InputError("expected either everything, or what to erase: episodes, a sensor, since or until")
    first, last = -math.inf if since is None else since, math.inf if until is None else until
    if first > last:
        raise InputError("since: expected a time before until")
    if state.store.path and not state.store.writable:
        raise InputError(f"{state.store.path}: it is open for reading, so nothing can be erased; give write=True")
    listed, sensor = None if episodes is None else set(episodes), sensor and storable(sensor)

    def meant(id: int | None, seen_by: str, began: float) -> bool:
        return (listed is None or id in listed) and sensor in (None, storable(seen_by)) and began <= last

    for follower in list(state.followers):
        follower.forget(meant)
    runner.uploads.clear()
    overlapping = catalog.ledger.select("utc + seconds >= ? AND utc <= ?", first, last)
    doomed = {e.id: e for e in overlapping if meant(e.id, e.sensor, e.utc) and not (keep_taught and e.taught)}
    touched = set(catalog.clusters) if everything else {catalog.resolve(e.cluster) for e in doomed.values()}
    touched = sorted(id for id in touched if id is not None)
    for follower in list(state.followers):  # an open episode that is not to be erased may yet describe its cluster
        follower.interrupt([id for id in touched if not _describing(catalog, id, doomed)])
    left = {id: ids for id in touched if (ids := _describing(catalog, id, doomed))}
    described = dict(zip(left, (yield from runner.descriptors(list(left.values()))), strict=True)) if left else {}

    erased = sorted(id for id in doomed if catalog.episode(id) and not (keep_taught and id in catalog.taught))
    forgotten = [id for id in touched if id in catalog.clusters and id not in described]
    _remove(runner, erased, forgotten, described, everything)
    state.recent.expire(catalog, math.inf)  # all takes go, and the starts that were erased
    runner.learn()
    yield None  # for a service to publish what has happened so far, so that it too leaves the history

    events = state.log.erase_episodes([*doomed])
    if listed is None:
        events += state.log.expire(math.inf) if everything else state.log.erase(since, until, sensor)
    yield from runner.settle()
    yield state.store.compact()
    return {"episodes": [id for id in erased if not doomed[id].withdrawn], "forgotten": forgotten, "events": events}


def _remove(
    runner: OperationRunner, episodes: list[int], clusters: list[int], described: dict[int, Rows], everything: bool
) -> None:
    state, catalog = runner.state, runner.catalog
    with runner.editing(None) as edit:
        for id in episodes:
            catalog.drop(id)
        for id in clusters:
            catalog.remove(id)
        for id, rows in described.items():
            edit.describe(id, rows)
        for record in list(catalog.records.values()) if everything else ():
            catalog.put_cluster(replace(record, carried=Totals(), carried_until=0.0, last_seen=None))
    if (episodes or clusters) and not state.classifier.current:  # it may hold the features of an erased example
        state.classifier.erase()
    if everything:
        state.table.set_scene(ClusterTable(state.featurizer).scene())


def _describing(catalog: Catalog, cluster: int, doomed: dict) -> list[int]:
    """The episodes by which to describe a cluster from now on: the newest, and a group's examples if it has any."""
    left = [episode for episode in catalog.members(cluster) if episode.id not in doomed]
    return [episode.id for episode in [e for e in left if e.placed] or left][-_DESCRIBED_BY:]
