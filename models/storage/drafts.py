"""Saves episodes while they are still open, so that a crash does not lose an hour of sitting."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from ..episodes import StoredEpisode, pack
from .archive import Archive
from .store import Later, Store

if TYPE_CHECKING:
    from ..online.track import Track

_STEP = 2.0  # seconds by which an episode grows between two saves of its length
_TAPE = 20.0  # seconds of skeletons that a body keeps. Until then, they are saved each time that they have doubled.
_MOST_TAPED = 12  # in one save, since it keeps frames waiting


class _Draft(NamedTuple):
    cluster: int
    seconds: float
    taped: float
    moving: bool


class Drafts:
    """They are in the file alone. Whoever opens it next takes them as episodes that have ended."""

    def __init__(self, store: Store, archive: Archive) -> None:
        self._store, self._archive = store, archive
        self._saved: dict[int, _Draft] = {}

    def stage(self, tracks: Iterable["Track"]) -> None:
        """Take the tracks whose open episodes will be stored."""
        before, self._saved, due = self._saved, {}, []
        for track in tracks:
            assert track.episode
            id, cluster = track.episode.id, track.episode.cluster.id
            seconds = float(track.state["fitted"]) - track.episode.start
            if draft := before.pop(id, None):
                self._saved[id] = draft
                if draft.cluster != cluster or seconds >= draft.seconds + _STEP:
                    self._put(track, _Draft(cluster, seconds, draft.taped, draft.moving))
                if draft.taped < _TAPE and seconds >= 2 * draft.taped:
                    due.append((seconds / draft.taped, seconds, track))
            elif seconds > 0 and not self._archive.count(cluster):  # all there is from which to rebuild it
                self._tape(track, seconds)
            elif seconds >= _STEP:
                due.append((2 * seconds, seconds, track))
        for _, seconds, track in sorted(due, key=lambda each: -each[0])[:_MOST_TAPED]:
            self._tape(track, seconds)
        for id in before:
            if id not in self._archive.stored:
                self._archive.delete_rows(id)

    def _tape(self, track: "Track", seconds: float) -> None:
        assert track.episode
        clip = track.clip(track.episode.start, track.episode.start + seconds)
        if len(clip.times) > 1 and not self._store.error:
            self._store.put("skeletons", track.episode.id, Later(pack, clip))
            self._put(track, _Draft(track.episode.cluster.id, seconds, seconds, clip.moving))

    def _put(self, track: "Track", draft: _Draft) -> None:
        episode = track.episode
        assert episode
        where = track.sensor, track.body, episode.utc, episode.start, draft.seconds, draft.moving
        self._archive.put_row(StoredEpisode(episode.id, draft.cluster, *where), is_open=True)
        self._saved[episode.id] = draft
