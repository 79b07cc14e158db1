"""Keeps the classifier of taught names in step with the catalog's examples."""

import json
from collections.abc import Callable, Mapping

from .catalog.catalog import Catalog
from .detectors.cluster_table import ClusterTable, Rows
from .detectors.taught.classifier import THOROUGH, TaughtClassifier
from .detectors.training import Trainer, TrainingSet
from .storage.clip_store import ClipStore
from .storage.store import Later, Store

_NOTHING = TrainingSet({}, THOROUGH)


class ClassifierCache:
    """`learned` is what the classifier in use was trained on. It is `due` if the next frame should wait for another."""

    def __init__(self, catalog: Catalog, table: ClusterTable, clips: ClipStore, store: Store) -> None:
        self._catalog, self._table, self._clips, self._store = catalog, table, clips, store
        self._classifier: TaughtClassifier | None = None
        self._sets: dict[int, tuple[int, TrainingSet]] = {}  # for each effort, with the catalog's edition
        self.learned, self.due = _NOTHING, False
        self.delegated = False  # to a worker, so that it is never due
        self.erasures = 0  # of examples. What was being learned before one is thrown away.

    def restore(self, stored: Mapping[str, bytes]) -> None:
        wanted = self.training_set()
        if blob := stored.get(wanted.key):
            self._classifier, self.learned = TaughtClassifier.unpack(blob, self._table.size, len(wanted.groups)), wanted
        else:
            self._store.delete("lessons", 1)
        self.refresh()

    def training_set(self, effort: int = THOROUGH) -> TrainingSet:
        catalog = self._catalog
        if effort not in self._sets or self._sets[effort][0] != catalog.edition:
            self._sets[effort] = catalog.edition, TrainingSet.of(catalog.taught.values(), set(catalog.names()), effort)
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
        self._table.set_classifier(self._classifier, groups, self._catalog.names())
        self.due = not (self.delegated or self.current)

    def material(self, wanted: TrainingSet) -> Callable[[], tuple]:
        """Gives the arguments of `Trainer.train`, in any thread."""
        radius = self._table.radius()
        return lambda: (wanted, self._clips.read(id for ids in wanted.examples.values() for id in ids), radius)

    def train(self) -> None:
        """Here and now, if it is due."""
        if self.due:
            wanted, trainer = self.training_set(), Trainer(self._table.featurizer)
            self.install(wanted, trainer.train(*self.material(wanted)()) if wanted.examples else None)

    def install(self, learned: TrainingSet, trained: tuple[TaughtClassifier, list[Rows]] | None) -> None:
        """Swap in a classifier, with the descriptors of those of its groups whose examples are still the same."""
        self._classifier, descriptors = trained or (None, [])
        self.learned, examples = learned, self.training_set(learned.effort).examples
        for id, rows in zip(learned.groups, descriptors, strict=True):
            if examples.get(id) == learned.examples[id]:
                self._table.set_rows(id, rows)
        if self._classifier is None:
            self._store.delete("lessons", 1)
        elif learned.effort == THOROUGH:
            self._store.put("lessons", 1, learned.key, json.dumps(learned.groups), Later(self._classifier.pack))
        self.refresh()
        self.due = False

    def erase(self) -> None:
        self.erasures += 1
        self.install(_NOTHING, None)
        self.refresh()
