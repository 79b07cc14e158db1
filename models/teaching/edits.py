"""The operations by which a person names and sorts. interface.py says what each is for."""

from collections.abc import Iterable
from functools import partial
from typing import Literal

from ...device.skeleton import InputError
from ..catalog.records import EpisodeRecord
from ..transaction import Transaction
from ..validation import within
from .arguments import checked_name, checked_settings, find, find_group, find_stored
from .interface import Reply, Which
from .runner import OperationRunner, Steps

EXAMPLES_FROM_NAMING = 5  # these never expire
_RECENT = 60  # episodes from which they are chosen
_DESCRIBED_BY = 40  # episodes


def name(runner: OperationRunner, cluster: Which, name: str | None) -> Steps[Reply]:
    catalog = runner.catalog
    id, name = find(catalog, cluster), None if name is None else checked_name(name)
    namesake = name and catalog.named(name)
    with runner.editing(f"naming cluster {id}") as edit:
        examples = _best_examples(edit, id) if name else []
        if namesake and namesake != id:
            edit.merge(id, into=namesake)
            id = namesake
        else:
            catalog.name(id, name)
        for episode in examples:
            edit.place(episode, id)
    return (yield from done(runner, edit, id))


def configure(
    runner: OperationRunner, group: Which, kind: Literal["gesture", "lasting", "auto"] | None = None,
    sensitivity: float | None = None, hold: float | None = None, cooldown: float | None = None,
    other_hand: bool | Literal["auto"] | None = None,
) -> Steps[Reply]:  # fmt: skip
    catalog, id = runner.catalog, find_group(runner.catalog, group)
    given = {"kind": kind, "sensitivity": sensitivity, "hold": hold, "cooldown": cooldown, "other_hand": other_hand}
    changes = {key: None if value == "auto" else value for key, value in given.items() if value is not None}
    settings = checked_settings(catalog.clusters[id].settings._replace(**changes))
    with runner.editing(f"configuring {catalog.name_of(id)}") as edit:
        catalog.configure(id, settings)
    return (yield from done(runner, edit, id)) | {"settings": settings._asdict()}


def place(runner: OperationRunner, episodes: list[int], group: Which) -> Steps[Reply]:
    catalog = runner.catalog
    clips = yield runner.state.store.later(partial(runner.state.clips.read, episodes[:1]))  # to describe a new group
    chosen = find_stored(catalog, episodes)
    with runner.editing(f"placing {_counted(chosen)}") as edit:
        id = edit.group(checked_name(group)) if isinstance(group, str) else find_group(catalog, group)
        for episode in chosen:
            edit.place(episode, id, clips.get(episode))
    return (yield from done(runner, edit, id, chosen))


def unplace(runner: OperationRunner, episodes: list[int]) -> Steps[Reply]:
    chosen = find_stored(runner.catalog, episodes)
    with runner.editing(f"taking out {_counted(chosen)}") as edit:
        for id in chosen:
            if runner.catalog.stored[id].placed:
                edit.mark(id, cluster=None, placed=False)
            edit.mark(id, rejected=())
    return (yield from done(runner, edit, None, chosen))


def reject(runner: OperationRunner, episodes: list[int], group: Which | None = None) -> Steps[Reply]:
    catalog = runner.catalog
    chosen, id = find_stored(catalog, episodes), None if group is None else find_group(catalog, group)
    with runner.editing(f"rejecting {_counted(chosen)}") as edit:
        for episode in [catalog.stored[each] for each in chosen]:
            if id is None:
                edit.mark(episode.id, cluster=None, placed=True)
            else:
                edit.mark(episode.id, placed=episode.placed and episode.cluster != id, rejected=(*episode.rejected, id))
    return (yield from done(runner, edit, id, chosen))


def accept(runner: OperationRunner, group: Which | None = None, confidence: float = 0.8) -> Steps[Reply]:
    catalog, placed = runner.catalog, []
    only = None if group is None else find_group(catalog, group)
    found = yield from runner.ask("confident", only, within("confidence", confidence, 0, 1))
    with runner.editing("accepting suggestions") as edit:
        for id, cluster in found.items():
            episode = catalog.stored.get(id)
            if episode and not episode.placed and cluster not in episode.rejected and catalog.name_of(cluster):
                edit.place(id, cluster)
                placed.append(id)
    return (yield from done(runner, edit, None, placed))


def combine(runner: OperationRunner, cluster: Which, into: Which) -> Steps[Reply]:
    catalog = runner.catalog
    id, target = find(catalog, cluster), find(catalog, into)
    if id == target:
        raise InputError("into: expected another cluster, got the same one")
    with runner.editing(f"combining cluster {id} with {target}") as edit:
        named = catalog.name_of(id) or catalog.name_of(target)
        examples = [*_best_examples(edit, id), *_best_examples(edit, target)] if named else []
        edit.merge(id, into=target)
        catalog.name(target, catalog.name_of(target))
        for episode in examples:
            edit.place(episode, target)
    return (yield from done(runner, edit, target))


def split(
    runner: OperationRunner, cluster: Which, episodes: list[int] | None = None, name: str | None = None
) -> Steps[Reply]:
    catalog, name = runner.catalog, None if name is None else checked_name(name)
    id = find(catalog, cluster)
    leaving = set(episodes if episodes is not None else (yield from runner.ask("smaller_half", id)))
    own = [episode.id for episode in catalog.members(find(catalog, id))]
    if not leaving or not leaving < set(own):
        raise InputError(f"episodes: expected some but not all of the {len(own)} that cluster {id} has stored")
    halves = [[each for each in own if (each in leaving) == leaves][-_DESCRIBED_BY:] for leaves in (False, True)]
    stays, leaves = yield from runner.descriptors(halves)
    moved = find_stored(catalog, sorted(leaving))
    with runner.editing(f"splitting cluster {find(catalog, id)}") as edit:
        new = edit.create(name, parent=id)
        catalog.name(id, catalog.name_of(id))
        edit.describe(id, stays)
        edit.describe(new, leaves)
        examples = moved if episodes is not None else _longest([catalog.stored[each] for each in moved])
        for episode in moved:
            chosen = episode in examples or catalog.stored[episode].placed
            edit.mark(episode, cluster=new, placed=name is not None and chosen)
    return (yield from done(runner, edit, new, moved))


def forget(runner: OperationRunner, cluster: Which) -> Steps[Reply]:
    id = find(runner.catalog, cluster)
    name = runner.catalog.name_of(id)
    with runner.editing(f"forgetting cluster {id}") as edit:
        runner.catalog.remove(id)
    return (yield from done(runner, edit, id)) | {"name": name}


def undo(runner: OperationRunner, step: int | None = None) -> Steps[Reply]:
    latest = max((id for id, each in runner.catalog.steps.items() if not each.undone), default=None)
    return (yield from _reverse(runner, "undo", "undone", latest, step))


def redo(runner: OperationRunner, step: int | None = None) -> Steps[Reply]:
    latest = min((id for id, each in runner.catalog.steps.items() if each.undone), default=None)
    return (yield from _reverse(runner, "redo", "redone", latest, step))


def done(runner: OperationRunner, edit: Transaction, cluster: int | None, episodes: Iterable[int] = ()) -> Steps[Reply]:
    """The reply to a change, once it is on disk."""
    reply = {"cluster": cluster, "name": runner.catalog.name_of(cluster), "episodes": list(episodes), "step": edit.step}
    yield from runner.settle()
    return reply


def _reverse(runner: OperationRunner, verb: str, key: str, latest: int | None, expected: int | None) -> Steps[Reply]:
    if latest is None:
        raise InputError(f"there is nothing to {verb}")
    step = runner.catalog.steps[latest]
    if expected not in (None, latest):
        raise InputError(f"step {expected}: the next to {verb} is now step {latest}, {step.description}")
    with runner.editing(step.description) as edit:
        edit.reverse(step)
    yield from runner.settle()
    return {key: step.description, "step": step.id}


def _best_examples(edit: Transaction, cluster: int) -> list[int]:
    """Of a cluster that has no name yet."""
    return [] if edit.catalog.name_of(cluster) else _longest(edit.members(cluster))


def _longest(episodes: list[EpisodeRecord]) -> list[int]:
    """The longest few of the recent ones, since a short one is often on the way to another activity."""
    recent = sorted(episodes[-_RECENT:], key=lambda episode: -episode.seconds)
    return [each.id for each in recent[:EXAMPLES_FROM_NAMING] if each.seconds >= min(1.0, recent[0].seconds / 2)]


def _counted(episodes: list[int]) -> str:
    return f"episode {episodes[0]}" if len(episodes) == 1 else f"{len(episodes)} episodes"
