"""Between a model in memory and the rows of its file. docs/model-file.md describes them."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from ..episodes import StoredEpisode
from ..lessons.lesson import Lesson
from ..online.clusters import ClusterEntry, Rows
from ..postures.declared import Declared, read_declared
from .store import Row, Store

if TYPE_CHECKING:
    from ..model import Model

_IDS_SKIPPED_AFTER_CRASH = 1_000


class ModelFile:
    """Reads everything but the skeletons at once, and later writes what has changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        settings, *self._rows = store.load("settings", "clusters", "episodes", "descriptors", "lessons")
        self.settings: dict[str, Any] = dict(settings)
        self._saved_masses: dict[int, float] = {}

    def features(self) -> Declared:
        """The user's own."""
        return read_declared(dict(json.loads(self.settings.get("features", "{}"))))

    def put_cluster(self, entry: ClusterEntry) -> None:
        self._store.put("clusters", entry.id, entry.name, entry.seconds, entry.episodes, entry.last_seen, entry.pinned)
        self._saved_masses.pop(entry.id, None)

    def delete_cluster(self, id: int) -> None:
        self._store.delete("clusters", id)
        self._store.delete("descriptors", id)
        self._saved_masses.pop(id, None)

    def put_episode(self, e: StoredEpisode) -> None:
        where = e.sensor, json.dumps(e.body), e.utc, e.start, e.seconds, e.moving
        self._store.put("episodes", e.id, e.cluster, *where, e.placed, json.dumps(e.rejected))

    def stage(self, model: "Model", running: bool) -> None:
        """Put what changes with every frame."""
        table = model.table
        for entry in table.by_id.values():
            if self._saved_masses.get(entry.id) != (mass := table.masses[entry.slot, 0]):
                self._saved_masses[entry.id] = mass
                descriptors, masses = table.rows(entry)
                blobs = descriptors.astype("<f4").tobytes(), masses.astype("<f8").tobytes()
                self._store.put("descriptors", entry.id, *blobs)
        settings = {
            "granularity": model.granularity, "fingerprint": model.fingerprint, "running": running,
            "next_cluster": model.next_ids["cluster"], "next_episode": model.next_ids["episode"],
            "spread": float(table.room["spread"][0]), "watched": float(table.room["watched"][0]),
            "overall": table.overall.astype("<f4").tobytes(), "features": json.dumps(model.features),
        }  # fmt: skip
        for name, value in settings.items():
            if self.settings.get(name) != value:
                self._store.put("settings", name, value)
        self.settings |= settings

    def restore(self, model: "Model") -> None:
        (clusters, episodes, descriptors, lessons), self._rows = self._rows, []
        table, saved = model.table, self.settings
        # After a crash, ids may have been announced that were never saved.
        skipped = _IDS_SKIPPED_AFTER_CRASH if saved["running"] and self._store.writable else 0
        model.next_ids = {kind: saved[f"next_{kind}"] + skipped for kind in model.next_ids}
        model.undo_steps = self._store.ids("undo")
        table.room["spread"], table.room["watched"] = saved["spread"], saved["watched"]
        for slot, (id, *history, pinned) in enumerate(clusters):
            entry = table.add(id, slot)
            (entry.name, entry.seconds, entry.episodes, entry.last_seen), entry.pinned = history, bool(pinned)
        model.stored.update((row[0], _episode(*row)) for row in episodes)
        model.taught.update((id, episode) for id, episode in model.stored.items() if episode.taught)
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
            self._saved_masses[id] = rows.masses[0]
        for _, key, groups, blob in lessons:
            if key == model.syllabus().key:
                model.lesson_key = key
                table.set_lesson(Lesson.unpack(blob, table.size, len(json.loads(groups))), json.loads(groups))


def _episode(id: int, cluster: int | None, sensor: str, body: str, *rest: Any) -> StoredEpisode:
    utc, start, seconds, moving, placed, rejected = rest
    marks = bool(moving), bool(placed), tuple(json.loads(rejected))
    return StoredEpisode(id, cluster, sensor, json.loads(body), utc, start, seconds, *marks)
