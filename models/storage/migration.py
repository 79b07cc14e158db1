"""Rows of model format 1 as rows of format 2. The tables that are not named here are the same in both.

Format 1 had no identities, so they are derived from what two copies of such a file have in common.
"""

import base64
import hashlib
import json
import time
from collections import Counter
from typing import Any

import msgspec
from msgspec.structs import replace

from ..catalog.catalog import Catalog
from ..catalog.records import ClusterRecord, EpisodeRecord, Findings, Label, Marks, Snapshot, Step, Totals
from .database import Row


def from_format_1(clusters: list[Row], episodes: list[Row], undo: list[Row]) -> dict[str, list[Row]]:
    """A step's id stands for the time of the corrections that it made, since it rises as time does."""
    steps = [(id, *json.loads(text)) for id, text in undo]
    rows = {row[0]: _episode(row) for row in episodes}
    origin = min((episode.utc for episode in rows.values()), default=0.0) or str(clusters)
    records, totals = {}, {}
    for id, name, seconds, count, last_seen, pinned in clusters:
        records[id] = ClusterRecord(id, _uid(origin, id), Label(name, bool(pinned)), last_seen=last_seen)
        totals[id] = Totals(seconds, count)
    for id, cluster, *_, was_open in episodes:
        if was_open and cluster in totals:  # its cluster had not counted it yet
            totals[cluster] = totals[cluster].plus(rows[id].seconds, 1)
    for number, _, touched, moved in reversed(steps):
        for id, before in touched:
            if id not in records:
                others = [other for other, _ in touched if other in records and len(touched) == 2]
                own = [rows[episode] for episode, marks in moved if marks and marks[0] == id and episode in rows]
                records[id] = _gone(id, _uid(origin, id), before, own, others)
            records[id] = replace(records[id], changed=records[id].changed or number)
        rows |= {id: replace(rows[id], changed=rows[id].changed or number) for id, _ in moved if id in rows}
    ledger = [episode.row() for episode in rows.values()]
    counted = Catalog(records.values(), ledger).totals()
    for id, total in totals.items():  # what is left over was counted for episodes that are no longer stored
        records[id] = replace(records[id], carried=total.plus(-counted[id].seconds, -counted[id].episodes))
    return {
        "clusters": [record.row() for record in records.values()],
        "episodes": ledger,
        "undo": [(step[0], msgspec.json.encode(_step(records, *step)).decode()) for step in steps],
    }


def falls_of_format_1(unusual: list[Row], settings: dict[str, Any]) -> tuple[list[Row], int]:
    """The falls in its history as alarms without skeletons, and the id that follows theirs."""
    rows, first = [], settings.get("next_episode", 1)
    for _, utc, _, instance, seq, sensor, _, fields in unusual:
        if (event := json.loads(fields))["kind"] == "fall":
            found = Findings(1.0, event["description"], position=event["position"] and tuple(event["position"]))
            where = sensor, event["body"], utc, event["time"], 0.0, False, False, None
            rows.append(EpisodeRecord(first + len(rows), _uid(instance, seq), *where, kind="fall", alarm=found).row())
    return rows, first + len(rows)


def _uid(*facts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(facts).encode()).digest()[:8], "big") >> 2


def _episode(row: Row) -> EpisodeRecord:
    id, cluster, sensor, body, utc, start, seconds, moving, placed, rejected, _ = row
    where = sensor, json.loads(body), float(utc), float(start), float(seconds), bool(moving)
    marks = cluster, bool(placed), tuple(json.loads(rejected))
    return EpisodeRecord(id, _uid(id, sensor, utc, start), *where, True, *marks)


def _gone(id: int, uid: int, before: Any, own: list[EpisodeRecord], others: list[int]) -> ClusterRecord:
    """A cluster that only a step remembers. It went where most of its episodes did, or else into the step's other."""
    [(into, _)] = Counter([episode.cluster for episode in own] or others or [None]).most_common(1)
    _, seconds, count, last_seen, _ = before[0] if before else (None, 0.0, 0, None, False)
    carried = Totals(seconds, count).plus(-sum(episode.seconds for episode in own), -len(own))
    return ClusterRecord(id, uid, Label(gone=True, into=into), last_seen=last_seen, carried=carried)


def _step(records: dict[int, ClusterRecord], id: int, description: str, touched: list, moved: list) -> Step:
    def known(cluster: int | None) -> int | None:
        return cluster if cluster in records else None

    parent = next((other for other, before in touched if before and description.startswith("splitting")), None)
    labels = {
        cluster: Label(before[0][0], bool(before[0][4])) if before else Label(gone=True, into=parent)
        for cluster, before in touched
    }
    marks = {
        episode: Marks(known(before[0]), before[1] and known(before[0]) == before[0], tuple(filter(known, before[2])))
        if before else Marks(withdrawn=True)
        for episode, before in moved
    }  # fmt: skip
    snapshots = {cluster: Snapshot(base64.b64decode(old[2]), old[3], old[1]) for cluster, old in touched if old}
    return Step(id, description, time.time(), labels, marks, snapshots)
