"""The operations that add examples: `teach`, `demonstrate` and `keep`."""

import uuid
from typing import TypeVar

from ...device.skeleton import BodyId, InputError, brief
from ..episodes import Clip
from ..recent import TAKE_SECONDS, Waiting, Watched
from ..transaction import Transaction
from ..validation import checked, within
from .arguments import check_seen, checked_example, checked_name
from .edits import done
from .interface import Reply
from .review import review
from .runner import OperationRunner
from .steps import IF_DUE, Steps, for_each
from .watching import watch

MOST_UPLOADED = 1_000_000  # frames that wait for the last part of their upload

About = TypeVar("About")


def teach(
    runner: OperationRunner, examples: list[dict], upload: str | None = None, part: int = 1, parts: int = 1
) -> Steps[Reply]:
    clips = yield from for_each(examples, lambda example: checked(checked_example, example, strict=True))
    if not clips:
        raise InputError("examples: expected at least one")
    for name, clip in clips:
        check_seen(runner.state.featurizer, name, clip)
        yield IF_DUE
    if (clips := gathered(runner, clips, f"teach {upload}", part, parts)) is None:
        return {}
    reviews = yield from review(runner, clips)
    names = list(dict.fromkeys(name for name, _ in clips))
    with runner.editing(f"teaching {', '.join(names[:5])}") as edit:
        groups = dict(zip(names, (yield from for_each(names, edit.group)), strict=True))
        added = yield from for_each(clips, lambda each: add(edit, groups[each[0]], each[1]))
    return (yield from done(runner, edit, groups[clips[-1][0]], added)) | reviews[-1] | {"reviews": reviews}


def demonstrate(
    runner: OperationRunner, name: str, seconds: float = 5.0, body: int | str | None = None, sensor: str | None = None,
    keep: bool = True, take: str | None = None,
) -> Steps[Reply]:  # fmt: skip
    name, take = checked_name(name), take or uuid.uuid4().hex
    watched = yield from watch(runner, seconds, body, sensor, take, name)
    check_seen(runner.state.featurizer, name, watched.clip)
    if keep:
        return (yield from _teach_watched(runner, name, watched, take))
    runner.state.recent.add_take(take, waiting := Waiting(name, watched, {}))
    waiting.said.update((yield from _said_of(runner, name, watched)))
    unchanged = {"cluster": runner.catalog.named(name), "name": name, "episodes": [], "step": None, "take": take}
    return unchanged | waiting.said


def keep(runner: OperationRunner, take: str) -> Steps[Reply]:
    name, watched, _ = find_take(runner, take)
    return (yield from _teach_watched(runner, name, watched, take))


def find_take(runner: OperationRunner, take: str) -> Waiting:
    if take not in runner.state.recent.takes:
        gone = f"it was kept, cancelled or erased, or is over {TAKE_SECONDS / 60:g} minutes old"
        raise InputError(f"take: there is none with the id {brief(take)}; {gone}")
    return runner.state.recent.takes[take]


def gathered(
    runner: OperationRunner, clips: list[tuple[About, Clip]], upload: str, part: int, parts: int
) -> list[tuple[About, Clip]] | None:
    """Clips that do not fit in one message come in `parts`, in order, under one id. The last part gives them all."""
    earlier, _ = runner.uploads.pop(upload, ([], 0))
    if within("part", part, 1, parts) != len(earlier) + 1:
        raise InputError(f"part: expected {len(earlier) + 1}, got {part}; send all the parts again")
    whole = [example for own in (*earlier, clips) for example in own]
    if part == parts:
        return whole
    frames = sum(len(clip.times) for _, clip in whole)
    if frames + sum(size for _, size in runner.uploads.values()) > MOST_UPLOADED:
        raise InputError(f"examples: at most {MOST_UPLOADED:,} frames can be taught at once")
    runner.uploads[upload] = [*earlier, clips], frames
    return None


def add(edit: Transaction, group: int | None, clip: Clip, sensor: str = "", body: BodyId = 0) -> int:
    """An example of a group, or with None, one of the odds and ends."""
    id = edit.add(group, clip, clip.times[0], clip.times[-1] - clip.times[0], sensor, body)
    if group is None:
        edit.mark(id, placed=True)
    else:
        edit.place(id, group, clip)
    return id


def add_watched(edit: Transaction, group: int | None, watched: Watched) -> int:
    """It stands for its seconds, in place of the episodes that the recognizer made of them."""
    for id in watched.episodes:
        if id not in edit.catalog.taught:
            edit.mark(id, withdrawn=True)
    added = add(edit, group, watched.clip, watched.sensor, watched.body)
    edit.mark(added, utc=watched.utc)
    return added


def _teach_watched(runner: OperationRunner, name: str, watched: Watched, take: str) -> Steps[Reply]:
    catalog = runner.catalog
    with runner.editing(f"demonstrating {name}") as edit:
        group = edit.group(name)
        episode = add_watched(edit, group, watched)
        for id in watched.spawned:  # the recognizer found the same thing new
            if id in catalog.clusters and catalog.name_of(id) is None:
                edit.merge(id, into=group)
    runner.state.recent.takes.pop(take, None)
    reply = yield from done(runner, edit, group, [episode])
    return reply | (yield from _said_of(runner, name, watched, taught=episode))


def _said_of(runner: OperationRunner, name: str, watched: Watched, taught: int | None = None) -> Steps[Reply]:
    [said] = yield from review(runner, [(name, watched.clip)], without=taught)
    return {"sensor": watched.sensor, "body": watched.body} | said
