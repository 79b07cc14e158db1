"""Everything that a Model holds, and the changes that it undergoes without a person: learning, making room, expiry.

A person's changes go through `transaction.py`.
"""

import json
import logging
import math
import time
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol
from weakref import WeakSet

import numpy as np
from msgspec.structs import replace

from ..device.clock import TrustedClock
from ..device.skeleton import BodyId, InputError
from .catalog import retention
from .catalog.records import EpisodeRecord, Snapshot
from .catalog.setbacks import Setbacks
from .classifier_cache import ClassifierCache
from .detectors.cluster_table import ClusterTable, Rows, Scene
from .detectors.training import Trainer
from .episodes import Clip
from .events import ClusterChange
from .normal_memory import NormalMemory
from .postures.declared import Declared, read_declared, vocabulary_with
from .postures.featurizer import GRANULARITY, Featurizer
from .recent import Recent
from .storage.checkpoints import EpisodeCheckpoints, Open
from .storage.clip_store import ClipStore
from .storage.database import HOW_TO_RESTORE, SaveError
from .storage.model_file import ModelFile
from .storage.remembered import Remembered
from .storage.store import Store

log = logging.getLogger(__name__)

MAX_CLIPS, MAX_ROWS = 10_000, 500_000  # of untaught episodes; a tenth as many without a file
MAX_UNSAVED = 200  # untaught clips, and as many examples, while saving fails
KEPT_OF_EACH = 5  # clips of a cluster that never make room; one without a file
_EXPIRED_AT_A_TIME = 200  # episodes, and as many events, in a save beside the frames
_SPAWNS_BETWEEN_PRUNINGS = 10
_REBUILT_FROM = 100  # episodes
_CLOCK_STEP = 3600  # seconds between two saves of the time, so that an idle service leaves the disk alone


class Follower(Protocol):
    """What a model needs of each recognizer that works on it."""

    def checkpoints(self) -> Iterable[Open]:
        """All that is open and not in the ledger yet."""
        ...

    def settle(self, patient: bool) -> None:
        """See `ModelState.settle`."""

    def unfinished(self) -> Iterable[EpisodeRecord]:
        """Everything that is open, as it would be if it ended now."""
        ...

    def busy(self) -> Collection[int]:
        """The clusters that bodies are in, or about to enter."""
        ...

    def interrupt(self, clusters: Collection[int]) -> None:
        """End and store these clusters' open episodes. They start again as what the clusters have become."""

    def named_episodes(self) -> dict[int, int]:
        """The cluster of each open episode that started under a name."""
        ...

    def dismiss(self, episode: int) -> None:
        """End an open episode that a person says is wrong."""

    def forget(self, meant: Callable[[int | None, str, BodyId, float], bool]) -> None:
        """Let go of what was seen of the bodies for whose episode, sensor, id and starting UTC this is true."""

    def redirect(self, cluster: int, into: int | None) -> None:
        """A cluster is about to be merged or forgotten."""


class ModelState:
    """The `catalog` holds the facts. The descriptors in `table`, the summaries and the classifier are caches.

    Things expire by `clock`, which each save reads. While an edit lets frames through, `end_of_edit` carries out the
    rest of it.
    """

    def __init__(
        self, path: Path | None, write: bool, granularity: int | None, features: Declared | None,
        keep_days: float | None,
    ) -> None:  # fmt: skip
        if keep_days is not None and not 0 < keep_days < math.inf:
            raise InputError(f"keep_days: expected a number above 0, got {keep_days}")
        if granularity is not None:
            Featurizer(granularity)  # refuses a wrong one before a file is made
        self.store = Store(path, write)
        self.followers: WeakSet[Follower] = WeakSet()
        self.recent = Recent()
        self.closed = self.editing = False
        self.end_of_edit: Callable[[], None] | None = None
        self._put_off: Future[None] | None = None  # a save that waits for it
        self.past = range(0)  # ids of rows that are neither listed as occurrences nor taken for an earlier reading
        self.unsaved_examples = self._unsaved_clips = self._prune_at = 0
        self._keep_days, self._expired, self._compacted = keep_days, 0, -math.inf
        try:
            self._open(granularity, features)
        except BaseException as error:
            self.store.close()
            unfit = isinstance(error, LookupError | TypeError | ValueError | EOFError | OverflowError)
            if unfit and not str(error).startswith(f"{path}: "):  # otherwise it has been explained
                raise InputError(f"{path}: the model is damaged ({error}); {HOW_TO_RESTORE}") from None
            raise

    def expiry(self) -> tuple[float, float] | None:
        """The trusted time, and the seconds for which things are kept, unless that is for ever. Any thread may ask."""
        return (self.clock.utc, self._keep_days * retention.DAY) if self._keep_days else None

    # Learning

    def spawn(self, slot: int) -> int:
        id = self.catalog.spawn(time.time())
        self.table.add(id, slot)
        return id

    def remove(self, cluster: int, into: int | None = None) -> ClusterChange:
        """Merge a cluster that no person has shaped into another, or forget it."""
        if into is not None:
            self.table.set_rows(into, self.table.absorbed(self.table.rows(into), self.table.rows(cluster)))
        self.catalog.remove(cluster, into)
        self.free_slot(cluster, into)
        return ClusterChange(cluster, "forgotten" if into is None else "merged", None, into)

    def free_slot(self, cluster: int, into: int | None) -> None:
        for follower in self.followers:
            follower.redirect(cluster, into)
        self.table.remove(cluster)

    def spare_clusters(self) -> list[int]:
        """Those that may make room for others, the one that was seen longest ago first."""
        busy, records = {id for follower in self.followers for id in follower.busy()}, self.catalog.records
        spare = [id for id, label in self.catalog.clusters.items() if not label.pinned and id not in busy]
        return sorted(spare, key=lambda id: records[id].last_seen or 0)

    def record(self, episode: EpisodeRecord, clip: Clip | None) -> None:
        """Enter something that has ended in the ledger."""
        self._unsaved_clips = self._unsaved_clips + (clip is not None) if self.store.error else 0
        kept = clip is not None and self._unsaved_clips <= MAX_UNSAVED
        self.catalog.put(episode := replace(episode, has_clip=kept))
        if clip is not None and kept:
            self.clips.put(episode, clip)
        if (cluster := self.catalog.resolve(episode.cluster)) is not None:
            self.catalog.see(cluster, time.time())
        if not (self.editing or self.end_of_edit):
            self.make_room()

    def record_alarm(self, alarm: EpisodeRecord, clip: Clip | None) -> None:
        """Enter an alarm that has started, or bring it up to date. Without a clip, it keeps any that it has."""
        self.catalog.put(new := replace(alarm, has_clip=alarm.has_clip or clip is not None))
        if clip is not None:
            self.clips.put(new, clip)
        if not alarm.has_clip:
            self.delete_clips(retention.make_room_for_alarm(self.catalog, alarm.kind))

    def settle(self, patient: bool = False) -> None:
        """Date the replays that are under way so that they end now. If `patient`, a long one may be left for later."""
        for follower in list(self.followers):
            follower.settle(patient)

    def make_room(self) -> None:
        self.delete_clips(retention.make_room(self.catalog, *self._limits))

    def delete_clips(self, ids: Collection[int]) -> None:
        self.clips.delete(ids)

    # Descriptors

    def snapshot(self, cluster: int) -> Snapshot:
        descriptors, masses = self.table.rows(cluster)
        return Snapshot(descriptors.astype("<f4").tobytes(), masses.tolist(), self.featurizer.fingerprint)

    def rows_of(self, cluster: int, snapshot: Snapshot | None) -> Rows:
        """The descriptors of a snapshot. If the features have changed since, they are learned again from skeletons.

        Without skeletons, the snapshot's built-in features stay, and the user's own count as unseen.
        """
        if snapshot and snapshot.fingerprint == self.featurizer.fingerprint:
            values = np.frombuffer(snapshot.descriptors, "<f4").reshape(len(snapshot.masses), 2 * self.table.size)
            return Rows(values, np.array(snapshot.masses))
        clips = self.clips.read(episode.id for episode in self.catalog.members(cluster)[-_REBUILT_FROM:])
        if clips or snapshot is None:
            return Trainer(self.featurizer).descriptors([clips.values()], self.table.radius())[0]
        old, shared = np.frombuffer(snapshot.descriptors, "<f4"), vocabulary_with({}).size
        values = np.full((len(snapshot.masses), 2, self.table.size), np.nan, np.float32)
        values[..., :shared] = old.reshape(len(values), 2, -1)[..., :shared]
        return Rows(values.reshape(len(values), -1), np.array(snapshot.masses))

    # The file

    def staging(self) -> Iterator[None]:
        """Do a part of the next save's work, a row at a time."""
        return self._file.staging()

    def save(self, thorough: bool = True, running: bool = True) -> Future[None]:
        """Expire what is due, and have another thread write what has changed. It never holds half of an edit."""
        if self.end_of_edit and not thorough:
            self._put_off = self._put_off or Future()
            return self._put_off
        if self.end_of_edit:
            self.end_of_edit()
        if thorough:
            self.settle(patient=running)
        now = self.clock.now()
        if self._keep_days:
            seconds, most = self._keep_days * retention.DAY, None if thorough else _EXPIRED_AT_A_TIME
            younger, steps = self._setbacks.follow(self.clock, self.catalog.next_ids, seconds), len(self.catalog.steps)
            self.delete_clips(expired := retention.expire(self.catalog, now, seconds, most, younger))
            self._expired += len(expired) + steps - len(self.catalog.steps)
            self._expired += self.log.expire(now - seconds, most, younger.get("event"))
            self.normal.expire(now - seconds)
        if self.catalog.next_ids["cluster"] >= self._prune_at:
            self._prune_at = self.catalog.next_ids["cluster"] + _SPAWNS_BETWEEN_PRUNINGS
            retention.prune_clusters(self.catalog)
        self.recent.expire(self.catalog, (self._keep_days or math.inf) * retention.DAY)
        if self.store.writable:
            self._checkpoints.stage((row for follower in self.followers for row in follower.checkpoints()), thorough)
            for id in self.table.take_changed():
                descriptors, masses, _ = self.snapshot(id)
                self.store.put("descriptors", id, descriptors, np.array(masses, "<f8").tobytes())
            self.normal.stage(thorough)
            overall, spread, watched = self.table.scene()
            self._file.stage({
                "granularity": self.featurizer.granularity, "fingerprint": self.featurizer.fingerprint,
                "features": json.dumps(self.features), "overall": overall.astype("<f4").tobytes(), "spread": spread,
                "watched": watched, "running": running, "leap": self.clock.leap,
                "clock": now - now % _CLOCK_STEP if running else now, "setbacks": self._setbacks.dumps(),
                "remembered": self.remembered.encode(),
            })  # fmt: skip
        saved = self.store.flush()
        if put_off := self._put_off:
            self._put_off = None
            saved.add_done_callback(partial(_pass_on, put_off))
        due = not running or time.monotonic() - self._compacted > retention.DAY  # since it writes the whole file
        if self._expired and due and not self.store.error:
            self._expired, self._compacted = 0, time.monotonic()
            self.store.compact().add_done_callback(self._compaction_ended)
        return saved

    def close(self) -> None:
        try:
            if self.store.writable:
                self._learn_before_closing()
                self.normal.catch_up()
                self.save(running=False).result()
        finally:
            self.closed = True
            self.store.close()

    def _learn_before_closing(self) -> None:
        """The classifier is only a cache, so the rest is saved first, in case learning gets the process killed."""
        if self.classifier.due:
            with suppress(SaveError):  # the last save tries again, and tells
                self.save().result()
            try:
                self.classifier.train()
            except Exception as error:
                log.error("the taught names could not be learned, and will be when they are next needed: %r", error)

    def _open(self, granularity: int | None, features: Declared | None) -> None:
        self._file = file = ModelFile(self.store)
        self.catalog, self.log, saved = file.catalog, file.log, file.settings
        last_seen = max((each.last_seen for each in self.catalog.records.values() if each.last_seen), default=None)
        self.clock = TrustedClock(saved.get("clock", last_seen), saved.get("leap"), quiet=not self._keep_days)
        self._setbacks = Setbacks(saved.get("setbacks", "[]"), self.catalog.next_ids)
        self.remembered = Remembered.decode(saved.get("remembered"))
        self.features = read_declared(dict(json.loads(saved.get("features", "{}")))) if features is None else features
        granularity = granularity or int(saved.get("granularity", GRANULARITY))
        self.featurizer = Featurizer(granularity, vocabulary_with(self.features))
        self.table = ClusterTable(self.featurizer)
        self.clips = ClipStore(self.store, self.featurizer, ChainMap(self.catalog.stored, self.catalog.alarms))
        self._checkpoints = EpisodeCheckpoints(self.store, self.catalog)
        self._limits = (MAX_CLIPS, MAX_ROWS, KEPT_OF_EACH) if self.store.writable else (
            MAX_CLIPS // 10 + len(self.catalog.stored), MAX_ROWS // 10 + self.catalog.ledger.sizes.total(), 1
        )  # fmt: skip
        fresh = saved.get("fingerprint") == self.featurizer.fingerprint
        if saved:
            overall = np.frombuffer(saved["overall"], "<f4") if fresh else self.table.scene().overall
            self.table.set_scene(Scene(overall, saved["spread"], saved["watched"] if fresh else 0))
        for id in self.catalog.clusters:
            self.table.add(id)
            self.table.set_rows(id, self.rows_of(id, file.descriptors.pop(id, None)))
        if fresh:
            self.table.take_changed()
        for episode in self.catalog.ledger.select("has_clip") if file.unsummarized or not fresh else ():
            if not fresh or episode.id in file.unsummarized:
                self.clips.summarize(episode)
        self.classifier = ClassifierCache(self.catalog, self.table, self.clips, self.store)
        self.classifier.restore(file.classifiers if fresh else {})
        self.normal = NormalMemory(self.catalog, self.featurizer, self.clips, self.store)
        self.normal.restore(file.classifiers)
        file.classifiers.clear()
        with suppress(SaveError):  # what it knows is still of use, and `save_error` tells
            self.save().result()

    def _compaction_ended(self, outcome: Future[None]) -> None:
        if error := outcome.exception():
            self._expired += 1
            log.warning("the model's file could not be compacted: %s", error)


def _pass_on(to: Future[None], outcome: Future[None]) -> None:
    if error := outcome.exception():
        to.set_exception(error)
    else:
        to.set_result(None)
