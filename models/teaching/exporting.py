"""The operation `export_names`, which gives the taught names a page at a time."""

from functools import partial
from itertools import islice

from msgspec.structs import asdict, replace

from ...device.skeleton import InputError
from ..catalog.catalog import Catalog
from ..catalog.records import EpisodeRecord
from ..episodes import pack
from ..storage.clip_store import ClipStore
from .arguments import find_group
from .exported import PART_BYTES, ExportedEpisode
from .interface import Reply, Which
from .runner import OperationRunner
from .steps import Steps

_MOST_IN_A_PAGE = 200  # episodes


def export_names(
    runner: OperationRunner, only: list[Which] | None = None, odds_and_ends: bool = False, after: int = 0,
    edition: int | None = None,
) -> Steps[Reply]:  # fmt: skip
    catalog = runner.catalog
    _check_unchanged(catalog, edition)
    shown = {episode.cluster for episode in catalog.taught.values() if episode.placed}
    groups, named = _chosen_groups(catalog, only, shown), catalog.names()
    names, edition = {named[id] for id in groups}, catalog.edition
    reply = {
        "names": [{"name": named[id], **catalog.clusters[id].settings._asdict()} for id in groups],
        "without_examples": [name for id, name in named.items() if id not in shown and only is None],
        "withheld": 0 if odds_and_ends else sum(e.placed and e.cluster is None for e in catalog.taught.values()),
        "edition": edition,
    }
    rows = (catalog.taught[id] for id in sorted(catalog.taught) if id > after)
    found = ((row.id, own) for row in rows if (own := _exported(catalog, row).about(names, odds_and_ends)))
    waiting = dict(islice(found, _MOST_IN_A_PAGE + 1))
    page = yield runner.state.store.later(partial(_page, runner.state.clips, waiting))
    _check_unchanged(catalog, edition)
    return reply | page


def _check_unchanged(catalog: Catalog, edition: int | None) -> None:
    if edition not in (None, catalog.edition):
        raise InputError("the names or their examples changed during the export; begin it again")


def _chosen_groups(catalog: Catalog, only: list[Which] | None, shown: set[int | None]) -> list[int]:
    groups = catalog.names().keys() & shown if only is None else {find_group(catalog, each) for each in only}
    if bare := groups - shown:
        raise InputError(f"{catalog.name_of(min(bare))}: it has no examples, so no other model could learn it")
    if not groups:
        raise InputError("there is no name with examples" if only is None else "names: expected at least one")
    return sorted(groups)


def _exported(catalog: Catalog, row: EpisodeRecord) -> ExportedEpisode:
    rejected = tuple(filter(None, map(catalog.name_of, row.rejected)))
    return ExportedEpisode(row.uid, b"", row.moving, catalog.name_of(row.cluster), row.placed, rejected)


def _page(clips: ClipStore, waiting: dict[int, ExportedEpisode]) -> Reply:
    """The first of the episodes, with their skeletons. It runs in another thread."""
    episodes, size, last = [], 0, None
    for id, episode in waiting.items():
        if size > PART_BYTES or len(episodes) == _MOST_IN_A_PAGE:
            return {"episodes": episodes, "next": last}
        for clip in clips.read([id]).values():
            episodes.append(asdict(replace(episode, skeletons=pack(clip))) | {"rejected": list(episode.rejected)})
            size, last = size + len(episodes[-1]["skeletons"]), id
    return {"episodes": episodes, "next": None}
