"""Between a model in memory and the rows of its file. docs/model-file.md describes them."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from ..detectors.clusters import MAX_CLUSTERS
from ..detectors.taught.classifier import TaughtClassifier
from ..online.clusters import ClusterEntry, Rows
from ..postures.declared import Declared, read_declared
from . import event_log
from .database import Row
from .store import Store

if TYPE_CHECKING:
    from ..model import Model

# A crash may come after ids were announced that were never saved, so it costs this many.
IDS_SKIPPED = {"cluster": 1_000, "episode": 100_000, "event": 1_000_000, "step": 0}


class ModelFile:
    """Reads everything but the skeletons at once, and later writes what has changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        whole = "settings", "clusters", "episodes", "descriptors", "lessons"
        settings, *self._rows = store.load(*whole, skeletons="id", undo="id", history=event_log.COLUMNS)
        self.settings: dict[str, Any] = dict(settings)
        self._saved_masses = np.zeros(MAX_CLUSTERS)  # for each slot; NaN if its descriptors are due
        if not settings and any(self._rows):
            raise ValueError("it has no settings")

    def features(self) -> Declared:
        """The user's own."""
        return read_declared(dict(json.loads(self.settings.get("features", "{}"))))

    def put_cluster(self, entry: ClusterEntry) -> None:
        self._store.put("clusters", entry.id, entry.name, entry.seconds, entry.episodes, entry.last_seen, entry.pinned)
        self._saved_masses[entry.slot] = np.nan

    def delete_cluster(self, id: int) -> None:
        self._store.delete("clusters", id)
        self._store.delete("descriptors", id)

    def stage(self, model: "Model", running: bool) -> None:
        """Put what changes with every frame."""
        table = model.table
        changed = np.flatnonzero(table.masses[:, 0] != self._saved_masses)
        self._saved_masses[changed] = table.masses[changed, 0]
        for slot in changed.tolist():
            if entry := table.by_slot.get(slot):
                descriptors, masses = table.rows(entry)
                blobs = descriptors.astype("<f4").tobytes(), masses.astype("<f8").tobytes()
                self._store.put("descriptors", entry.id, *blobs)
        settings = {
            "granularity": model.granularity, "fingerprint": model.fingerprint, "running": running,
            **{f"next_{kind}": id for kind, id in model.next_ids.items()},
            "spread": float(table.scene_stats["spread"][0]), "watched": float(table.scene_stats["watched"][0]),
            "overall": table.overall.astype("<f4").tobytes(), "features": json.dumps(model.features),
        }  # fmt: skip
        for name, value in settings.items():
            if self.settings.get(name) != value:
                self._store.put("settings", name, value)
        self.settings |= settings

    def restore(self, model: "Model") -> None:
        (clusters, episodes, descriptors, lessons, skeletons, undo, history), self._rows = self._rows, []
        table, saved = model.table, self.settings
        crashed = bool(saved["running"] and self._store.writable)
        model.next_ids = {kind: int(saved[f"next_{kind}"]) + crashed * skipped for kind, skipped in IDS_SKIPPED.items()}
        model.undo_steps = [id for (id,) in undo]
        model.log.restore(history)
        table.scene_stats["spread"], table.scene_stats["watched"] = saved["spread"], saved["watched"]
        for slot, (id, *history, pinned) in enumerate(clusters):
            entry = table.add(id, slot)
            (entry.name, entry.seconds, entry.episodes, entry.last_seen), entry.pinned = history, bool(pinned)
        taped = {id for (id,) in skeletons}
        for id, cluster, *_ in episodes:
            if id not in taped or not (cluster is None or cluster in table.by_id):
                raise ValueError(f"episode {id} has lost its skeletons or its cluster")
        for episode in model.archive.restore(episodes):
            model.count(episode, 1)
        if saved["fingerprint"] == model.fingerprint:
            self._restore_caches(model, descriptors, lessons)
        else:
            self._store.delete("lessons", 1)
            model.rebuild_all()

    def _restore_caches(self, model: "Model", descriptors: list[Row], lessons: list[Row]) -> None:
        table = model.table
        table.overall[:] = np.frombuffer(self.settings["overall"], "<f4")
        for id, values, masses in descriptors:
            rows = Rows(np.frombuffer(values, "<f4"), np.frombuffer(masses, "<f8"))
            table.set_rows(table.by_id[id], rows)
            self._saved_masses[table.by_id[id].slot] = rows.masses[0]
        for _, key, groups, blob in lessons:
            if key == model.syllabus().key:
                model.lesson_key = key
                table.set_classifier(
                    TaughtClassifier.unpack(blob, table.size, len(json.loads(groups))), json.loads(groups)
                )
