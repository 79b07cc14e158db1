"""The `recluster` operation."""

from collections import defaultdict
from collections.abc import Mapping

from ..catalog.catalog import Catalog
from .interface import Reply
from .runner import OperationRunner
from .steps import IF_DUE, Steps

_DESCRIBED_BY = 30  # episodes


def recluster(runner: OperationRunner) -> Steps[Reply]:
    catalog, known = runner.catalog, runner.catalog.clusters
    before = {id: episode.cluster for id, episode in catalog.stored.items() if episode.cluster is not None}
    settled = yield from runner.settled(list(before))
    moves = {id: new for id, new in settled.items() if new != before[id]}
    members = yield from _members(catalog, settled, {*moves.values(), *map(before.__getitem__, moves)})
    described = yield from runner.descriptors(list(members.values()))
    moved, went = [], defaultdict(lambda: defaultdict(float))
    with runner.editing("reclustering") as edit:
        for id, new in moves.items():  # frames and people have gone on meanwhile, and what they changed stands
            episode = catalog.stored.get(id)
            free = episode and episode.cluster == before[id] and not episode.placed and new not in episode.rejected
            if episode and free and new in known:
                edit.mark(id, cluster=new)
                moved.append(id)
                went[before[id]][new] += episode.seconds
            yield IF_DUE
        emptied = sorted(id for id in (went.keys() & known.keys()) - set(settled.values()) if not known[id].pinned)
        joined = [[id, max(went[id], key=went[id].__getitem__)] for id in emptied]  # to where most seconds went
        for id, heir in joined:
            catalog.remove(id, into=heir)
        for id, rows in zip(members, described, strict=True):
            if id in known and known[id].name is None and len(rows.masses) > 1:
                edit.describe(id, rows)
    reply = {"episodes": moved, "joined": joined, "remaining": len(known)}
    yield from runner.settle()
    return reply | {"step": edit.step}


def _members(catalog: Catalog, settled: Mapping[int, int], changed: set[int]) -> Steps[dict[int, list[int]]]:
    """The episodes by which to describe each unnamed cluster that changed: its longest, with the very longest last."""
    members, unnamed = defaultdict(list), (changed & catalog.clusters.keys()) - catalog.names().keys()
    for id, cluster in settled.items():
        if cluster in unnamed and (episode := catalog.stored.get(id)):
            members[cluster].append((episode.seconds, id))
        yield IF_DUE
    return {cluster: [id for _, id in sorted(own)[-_DESCRIBED_BY:]] for cluster, own in members.items()}
