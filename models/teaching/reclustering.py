"""The `recluster` operation."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from ..model import Model
from .interface import Reply
from .runner import OperationRunner, Steps

_DESCRIBED_BY = 30  # episodes


def recluster(desk: OperationRunner) -> Steps[Reply]:
    model, known = desk.model, desk.model.table.by_id
    before = {id: episode.cluster for id, episode in model.stored.items() if episode.cluster is not None}
    settled = yield from desk.settled(list(before))
    changed = {cluster for id, new in settled.items() if new != before[id] for cluster in (new, before[id])}
    members = _members(model, settled, changed)
    described = yield from desk.descriptors(list(members.values()))

    # Frames and people have gone on meanwhile, and what they changed stands.
    moves = {
        id: new for id, new in settled.items()
        if new != before[id] and new in known and (episode := model.stored.get(id))
        and episode.cluster == before[id] and not episode.placed and new not in episode.rejected
    }  # fmt: skip
    heirs = _heirs(model, moves, set(settled.values()))
    for id in heirs:
        desk.events += desk.recognizer.interrupt(known[id])
    with desk.editing("reclustering") as edit:
        for id in changed & known.keys():
            edit.note(known[id])
        for id, new in moves.items():
            if episode := model.stored.get(id):
                edit.mark(episode, new, False)
        for id, heir in heirs.items():
            rows = model.table.rows(known[heir])
            edit.remove(known[id], into=known[heir])
            edit.describe_by(known[heir], rows)  # a group's are of its examples alone
        for id, rows in zip(members, described, strict=True):
            if id in known and known[id].name is None and len(rows.masses) > 1:
                edit.describe_by(known[id], rows)
                model.put_cluster(known[id])
    reply = {"episodes": list(moves), "joined": [[id, heir] for id, heir in heirs.items()], "remaining": len(known)}
    yield from desk.settle()
    return reply


def _members(model: Model, settled: Mapping[int, int], changed: set[int]) -> dict[int, list[int]]:
    """The episodes by which to describe each unnamed cluster that changed: its longest, with the very longest last."""
    members = defaultdict(list)
    for id in sorted(settled.keys() & model.stored.keys(), key=lambda id: model.stored[id].seconds):
        if settled[id] in changed and (entry := model.table.by_id.get(settled[id])) and entry.name is None:
            members[entry.id].append(id)
    return {cluster: ids[-_DESCRIBED_BY:] for cluster, ids in members.items()}


def _heirs(model: Model, moves: Mapping[int, int], surviving: set[int]) -> dict[int, int]:
    """For each cluster that is left empty, the one to which most of its seconds went."""
    went: dict[int, Counter] = defaultdict(Counter)
    for id, new in moves.items():
        episode = model.stored[id]
        if episode.cluster and episode.cluster not in surviving and not model.table.by_id[episode.cluster].pinned:
            went[episode.cluster][new] += episode.seconds  # pyright: ignore[reportArgumentType]
    return {id: seconds.most_common(1)[0][0] for id, seconds in sorted(went.items())}
