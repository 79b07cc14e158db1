"""The operations that say what must not fire: `wrong` and `nothing`."""

from ...device.skeleton import InputError
from ..recent import MOST_STARTS
from ..validation import checked
from .arguments import checked_clip, find_group, is_seen
from .edits import done
from .examples import add, add_watched, gathered
from .interface import Reply, Which
from .runner import OperationRunner
from .steps import Steps
from .watching import watch

_UNSEEN = "too little of anyone is seen to learn from; it takes both shoulders and an arm"


def wrong(runner: OperationRunner, episode: int | None = None, group: Which | None = None) -> Steps[Reply]:
    state, catalog = runner.state, runner.catalog
    only = None if group is None else find_group(catalog, group)
    open = {id: cluster for follower in state.followers for id, cluster in follower.named_episodes().items()}

    def group_of(id: int) -> int | None:
        """A start that was called wrong before has left its cluster."""
        row = catalog.episode(id)
        clusters = [open.get(id)] if row is None else [] if row.withdrawn else [row.cluster, *row.rejected]
        return next(
            (own for own in map(catalog.resolve, clusters) if catalog.name_of(own) and only in (None, own)), None
        )

    what = "a name" if only is None else catalog.name_of(only)
    id = max(filter(group_of, [*open, *state.recent.starts]), default=None) if episode is None else episode
    if id is None:
        raise InputError(f"there has been no start of {what} lately; for a stored one, give its episode's id")
    if (cluster := group_of(id)) is None:
        raise InputError(f"episode {id}: there is no start of {what} with this id")
    for follower in list(state.followers):
        follower.dismiss(id)
    clip = None if id in catalog.stored else state.recent.starts.get(id)
    if not (row := catalog.episode(id)) or (clip is None and id not in catalog.stored):
        raise InputError(
            f"episode {id}: its skeletons were not stored, and only the last {MOST_STARTS} starts' are held"
        )
    with runner.editing(f"rejecting episode {id} from {catalog.name_of(cluster)}") as edit:
        if clip is not None:
            edit.store(id, clip)
        edit.mark(id, placed=row.placed and catalog.resolve(row.cluster) != cluster, rejected=(*row.rejected, cluster))
    return (yield from done(runner, edit, cluster, [id]))


def nothing(
    runner: OperationRunner, clips: list[dict] | None = None, upload: str | None = None, part: int = 1, parts: int = 1,
    seconds: float | None = None, body: int | str | None = None, sensor: str | None = None, take: str | None = None,
) -> Steps[Reply]:  # fmt: skip
    featurizer = runner.state.featurizer
    if clips is None:
        watched = yield from watch(runner, 5.0 if seconds is None else seconds, body, sensor, take)
        if not is_seen(featurizer, watched.clip):
            raise InputError(_UNSEEN)
        with runner.editing("setting aside what was watched") as edit:
            added = [add_watched(edit, None, watched)]
    else:
        if (seconds, body, sensor) != (None, None, None):
            raise InputError("expected either clips, or the seconds, body and sensor to watch")
        given = [checked(checked_clip, clip, strict=True) for clip in clips]
        seen = [("", clip) for clip in given if is_seen(featurizer, clip)]  # a long recording has stretches without
        if (whole := gathered(runner, seen, f"nothing {upload}", part, parts)) is None:
            return {}
        if not whole:
            raise InputError(f"clips: {_UNSEEN}")
        with runner.editing("setting aside a recording") as edit:
            added = [add(edit, None, clip) for _, clip in whole]
    total = sum(runner.catalog.stored[id].seconds for id in added)
    return (yield from done(runner, edit, None, added)) | {"seconds": round(total, 3)}
