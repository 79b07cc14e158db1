"""What has been learned: clusters, their episodes, and the lesson of what a person taught."""

import json
import reprlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from weakref import WeakSet

import numpy as np

from ..device.skeleton import InputError
from .detectors.taught.classifier import THOROUGH, TaughtClassifier
from .episodes import Clip, StoredEpisode
from .events import ClusterChange
from .online.clusters import ClusterEntry, ClusterTable, Rows
from .online.training import Trainer, TrainingSet
from .postures.declared import Declared, read_declared, vocabulary_with
from .postures.describe import contrast, telling
from .postures.featurizer import GRANULARITY, Featurizer
from .postures.smoothing import FEWEST_SEEN
from .storage.archive import Archive
from .storage.database import SaveError
from .storage.drafts import Drafts
from .storage.event_log import EventLog
from .storage.expiry import Expiry
from .storage.model_file import IDS_SKIPPED, ModelFile
from .storage.store import Later, Store
from .teaching.arguments import checked_name

MAX_TAUGHT = 50_000


@dataclass(frozen=True, slots=True)
class Cluster:
    """One activity. `features` are those that most set it apart, with their relevance; `last_seen` is UTC.

    `difference` says how it differs from the cluster `nearest` to it. `examples` counts the episodes placed in it.
    """

    id: int
    name: str | None
    description: str
    seconds: float
    episodes: int
    last_seen: float | None
    features: dict[str, float]
    nearest: int | None
    difference: str | None
    examples: int


class Answer(NamedTuple):
    """The best known cluster for a whole clip, if there is any. A `novelty` above 1 means that it is a guess."""

    cluster: int | None
    name: str | None
    novelty: float


class Model:
    """Clusters and episodes.

    Without a `path`, nothing is written. With one, the file is only read, and what is learned stays in memory, unless
    `write` is set: that creates the file if need be, and holds its lock until `close`.

    `features` are the user's own, as a TOML file or its tables. They replace the stored ones; `{}` means none.
    With `keep_days`, untaught episodes and the history of events are erased at that age, on opening and at each `save`.
    """

    def __init__(
        self, path: str | Path | None = None, *, write: bool = False, granularity: int | None = None,
        features: str | Path | Mapping[str, Any] | None = None, keep_days: float | None = None,
    ) -> None:  # fmt: skip
        declared = None if features is None else read_declared(features)
        self.featurizer = Featurizer(GRANULARITY if granularity is None else granularity)
        self._expiry = None if keep_days is None else Expiry(keep_days)
        self.store = Store(None if path is None else Path(path), write)
        self.log = EventLog(self.store)
        self.next_ids = dict.fromkeys(IDS_SKIPPED, 1)
        self.undo_steps: list[int] = []
        self.lesson_key, self.lesson_due = "", False
        self._syllabi: dict[int, tuple[object, TrainingSet]] = {}  # for each effort, with what it was made from
        self.recognizers: WeakSet = WeakSet()  # each must hear of removed clusters
        try:
            self._open(granularity, declared)
            with suppress(SaveError):  # what it knows is still of use, and `save_error` tells
                self.save()
        except BaseException:
            self.store.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def granularity(self) -> int:
        return self.featurizer.granularity

    @property
    def save_error(self) -> str | None:
        """Why the last save failed, if it did."""
        return self.store.error

    def clusters(self) -> list[Cluster]:
        return list(self.each_cluster())

    def classify(self, clip: Clip, threshold: float = 1.0) -> Answer:
        """One answer for a whole clip. A taught activity that is familiar comes before any other."""
        self.train()
        entry, novelty = self.table.classify(clip)
        return Answer(entry and entry.id, entry and entry.name, novelty / threshold)

    def clip(self, episode: int) -> Clip:
        """The skeletons that were kept of an episode."""
        if not (found := self.clips([episode])):
            raise InputError(f"episode {episode}: no such episode is stored")
        return found[episode]

    def save(self, wait: bool = True) -> Future[None]:
        """Write what has changed. Without `wait`, another thread does it; a failure also shows in `save_error`."""
        saved = self._save(thorough=wait, running=True)
        if wait:
            saved.result()
        return saved

    def close(self) -> None:
        try:
            if self.store.writable:
                self.train()
                self._save(thorough=True, running=False).result()
        finally:
            self.store.close()

    # Clusters. From here on, nothing is public.

    def new_id(self, kind: str) -> int:
        self.next_ids[kind] += 1
        return self.next_ids[kind] - 1

    def each_cluster(self) -> Iterator[Cluster]:
        """The model may change between two."""
        examples = Counter(episode.cluster for episode in self.taught.values() if episode.placed)
        for id in sorted(self.table.by_id):
            if entry := self.table.by_id.get(id):
                yield self._cluster(entry, examples[id])

    def named(self, name: str) -> ClusterEntry | None:
        key = name.casefold()
        return next((e for e in self.table.by_id.values() if e.name is not None and e.name.casefold() == key), None)

    def find(self, which: int | str) -> ClusterEntry:
        entry = self.named(checked_name(which)) if isinstance(which, str) else self.table.by_id.get(which)
        if entry is None:
            raise InputError(f"cluster: there is none with the id or name {reprlib.repr(which)}")
        return entry

    def add_cluster(self, slot: int | None = None) -> ClusterEntry:
        entry = self.table.add(self.new_id("cluster"), slot)
        entry.last_seen = time.time()
        self.put_cluster(entry)
        return entry

    def put_cluster(self, entry: ClusterEntry) -> None:
        self._file.put_cluster(entry)

    def remove_cluster(self, entry: ClusterEntry, into: ClusterEntry | None = None) -> ClusterChange:
        """Merge a cluster into another, or forget it. Its episodes follow it, or are left without a cluster."""
        for episode in self.episodes_of(entry):
            self.archive.mark(episode, into and into.id, episode.placed and into is not None, episode.rejected)
        self.table.remove(entry, into)
        self._file.delete_cluster(entry.id)
        if into:
            self.put_cluster(into)
        for recognizer in self.recognizers:
            recognizer.redirect(entry, into)
        return ClusterChange(entry.id, "merged" if into else "forgotten", entry.name, into and into.id)

    def rebuild(self, entry: ClusterEntry) -> None:
        """Make a cluster's descriptors again from its recent episodes' skeletons."""
        clips = self.clips(episode.id for episode in self.episodes_of(entry)[-100:]).values()
        self.table.set_rows(entry, Trainer(self.featurizer).descriptors([clips], self.table.radius())[0])

    def rebuild_all(self) -> None:
        for entry in list(self.table.by_id.values()):
            if entry.pinned or self.archive.count(entry.id):
                self.rebuild(entry)
                self.put_cluster(entry)
            else:
                self.remove_cluster(entry)
        for id in self.stored:
            self.archive.summarize(id)
        self.table.scene_stats["watched"] = 0

    # Episodes

    def episodes_of(self, entry: ClusterEntry) -> list[StoredEpisode]:
        return self.archive.of(entry.id)

    def add_episode(self, episode: StoredEpisode, clip: Clip) -> None:
        if episode.cluster is not None:
            self.table.by_id[episode.cluster].last_seen = time.time()
        self.count(episode, 1)
        self.archive.add(episode, clip)

    def mark_episode(
        self, episode: StoredEpisode, cluster: int | None, placed: bool, rejected: tuple[int, ...]
    ) -> None:
        self.count(episode, -1)
        self.archive.mark(episode, cluster, placed, rejected)
        self.count(episode, 1)

    def remove_episode(self, id: int) -> None:
        """Its cluster no longer counts it as seen."""
        self.count(self.stored[id], -1)
        self.archive.remove(id)

    def count(self, episode: StoredEpisode, sign: int) -> None:
        """Add an episode to its cluster's totals, or take it from them."""
        if episode.cluster is not None:
            entry = self.table.by_id[episode.cluster]
            entry.seconds, entry.episodes = max(entry.seconds + sign * episode.seconds, 0), entry.episodes + sign
            self.put_cluster(entry)

    # The lesson

    def check_room(self, clusters: int, examples: int) -> None:
        self.table.check_room(clusters)
        if len(self.taught) + examples > MAX_TAUGHT:
            raise InputError(f"the model is full: it holds at most {MAX_TAUGHT:,} taught episodes")
        if examples and self.archive.choked:
            raise InputError(f"too many examples are waiting to be saved: {self.save_error}")

    def check_example(self, name: str, clip: Clip) -> None:
        seen = ~np.isnan(self.featurizer.cumulative_relevances(clip))
        if np.count_nonzero(seen.mean(axis=1) >= FEWEST_SEEN) < max(2, len(seen) / 3):
            raise InputError(
                f"{name}: too little of the body is seen to learn from; it takes both shoulders and an arm"
            )

    def syllabus(self, effort: int = THOROUGH) -> TrainingSet:
        named = {entry.id for entry in self.table.by_id.values() if entry.name is not None}
        basis = self.archive.taught_edition, named
        if effort not in self._syllabi or self._syllabi[effort][0] != basis:
            self._syllabi[effort] = basis, TrainingSet.of(self.taught.values(), named, effort)
        return self._syllabi[effort][1]

    def reconsider(self) -> None:
        """Names or examples have changed."""
        self.table.assign_roles()
        self.lesson_due = self.syllabus().key != self.lesson_key

    def material(self, syllabus: TrainingSet) -> Callable[[], tuple]:
        """Gives the arguments of `Trainer.train`, in any thread."""
        radius = self.table.radius()
        return lambda: (syllabus, self.clips(id for ids in syllabus.examples.values() for id in ids), radius)

    def train(self) -> None:
        """Learn the lesson here and now, if it is due."""
        if self.lesson_due:
            syllabus = self.syllabus()
            self.install(
                syllabus, Trainer(self.featurizer).train(*self.material(syllabus)()) if syllabus.examples else None
            )
            self.lesson_due = False

    def install(self, syllabus: TrainingSet, taught: tuple[TaughtClassifier, list[Rows]] | None) -> None:
        lesson, descriptors = taught or (None, [])
        self.lesson_key = syllabus.key
        self.table.set_classifier(lesson, syllabus.groups)
        for id, rows in zip(syllabus.groups, descriptors, strict=True):
            if (entry := self.table.by_id.get(id)) and entry.name is not None:
                self.table.set_rows(entry, rows)
                self.put_cluster(entry)
        if lesson is None:
            self.store.delete("lessons", 1)
        elif syllabus.effort == THOROUGH:
            self.store.put("lessons", 1, syllabus.key, json.dumps(syllabus.groups), Later(lesson.pack))

    def _open(self, granularity: int | None, declared: Declared | None) -> None:
        try:
            self._file = ModelFile(self.store)
            if granularity is None:
                granularity = int(self._file.settings["granularity"]) if self._file.settings else GRANULARITY
            self.features = self._file.features() if declared is None else declared
            self.featurizer = Featurizer(granularity, vocabulary_with(self.features))
            self.table = ClusterTable(self.featurizer)
            self.archive = archive = Archive(self.store, self.featurizer)
            self.stored, self.taught = archive.stored, archive.taught
            self.clips, self.summaries = archive.clips, archive.summaries
            self._drafts = Drafts(self.store, archive)
            self.fingerprint = self.featurizer.fingerprint
            if self._file.settings:
                self._file.restore(self)
        except (LookupError, TypeError, ValueError, EOFError, OverflowError) as error:
            if str(error).startswith(f"{self.store.path}: "):  # it has been explained
                raise
            raise InputError(f"{self.store.path}: the model is damaged ({error})") from None
        self.reconsider()

    def _save(self, thorough: bool, running: bool) -> Future[None]:
        if self._expiry:
            self._expiry.remove(self.archive, self.log, thorough)
        if self.store.writable:
            known = self.table.by_id
            tracks = (track for each in self.recognizers if not each.frozen for track in each._tracks())
            self._drafts.stage(track for track in tracks if track.episode and track.episode.cluster.id in known)
            self._file.stage(self, running)
        saved = self.store.flush()
        if self._expiry:
            self._expiry.compact(self.store, now=not running)
        return saved

    def _cluster(self, entry: ClusterEntry, examples: int) -> Cluster:
        table, vocabulary = self.table, self.featurizer.vocabulary
        shares, nearest = table.mean(entry), table.nearest(entry)
        return Cluster(
            entry.id, entry.name, table.describe(entry), round(entry.seconds, 3), entry.episodes, entry.last_seen,
            features=telling(vocabulary, shares, table.background()),
            nearest=nearest and nearest.id,
            difference=nearest and contrast(vocabulary, shares, table.mean(nearest)),
            examples=examples,
        )  # fmt: skip
