"""The operations by which a person names and sorts. interface.py says what each is for."""

from collections.abc import Iterable
from functools import partial
from typing import Literal

from ...device.skeleton import InputError
from ..catalog.records import EpisodeRecord
from ..catalog.titles import quoted
from ..sorting.dividing import MOST_DIVIDED, leaving_with
from ..transaction import Transaction
from ..validation import within
from .arguments import checked_name, checked_settings, find, find_group, find_stored
from .interface import Reply, Which
from .runner import OperationRunner
from .steps import IF_DUE, Steps

EXAMPLES_FROM_NAMING = 5  # these never expire
_RECENT = 60  # episodes from which they are chosen
_DESCRIBED_BY = 40  # episodes


def name(runner: OperationRunner, cluster: Which, name: str | None) -> Steps[Reply]:
    catalog = runner.catalog
    id, name = find(catalog, cluster), None if name is None else checked_name(name)
    namesake = name and catalog.named(name)
    was = quoted(catalog, id)
    if namesake and namesake != id:
        doing, did = (f"{verb} {was} into {quoted(catalog, namesake)}" for verb in ("merging", "Merged"))
    elif name is None:
        doing, did = f"taking the name from {was}", f"{was} is now Activity {id}"
    elif catalog.name_of(id):
        doing, did = f"renaming {was} to “{name}”", f"Renamed {was} to “{name}”"
    else:
        doing, did = f"naming {was} “{name}”", f"Named {was} “{name}”"
    with runner.editing(doing) as edit:
        examples = _best_examples(edit, id) if name else []
        if namesake and namesake != id:
            edit.merge(id, into=namesake)
            id = namesake
        elif name or catalog.name_of(id):
            catalog.name(id, name)
        for episode in examples:
            edit.place(episode, id)
    already = f"it is already called {was}" if name else f"{was} has no name"
    return (yield from done(runner, edit, id)) | _message(edit, did, already)


def configure(
    runner: OperationRunner, group: Which, kind: Literal["gesture", "lasting", "auto"] | None = None,
    sensitivity: float | None = None, hold: float | None = None, cooldown: float | None = None,
    other_hand: bool | Literal["auto"] | None = None,
) -> Steps[Reply]:  # fmt: skip
    catalog, id = runner.catalog, find_group(runner.catalog, group)
    given = {"kind": kind, "sensitivity": sensitivity, "hold": hold, "cooldown": cooldown, "other_hand": other_hand}
    changes = {key: None if value == "auto" else value for key, value in given.items() if value is not None}
    settings = checked_settings(catalog.clusters[id].settings._replace(**changes))
    what = f"the settings of {quoted(catalog, id)}"
    with runner.editing(f"changing {what}") as edit:
        catalog.configure(id, settings)
    message = _message(edit, f"Changed {what}", f"those are already {what}")
    return (yield from done(runner, edit, id)) | message | {"settings": settings._asdict()}


def place(runner: OperationRunner, episodes: list[int], group: Which) -> Steps[Reply]:
    catalog = runner.catalog
    clips = yield runner.state.store.later(partial(runner.state.clips.read, episodes[:1]))  # to describe a new group
    chosen = find_stored(catalog, episodes)
    known = catalog.named(checked_name(group)) if isinstance(group, str) else find_group(catalog, group)
    new = [each for each in chosen if not (known and catalog.stored[each].marks[:2] == (known, True))]
    where = quoted(catalog, known) if known else f"“{checked_name(group)}”"
    with runner.editing(f"placing {_counted(new)} in {where}") as edit:
        id = known or edit.create(checked_name(group))
        for episode in new:
            edit.place(episode, id, clips.get(episode))
            yield IF_DUE
    message = _message(edit, f"Placed {_counted(new)} in {where}", f"{_are(chosen)} already in {where}")
    return (yield from done(runner, edit, id, chosen)) | message


def unplace(runner: OperationRunner, episodes: list[int]) -> Steps[Reply]:
    chosen = find_stored(runner.catalog, episodes)
    taught = _counted([id for id in chosen if runner.catalog.stored[id].taught])
    with runner.editing(f"making {taught} unsorted") as edit:
        for id in chosen:
            if runner.catalog.stored[id].placed:
                edit.mark(id, cluster=None, placed=False)
            edit.mark(id, rejected=())
    message = _message(edit, f"Made {taught} unsorted", f"{_are(chosen)} already unsorted")
    return (yield from done(runner, edit, None, chosen)) | message


def reject(runner: OperationRunner, episodes: list[int], group: Which | None = None) -> Steps[Reply]:
    catalog = runner.catalog
    chosen, id = find_stored(catalog, episodes), None if group is None else find_group(catalog, group)
    what, where = _counted(chosen), "aside" if id is None else f"from {quoted(catalog, id)}"
    doing, did = ("setting", "Set") if id is None else ("rejecting", "Rejected")
    with runner.editing(f"{doing} {what} {where}") as edit:
        for episode in [catalog.stored[each] for each in chosen]:
            if id is None:
                edit.mark(episode.id, cluster=None, placed=True)
            else:
                edit.mark(episode.id, placed=episode.placed and episode.cluster != id, rejected=(*episode.rejected, id))
    message = _message(edit, f"{did} {what} {where}", f"{_are(chosen)} already {did.lower()} {where}")
    return (yield from done(runner, edit, id, chosen)) | message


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
            yield IF_DUE
    message = _message(edit, f"Placed {_counted(placed)} as suggested", "no suggestion is that confident")
    return (yield from done(runner, edit, None, placed)) | message


def combine(runner: OperationRunner, cluster: Which, into: Which) -> Steps[Reply]:
    catalog = runner.catalog
    id, target = find(catalog, cluster), find(catalog, into)
    if id == target:
        raise InputError(f"{quoted(catalog, id)} cannot be merged into itself; choose another activity")
    what = f"{quoted(catalog, id)} into {quoted(catalog, target)}"
    with runner.editing(f"merging {what}") as edit:
        named = catalog.name_of(id) or catalog.name_of(target)
        examples = [*_best_examples(edit, id), *_best_examples(edit, target)] if named else []
        edit.merge(id, into=target)
        catalog.name(target, catalog.name_of(target))
        for episode in examples:
            edit.place(episode, target)
    return (yield from done(runner, edit, target)) | _message(edit, f"Merged {what}")


def split(
    runner: OperationRunner, cluster: Which, episodes: list[int] | None = None, name: str | None = None
) -> Steps[Reply]:
    catalog, name = runner.catalog, None if name is None else checked_name(name)
    id = find(catalog, cluster)
    leaving = set(episodes if episodes is not None else (yield from runner.ask("smaller_half", id)))
    own = [episode.id for episode in catalog.members(find(catalog, id))]
    if not leaving or not leaving < set(own):
        raise InputError(f"choose some but not all of the {len(own)} stored episodes of {quoted(catalog, id)}")
    halves = [[each for each in own if (each in leaving) == leaves][-_DESCRIBED_BY:] for leaves in (False, True)]
    stays, leaves = yield from runner.descriptors(halves)
    moved = find_stored(catalog, sorted(leaving))
    was = quoted(catalog, find(catalog, id))
    unstored = catalog.ledger.without_clips(catalog.parts()[id], MOST_DIVIDED) if episodes is None else []
    following = leaving_with(unstored, catalog.members(id), leaving)
    with runner.editing(f"splitting {was}") as edit:
        new = edit.create(name, parent=id)
        catalog.name(id, catalog.name_of(id))
        edit.describe(id, stays)
        edit.describe(new, leaves)
        examples = moved if episodes is not None else _longest([catalog.stored[each] for each in moved])
        for episode in moved:
            chosen = episode in examples or catalog.stored[episode].placed
            edit.mark(episode, cluster=new, placed=name is not None and chosen)
        for episode in following:
            edit.mark(episode, cluster=new)
    message = _message(edit, f"Split {was}: {_are(moved + following)} now {quoted(catalog, new)}")
    return (yield from done(runner, edit, new, moved)) | message


def forget(runner: OperationRunner, cluster: Which) -> Steps[Reply]:
    id = find(runner.catalog, cluster)
    name, was = runner.catalog.name_of(id), quoted(runner.catalog, id)
    with runner.editing(f"forgetting {was}") as edit:
        runner.catalog.remove(id)
    return (yield from done(runner, edit, id)) | _message(edit, f"Forgot {was}") | {"name": name}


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
        raise InputError(f"something else has changed since: the next to {verb} is now {step.description}")
    with runner.editing(step.description) as edit:
        for _ in edit.reversing(step):
            yield IF_DUE
    yield from runner.settle()
    return {key: step.description, "step": step.id}


def _best_examples(edit: Transaction, cluster: int) -> list[int]:
    """Of a cluster that has no name yet."""
    return [] if edit.catalog.name_of(cluster) else _longest(edit.members(cluster))


def _longest(episodes: list[EpisodeRecord]) -> list[int]:
    """The longest few of the recent ones, since a short one is often on the way to another activity."""
    recent = sorted(episodes[-_RECENT:], key=lambda episode: -episode.seconds)
    return [each.id for each in recent[:EXAMPLES_FROM_NAMING] if each.seconds >= min(1.0, recent[0].seconds / 2)]


def _message(edit: Transaction, did: str, already: str = "") -> Reply:
    """A sentence on what was done, or on why there was nothing to do."""
    return {"message": f"Nothing changed: {already}." if edit.step is None else f"{did}."}


def _counted(episodes: list[int]) -> str:
    return f"episode {episodes[0]}" if len(episodes) == 1 else f"{len(episodes):,} episodes"


def _are(episodes: list[int]) -> str:
    return f"{_counted(episodes)} {'is' if len(episodes) == 1 else 'are'}"
