"""The `recluster` operation."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from ..catalog.catalog import Catalog
from .interface import Reply
from .runner import OperationRunner, Steps

_DESCRIBED_BY = 30  # episodes


def recluster(runner: OperationRunner) -> Steps[Reply]:
    catalog, known = runner.catalog, runner.catalog.clusters
    before = {id: episode.cluster for id, episode in catalog.stored.items() if episode.cluster is not None}
    settled = yield from runner.settled(list(before))
    changed = {cluster for id, new in settled.items() if new != before[id] for cluster in (new, before[id])}
    members = _members(catalog, settled, changed)
    described = yield from runner.descriptors(list(members.values()))

    # Frames and people have gone on meanwhile, and what they changed stands.
    moves = {
        id: new for id, new in settled.items()
        if new != before[id] and new in known and (episode := catalog.stored.get(id))
        and episode.cluster == before[id] and not episode.placed and new not in episode.rejected
    }  # fmt: skip
    heirs = _heirs(catalog, moves, set(settled.values()))
    with runner.editing("reclustering") as edit:
        for id, new in moves.items():
            edit.mark(id, cluster=new)
        for id, heir in heirs.items():
            catalog.remove(id, into=heir)
        for id, rows in zip(members, described, strict=True):
            if id in known and known[id].name is None and len(rows.masses) > 1:
                edit.describe(id, rows)
    reply = {"episodes": list(moves), "joined": [[id, heir] for id, heir in heirs.items()], "remaining": len(known)}
    yield from runner.settle()
    return reply | {"step": edit.step}


def _members(catalog: Catalog, settled: Mapping[int, int], changed: set[int]) -> dict[int, list[int]]:
    """The episodes by which to describe each unnamed cluster that changed: its longest, with the very longest last."""
    members = defaultdict(list)
    for id in sorted(settled.keys() & catalog.stored.keys(), key=lambda id: catalog.stored[id].seconds):
        if (cluster := settled[id]) in changed and cluster in catalog.clusters and not catalog.name_of(cluster):
            members[cluster].append(id)
    return {cluster: ids[-_DESCRIBED_BY:] for cluster, ids in members.items()}


def _heirs(catalog: Catalog, moves: Mapping[int, int], surviving: set[int]) -> dict[int, int]:
    """For each cluster that is left empty, the one to which most of its seconds went."""
    went: dict[int, Counter] = defaultdict(Counter)
    for id, new in moves.items():
        episode = catalog.stored[id]
        if episode.cluster and episode.cluster not in surviving and not catalog.clusters[episode.cluster].pinned:
            went[episode.cluster][new] += episode.seconds  # pyright: ignore[reportArgumentType]
    return {id: seconds.most_common(1)[0][0] for id, seconds in sorted(went.items())}
