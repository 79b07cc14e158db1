"""The teaching operations, alike for the library and the wire. interface.py says what each is for."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

import numpy as np

from ...device.skeleton import InputError
from ..episodes import StoredEpisode
from ..online.clusters import ClusterEntry
from . import edits
from .arguments import checked, checked_clip, checked_name, within
from .edits import Edit
from .erasing import erase
from .interface import Reply, Which
from .reclustering import recluster
from .runner import OperationRunner, Steps

EXAMPLES_FROM_NAMING = 20
MOST_RESULTS = 500
LONGEST_DEMONSTRATION = 15.0  # seconds; a body's tape holds a little more
_AT_A_TIME = 4  # clusters that are described between two frames
_DESCRIBED_BY = 40  # episodes


def _name(desk: OperationRunner, cluster: Which, name: str | None) -> Steps[Reply]:
    entry, name = desk.model.find(cluster), None if name is None else checked_name(name)
    namesake = name and desk.model.named(name)
    desk.events += desk.recognizer.interrupt(entry)
    with desk.editing(f"naming cluster {entry.id}") as edit:
        if name is None:
            for episode in desk.model.episodes_of(entry):
                edit.mark(episode, entry.id, False)
        elif entry.name is None:
            _make_examples(edit, entry)
        if namesake and namesake is not entry:
            edit.remove(entry, into=namesake)
            entry = namesake
        else:
            edit.label(entry, name)
    return (yield from _done(desk, entry))


def _teach(desk: OperationRunner, examples: list[dict]) -> Steps[Reply]:
    clips = [(checked_name(example.get("name")), checked(checked_clip, example)) for example in examples]
    if not clips:
        raise InputError("examples: expected at least one")
    for name, clip in clips:
        desk.model.check_example(name, clip)
    names = {name.casefold(): name for name, _ in clips}
    desk.model.check_room(sum(not desk.model.named(name) for name in names), len(clips))
    with desk.editing(f"teaching {', '.join(list(names.values())[:5])}") as edit:
        added = [edit.add(clip, desk.model.named(name) or edit.create(name)) for name, clip in clips]
    return (yield from _done(desk, desk.model.named(clips[-1][0]), added))


def _demonstrate(
    desk: OperationRunner, name: str, seconds: float = 5.0, body: int | str | None = None, sensor: str | None = None
) -> Steps[Reply]:
    name, model = checked_name(name), desk.model
    watching = desk.recognizer.capture(within("seconds", seconds, 0.5, LONGEST_DEMONSTRATION), body, sensor)
    desk.warm_up()
    shown = yield watching
    model.check_example(name, shown.clip)
    model.check_room(not model.named(name), 1)
    with desk.editing(f"demonstrating {name}") as edit:
        group = model.named(name) or edit.create(name)
        episode = edit.add(shown.clip, group, shown.sensor, shown.body)
        for entry in shown.spawned:  # the recognizer found the same thing new
            if entry.id in model.table.by_id and entry.name is None:
                desk.events += desk.recognizer.interrupt(entry)
                edit.remove(entry, into=group)
    return (yield from _done(desk, group, [episode]))


def _place(desk: OperationRunner, episodes: list[int], group: Which) -> Steps[Reply]:
    model = desk.model
    clips = yield model.store.later(partial(model.clips, episodes[:1]))  # for a new group's description
    chosen = _stored(desk, episodes)
    known = model.named(checked_name(group)) if isinstance(group, str) else _group(desk, group)
    model.check_room(not known, 0)
    with desk.editing(f"placing {_counted(chosen)}") as edit:
        entry = known or edit.create(checked_name(group))
        for episode in chosen:
            edit.place(episode, entry, clips.get(episode.id))
    return (yield from _done(desk, entry, chosen))


def _unplace(desk: OperationRunner, episodes: list[int]) -> Steps[Reply]:
    chosen = _stored(desk, episodes)
    with desk.editing(f"taking out {_counted(chosen)}") as edit:
        for episode in chosen:
            edit.mark(episode, None if episode.placed else episode.cluster, False, ())
    return (yield from _done(desk, None, chosen))


def _reject(desk: OperationRunner, episodes: list[int], group: Which | None = None) -> Steps[Reply]:
    chosen, entry = _stored(desk, episodes), None if group is None else _group(desk, group)
    with desk.editing(f"rejecting {_counted(chosen)}") as edit:
        for episode in chosen:
            if entry is None:
                edit.mark(episode, None, True)
            else:
                cluster, placed = (None, False) if episode.cluster == entry.id else (episode.cluster, episode.placed)
                edit.mark(episode, cluster, placed, tuple(sorted({*episode.rejected, entry.id})))
    return (yield from _done(desk, entry, chosen))


def _accept(desk: OperationRunner, group: Which | None = None, confidence: float = 0.8) -> Steps[Reply]:
    only, model = None if group is None else _group(desk, group).id, desk.model
    found = yield from desk.ask("confident", only, within("confidence", confidence, 0, 1))
    placed = []
    with desk.editing("accepting suggestions") as edit:
        for id, cluster in found.items():
            episode, entry = model.stored.get(id), model.table.by_id.get(cluster)
            if episode and not episode.placed and cluster not in episode.rejected and entry and entry.name:
                edit.place(episode, entry)
                placed.append(episode)
    return (yield from _done(desk, None, placed))


def _combine(desk: OperationRunner, cluster: Which, into: Which) -> Steps[Reply]:
    entry, target = desk.model.find(cluster), desk.model.find(into)
    if entry is target:
        raise InputError("into: expected another cluster, got the same one")
    name = target.name or entry.name
    unnamed = [each for each in (entry, target) if name and each.name is None]
    for each in (entry, *unnamed):
        desk.events += desk.recognizer.interrupt(each)
    with desk.editing(f"combining cluster {entry.id} with {target.id}") as edit:
        for each in unnamed:
            _make_examples(edit, each)
        edit.remove(entry, into=target)
        edit.label(target, name)
    return (yield from _done(desk, target))


def _split(
    desk: OperationRunner, cluster: Which, episodes: list[int] | None = None, name: str | None = None
) -> Steps[Reply]:
    model, name = desk.model, None if name is None else checked_name(name)
    id = model.find(cluster).id
    leaving = set(episodes if episodes is not None else (yield from desk.ask("smaller_half", id)))
    own = [episode.id for episode in model.episodes_of(model.find(id))]
    if not leaving or not leaving < set(own):
        raise InputError(f"episodes: expected some but not all of the {len(own)} that cluster {id} has stored")
    halves = [[each for each in own if (each in leaving) == leaves][-_DESCRIBED_BY:] for leaves in (False, True)]
    stays, leaves = yield from desk.descriptors(halves)
    entry, moved = model.find(id), _stored(desk, sorted(leaving))
    if name and model.named(name):
        raise InputError(f"name: expected a new one, but {name!r} is in use; place the episodes in it instead")
    model.check_room(1, 0)
    with desk.editing(f"splitting cluster {id}") as edit:
        new = edit.create(name)
        edit.label(entry, entry.name)
        edit.describe_by(entry, stays)
        edit.describe_by(new, leaves)
        for episode in moved:
            edit.mark(episode, new.id, name is not None)
    return (yield from _done(desk, new, moved))


def _forget(desk: OperationRunner, cluster: Which) -> Steps[Reply]:
    entry = desk.model.find(cluster)
    desk.events += desk.recognizer.interrupt(entry)
    with desk.editing(f"forgetting cluster {entry.id}") as edit:
        edit.remove(entry)
    return (yield from _done(desk, entry))


def _undo(desk: OperationRunner) -> Steps[Reply]:
    steps, store = desk.model.undo_steps, desk.model.store
    last = row = None
    while steps and last != steps[-1]:  # another may have come or gone while we read
        last = steps[-1]
        row = yield store.later(partial(store.get, "undo", last))
    if not steps or row is None:
        raise InputError("there is nothing to undo")
    for entry in edits.made_by(desk.model, row[0]):
        desk.events += desk.recognizer.interrupt(entry)
    what, changes = edits.undo(desk.model, row[0])
    desk.events += desk.recognizer.reconcile() + changes
    yield from desk.settle()
    return {"undone": what}


def _clusters(desk: OperationRunner) -> Steps[Reply]:
    found = []
    for cluster in desk.model.each_cluster():
        found.append(asdict(cluster))
        if len(found) % _AT_A_TIME == 0:
            yield None
    return {"clusters": found}


def _suggest(desk: OperationRunner, group: Which | None = None, count: int = 10) -> Steps[Reply]:
    only = None if group is None else _group(desk, group).id
    return (yield from desk.ask("suggest", only, within("count", count, 1, MOST_RESULTS)))


def _episodes(
    desk: OperationRunner, words: str | None = None, like: int | None = None, since: float | None = None,
    until: float | None = None, cluster: Which | None = None,
    state: Literal["unsorted", "placed", "aside"] | None = None, ids: list[int] | None = None, offset: int = 0,
    count: int = 50,
) -> Steps[Reply]:  # fmt: skip
    within("words", len(words or ""), 0, 500)
    if like is not None:
        _stored(desk, [like])
    query = {"words": words, "like": like, "since": since, "until": until, "state": state, "ids": ids}
    query["cluster"] = None if cluster is None else desk.model.find(cluster).id
    paging = within("offset", offset, 0, 10**9), within("count", count, 0, MOST_RESULTS)
    return (yield from desk.ask("search", query, *paging))


def _clip(desk: OperationRunner, episode: int) -> Steps[Reply]:
    times, joints, moving = yield desk.model.store.later(lambda: desk.model.clip(episode))
    return {"times": times.tolist(), "joints": np.asarray(joints, "<f4").tobytes(), "moving": moving}


CHANGES: dict[str, Callable[..., Steps[Reply]]] = {
    "name": _name, "teach": _teach, "demonstrate": _demonstrate, "place": _place, "unplace": _unplace,
    "reject": _reject, "accept": _accept, "combine": _combine, "split": _split, "forget": _forget,
    "recluster": recluster, "undo": _undo, "erase": erase,
}  # fmt: skip
OPERATIONS = CHANGES | {"clusters": _clusters, "suggest": _suggest, "episodes": _episodes, "clip": _clip}


def operate(desk: OperationRunner, op: str, arguments: Mapping[str, Any]) -> Steps[Reply]:
    """The steps of one operation. Its arguments may be anything at all."""
    if op not in OPERATIONS:
        raise InputError(f"op: expected one of {', '.join(OPERATIONS)}, got {op!r}")
    return (yield from checked(OPERATIONS[op], arguments, desk))


def _done(
    desk: OperationRunner, entry: ClusterEntry | None, episodes: list[StoredEpisode] | None = None
) -> Steps[Reply]:
    reply = {"cluster": entry and entry.id, "name": entry and entry.name, "episodes": [e.id for e in episodes or ()]}
    yield from desk.settle()
    return reply


def _make_examples(edit: Edit, entry: ClusterEntry) -> None:
    """The longest of a cluster's recent episodes, since a short one is often only on the way to something else."""
    recent = edit.model.episodes_of(entry)[-3 * EXAMPLES_FROM_NAMING :]
    recent.sort(key=lambda episode: -episode.seconds)
    for episode in recent[:EXAMPLES_FROM_NAMING]:
        if episode.seconds >= min(1.0, recent[0].seconds / 2):
            edit.place(episode, entry)


def _group(desk: OperationRunner, group: Which) -> ClusterEntry:
    entry = desk.model.find(group)
    if entry.name is None:
        raise InputError(f"group: cluster {entry.id} has no name yet; name it first")
    return entry


def _stored(desk: OperationRunner, ids: list[int]) -> list[StoredEpisode]:
    if not ids:
        raise InputError("episodes: expected at least one")
    if missing := [id for id in ids if id not in desk.model.stored]:
        raise InputError(f"episode {missing[0]}: no such episode is stored")
    return [desk.model.stored[id] for id in dict.fromkeys(ids)]


def _counted(episodes: list[StoredEpisode]) -> str:
    return f"episode {episodes[0].id}" if len(episodes) == 1 else f"{len(episodes)} episodes"
