"""Joining the models of several robots, which may be copies of one another."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from msgspec.structs import replace

from ...device.names import folded
from ...device.skeleton import InputError
from ..catalog.records import ClusterRecord, EpisodeRecord
from ..model import Model, state_of
from ..state import ModelState
from ..transaction import Transaction
from .joining import counterparts, summaries_by_cluster, witness
from .readings import Expired, drop_repeats, readings, without_files

_AT_A_TIME = 200  # episodes whose skeletons are in memory


class _Ids(NamedTuple):
    """For each of a source's ids, the new model's."""

    clusters: dict[Any, Any]
    episodes: dict[int, int]


def merge(paths: Iterable[str | Path], out: str | Path) -> list[dict[int, int]]:
    """Write a new model that knows what these do. Returns, for each of them, the new id of each cluster that remains.

    The first keeps its ids and its granularity. What they have in common is taken once, with the later correction.
    Groups of one name are joined, and so are clusters whose descriptors match, unless they have different names.
    """
    inputs, out = [Path(path) for path in paths], Path(out)
    if len(inputs) < 2 or len({path.resolve() for path in inputs}) < len(inputs):
        raise InputError("expected two or more different models to merge")
    if out.exists() or not out.parent.is_dir():
        raise InputError(f"{out}: " + ("it exists; give a new name" if out.exists() else "no such folder"))
    features, granularity = {}, None
    for path in inputs:
        with Model(path) as model:
            granularity, features = granularity or model.granularity, state_of(model).features | features
    with TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as folder:
        draft = Path(folder, out.name)
        with ExitStack() as stack:
            opened = partial(Model, granularity=granularity, features=features)
            state = state_of(stack.enter_context(opened(draft, write=True)))
            sources = [state_of(stack.enter_context(opened(path))) for path in inputs]
            state.catalog.next_ids.update(sources[0].catalog.next_ids)
            ids = [_take(state, source, first=source is sources[0]) for source in sources]
            _take_histories(state, sources, ids)
            for source in sources:
                state.normal.absorb(source.normal)
            heirs = [
                {id: state.catalog.resolve(own.clusters[id]) for id in source.catalog.clusters}
                for source, own in zip(sources, ids, strict=True)
            ]
        draft.rename(out)
    return [{old: new for old, new in own.items() if new is not None} for own in heirs]


def _take(state: ModelState, source: ModelState, first: bool) -> _Ids:
    catalog = state.catalog
    ours = {record.uid: id for id, record in catalog.records.items()}
    common = {id: ours[record.uid] for id, record in source.catalog.records.items() if record.uid in ours}
    namesakes = {id: own for id, name in source.catalog.names().items() if (own := catalog.named(name))}
    paired = namesakes | common

    def free(own: int, other: int) -> bool:
        unpaired = other not in paired and own not in paired.values()
        return unpaired and not (catalog.name_of(own) and source.catalog.name_of(other))

    matches, ids = counterparts(state, summaries_by_cluster(source), free), _Ids({None: None}, {})
    remaining = source.catalog.clusters.keys() - paired.keys() - matches.keys()  # these get the lowest of the new ids
    for id in sorted(source.catalog.records, key=lambda id: id not in remaining):
        ids.clusters[id] = common.get(id) or (id if first else catalog.new_id("cluster"))
    read, read_there = readings(catalog), readings(source.catalog)
    expired = Expired(catalog, read)
    with Transaction(state, None) as edit:
        for record in list(catalog.records.values()):
            catalog.put_cluster(without_files(record))
        _take_clusters(edit, source, ids)
        unclipped = _take_episodes(edit, source, ids, first)
        groups: dict[str, int] = {}
        for id, name in sorted(catalog.names().items()):
            if (namesake := groups.setdefault(folded(name), id)) != id and not first:
                edit.merge(id, into=namesake)
        for other, own in matches.items():
            if source.catalog.clusters[other].pinned:
                catalog.name(own, catalog.name_of(own))
            edit.merge(ids.clusters[other], into=own)
        drop_repeats(edit, read, read_there, ids.episodes)
        expired.put_back(catalog, Expired(source.catalog, read_there), ids.clusters)
    witness(state.table, source.table.scene())
    for number, id in enumerate(unclipped, 1):
        if (episode := catalog.episode(ids.episodes[id])) and episode.has_clip:
            state.clips.put(episode, source.clips.read([id], whole=True)[id])
        if number % _AT_A_TIME == 0:
            state.save().result()
    return ids


def _take_clusters(edit: Transaction, source: ModelState, ids: _Ids) -> None:
    catalog, labels = edit.catalog, {}
    for id, other in source.catalog.records.items():
        label = other.label._replace(into=ids.clusters[other.label.into])
        other = replace(without_files(other), id=ids.clusters[id], label=label)
        own = catalog.records.get(other.id, other)
        ranked = sorted((other, own), key=lambda record: (record.changed, not record.label.gone))
        if ranked[1].label.gone and ranked[1].label.into is None and _taught_since(ranked, edit, source, id):
            ranked.reverse()
        later = ranked[1].label
        named = [record for record in (own, other) if record.label.name and later.name]
        tuned = max(named, key=lambda record: record.configured, default=ranked[1])
        pinned = any(r.label.pinned for r in ranked) and not later.gone
        labels[own.id] = later._replace(pinned=pinned, settings=tuned.label.settings)
        fuller = max(own, other, key=lambda record: record.carried)
        changed = max(own.changed, other.changed)
        catalog.put_cluster(replace(fuller, changed=changed, configured=tuned.configured, last_seen=own.last_seen))
        catalog.see(own.id, other.last_seen)
        if id in source.catalog.clusters and source.table.rows(id).masses[0] >= edit.rows(own.id).masses[0]:
            edit.describe(own.id, source.table.rows(id))
    catalog.relabel(labels)


def _taught_since(ranked: list[ClusterRecord], edit: Transaction, source: ModelState, id: int) -> bool:
    """Whether one side gave a group an example after the other had forgotten it. It then stays."""
    members = *edit.catalog.members(ranked[0].id), *source.catalog.members(id)
    return any(episode.placed and episode.changed > ranked[1].changed for episode in members)


def _take_episodes(edit: Transaction, source: ModelState, ids: _Ids, first: bool) -> list[int]:
    """Returns the source's episodes whose skeletons are to be copied."""
    catalog, unclipped = edit.catalog, []
    ours = {episode.uid: episode.id for episode in catalog.ledger.select()}
    horizons = {ids.clusters[id]: record.carried_until for id, record in source.catalog.records.items()}
    for other in source.catalog.ledger.select():
        own = catalog.episode(ours.pop(other.uid, 0))
        ids.episodes[other.id] = id = own.id if own else other.id if first else catalog.new_row_id(other.kind)
        clipped = other.has_clip and not other.withdrawn
        if clipped and not (own and own.has_clip):
            unclipped.append(other.id)
        marks = {"cluster": ids.clusters[other.cluster], "rejected": tuple(map(ids.clusters.get, other.rejected))}
        found = other.alarm and other.alarm._replace(nearest=ids.clusters.get(other.alarm.nearest))
        theirs = replace(other, id=id, has_clip=clipped, alarm=found, **marks)
        catalog.put(_joined(own, theirs) if own else theirs)
        if not own and other.utc > horizons.get(theirs.cluster, 0):
            _count_once(edit, theirs)
    for episode in filter(None, map(catalog.episode, ours.values())):
        if episode.utc <= horizons.get(episode.cluster, 0):
            _count_once(edit, episode)
    return unclipped


def _joined(own: EpisodeRecord, theirs: EpisodeRecord) -> EpisodeRecord:
    """One episode that both sides have, as copies of a model do, or because one imported it with a name."""
    both, has_clip = (own, theirs), own.has_clip or theirs.has_clip
    if own.utc != theirs.utc and not (own.sensor and theirs.sensor):  # an import has its own date, and no sensor
        original, imported = sorted(both, key=lambda row: (not row.sensor, row.utc))
        said = imported if imported.taught and not original.taught else original
        return replace(original, cluster=said.cluster, placed=said.placed, withdrawn=said.withdrawn, has_clip=has_clip,
                       rejected=(*own.rejected, *theirs.rejected))  # fmt: skip
    later = max(both, key=lambda row: row.changed)
    seconds = max(row.start - later.start + row.seconds for row in both)  # one may have been copied while it was open
    return replace(later, seconds=seconds, has_clip=has_clip)


def _count_once(edit: Transaction, episode: EpisodeRecord) -> None:
    """An episode that only one side still has as a row may be in the total that the other side carries.

    Those of files are counted by `Expired`.
    """
    record = edit.catalog.records.get(episode.cluster or 0)
    if record and episode.share.episodes and episode.recording is None and episode.utc <= record.carried_until:
        edit.catalog.put_cluster(replace(record, carried=record.carried.plus(-episode.share.seconds, -1)))


def _take_histories(state: ModelState, sources: list[ModelState], ids: list[_Ids]) -> None:
    events = {}
    for source, (clusters, episodes) in zip(sources, ids, strict=True):
        for event in source.log.read(source.log.find()):
            event |= {key: clusters.get(event[key]) or 0 for key in ("cluster", "nearest", "into") if event.get(key)}
            if "id" in event and source is not sources[0]:
                event["id"] = episodes.get(event["id"]) or episodes.setdefault(
                    event["id"], state.catalog.new_id("episode")
                )
            events.setdefault((event["instance"], event["topic"], event["seq"]), event)
    for event in sorted(events.values(), key=lambda event: event["kept"]):
        state.log.add(event)
