"""The catalog. Whoever changes it, these invariants hold afterwards:

- No two clusters are given the same name, and following `into` from any cluster comes to an end.
- An episode is placed only in a group (a cluster with a name), or with the odds and ends.
- It is rejected only from groups, and never from the one that it is in.
- Only an episode that has its skeletons and is not withdrawn can be placed or rejected.
- An alarm has a cluster only while it is placed, is never rejected, and alone can be acknowledged or normal.
- A cluster's totals are the sum of its rows in the ledger, and of those that have left it by age.
"""

import heapq
import secrets
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from ...device.names import folded
from ...device.skeleton import InputError, brief
from .ledger import Ledger
from .records import ClusterRecord, EpisodeRecord, Label, Marks, NameSettings, Step, Totals

_CANDIDATES = 10  # episodes from which the one that shows a cluster is chosen


class Journal(NamedTuple):
    """Each record as it was before its first change. None is for one that did not exist."""

    clusters: dict[int, ClusterRecord | None]
    episodes: dict[int, EpisodeRecord | None]


class Catalog:
    """Read its attributes, and change it only through its methods.

    `clusters` holds the labels of those that exist, and `records` also holds those that are gone. `stored` holds the
    episodes that have their skeletons, each with the cluster that it now counts for, and other threads may read it.
    `alarms` holds the alarms that have their skeletons. Those that are placed are in `stored` too.
    """

    def __init__(
        self, clusters: Iterable[ClusterRecord] = (), episodes: Iterable[tuple[Any, ...]] = (),
        steps: Iterable[Step] = (), next_ids: Mapping[str, int] | None = None,
    ) -> None:  # fmt: skip
        self.next_ids: dict[str, int] = defaultdict(lambda: 1, next_ids or {})
        self.records = {record.id: record for record in clusters}
        self.clusters = {id: record.label for id, record in self.records.items() if not record.label.gone}
        self.ledger = Ledger(episodes)
        self.steps = {step.id: step for step in steps}
        self.stored: dict[int, EpisodeRecord] = {}
        self.taught: dict[int, EpisodeRecord] = {}  # those of them that are placed or rejected
        self.alarms: dict[int, EpisodeRecord] = {}
        self.spare: OrderedDict[int, None] = OrderedDict()  # episodes whose skeletons may make room, the oldest first
        self.held = Counter(id for step in self.steps.values() for id in _examples_of(step))  # for undo and redo
        self.edition = 0  # rises whenever a name, its settings, a taught episode or what is called normal changes
        self.revision = 0  # rises whenever any record changes
        self.journal: Journal | None = None
        # Each watcher gets the kind and the id of every record that changes.
        self.watchers: WeakKeyDictionary[object, set[tuple[str, int]]] = WeakKeyDictionary()
        self._origin = secrets.randbits(62)
        self._members: dict[int | None, set[int]] = defaultdict(set)
        self._with_clips: dict[int, EpisodeRecord] = {}  # as in the ledger
        for episode in self.ledger.select("has_clip"):
            self._index(episode.id, episode)

    def new_id(self, kind: str) -> int:
        self.next_ids[kind] += 1
        return self.next_ids[kind] - 1

    def new_row_id(self, kind: str) -> int:
        """Presences and watches count downwards, and leave the ids that people see to episodes and alarms."""
        return -self.new_id("presence") if kind in ("presence", "watch") else self.new_id("episode")

    def uid(self, id: int) -> int:
        """For a cluster or an episode that was begun since the catalog was opened."""
        return self._origin + id

    # Reading

    def resolve(self, cluster: int | None) -> int | None:
        """The cluster that this one is now a part of."""
        while cluster is not None and cluster not in self.clusters:
            cluster = self.records[cluster].label.into if cluster in self.records else None
        return cluster

    def name_of(self, cluster: int | None) -> str | None:
        return self.clusters[cluster].name if cluster in self.clusters else None

    def names(self) -> dict[int, str]:
        return {id: label.name for id, label in self.clusters.items() if label.name is not None}

    def named(self, name: str) -> int | None:
        """A file of format 1 may hold both "wave" and "wave.", so the closer spelling comes first."""
        names = self.names().items()
        return next((id for fold in (str.casefold, folded) for id, own in names if fold(own) == fold(name)), None)

    def members(self, cluster: int) -> list[EpisodeRecord]:
        """Its stored episodes, the oldest first."""
        return [self.stored[id] for id in sorted(self._members.get(cluster, ()))]

    def count(self, cluster: int) -> int:
        return len(self._members.get(cluster, ()))

    def episode(self, id: int) -> EpisodeRecord | None:
        """Its row in the ledger."""
        return self._with_clips.get(id) or self.ledger.get(id)

    def totals(self) -> dict[int | None, Totals]:
        totals: dict[int | None, Totals] = defaultdict(Totals)
        for id, record in self.records.items():
            heir = self.resolve(id)
            totals[heir] = totals[heir].plus(*record.carried).plus(*self.ledger.totals.get(id, Totals()))
        return totals

    def parts(self) -> dict[int | None, list[int]]:
        """For each cluster, its own id and those of the clusters that went into it."""
        parts: dict[int | None, list[int]] = defaultdict(list)
        for id in self.records:
            parts[self.resolve(id)].append(id)
        return parts

    def last_seen(self, parts: Iterable[int]) -> float | None:
        """When the last episode of a cluster's `parts` ended. Of one that has left the ledger, less is known."""
        records = [self.records[id] for id in parts if id in self.records]
        ends = [self.ledger.last_end(record.id) for record in records]
        ends += [record.carried_until or record.last_seen for record in records if record.carried.episodes]
        return max(filter(None, ends), default=None)

    def example(self, cluster: int) -> int | None:
        """A stored episode that shows a cluster: the longest of its first few, with those that were placed first."""
        first = [self.stored[id] for id in heapq.nsmallest(_CANDIDATES, self._members.get(cluster, ()))]
        return max(first, key=lambda episode: (episode.placed, episode.seconds)).id if first else None

    # Changing

    def spawn(self, utc: float) -> int:
        id = self.new_id("cluster")
        self._put_cluster(id, ClusterRecord(id, self.uid(id), last_seen=utc))
        return id

    def relabel(self, labels: Mapping[int, Label], marks: Mapping[int, Marks] | None = None) -> None:
        """Name, pin, merge, forget or bring back clusters, and mark episodes, all at once."""
        edition = self.edition
        for id, label in sorted(labels.items(), key=lambda pair: pair[1].gone):
            if not self._leads_to(label.into, id):  # otherwise the two have been merged the other way meanwhile
                self._put_cluster(id, replace(self.records[id], label=label))
        for id, own in (marks or {}).items():
            if episode := self.episode(id):
                self._put_episode(id, episode, self._marked(episode, own))
        if self.edition != edition and labels:
            named = self.names()
            doubtful = [id for id, row in self.taught.items() if row.rejected or row.cluster not in named]
            for episode in [self._with_clips[id] for id in doubtful]:
                self._put_episode(episode.id, episode, self._marked(episode, episode.marks))

    def name(self, cluster: int, name: str | None) -> None:
        """Set a cluster's name, and pin it. Its settings stay for as long as it has a name."""
        if name not in (None, self.name_of(cluster)) and self.named(name or "") not in (None, cluster):
            raise InputError(f"the name {brief(name)} is in use; choose a new one, or place the episodes in it instead")
        settings = self.records[cluster].label.settings if name else NameSettings()
        self.relabel({cluster: Label(name, pinned=True, settings=settings)})

    def configure(self, group: int, settings: NameSettings) -> None:
        self.relabel({group: self.clusters[group]._replace(settings=settings)})

    def remove(self, cluster: int, into: int | None = None) -> None:
        """Forget a cluster, or merge it into another. That one takes its name, if it has none.

        Of two names' settings, those that were changed later stay.
        """
        labels, name = {cluster: Label(gone=True, into=into)}, self.name_of(cluster)
        if into is not None:
            record, own_name = self.records[cluster], self.name_of(into)
            self.see(into, record.last_seen)
            if name and (not own_name or record.configured > self.records[into].configured):
                labels[into] = Label(own_name or name, pinned=True, settings=record.label.settings)
                self.put_cluster(replace(self.records[into], configured=record.configured))
        self.relabel(labels)

    def see(self, cluster: int, utc: float | None) -> None:
        if (utc or 0) > (self.records[cluster].last_seen or 0):
            self.put_cluster(replace(self.records[cluster], last_seen=utc))

    def put_cluster(self, record: ClusterRecord) -> None:
        """Add or change a record, but for its label, which stays. A new one is gone until it is given a label."""
        old = self.records.get(record.id)
        self._put_cluster(record.id, replace(record, label=old.label if old else Label(gone=True)))

    def prune(self, id: int) -> None:
        """Delete the record of a cluster that is gone, and that nothing names. Its totals stay with its heir."""
        record = self.records.pop(id)
        self.ledger.totals.pop(id, None)
        self.ledger.naming.pop(id, None)
        self._members.pop(id, None)
        if record.label.into is not None and record.carried.episodes:
            heir, rest, until = self.records[record.label.into], record.carried, record.carried_until
            for reading, share in record.carried_from.items():
                heir, rest = heir.carrying(share, until, reading), rest.plus(-share.seconds, -share.episodes)
            self.put_cluster(heir.carrying(rest, until, None))
        self._tell("cluster", id)

    def put(self, episode: EpisodeRecord) -> None:
        """Add or change a row of the ledger."""
        self._put_episode(episode.id, self.episode(episode.id), self._marked(episode, episode.marks))

    def drop(self, id: int, carry: bool = False) -> None:
        """Take a row out of the ledger. With `carry`, its cluster's totals stay as they are."""
        if episode := self.episode(id):
            self._put_episode(id, episode, None)
            if carry and episode.cluster is not None and episode.share.episodes:
                self.put_cluster(self.records[episode.cluster].carrying(episode.share, episode.utc, episode.reading))

    def move_back(self, sensor: str, next_ids: Mapping[str, int], seconds: float) -> None:
        """Give an earlier date to all that a sensor has seen since these ids were the next."""
        since = sensor, next_ids["episode"], -next_ids["presence"]
        for id in self.ledger.move_back(seconds, "sensor = ? AND (id >= ? OR id <= ?)", *since):
            if row := self._with_clips.get(id):
                self._index(id, replace(row, utc=row.utc - seconds))
            else:
                self._tell("episode", id)

    def put_step(self, id: int, step: Step | None) -> None:
        """Add, change or delete a step. The skeletons that it could make examples again are held while it lasts."""
        old, new = _examples_of(self.steps.pop(id, None)), _examples_of(step)
        if step:
            self.steps[id] = step
        self.held.update(new)
        self.held -= Counter(old)
        for episode in {*old, *new}:
            self._index(episode, self._with_clips.get(episode))
        self._tell("step", id)

    def roll_back(self, journal: Journal) -> None:
        self.journal = None
        for id, episode in journal.episodes.items():
            self._put_episode(id, self.episode(id), episode)
        for id in journal.clusters:  # so that no circle of merged clusters arises on the way
            self._put_cluster(id, replace(self.records[id], label=Label()))
        for id, record in journal.clusters.items():
            self._put_cluster(id, record or replace(self.records[id], label=Label(gone=True)))

    def _leads_to(self, start: int | None, cluster: int) -> bool:
        while start not in (None, cluster):
            start = self.records[start].label.into
        return start is not None

    def _marked(self, episode: EpisodeRecord, marks: Marks) -> EpisodeRecord:
        """The episode with as much of the marks as the invariants allow."""
        cluster, placed, rejected, withdrawn, acknowledged, normal = marks
        if placed or rejected:
            own, usable = self.resolve(cluster), episode.has_clip and not withdrawn
            placed = usable and placed and (cluster is None or self.name_of(own) is not None)
            groups = {group for group in map(self.resolve, rejected) if usable and group and self.name_of(group)}
            if own in groups and not placed:
                cluster = own = None
            rejected = tuple(sorted(groups - {own}))  # pyright: ignore[reportArgumentType]
        if episode.alarm:
            cluster, rejected = cluster if placed else None, ()
            episode = replace(episode, acknowledged=acknowledged, normal=normal)
        return replace(episode, cluster=cluster, placed=placed, rejected=rejected, withdrawn=withdrawn)

    def _put_cluster(self, id: int, record: ClusterRecord) -> None:
        old = self.records.get(id)
        if record == old:
            return
        if self.journal:
            self.journal.clusters.setdefault(id, old)
        heir, was = self.resolve(id) if old else id, old.label if old else Label()
        self.records[id] = record
        if record.label.gone:
            self.clusters.pop(id, None)
        else:
            self.clusters[id] = record.label
        if (now := self.resolve(id)) != heir:
            for episode in list(self._members.get(heir, ())):
                self._index(episode, self._with_clips[episode])
        relabelled = (was.name, was.settings) != (record.label.name, record.label.settings)
        self.edition += relabelled or (now != heir and self.name_of(now) is not None)
        self._tell("cluster", id)

    def _put_episode(self, id: int, old: EpisodeRecord | None, new: EpisodeRecord | None) -> None:
        if new != old:
            if self.journal:
                self.journal.episodes.setdefault(id, old)
            self.ledger.replace(old, new)
            self._index(id, new if new and new.has_clip else None)

    def _index(self, id: int, episode: EpisodeRecord | None) -> None:
        """Bring the views of the episodes with skeletons up to date for one of them."""
        if old := self.stored.get(id):
            self._members[old.cluster].remove(id)
        if episode:
            self._with_clips[id] = episode
        else:
            self._with_clips.pop(id, None)
        was_normal = id in self.alarms and self.alarms[id].normal
        if episode and episode.alarm:
            self.alarms[id] = episode
        else:
            self.alarms.pop(id, None)
        self.edition += was_normal != bool(episode and episode.normal)
        if episode and not episode.withdrawn and (episode.placed or not episode.alarm):
            heir = self.resolve(episode.cluster)
            self.stored[id] = new = episode if heir == episode.cluster else replace(episode, cluster=heir)
            self._members[new.cluster].add(id)
        else:
            new = None
            self.stored.pop(id, None)
        self.edition += _lesson(self.taught.get(id)) != _lesson(new)
        if new and new.taught:
            self.taught[id] = new
        else:
            self.taught.pop(id, None)
        if episode and not (episode.taught or episode.alarm) and id not in self.held:
            self.spare[id] = None
        else:
            self.spare.pop(id, None)
        self._tell("episode", id)

    def _tell(self, kind: str, id: int) -> None:
        self.revision += 1
        for changed in self.watchers.values() if self.watchers else ():
            changed.add((kind, id))


def _lesson(row: EpisodeRecord | None) -> EpisodeRecord | None:
    """A taught row, without what may change and teach nothing new."""
    return replace(row, utc=0.0, seconds=0.0, alarm=None) if row and row.taught else None


def _examples_of(step: Step | None) -> list[int]:
    return [id for id, marks in step.marks.items() if marks.placed or marks.rejected or marks.normal] if step else []
