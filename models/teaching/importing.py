"""The operation `import_names`. docs/teaching.md gives its rules."""

import json
import time
from collections import Counter
from collections.abc import Collection
from typing import Literal

import numpy as np
from msgspec.structs import astuple

from ...device.files import located
from ...device.names import folded
from ...device.skeleton import InputError, brief
from ..catalog.catalog import Catalog
from ..catalog.records import EpisodeRecord, Label, NameSettings
from ..detectors.cluster_table import Rows
from ..detectors.spotting.learning import demonstration_of
from ..episodes import FRAME_BYTES, MOST_FRAMES, Clip, unpack
from ..state import ModelState
from ..transaction import MAX_PINNED, Transaction
from .arguments import checked_name, checked_settings
from .edits import done
from .examples import gathered
from .exported import ExportedEpisode, ExportedName
from .interface import Reply
from .runner import OperationRunner
from .steps import IF_DUE, Steps, for_each

MOST_IMPORTED = 5_000  # episodes in one step, since saves wait for its transaction
_SEARCHED_AT_A_TIME = 50_000  # ids of the ledger

Given = list[tuple[ExportedEpisode, Clip]]


def import_names(
    runner: OperationRunner, episodes: list[ExportedEpisode] | None = None, names: list[ExportedName] | None = None,
    only: list[str] | None = None, existing: Literal["join", "replace", "skip"] = "join", upload: str | None = None,
    part: int = 1, parts: int = 1,
) -> Steps[Reply]:  # fmt: skip
    state, catalog = runner.state, runner.catalog
    if part != parts and (names, only, existing) != (None, None, "join"):
        raise InputError("expected names, only and existing in the last part alone")
    arrived = yield from for_each(episodes or (), lambda episode: (episode, _checked_clip(episode)))
    if (whole := gathered(runner, arrived, f"import {upload}", part, parts)) is None:
        return {}
    settings = _chosen(names or [], only)
    given = yield from _about(whole, settings)
    sketches = yield from _sketches(state, settings, given)
    known = yield from _known(catalog, [episode.uid for episode, _ in given])

    ours = {folded(name): id for id, name in catalog.names().items()}
    groups = {name: ours[folded(name)] for name in settings if folded(name) in ours}
    replacing = existing == "replace"
    settled = {uid for uid, row in known.items() if row.placed and not replacing}
    gaining = {episode.name for episode, _ in given if episode.placed and episode.uid not in settled}
    taken = [name for name in settings if (existing != "skip" if name in groups else name in gaining)]
    new = [name for name in taken if name not in groups]
    with runner.editing(f"importing {', '.join(taken[:5])}") as edit:
        groups = {name: groups.get(name) or catalog.spawn(time.time()) for name in taken}
        _label(catalog, groups, settings, replacing)
        for name in new:
            rows, gesture = sketches[name]
            edit.describe(groups[name], rows)
            if gesture:
                state.classifier.silent.add(groups[name])
        given = (yield from _about(given, taken)) if taken else []
        uids = {episode.uid for episode, _ in given}
        removed = (yield from _clear(edit, set(groups.values()), uids)) if replacing else []
        ids = yield from for_each(given, lambda each: _take(edit, *each, known.get(each[0].uid), groups, replacing))
    reply = {
        "added": new,
        "existing": [name for name in taken if name not in new],
        "skipped": [name for name in settings if name not in groups],
        "own_settings": [name for name, id in groups.items() if catalog.clusters[id].settings != settings[name]],
        "removed": removed,
    }
    return reply | (yield from done(runner, edit, None, filter(None, ids)))


def _checked_clip(episode: ExportedEpisode) -> Clip:
    """A stored 2D body has been scaled already, so it is taken as it is."""
    frames, rest = divmod(len(episode.skeletons), FRAME_BYTES)
    if rest or not 0 < frames <= MOST_FRAMES:
        raise InputError(f"skeletons: expected 1 to {MOST_FRAMES} frames of {FRAME_BYTES} bytes")
    with np.errstate(all="ignore"):
        times, joints, moving = unpack(episode.skeletons, episode.moving)
        if not (times[0] == 0 and (np.diff(times) >= 0).all() and times[-1] < 3600):
            raise InputError("skeletons: expected times that rise from 0, within one hour")
        return Clip(times, np.where(abs(joints) < 3e4, joints, np.nan), moving)


def _chosen(names: list[ExportedName], only: list[str] | None) -> dict[str, NameSettings]:
    """The settings of each name that is wanted."""
    if not 0 < len(names) <= MAX_PINNED or only == []:
        raise InputError(f"names: expected 1 to {MAX_PINNED}")
    offered = Counter(folded(checked_name(each.name)) for each in names)
    if twice := [each.name for each in names if offered[folded(each.name)] > 1]:
        raise InputError(f"names: {brief(twice[0])} and {brief(twice[-1])} are the same name; rename one first")
    if missing := [name for name in only or () if folded(name) not in offered]:
        raise InputError(f"names: {brief(missing[0])} is not among those exported")
    wanted, settings = offered if only is None else set(map(folded, only)), {}
    for name, *values in map(astuple, names):
        if folded(name) in wanted:
            with located(name):
                settings[name] = checked_settings(NameSettings(*values))
    return settings


def _about(given: Given, names: Collection[str]) -> Steps[Given]:
    """The episodes that say something of these names, each once."""
    names, found = set(names), {}
    for episode, clip in given:
        if own := episode.about(names, odds_and_ends=True):
            found[own.uid] = own, clip
        yield IF_DUE
    if len(found) > MOST_IMPORTED:
        raise InputError(f"at most {MOST_IMPORTED:,} episodes can be imported at once; choose fewer names")
    return list(found.values())


def _sketches(state: ModelState, names: Collection[str], given: Given) -> Steps[dict[str, tuple[Rows, bool]]]:
    """For each name until it has been learned: the descriptors of one example, and whether that is a gesture."""
    clips, found = {episode.name: clip for episode, clip in given if episode.placed}, {}
    if bare := [name for name in names if name not in clips]:
        raise InputError(f"{bare[0]}: expected at least one example of it")
    for name in names:
        yield None
        rows = state.table.fit_clip(state.table.rows(None), clips[name])
        found[name] = rows, demonstration_of(state.featurizer, clips[name]).gesture
    return found


def _known(catalog: Catalog, uids: list[int]) -> Steps[dict[int, EpisodeRecord]]:
    """The rows that the ledger has of these episodes, by their uid."""
    where, listed = "id BETWEEN ? AND ? AND uid IN (SELECT value FROM json_each(?))", json.dumps(uids)
    ids, first = [], 0
    while first < catalog.next_ids["episode"]:
        yield None
        ids += catalog.ledger.ids(where, first, first + _SEARCHED_AT_A_TIME - 1, listed)
        first += _SEARCHED_AT_A_TIME
    return {row.uid: row for row in map(catalog.episode, ids) if row}


def _label(catalog: Catalog, groups: dict[str, int], settings: dict[str, NameSettings], replacing: bool) -> None:
    """All at once, since each change of labels goes through all examples."""
    labels = {}
    for name, id in groups.items():
        own = catalog.clusters[id]
        kept = own.settings != NameSettings() and not replacing
        labels[id] = Label(own.name or checked_name(name), True, settings=own.settings if kept else settings[name])
    catalog.relabel(labels)


def _clear(edit: Transaction, groups: set[int], spared: set[int]) -> Steps[list[int]]:
    """Take back what was said of these groups, except of the `spared` uids. Returns the examples that they lost."""
    removed = []
    for row in list(edit.catalog.taught.values()):
        if row.uid not in spared and row.placed and row.cluster in groups:
            edit.mark(row.id, cluster=None, placed=False)
            removed.append(row.id)
        if row.uid not in spared and not groups.isdisjoint(row.rejected):
            edit.mark(row.id, rejected=tuple(set(row.rejected) - groups))
        yield IF_DUE
    return removed


def _take(
    edit: Transaction, episode: ExportedEpisode, clip: Clip, known: EpisodeRecord | None, groups: dict[str, int],
    replacing: bool,
) -> int | None:  # fmt: skip
    """Enter an episode, or add to what was said of it here. Returns its id if that is a change."""
    catalog, cluster, placed = edit.catalog, groups.get(episode.name or ""), episode.placed
    rejected = {groups[name] for name in episode.rejected}
    if (known := known and catalog.episode(known.id)) is None:  # an alarm may have made room for another meanwhile
        id, seen = catalog.new_id("episode"), ("", 0, time.time(), 0.0, float(clip.times[-1]), clip.moving)
        catalog.put(EpisodeRecord(id, episode.uid, *seen, True, cluster, placed, tuple(rejected)))
        edit.store(id, clip)
        return id
    if not known.has_clip:
        edit.mark(known.id, alarm=known.alarm and known.alarm._replace(lead=0.0))
        edit.store(known.id, clip)
    own, refused = catalog.resolve(known.cluster), set(known.rejected)
    if replacing:
        refused -= set(groups.values())
        stays = not placed and own not in groups.values()
    else:
        stays = known.placed or cluster in refused or not placed
    if stays and not known.withdrawn:
        cluster, placed = known.cluster, known.placed
    edit.mark(known.id, cluster=cluster, placed=placed, rejected=tuple(rejected | refused), withdrawn=False)
    return known.id if catalog.episode(known.id) != known else None
