"""The operations that add examples: `teach` and `demonstrate`."""

from ...device.skeleton import InputError
from ..episodes import Clip
from ..transaction import Transaction
from ..validation import checked, within
from .arguments import check_seen, checked_example, checked_name
from .edits import done
from .interface import Reply
from .runner import OperationRunner, Steps

LONGEST_DEMONSTRATION = 15.0  # seconds; a body's buffer of skeletons holds a little more
MOST_UPLOADED = 1_000_000  # frames that wait for the last part of their `teach`


def teach(
    runner: OperationRunner, examples: list[dict], upload: str | None = None, part: int = 1, parts: int = 1
) -> Steps[Reply]:
    """Examples that do not fit in one message come in `parts`, in order, under one `upload` id."""
    earlier, _ = runner.uploads.pop(upload, ([], 0))
    if within("part", part, 1, parts) != len(earlier) + 1:
        raise InputError(f"part: expected {len(earlier) + 1}, got {part}; send all the parts again")
    clips = [checked(checked_example, example, strict=True) for example in examples]
    if not clips:
        raise InputError("examples: expected at least one")
    for name, clip in clips:
        check_seen(runner.state.featurizer, name, clip)
    if part < parts:
        frames = sum(len(clip.times) for own in (*earlier, clips) for _, clip in own)
        if frames + sum(size for _, size in runner.uploads.values()) > MOST_UPLOADED:
            raise InputError(f"examples: at most {MOST_UPLOADED:,} frames can be taught at once")
        runner.uploads[upload] = [*earlier, clips], frames
        return {}
    clips = [example for own in (*earlier, clips) for example in own]
    names = list(dict.fromkeys(name for name, _ in clips))
    with runner.editing(f"teaching {', '.join(names[:5])}") as edit:
        groups = {name: edit.group(name) for name in names}
        added = [_add(edit, groups[name], clip) for name, clip in clips]
    return (yield from done(runner, edit, groups[clips[-1][0]], added))


def demonstrate(
    runner: OperationRunner, name: str, seconds: float = 5.0, body: int | str | None = None, sensor: str | None = None
) -> Steps[Reply]:
    name, catalog = checked_name(name), runner.catalog
    within("seconds", seconds, 0.5, LONGEST_DEMONSTRATION)
    with runner.recognizer.bookkeeper.capture(seconds, body, sensor) as shown:
        runner.warm_up()
        yield shown.done
        clip = shown.clip()
    check_seen(runner.state.featurizer, name, clip)
    with runner.editing(f"demonstrating {name}") as edit:
        group = edit.group(name)
        episode = _add(edit, group, clip, shown.sensor, shown.body)
        for id in shown.episodes:  # the example stands for these seconds
            if id not in catalog.taught:
                edit.mark(id, withdrawn=True)
        for id in shown.spawned:  # the recognizer found the same thing new
            if id in catalog.clusters and catalog.name_of(id) is None:
                edit.merge(id, into=group)
    return (yield from done(runner, edit, group, [episode]))


def _add(edit: Transaction, group: int, clip: Clip, sensor: str = "", body: int | str = 0) -> int:
    id = edit.add(group, clip, clip.times[0], clip.times[-1] - clip.times[0], sensor, body)
    edit.place(id, group, clip)
    return id
