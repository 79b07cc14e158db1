"""The operations `erase` and `preview_erase`. docs/operating.md says what they promise."""

import math
from functools import partial

from msgspec.structs import replace

from ...device.skeleton import InputError
from ..catalog import retention
from ..catalog.records import Totals
from ..detectors.cluster_table import ClusterTable, Rows
from ..transaction import Transaction
from .erasure_plan import ErasurePlan
from .interface import Reply
from .runner import OperationRunner, Steps
from .selection import Kept, Piece, Selection


def preview_erase(
    runner: OperationRunner, episodes: list[int] | None = None, sensor: str | None = None,
    body: int | str | None = None, since: float | None = None, until: float | None = None, everything: bool = False,
    keep_taught: bool = False,
) -> Steps[Reply]:  # fmt: skip
    selection = Selection(episodes, sensor, body, since, until, everything, keep_taught)
    runner.state.settle()
    plan = ErasurePlan(runner.state, selection)
    yield from plan.complete()
    return plan.report() | {"events": len(plan.events((yield from _history(runner))))}


def erase(
    runner: OperationRunner, episodes: list[int] | None = None, sensor: str | None = None,
    body: int | str | None = None, since: float | None = None, until: float | None = None, everything: bool = False,
    keep_taught: bool = False,
) -> Steps[Reply]:  # fmt: skip
    state, catalog = runner.state, runner.catalog
    selection = Selection(episodes, sensor, body, since, until, everything, keep_taught)
    if state.store.path and not state.store.writable:
        raise InputError(f"{state.store.path}: it is open for reading, so nothing can be erased; give write=True")
    plan, described = yield from _prepare(runner, selection)
    reply = plan.report()
    _carry_out(runner, plan, described)
    runner.learn()
    yield None  # for a service to publish what has happened so far, so that it too leaves the history

    history = yield from _history(runner)
    events = state.log.remove([event["number"] for event in plan.events(history)])
    if plan.rows or plan.forgotten or events or everything:
        for id in list(catalog.steps):
            state.delete_clips(retention.discard_step(catalog, id))
        named = (event for event in history if event.get("name") and event.get("cluster") in catalog.records)
        state.log.unname(event for event in named if catalog.resolve(event["cluster"]) is None)
    yield from runner.settle()
    yield state.store.compact()
    return reply | {"events": events}


def _history(runner: OperationRunner) -> Steps[list[Kept]]:
    return (yield runner.log.later(partial(runner.log.read, runner.log.find())))


def _prepare(runner: OperationRunner, selection: Selection) -> Steps[tuple[ErasurePlan, dict[int, Rows]]]:
    """End the open episodes that fit, and work out the descriptors of the clusters that are to be described anew."""
    state = runner.state
    state.settle()
    if selection.body is not None:
        ErasurePlan(state, selection)  # refuses an ambiguous body before anything has ended
    for follower in list(state.followers):
        follower.forget(selection.fits)
    runner.uploads.clear()
    while True:
        plan = ErasurePlan(state, selection)
        yield from plan.complete()
        lists = list(plan.described.values())
        described = (yield from runner.descriptors(lists, plan.clips)) if lists else []
        if all(runner.catalog.episode(id) == row for id, row in plan.cut.items() if id not in plan.going_on):
            return plan, dict(zip(plan.described, described, strict=True))


def _carry_out(runner: OperationRunner, plan: ErasurePlan, described: dict[int, Rows]) -> None:
    state, catalog, selection = runner.state, runner.catalog, plan.selection
    with runner.editing(None) as edit:
        for id in plan.whole:
            if not (selection.keep_taught and (row := catalog.episode(id)) and row.permanent):
                catalog.drop(id)
        for id in sorted(plan.pieces.keys() - plan.going_on):
            _cut(edit, id, plan.pieces[id])
            state.recent.starts.pop(id, None)
        for id in catalog.clusters.keys() & plan.forgotten:
            catalog.remove(id)
        for id, rows in described.items():
            edit.describe(id, rows)
        for id in plan.uncarried:
            catalog.put_cluster(replace(catalog.records[id], carried=Totals(), carried_until=0.0))
        _correct_last_seen(edit, plan)
    state.recent.expire(catalog, 0)  # all takes go, and the starts that were erased
    if (plan.rows or plan.forgotten) and not state.classifier.current:  # it may hold the features of an erased example
        state.classifier.erase()
    if selection.everything:
        state.table.set_scene(ClusterTable(state.featurizer).scene())
        state.normal.clear()
    elif plan.rows or plan.uncarried:
        first, last = selection.first, selection.last
        spans = [(row.sensor, max(row.utc, first), min(row.utc + row.seconds, last)) for row in plan.rows]
        state.normal.erase(spans, undated=bool(plan.uncarried))


def _cut(edit: Transaction, id: int, pieces: list[Piece]) -> None:
    catalog = edit.catalog
    catalog.drop(id)
    for index, (row, clip) in enumerate(pieces):
        if index:
            row = replace(row, id=(new := catalog.new_row_id(row.kind)), uid=catalog.uid(new))
        catalog.put(row)
        if clip is not None:
            edit.store(row.id, clip)


def _correct_last_seen(edit: Transaction, plan: ErasurePlan) -> None:
    """So that a cluster does not tell when it was seen in an erased episode."""
    catalog, touched = edit.catalog, {*plan.forgotten, *plan.averaged, *plan.described}
    latest: dict[int | None, float] = {}
    for id, end in [*catalog.ledger.ends(), *((id, record.carried_until) for id, record in catalog.records.items())]:
        latest[catalog.resolve(id)] = max(latest.get(catalog.resolve(id), 0.0), end)
    for id, record in list(catalog.records.items()):
        if plan.selection.everything or (record.label.gone and id in touched):
            catalog.put_cluster(replace(record, last_seen=None))
        elif id in touched:
            catalog.put_cluster(replace(record, last_seen=min(record.last_seen or math.inf, latest[id]) or None))
