"""The one way in which a person changes a model."""

import time
from collections.abc import Collection, Iterator

from msgspec.structs import replace
from typing_extensions import Self

from ..device.skeleton import BodyId, InputError
from .catalog import retention
from .catalog.catalog import Journal
from .catalog.records import EpisodeRecord, Label, Marks, Step
from .detectors.cluster_table import Rows
from .detectors.clusters import MAX_CLUSTERS
from .detectors.spotting.learning import demonstration_of
from .episodes import Clip
from .events import ClusterChange
from .state import MAX_UNSAVED, ModelState
from .storage.store import storable

MAX_PINNED = MAX_CLUSTERS - 64  # the rest are for discovery
MAX_TAUGHT = 50_000
MAX_STEPS = 100


class Transaction:
    """A `with` block whose changes, made through these methods or those of `catalog`, apply whole or not at all.

    At its end it checks the limits, ends the open episodes of the clusters that changed, and fills `events`. With a
    `description` it becomes the `step` that `undo` takes back. Without one, nothing before it can be undone either.

    Frames may pass between `pause` and `go_on`, for as long as it has removed no cluster, nor changed one that learning
    may merge.
    """

    def __init__(self, state: ModelState, description: str | None) -> None:
        if state.closed:
            raise InputError("the model is closed: open it again to change it")
        self.catalog, self._state, self._description = state.catalog, state, description
        self.events: list[ClusterChange] = []
        self.step: int | None = None
        self._journal, self._now = Journal({}, {}), time.time()  # with the episodes since the last pause
        self._episodes: dict[int, EpisodeRecord | None] = {}  # those before it
        self._marks: dict[int, Marks] = {}
        self._stripped: set[int] = set()
        self._added: list[int] = []  # the new episodes whose skeletons are in the store
        self._rows: dict[int, Rows] = {}
        self._clips: dict[int, Clip] = {}
        self._parents: dict[int, int | None] = {}
        self._reversing: Step | None = None
        self._pinned, self._taught = self._count_pinned(), self._count_taught()

    def __enter__(self) -> Self:
        self.go_on()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._check_limits()
                self._prepare()
        except BaseException:
            failure = BaseException
            raise
        finally:
            self.catalog.journal, self._state.editing = None, False
            if failure:
                self.catalog.roll_back(Journal(self._journal.clusters, self._journal.episodes | self._episodes))
                self._state.delete_clips(self._added)
        if failure is None:
            self._commit()

    def pause(self) -> None:
        self._take_in_episodes()
        self.catalog.journal, self._state.editing = None, False

    def go_on(self) -> None:
        self.catalog.journal, self._state.editing = self._journal, True

    # What an edit is made of

    def members(self, cluster: int) -> list[EpisodeRecord]:
        """A cluster's stored episodes, those that were still open included."""
        self._interrupt([cluster])
        return self.catalog.members(cluster)

    def create(self, name: str | None, parent: int | None = None) -> int:
        """After an undo, the episodes that it has seen meanwhile count for the `parent`."""
        id = self.catalog.spawn(self._now)
        self._parents[id] = parent
        self.catalog.name(id, name)
        return id

    def group(self, name: str) -> int:
        """It is made if it is new."""
        return self.catalog.named(name) or self.create(name)

    def merge(self, cluster: int, into: int) -> None:
        self.absorb(into, self.rows(cluster))
        self.catalog.remove(cluster, into)

    def mark(self, episode: int, **changes: object) -> None:
        if old := self.catalog.episode(episode):
            self.catalog.put(replace(old, **changes))

    def place(self, episode: int, group: int, clip: Clip | None = None) -> None:
        """For an alarm, this is naming it."""
        if (row := self.catalog.episode(episode)) and row.alarm and not row.has_clip:
            raise InputError(f"alarm {episode}: its skeletons are no longer kept, so it cannot be named")
        self.mark(episode, cluster=group, placed=True)
        if len(self.rows(group).masses) < 2:  # so that it has a description before the classifier is trained
            clip = clip or self._state.clips.read([episode])[episode]
            if demonstration_of(self._state.featurizer, clip).gesture:
                self._state.classifier.silent.add(group)
            self.describe(group, self._state.table.fit_clip(self.rows(group), clip))

    def acknowledge(self, alarm: int) -> None:
        self.mark(alarm, acknowledged=self._alarm(alarm).acknowledged or self._now)

    def call_normal(self, alarm: int) -> None:
        """It is acknowledged too, and keeps its skeletons as an example does."""
        if not self._alarm(alarm).has_clip:
            raise InputError(f"alarm {alarm}: its skeletons are no longer kept, so there is nothing to learn from")
        self.acknowledge(alarm)
        self.mark(alarm, normal=True)

    def store(self, episode: int, clip: Clip) -> None:
        """Give an episode of the ledger its skeletons."""
        self.mark(episode, has_clip=True)
        self._clips[episode] = clip

    def add(
        self, cluster: int | None, clip: Clip | None, start: float, seconds: float, sensor: str = "", body: BodyId = 0
    ) -> int:
        """An episode that no recognizer has entered."""
        id, moving = self.catalog.new_id("episode"), bool(clip and clip.moving)
        where = storable(sensor), body, self._now, float(start), float(seconds)
        self.catalog.put(EpisodeRecord(id, self.catalog.uid(id), *where, moving, clip is not None, cluster))
        if cluster is not None:
            self.catalog.see(cluster, self._now)
        if clip is not None:
            self._clips[id] = clip
        return id

    def rows(self, cluster: int) -> Rows:
        return self._rows.get(cluster) or self._state.table.rows(cluster)

    def describe(self, cluster: int, rows: Rows) -> None:
        self._rows[cluster] = rows

    def absorb(self, cluster: int, rows: Rows) -> None:
        self.describe(cluster, self._state.table.absorbed(self.rows(cluster), rows))

    def reversing(self, step: Step) -> Iterator[None]:
        """Undo a step, or redo one that was undone. It yields wherever it may be paused."""
        self._reversing, taught = step, {}
        for id, marks in step.marks.items():
            if marks.placed or marks.rejected:  # these depend on the labels
                taught[id] = marks
            else:
                self.catalog.relabel({}, {id: marks})
                yield
        self.catalog.relabel(step.labels, taught)
        for id, snapshot in step.descriptors.items():
            if id in self.catalog.clusters:
                self.describe(id, self._state.rows_of(id, snapshot))

    def _alarm(self, id: int) -> EpisodeRecord:
        if not (row := self.catalog.episode(id)) or not row.alarm:
            raise InputError(f"alarm {id}: there is no alarm with this id")
        return row

    # Its end

    def _count_pinned(self) -> int:
        return sum(label.pinned for label in self.catalog.clusters.values())

    def _count_taught(self) -> int:
        return len(self.catalog.taught) + sum(row.normal and not row.placed for row in self.catalog.alarms.values())

    def _check_limits(self) -> None:
        """Only what the edit makes worse is refused."""
        state, catalog = self._state, self.catalog
        if self._count_pinned() > max(MAX_PINNED, self._pinned):
            raise InputError(f"the model is full: forget an activity first (it holds {MAX_PINNED} that a person made)")
        if self._count_taught() > max(MAX_TAUGHT, self._taught):
            raise InputError(f"the model is full: it holds at most {MAX_TAUGHT:,} taught episodes")
        if (self._clips or self._added) and state.store.error and state.unsaved_examples >= MAX_UNSAVED:
            raise InputError(f"too many examples are waiting to be saved: {state.store.error}")
        if (excess := len(catalog.clusters) - (MAX_CLUSTERS - 1)) > 0:
            spare = [id for id in state.spare_clusters() if id not in self._journal.clusters]
            if len(spare) < excess:
                raise InputError(f"the model would hold over {MAX_CLUSTERS - 1:,} activities: forget some first")
            catalog.relabel(dict.fromkeys(spare[:excess], Label(gone=True)))

    def _take_in_episodes(self) -> None:
        """As `_prepare`, for the episodes that have changed since the last pause."""
        catalog = self.catalog
        for id, old in list(self._journal.episodes.items()):
            old, new = self._episodes.setdefault(id, old), catalog.episode(id)
            if new and (old is None or old.marks != new.marks):
                self._marks[id] = old.marks if old else Marks(new.cluster, withdrawn=True)
                if self._description:
                    catalog.put(new := replace(new, changed=self._now))
            else:
                self._marks.pop(id, None)
            if old is None and new and id in self._clips:
                self._state.clips.put(new, self._clips.pop(id))
                self._added.append(id)
            elif old and old.has_clip and not (new and new.has_clip):
                self._stripped.add(id)
            else:
                self._stripped.discard(id)
        self._journal.episodes.clear()

    def _prepare(self) -> None:
        """Work out the reverse of the edit, and stamp what it corrected. This is the last that may fail."""
        catalog, journal = self.catalog, self._journal
        self._labels, renamed = {}, []
        for id, old in list(journal.clusters.items()):
            before = old.label if old else Label(gone=True, into=self._parents.get(id))
            after = catalog.records[id].label
            if before != after:
                self._labels[id] = before
            if (before.name, before.gone) != (after.name, after.gone):
                renamed.append(id)
                self.events.append(_change(id, before, after, created=old is None))
        self._take_in_episodes()
        if self._description:
            for id in renamed:
                catalog.put_cluster(replace(catalog.records[id], changed=self._now))
            for id, before in self._labels.items():
                if before.settings != catalog.records[id].label.settings:
                    catalog.put_cluster(replace(catalog.records[id], configured=self._now))
        self._interrupt(renamed)
        known = self._state.table.slots
        self._snapshots = {id: self._state.snapshot(id) for id in {*renamed, *self._rows} if id in known}

    def _commit(self) -> None:
        state, catalog, table = self._state, self.catalog, self._state.table
        for id in [id for id in table.slots if id not in catalog.clusters]:
            state.free_slot(id, heir if (heir := catalog.resolve(id)) in table.slots else None)
        for id in sorted(catalog.clusters.keys() - table.slots.keys()):
            table.add(id)
        for id in self._rows.keys() & catalog.clusters.keys():
            table.set_rows(id, self._rows[id])
        for id, clip in self._clips.items():
            if id in self._episodes and (new := catalog.episode(id)):
                state.clips.put(new, clip)
        state.delete_clips(self._stripped)
        stored = len(self._clips) + len(self._added)
        state.unsaved_examples = state.unsaved_examples + stored if state.store.error else 0
        self._record_step()
        state.make_room()
        state.classifier.refresh()
        state.normal.due = True

    def _record_step(self) -> None:
        catalog, reverse = self.catalog, (self._now, self._labels, self._marks, self._snapshots)
        if old := self._reversing:
            self.step, dropped = old.id, []
            catalog.put_step(old.id, Step(old.id, old.description, *reverse, undone=not old.undone))
        elif self._description is None:
            dropped = list(catalog.steps) if self._journal.clusters or self._episodes else []
        elif self._labels or self._marks or self._snapshots:
            self.step = catalog.new_id("step")
            catalog.put_step(self.step, Step(self.step, self._description, *reverse))
            done = sorted(id for id, step in catalog.steps.items() if not step.undone)
            dropped = catalog.steps.keys() - done[-MAX_STEPS:]
        else:
            dropped = []
        for id in dropped:
            self._state.delete_clips(retention.discard_step(catalog, id))

    def _interrupt(self, clusters: Collection[int]) -> None:
        self.catalog.journal = None  # that an episode took place is not a part of the edit
        for follower in list(self._state.followers):
            follower.interrupt(clusters)
        self.catalog.journal = self._journal


def _change(id: int, before: Label, after: Label, created: bool) -> ClusterChange:
    if after.gone:
        return ClusterChange(id, "forgotten" if after.into is None else "merged", before.name, after.into)
    if before.gone and not (created and after.name):
        return ClusterChange(id, "created" if created else "restored", after.name, None)
    return ClusterChange(id, "named", after.name, None)
