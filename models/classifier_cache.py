"""Keeps the classifier and the templates of taught names in step with the catalog's examples."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping

from .catalog.catalog import Catalog
from .catalog.records import NameSettings
from .detectors import arrays
from .detectors.cluster_table import ClusterTable, Rows
from .detectors.spotting import templates
from .detectors.spotting.learning import demonstration_of
from .detectors.taught.classifier import THOROUGH, TaughtClassifier
from .detectors.training import Trained, Trainer, TrainingSet
from .storage.clip_store import ClipStore
from .storage.store import Later, Store

_NOTHING = TrainingSet({}, THOROUGH, {}, {})
_WATCHED_SECONDS, _WATCHED_OF_EACH = 600, 12  # of unnamed clusters' newest episodes, which serve as negatives
_CLASSIFIER, _TEMPLATES = 1, 2  # rows of the file's table


class ClassifierCache:
    """`learned` is what the classifier in use was trained on. It is `due` if the next frame should wait for another."""

    def __init__(self, catalog: Catalog, table: ClusterTable, clips: ClipStore, store: Store) -> None:
        self._catalog, self._table, self._clips, self._store = catalog, table, clips, store
        self._trained: Trained | None = None
        self._sets: dict[int, tuple[int, TrainingSet]] = {}  # for each effort, with the catalog's edition
        self.learned, self.due = _NOTHING, False
        self.delegated = False  # to a worker, so that it is never due
        self.silent: set[int] = set()  # groups whose descriptors must start nothing while training is under way
        self.installs = 0  # of a new classifier
        self.erasures = 0  # of examples. What was being learned before one is thrown away.

    def restore(self, stored: Mapping[tuple[int, str], bytes]) -> None:
        """From the file's rows, by id and key."""
        wanted = self.training_set()
        if (first := stored.get((_CLASSIFIER, wanted.key))) and (second := stored.get((_TEMPLATES, wanted.key))):
            classifier = TaughtClassifier.unpack(first, self._table.size, len(wanted.groups))
            self._trained, self.learned = Trained(classifier, templates.unpack(second, len(wanted.groups))), wanted
        else:
            self._delete()
        self.refresh()

    def delegate(self) -> None:
        """Leave training to a worker. Frames then go on without it, so gestures' descriptors must start nothing."""
        self.delegated, wanted = True, self.training_set()
        for group in set(wanted.groups) - set(self.learned.groups):
            clips = self._clips.read(wanted.examples[group][:1]).values()
            if any(demonstration_of(self._table.featurizer, clip).gesture for clip in clips):
                self.silent.add(group)
        self.refresh()

    def training_set(self, effort: int = THOROUGH) -> TrainingSet:
        catalog = self._catalog
        if effort not in self._sets or self._sets[effort][0] != catalog.edition:
            self._sets[effort] = catalog.edition, TrainingSet.of(catalog.taught.values(), self._settings(), effort)
        return self._sets[effort][1]

    @property
    def current(self) -> bool:
        return self.training_set().key == self.learned.key

    def refresh(self) -> None:
        """After an edit. Until the next training, a class stands for the one group that has its examples, if any."""
        taught, groups = self._catalog.taught, []
        for group in self.learned.groups:
            now = {taught[id].cluster for id in self.learned.examples[group] if id in taught and taught[id].placed}
            now.discard(None)
            groups.append(now.pop() if len(now) == 1 else None)
        self._table.set_taught(*self._trained or (None, None), groups, self._settings(), self.silent)
        self.due = not (self.delegated or self.current)

    def material(self, wanted: TrainingSet) -> Callable[[], tuple]:
        """Gives the arguments of `Trainer.train`, in any thread."""
        radius, read = self._table.radius(), self._clips.read
        watched = self._watched() if wanted.effort == THOROUGH else []
        return lambda: (wanted, read(wanted.ids), radius, [own for ids in watched if (own := [*read(ids).values()])])

    def train(self) -> None:
        """Here and now, if it is due."""
        if self.due:
            wanted, trainer = self.training_set(), Trainer(self._table.featurizer)
            self.install(wanted, trainer.train(*self.material(wanted)()) if wanted.examples else None)

    def install(self, learned: TrainingSet, trained: tuple[Trained, list[Rows]] | None) -> None:
        """Swap in a classifier, with the descriptors of those of its groups whose examples are still the same."""
        self._trained, descriptors = trained or (None, [])
        self.installs += 1
        self.learned, examples = learned, self.training_set(learned.effort).examples
        for id, rows in zip(learned.groups, descriptors, strict=True):
            if examples.get(id) == learned.examples[id]:
                self._table.set_rows(id, rows)
        if self._trained is None:
            self._delete()
        elif learned.effort == THOROUGH:
            about = learned.key, json.dumps(learned.groups)
            self._store.put("lessons", _CLASSIFIER, *about, Later(self._trained.classifier.pack))
            self._store.put("lessons", _TEMPLATES, *about, Later(arrays.pack, self._trained.templates))
        self.refresh()
        self.due = False

    def erase(self) -> None:
        self.erasures += 1
        self.install(_NOTHING, None)
        self.refresh()

    def _settings(self) -> dict[int, NameSettings]:
        return {id: label.settings for id, label in self._catalog.clusters.items() if label.name is not None}

    def _watched(self) -> list[list[int]]:
        found, seconds = defaultdict(list), 0.0
        for id in reversed(self._catalog.spare):
            episode = self._catalog.stored.get(id)
            unnamed = episode and episode.cluster is not None and not self._catalog.name_of(episode.cluster)
            if episode and unnamed and len(found[episode.cluster]) < _WATCHED_OF_EACH:
                found[episode.cluster].append(id)
                if (seconds := seconds + min(episode.seconds, 20)) > _WATCHED_SECONDS:
                    break
        return [ids for ids in found.values() if len(ids) >= 3]

    def _delete(self) -> None:
        for row in (_CLASSIFIER, _TEMPLATES):
            self._store.delete("lessons", row)
