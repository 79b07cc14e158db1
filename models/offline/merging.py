"""Joining the models of several robots."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ...device.skeleton import InputError
from ..model import MAX_TAUGHT, Model
from ..online.clusters import ClusterEntry
from .joining import check_slots, counterparts, summaries_by_cluster, witness

_AT_A_TIME = 200  # episodes whose skeletons are in memory


def merge(paths: Iterable[str | Path], out: str | Path) -> list[dict[int, int]]:
    """Write a new model that knows what these do. Returns, for each of them, the new id of each of its clusters.

    The first keeps its ids and its granularity. Groups of one name are joined, and so are clusters whose descriptors
    match, unless they have different names.
    """
    inputs, out = [Path(path) for path in paths], Path(out)
    if len(inputs) < 2 or len({path.resolve() for path in inputs}) < len(inputs):
        raise InputError("expected two or more different models to merge")
    if out.exists() or not out.parent.is_dir():
        raise InputError(f"{out}: " + ("it exists; give a new name" if out.exists() else "no such folder"))
    features, granularity = {}, None
    for path in inputs:
        with Model(path) as source:
            granularity = granularity or source.granularity
            features |= {key: value for key, value in source.features.items() if key not in features}
    with TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as folder:
        draft = Path(folder, out.name)
        with ExitStack() as stack:
            model = stack.enter_context(Model(draft, write=True, granularity=granularity, features=features))
            sources = [stack.enter_context(Model(path, granularity=granularity, features=features)) for path in inputs]
            if sum(len(source.taught) for source in sources) > MAX_TAUGHT:
                raise InputError(f"together they hold over {MAX_TAUGHT:,} taught episodes, the most that one model can")
            model.next_ids = dict(sources[0].next_ids)
            ids = [_take(model, source, first=source is sources[0]) for source in sources]
            model.reconsider()
        draft.rename(out)
    return ids


def _take(model: Model, source: Model, first: bool) -> dict[int, int]:
    theirs, ids = source.table.by_id, {}
    known = _counterparts(model, source)
    check_slots(model, len(theirs) - len(known))
    model.table.check_room(sum(e.pinned and not (id in known and known[id].pinned) for id, e in theirs.items()))
    room = source.table.scene_stats[0]
    witness(model, source.table.overall, float(room["spread"]), float(room["watched"]))
    for id, other in theirs.items():
        entry, rows = known.get(id), source.table.rows(other)
        if entry is None:
            entry = model.table.add(id if first else model.new_id("cluster"))
            model.table.set_rows(entry, rows)
        else:
            model.table.absorb(entry, rows.descriptors[1:], rows.masses[1:])
        entry.name, entry.pinned = entry.name or other.name, entry.pinned or other.pinned
        ids[id] = entry.id
    totals = {id: replace(model.table.by_id[id]) for id in ids.values()}
    for number, (id, episode) in enumerate(source.stored.items(), 1):
        if number % _AT_A_TIME == 0:
            model.save()
        for clip in source.clips([id]).values():
            marks = {
                "cluster": ids.get(episode.cluster),
                "rejected": tuple(ids[e] for e in episode.rejected if e in ids),
            }
            model.add_episode(replace(episode, id=id if first else model.new_id("episode"), **marks), clip)
    for id, other in theirs.items():  # a cluster's totals also count episodes that are no longer stored
        entry, before = model.table.by_id[ids[id]], totals[ids[id]]
        entry.seconds, entry.episodes = before.seconds + other.seconds, before.episodes + other.episodes
        entry.last_seen = max(filter(None, (before.last_seen, other.last_seen)), default=None)
        model.put_cluster(entry)
    model.save()
    return ids


def _counterparts(model: Model, source: Model) -> dict[int, ClusterEntry]:
    theirs = source.table.by_id
    namesakes = {id: entry for id, other in theirs.items() if other.name and (entry := model.named(other.name))}
    taken = {entry.id for entry in namesakes.values()}

    def allowed(entry: ClusterEntry, id: int) -> bool:
        return id not in namesakes and entry.id not in taken and not (entry.name and theirs[id].name)

    return namesakes | counterparts(model, summaries_by_cluster(source), allowed)
