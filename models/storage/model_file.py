"""Between a model in memory and the rows of its file. docs/model-file.md describes them."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import msgspec
import numpy as np

from ..catalog.catalog import Catalog
from ..catalog.records import ClusterRecord, Snapshot, Step
from . import event_log
from .store import Later, Store

# A crash may come after ids were announced that were never saved, so it costs this many.
IDS_SKIPPED = {"cluster": 1_000, "episode": 100_000, "presence": 1_000_000, "event": 1_000_000, "step": 0}


class ModelFile:
    """Reads everything but the skeletons at once, and later stages what has changed.

    `descriptors` and `classifiers` are the caches as they were read, and `unsummarized` were open at the last save.
    """

    def __init__(self, store: Store) -> None:
        whole = "settings", "clusters", "episodes", "undo", "descriptors", "lessons"
        rows = store.load(*whole, skeletons="id", summaries="id", history=event_log.LOADED)
        self._store = store
        self.settings = settings = dict[str, Any](rows["settings"])
        if not settings and any(rows.values()):
            raise ValueError("it has no settings")
        crashed = bool(settings and settings["running"] and store.writable)
        known = {"next_presence": 1} | settings  # format 1 had none
        next_ids = {kind: int(known[f"next_{kind}"]) + crashed * n for kind, n in IDS_SKIPPED.items() if settings}
        steps = [msgspec.json.decode(text, type=Step) for _, text in rows["undo"]]
        self.catalog = catalog = Catalog(map(ClusterRecord.of_row, rows["clusters"]), rows["episodes"], steps, next_ids)
        clipped = set(catalog.ledger.ids("has_clip"))
        if clipped - {id for (id,) in rows["skeletons"]} or catalog.ledger.totals.keys() - {None, *catalog.records}:
            raise ValueError("an episode has lost its skeletons or its cluster")
        self.unsummarized = clipped - {id for (id,) in rows["summaries"]}
        self.log = event_log.EventLog(store, rows["history"], partial(catalog.new_id, "event"))
        self.descriptors = {
            id: Snapshot(values, np.frombuffer(masses, "<f8").tolist(), settings["fingerprint"])
            for id, values, masses in rows["descriptors"]
        }
        self.classifiers = {(id, key): blob for id, key, _, blob in rows["lessons"]}
        self._changed: set[tuple[str, int]] = set()
        if store.writable:
            catalog.watchers[self] = self._changed

    def staging(self) -> Iterator[None]:
        """Put the catalog's records that have changed, and pause after each. More may change meanwhile."""
        store, catalog = self._store, self.catalog
        while self._changed:
            kind, id = self._changed.pop()
            if kind == "cluster":
                if record := catalog.records.get(id):
                    store.put("clusters", *record.row())
                else:
                    store.delete("clusters", id)
                if id not in catalog.clusters:
                    store.delete("descriptors", id)
            elif kind == "episode" and (episode := catalog.episode(id)):
                store.put("episodes", *episode.row())
            elif kind == "step" and id in catalog.steps:
                store.put("undo", id, Later(_encoded, catalog.steps[id]))
            else:
                store.delete("episodes" if kind == "episode" else "undo", id)
            yield
        self._changed.clear()  # an emptied set keeps its memory

    def stage(self, settings: Mapping[str, Any]) -> None:
        """Put the settings and all records that have changed."""
        store, catalog = self._store, self.catalog
        for _ in self.staging():
            pass
        for name, value in {**settings, **{f"next_{kind}": catalog.next_ids[kind] for kind in IDS_SKIPPED}}.items():
            if self.settings.get(name) != value:
                store.put("settings", name, value)
                self.settings[name] = value


def _encoded(step: Step) -> str:
    return msgspec.json.encode(step).decode()
