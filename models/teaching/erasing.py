"""The operations `erase` and `preview_erase`. docs/operating.md says what they promise."""

import math
from functools import partial
from itertools import islice

from msgspec.structs import replace

from ...device.skeleton import InputError
from ..catalog import retention
from ..catalog.records import Totals
from ..detectors.cluster_table import ClusterTable, Rows
from ..transaction import Transaction
from .erasure_plan import ErasurePlan
from .interface import Reply
from .runner import OperationRunner
from .selection import Kept, Piece, Selection
from .steps import IF_DUE, Steps, for_each

_SPANS_AT_A_TIME = 100


def preview_erase(
    runner: OperationRunner, episodes: list[int] | None = None, sensor: str | None = None,
    body: int | str | None = None, since: float | None = None, until: float | None = None, everything: bool = False,
    keep_taught: bool = False,
) -> Steps[Reply]:  # fmt: skip
    selection = Selection(episodes, sensor, body, since, until, everything, keep_taught)
    runner.state.settle()
    plan = ErasurePlan(runner.state, selection)
    yield from plan.find()
    yield from plan.complete()
    return plan.report() | {"events": len((yield from plan.events((yield from _history(runner)))))}


def erase(
    runner: OperationRunner, episodes: list[int] | None = None, sensor: str | None = None,
    body: int | str | None = None, since: float | None = None, until: float | None = None, everything: bool = False,
    keep_taught: bool = False,
) -> Steps[Reply]:  # fmt: skip
    state = runner.state
    selection = Selection(episodes, sensor, body, since, until, everything, keep_taught)
    if state.store.path and not state.store.writable:
        raise InputError(f"{state.store.path}: it is open for reading, so nothing can be erased; give write=True")
    plan, described = yield from _prepare(runner, selection)
    reply = plan.report()
    with runner.alone():  # so that one save holds all of it
        yield from _carry_out(runner, plan, described)
        yield from runner.stage()
        yield None  # for a service to publish what has happened so far, so that it too leaves the history
        events = yield from _erase_history(runner, plan)
    yield from runner.settle()
    yield state.store.compact()
    return reply | {"events": events}


def _erase_history(runner: OperationRunner, plan: ErasurePlan) -> Steps[int]:
    """Returns how many events went. The steps to undo go too, and so do forgotten names."""
    state, catalog = runner.state, runner.catalog
    history = yield from _history(runner)
    meant = yield from plan.events(history)
    events = sum((yield from for_each(meant, lambda event: state.log.remove([event["number"]]))))
    if plan.spans or plan.forgotten or events or plan.selection.everything:
        for id in list(catalog.steps):
            state.delete_clips(retention.discard_step(catalog, id))
            yield IF_DUE
        for event in history:
            if event.get("name") and event.get("cluster") and catalog.resolve(event["cluster"]) is None:
                state.log.unname([event])
            yield IF_DUE
    return events


def _history(runner: OperationRunner) -> Steps[list[Kept]]:
    return (yield runner.log.later(partial(runner.log.read, runner.log.find())))


def _prepare(runner: OperationRunner, selection: Selection) -> Steps[tuple[ErasurePlan, dict[int, Rows]]]:
    """End the open episodes that fit, and work out the descriptors of the clusters that are to be described anew."""
    state = runner.state
    state.settle()
    if selection.body is not None:
        yield from ErasurePlan(state, selection).find()  # refuses an ambiguous body before anything has ended
    for follower in list(state.followers):
        follower.forget(selection.fits)
    runner.uploads.clear()
    while True:
        plan = ErasurePlan(state, selection)
        yield from plan.find()
        yield from plan.complete()
        lists = list(plan.described.values())
        described = (yield from runner.descriptors(lists, plan.clips)) if lists else []
        if all(runner.catalog.episode(id) == row for id, row in plan.cut.items() if id not in plan.going_on):
            return plan, dict(zip(plan.described, described, strict=True))


def _carry_out(runner: OperationRunner, plan: ErasurePlan, described: dict[int, Rows]) -> Steps[None]:
    state, catalog, selection = runner.state, runner.catalog, plan.selection
    with runner.editing(None) as edit:
        for id in plan.whole:
            if not (selection.keep_taught and (row := catalog.episode(id)) and row.permanent):
                catalog.drop(id)
            yield IF_DUE
        for id in sorted(plan.pieces.keys() - plan.going_on.keys()):
            _cut(edit, id, plan.pieces[id])
            state.recent.starts.pop(id, None)
            yield IF_DUE
        for id in catalog.clusters.keys() & plan.forgotten:
            catalog.remove(id)
        for id, rows in described.items():
            edit.describe(id, rows)
        for id in catalog.records.keys() & plan.uncarried:
            catalog.put_cluster(replace(catalog.records[id], carried=Totals(), carried_until=0.0, carried_from={}))
        _correct_last_seen(edit, plan)
    state.recent.expire(catalog, 0)  # all takes go, and the starts that were erased
    if (plan.spans or plan.forgotten) and not state.classifier.current:  # it may hold an erased example's features
        state.classifier.erase()
    if selection.everything:
        state.table.set_scene(ClusterTable(state.featurizer).scene())
        state.normal.clear()
    elif plan.spans or plan.uncarried:
        spans = ((sensor, *span) for sensor, own in plan.spans.items() for span in own)
        state.normal.erase((), undated=bool(plan.uncarried))
        while some := list(islice(spans, _SPANS_AT_A_TIME)):
            state.normal.erase(some, undated=False)
            runner.learn()
            yield IF_DUE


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
    parts = catalog.parts()
    for id, record in list(catalog.records.items()):
        if plan.selection.everything or (record.label.gone and id in touched):
            catalog.put_cluster(replace(record, last_seen=None))
        elif id in touched:
            latest = max(
                max(catalog.ledger.last_end(own) or 0, catalog.records[own].carried_until) for own in parts[id]
            )
            catalog.put_cluster(replace(record, last_seen=min(record.last_seen or math.inf, latest) or None))
