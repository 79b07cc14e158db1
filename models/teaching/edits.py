"""A person's changes to a model, made so that they can be taken back, even after a restart."""

import base64
import json
import time
from dataclasses import astuple
from typing import Any

import numpy as np

from ...device.skeleton import BodyId
from ..episodes import Clip, StoredEpisode
from ..events import ClusterChange
from ..model import Model
from ..online.clusters import ClusterEntry, Rows

MAX_UNDO = 100


class Edit:
    """One step. Each method notes how a thing was before it first changes it; None is for what did not exist."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.events: list[ClusterChange] = []
        self._clusters: dict[int, Any] = {}
        self._episodes: dict[int, Any] = {}

    def create(self, name: str | None) -> ClusterEntry:
        entry = self.model.add_cluster()
        self._clusters[entry.id] = None
        self.label(entry, name)
        return entry

    def credit(self, entry: ClusterEntry, seconds: float) -> None:
        """Count time of which no episode is stored."""
        self.note(entry)
        entry.seconds += seconds
        self.model.put_cluster(entry)

    def label(self, entry: ClusterEntry, name: str | None) -> None:
        """Set a cluster's name, and keep unattended learning from merging it."""
        self.note(entry)
        if name != entry.name:
            self.events.append(ClusterChange(entry.id, "named", name, None))
        entry.name, entry.pinned = name, True
        self.model.put_cluster(entry)

    def remove(self, entry: ClusterEntry, into: ClusterEntry | None = None) -> None:
        for each in filter(None, (entry, into)):
            self.note(each)
        for episode in self.model.episodes_of(entry):
            self.mark(episode, episode.cluster, episode.placed and into is not None)
        for episode in [episode for episode in self.model.taught.values() if entry.id in episode.rejected]:
            kept = [id for id in episode.rejected if id != entry.id]
            self.mark(episode, episode.cluster, episode.placed, tuple(kept))
        self.events.append(self.model.remove_cluster(entry, into))

    def describe_by(self, entry: ClusterEntry, rows: Rows) -> None:
        self.note(entry)
        self.model.table.set_rows(entry, rows)

    def mark(
        self, episode: StoredEpisode, cluster: int | None, placed: bool, rejected: tuple[int, ...] | None = None
    ) -> None:
        self._episodes.setdefault(episode.id, (episode.cluster, episode.placed, episode.rejected))
        self.model.mark_episode(episode, cluster, placed, episode.rejected if rejected is None else rejected)

    def place(self, episode: StoredEpisode, group: ClusterEntry, clip: Clip | None = None) -> None:
        self.mark(episode, group.id, True, tuple(id for id in episode.rejected if id != group.id))
        if not self.model.table.masses[group.slot, 1]:  # so that it has a description before it has a lesson
            self.model.table.fit_clip(group, clip or self.model.clip(episode.id))

    def add(self, clip: Clip, group: ClusterEntry, sensor: str = "", body: BodyId = 0) -> StoredEpisode:
        start, seconds = float(clip.times[0]), float(clip.times[-1] - clip.times[0])
        episode = StoredEpisode(
            self.model.new_id("episode"), None, sensor, body, time.time(), start, seconds, clip.moving
        )
        self.store(episode, clip)
        self.place(episode, group, clip)
        return episode

    def store(self, episode: StoredEpisode, clip: Clip) -> None:
        self._episodes[episode.id] = None
        self.model.add_episode(episode, clip)

    def finish(self, what: str) -> None:
        """Make this the step that `undo` takes back, unless it changed nothing."""
        if self._clusters or self._episodes:
            steps, store = self.model.undo_steps, self.model.store
            steps.append(self.model.new_id("step"))
            store.put("undo", steps[-1], json.dumps([what, list(self._clusters.items()), list(self._episodes.items())]))
            while len(steps) > MAX_UNDO:
                store.delete("undo", steps.pop(0))

    def note(self, entry: ClusterEntry) -> None:
        """Remember a cluster as it is. Do so before its episodes move, if it will be changed after."""
        if entry.id not in self._clusters:
            descriptors, masses = self.model.table.rows(entry)
            encoded = base64.b64encode(descriptors.astype("<f4").tobytes()).decode()
            self._clusters[entry.id] = astuple(entry)[2:], self.model.fingerprint, encoded, masses.tolist()


def made_by(model: Model, step: str) -> list[ClusterEntry]:
    """The clusters that go when a step is taken back."""
    return [model.table.by_id[id] for id, before in json.loads(step)[1] if not before and id in model.table.by_id]


def undo(model: Model, step: str) -> tuple[str, list[ClusterChange]]:
    """Take back the last step, given as it is stored. Returns what it was, and what became of the clusters."""
    what, clusters, episodes = json.loads(step)
    known, events = model.table.by_id, []
    returning = [id for id, before in clusters if before and id not in known]
    model.table.check_room(len(returning))
    for id in returning:
        model.table.add(id)
    for id, before in episodes:
        if id in model.stored and before is None:
            model.remove_episode(id)
        elif id in model.stored:
            cluster, placed, rejected = before
            lost = cluster is not None and cluster not in known
            model.mark_episode(model.stored[id], None if lost else cluster, placed and not lost, tuple(rejected))
    for id, before in clusters:
        if before:
            name = known[id].name
            _restore(model, known[id], *before)
            if id in returning or name != known[id].name:
                events.append(ClusterChange(id, "restored" if id in returning else "named", known[id].name, None))
        elif id in known:
            events.append(model.remove_cluster(known[id]))
    model.store.delete("undo", model.undo_steps.pop())
    return what, events


def _restore(model: Model, entry: ClusterEntry, fields: list, fingerprint: str, encoded: str, masses: list) -> None:
    entry.name, entry.seconds, entry.episodes, entry.last_seen, entry.pinned = fields
    if fingerprint == model.fingerprint:
        model.table.set_rows(entry, Rows(np.frombuffer(base64.b64decode(encoded), "<f4"), np.array(masses)))
    else:
        model.rebuild(entry)
    model.put_cluster(entry)
