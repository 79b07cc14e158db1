"""What leaves the catalog without a person's word: skeletons that make room, and whatever has passed its age."""

import math
from collections.abc import Mapping
from itertools import islice

from msgspec.structs import replace

from .catalog import Catalog
from .ledger import UNTAUGHT

DAY = 86_400.0
ALARM_CLIPS, ALARM_ROWS = 500, 10_000  # of each kind of alarm, apart from those that are named or called normal
OTHER_ROWS = 100_000  # of presences, and as many of watches
GONE_CLUSTERS = 1000  # the latest are kept in any case, so that a merge with a copy knows what became of them
_AT_A_TIME = 100  # rows that leave a full ledger together


def make_room(catalog: Catalog, clips: int, rows: int, kept_of_each: int) -> list[int]:
    """Keep at most so many untaught clips, and so many rows. Returns the episodes that lost their skeletons.

    A cluster's last few are spared, since its descriptors can be rebuilt from them.
    """
    stripped = []
    for _ in range(len(catalog.spare)):
        if len(catalog.spare) <= clips:
            break
        id = next(iter(catalog.spare))
        stored = catalog.stored.get(id)
        if stored and stored.cluster is not None and catalog.count(stored.cluster) <= kept_of_each:
            catalog.spare.move_to_end(id)
        else:
            stripped.append(strip(catalog, id))
    for kind, most in (("episode", rows), ("presence", min(rows, OTHER_ROWS)), ("watch", min(rows, OTHER_ROWS))):
        if catalog.ledger.sizes[kind] > most:
            oldest = "kind = ? AND NOT has_clip ORDER BY utc LIMIT ?"
            for id in list(catalog.ledger.ids(oldest, kind, min(_AT_A_TIME, most // 100 + 1))):
                catalog.drop(id, carry=True)
    return stripped


def make_room_for_alarm(catalog: Catalog, kind: str) -> list[int]:
    """Alarms give way only to newer ones of their kind, the acknowledged first. Returns those that lost skeletons."""

    def beyond(most: int, where: str) -> list[int]:
        query = f"kind = ? AND {UNTAUGHT} AND {where} ORDER BY acknowledged IS NULL DESC, id DESC LIMIT -1 OFFSET ?"
        found = catalog.ledger.ids(query, kind, most) if catalog.ledger.sizes[kind] > most else ()
        return [id for id in found if id not in catalog.held]

    for id in (dropped := beyond(ALARM_ROWS, "TRUE")):
        catalog.drop(id)
    return dropped + [strip(catalog, id) for id in beyond(ALARM_CLIPS, "has_clip")]


def prune_clusters(catalog: Catalog) -> None:
    """Delete some of the oldest records of clusters that learning has merged or forgotten, once nothing names them."""
    if len(catalog.records) - len(catalog.clusters) <= GONE_CLUSTERS:
        return
    gone = sorted(catalog.records.keys() - catalog.clusters.keys())[:-GONE_CLUSTERS]
    if unused := [id for id in gone if not (catalog.ledger.naming[id] or catalog.records[id].changed)]:
        named = {record.label.into for record in catalog.records.values()}
        for step in catalog.steps.values():
            named.update(step.labels, step.descriptors, (label.into for label in step.labels.values()))
            named.update(id for marks in step.marks.values() for id in (marks.cluster, *marks.rejected))
        for id in [id for id in unused if id not in named][:_AT_A_TIME]:
            catalog.prune(id)


def expire(catalog: Catalog, now: float, seconds: float, most: int | None, younger: Mapping[str, int]) -> list[int]:
    """Drop the untaught episodes and the steps of a given age. Returns the episodes that lost their skeletons.

    A step lasts at least a day, and holds the examples that it could bring back. `younger` gives, by kind, the id from
    which nothing has that age, whatever its UTC says.
    """
    first_step, first_episode, presence = (younger.get(kind, math.inf) for kind in ("step", "episode", "presence"))
    steps = [id for id, step in catalog.steps.items() if step.utc < now - max(seconds, DAY) and id < first_step]
    stripped = [id for step in steps for id in discard_step(catalog, step)]
    old = catalog.ledger.ids(f"{UNTAUGHT} AND utc < ?", now - seconds)
    dropped = list(islice((id for id in old if -presence < id < first_episode and id not in catalog.held), most))
    for id in dropped:
        catalog.drop(id, carry=True)
    return stripped + dropped


def discard_step(catalog: Catalog, id: int) -> list[int]:
    """Returns the withdrawn episodes that lost their skeletons, since nothing can bring them back."""
    mentioned = catalog.steps[id].marks
    catalog.put_step(id, None)
    hidden = [each for each in mentioned if each in catalog.spare and each not in catalog.stored]
    return [strip(catalog, each) for each in hidden]


def strip(catalog: Catalog, id: int) -> int:
    if episode := catalog.episode(id):
        catalog.put(replace(episode, has_clip=False))
    return id
