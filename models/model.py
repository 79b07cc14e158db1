"""What has been learned: clusters and their episodes, in memory and in a file."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..device.skeleton import InputError
from . import cluster_kernels as kernels
from .clusters import ClusterEntry, ClusterTable
from .describe import contrast, describe, telling
from .episodes import Clip, StoredEpisode, pack, unpack
from .events import ClusterChange
from .featurizer import GRANULARITY, Featurizer, view_of
from .store import Row, Store
from .tuning import TUNING

MAX_EPISODES = 20_000
MAX_UNSAVED_EPISODES = 1_000
_METHOD = 1  # raise this when a kernel changes what a descriptor means
_IDS_SKIPPED_AFTER_CRASH = 1_000


@dataclass(frozen=True, slots=True)
class Cluster:
    """One activity. `features` are those that most set it apart, with their relevance; `last_seen` is UTC.

    `difference` says how it differs from the cluster `nearest` to it.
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


class Model:
    """Clusters and episodes.

    Without a `path`, nothing is written. With one, the file is only read, and what is learned stays in memory, unless
    `write` is set: that creates the file if need be, and holds its lock until `close`.
    """

    def __init__(self, path: str | Path | None = None, *, write: bool = False, granularity: int | None = None) -> None:
        self.featurizer = Featurizer(GRANULARITY if granularity is None else granularity)
        self.store = Store(None if path is None else Path(path), write)
        self.stored: dict[int, StoredEpisode] = {}
        self.on_removal: Callable[[ClusterEntry, ClusterEntry | None], None] = lambda entry, into: None
        self._next = {"cluster": 1, "episode": 1}
        self._saved_masses: dict[int, float] = {}
        try:
            self._load(granularity)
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
        return [self._cluster(entry) for _, entry in sorted(self.table.by_id.items())]

    def describe(self, entry: ClusterEntry) -> str:
        return describe(self.featurizer.vocabulary, self.table.shares(entry), self.table.background())

    def clip(self, episode: int) -> Clip:
        """The skeletons that were kept of an episode."""
        row = self.store.get("skeletons", episode) if episode in self.stored else None
        if row is None:
            raise InputError(f"episode {episode}: no such episode is stored")
        return unpack(row[0])

    def save(self, wait: bool = True) -> None:
        """Write what has changed. Without `wait`, another thread does it, and a failure shows in `save_error`."""
        if self.store.writable:
            self._stage(running=True)
            self.store.flush(wait)

    def close(self) -> None:
        try:
            if self.store.writable:
                self._stage(running=False)
                self.store.flush()
        finally:
            self.store.close()

    def new_id(self, kind: str) -> int:
        self._next[kind] += 1
        return self._next[kind] - 1

    def add_cluster(self, slot: int | None = None) -> ClusterEntry:
        entry = self.table.add(self.new_id("cluster"), slot)
        entry.last_seen = time.time()
        self.put_cluster(entry)
        return entry

    def put_cluster(self, entry: ClusterEntry) -> None:
        self.store.put("clusters", entry.id, entry.name, entry.seconds, entry.episodes, entry.last_seen)

    def remove_cluster(self, entry: ClusterEntry, into: ClusterEntry | None = None) -> ClusterChange:
        """Merge a cluster into another, or forget it. Its episodes follow it, or are left without a cluster."""
        if into:
            self.table.merge(entry, into)
            self.put_cluster(into)
        else:
            self.table.remove(entry)
        for episode in self.stored.values():
            if episode.cluster == entry.id:
                episode.cluster = into and into.id
                self.put_episode(episode)
        self.store.delete("clusters", entry.id)
        self.store.delete("descriptors", entry.id)
        self._saved_masses.pop(entry.id, None)
        self.on_removal(entry, into)
        return ClusterChange(entry.id, "merged" if into else "forgotten", entry.name, into and into.id)

    def add_episode(self, episode: StoredEpisode, clip: Clip) -> None:
        self.stored[episode.id] = episode
        self.put_episode(episode)
        self.store.put("skeletons", episode.id, pack(clip))
        if episode.cluster is not None:
            entry = self.table.by_id[episode.cluster]
            entry.seconds, entry.episodes = entry.seconds + episode.seconds, entry.episodes + 1
            entry.last_seen = time.time()
            self.put_cluster(entry)
        if self.store.writable or self.store.path is None:
            while len(self.stored) > (MAX_EPISODES if self.store.writable else MAX_UNSAVED_EPISODES):
                self.remove_episode(next(iter(self.stored)))

    def put_episode(self, episode: StoredEpisode) -> None:
        id, cluster, sensor, body, *rest = astuple(episode)
        self.store.put("episodes", id, cluster, sensor, json.dumps(body), *rest)

    def remove_episode(self, episode: int) -> None:
        del self.stored[episode]
        self.store.delete("episodes", episode)
        self.store.delete("skeletons", episode)

    def _cluster(self, entry: ClusterEntry) -> Cluster:
        vocabulary, shares, nearest = self.featurizer.vocabulary, self.table.shares(entry), self.table.nearest(entry)
        return Cluster(
            entry.id, entry.name, self.describe(entry), round(entry.seconds, 3), entry.episodes, entry.last_seen,
            features=telling(vocabulary, shares, self.table.background()),
            nearest=nearest and nearest.id,
            difference=nearest and contrast(vocabulary, shares, self.table.shares(nearest)),
        )  # fmt: skip

    def _fingerprint(self) -> str:
        """Descriptors are a cache, good for as long as this stays the same."""
        recipe = (_METHOD, self.granularity, self.featurizer.cuts.tobytes(), TUNING.quick, TUNING.slow)
        return hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]

    def _stage(self, running: bool) -> None:
        table = self.table
        for entry in table.by_id.values():
            if self._saved_masses.get(entry.id) != (mass := table.masses[entry.slot, 0]):
                self._saved_masses[entry.id] = mass
                descriptors, masses = table.rows(entry)
                self.store.put(
                    "descriptors", entry.id, descriptors.astype("<f4").tobytes(), masses.astype("<f8").tobytes()
                )
        settings = {
            "granularity": self.granularity, "fingerprint": self._fingerprint(), "running": running,
            "next_cluster": self._next["cluster"], "next_episode": self._next["episode"],
            "spread": float(table.room["spread"][0]), "watched": float(table.room["watched"][0]),
            "overall": table.overall.astype("<f4").tobytes(),
        }  # fmt: skip
        for name, value in settings.items():
            if self._settings.get(name) != value:
                self.store.put("settings", name, value)
        self._settings |= settings

    def _load(self, granularity: int | None) -> None:
        settings, clusters, episodes, descriptors = self.store.load("settings", "clusters", "episodes", "descriptors")
        self._settings = saved = dict(settings)
        try:
            if granularity is None and saved:
                self.featurizer = Featurizer(saved["granularity"])
            self.table = ClusterTable(self.featurizer.vocabulary)
            if saved:
                self._restore(saved, clusters, episodes, descriptors)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self.store.path}: the model is damaged ({error})") from None

    def _restore(self, saved: dict, clusters: list[Row], episodes: list[Row], descriptors: list[Row]) -> None:
        table = self.table
        # After a crash, ids may have been announced that were never saved.
        skipped = _IDS_SKIPPED_AFTER_CRASH if saved["running"] and self.store.writable else 0
        self._next = {kind: saved[f"next_{kind}"] + skipped for kind in self._next}
        table.room["spread"], table.room["watched"] = saved["spread"], saved["watched"]
        for slot, (id, *history) in enumerate(clusters):
            entry = table.add(id, slot)
            entry.name, entry.seconds, entry.episodes, entry.last_seen = history
        for id, cluster, sensor, body, utc, start, seconds, moving in episodes:
            self.stored[id] = StoredEpisode(id, cluster, sensor, json.loads(body), utc, start, seconds, bool(moving))
        if saved["fingerprint"] != self._fingerprint():
            self._rebuild()
            return
        table.overall[:] = np.frombuffer(saved["overall"], "<f4")
        for id, values, masses in descriptors:
            slot, masses = table.by_id[id].slot, np.frombuffer(masses, "<f8")
            table.descriptors[slot, : len(masses)] = np.frombuffer(values, "<f4").reshape(len(masses), -1)
            table.masses[slot, : len(masses)] = masses
            self._saved_masses[id] = masses[0]

    def _rebuild(self) -> None:
        """Make every descriptor again from the episodes' skeletons."""
        for episode in self.stored.values():
            if episode.cluster is not None:
                times, joints = self.clip(episode.id)
                shares = self.featurizer(times, joints, view_of(moving=episode.moving)).shares
                moments = kernels.moments_of(times, shares, self.table.tuning)
                self.table.absorb(self.table.by_id[episode.cluster], moments, np.diff(times, prepend=0))
        self.table.room["watched"] = 0
