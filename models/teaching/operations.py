"""The table of operations, alike for the library and the wire, and those of them that only ask."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, Literal

import numpy as np

from ...device.skeleton import InputError
from ..catalog.titles import title
from ..model import each_cluster
from ..sorting.searching import activities_saying
from ..sorting.wording import plain
from ..validation import checked, within
from . import edits
from .arguments import MOST_RESULTS, find, find_group, find_stored
from .corrections import nothing, wrong
from .erasing import erase, preview_erase
from .examples import demonstrate, find_take, keep, teach
from .exporting import export_names
from .importing import import_names
from .interface import Order, Reply, Which
from .monitoring import acknowledge, alarms, diary, normal, stretch
from .practice import meters, starts, takes
from .reclustering import recluster
from .runner import OperationRunner
from .steps import Steps
from .watching import cancel

_AT_A_TIME = 4  # clusters that are described between two frames
_ORDERS: dict[str, Callable[[Reply], Any]] = {
    "id": lambda card: card["id"],
    "time": lambda card: -card["seconds"],
    "often": lambda card: -card["episodes"],
    "recent": lambda card: -(card["last_seen"] or 0),
    "newest": lambda card: -card["id"],
    "name": lambda card: (card["name"] is None, plain(card["name"] or "")),
}


def _clusters(runner: OperationRunner, words: str | None = None, order: Order = "id") -> Steps[Reply]:
    within("words", len(words or ""), 0, 500)
    catalog, found = runner.catalog, []
    for cluster in each_cluster(runner.state, unfinished=True):
        id, nearest = cluster.id, cluster.nearest
        titles = {"title": title(catalog, id), "nearest_title": nearest and title(catalog, nearest)}
        found.append(asdict(cluster) | titles | {"stored": catalog.count(id), "example": catalog.example(id)})
        if len(found) % _AT_A_TIME == 0:
            yield None
    counts = {"total": len(found), "named": sum(card["name"] is not None for card in found)}
    if words and words.strip():
        cards = {card["id"]: (card["title"], card["description"]) for card in found}
        saying = activities_saying(runner.state.featurizer.vocabulary, words, cards)
        found = [card for card in found if card["id"] in saying]
    return {"clusters": sorted(found, key=_ORDERS[order])} | counts


def _steps(runner: OperationRunner) -> Steps[Reply]:
    yield None
    steps = [step for _, step in sorted(runner.catalog.steps.items())]
    return {"steps": [{key: getattr(step, key) for key in ("id", "description", "utc", "undone")} for step in steps]}


def _suggest(runner: OperationRunner, group: Which | None = None, count: int = 10) -> Steps[Reply]:
    only = None if group is None else find_group(runner.catalog, group)
    return (yield from runner.ask("suggest", only, within("count", count, 1, MOST_RESULTS)))


def _episodes(
    runner: OperationRunner, words: str | None = None, like: int | None = None, since: float | None = None,
    until: float | None = None, cluster: Which | None = None,
    state: Literal["unsorted", "placed", "aside"] | None = None, ids: list[int] | None = None, offset: int = 0,
    count: int = 50, likely: bool = True,
) -> Steps[Reply]:  # fmt: skip
    within("words", len(words or ""), 0, 500)
    if like is not None:
        find_stored(runner.catalog, [like])
    query = {"words": words, "like": like, "since": since, "until": until, "state": state, "ids": ids}
    query["cluster"] = None if cluster is None else find(runner.catalog, cluster)
    paging = within("offset", offset, 0, 10**9), within("count", count, 0, MOST_RESULTS)
    return (yield from runner.ask("search", query, *paging, likely))


def _clip(runner: OperationRunner, episode: int | None = None, take: str | None = None) -> Steps[Reply]:
    if episode is not None and take is None:
        times, joints, moving = yield runner.state.store.later(lambda: runner.recognizer.model.clip(episode))
    elif take is not None and episode is None:
        times, joints, moving = find_take(runner, take).watched.clip
    else:
        raise InputError("episode: expected either that or a take")
    return {"times": times.tolist(), "joints": np.asarray(joints, "<f4").tobytes(), "moving": moving}


CHANGES: dict[str, Callable[..., Steps[Reply]]] = {
    operation.__name__: operation for operation in (
        edits.name, edits.configure, teach, demonstrate, keep, cancel, wrong, nothing, edits.place, edits.unplace,
        edits.reject, edits.accept, edits.combine, edits.split, edits.forget, recluster, edits.undo, edits.redo, erase,
        acknowledge, normal, import_names,
    )
}  # fmt: skip
OPERATIONS = CHANGES | {
    "clusters": _clusters, "steps": _steps, "suggest": _suggest, "episodes": _episodes, "clip": _clip,
    "preview_erase": preview_erase, "alarms": alarms, "diary": diary, "export_names": export_names,
    "takes": takes, "meters": meters, "starts": starts, "stretch": stretch,
}  # fmt: skip


def operate(runner: OperationRunner, op: str, arguments: Mapping[str, Any]) -> Steps[Reply]:
    """The steps of one operation. Its arguments may be anything at all, and a change refuses one that it lacks."""
    if op not in OPERATIONS:
        raise InputError(f"op: expected one of {', '.join(OPERATIONS)}, got {op!r}")
    if runner.state.closed and runner.state.store.path:
        raise InputError(f"{runner.state.store.path}: the model is closed")
    strict = op in (*CHANGES, "preview_erase", "export_names")  # a mistyped `only` must not hand out every name
    return (yield from checked(OPERATIONS[op], arguments, runner, strict=strict))
