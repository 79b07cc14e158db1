"""Saves episodes while they are still open, so that a crash does not lose an hour of sitting."""

from collections.abc import Callable, Iterable

from ..catalog.catalog import Catalog
from ..catalog.records import EpisodeRecord
from ..episodes import Clip, pack
from .store import Later, Store

_STEP = 2.0  # seconds by which an episode grows between two saves of its length
_BUFFERED = 20.0  # seconds of skeletons that a body keeps. Until then, they are saved each time that they have doubled.
LAST_CLIPPED = 2 * _BUFFERED + _STEP  # seconds into an open episode by which its skeletons were last saved
_MOST_CLIPS = 12  # in one save, since it keeps frames waiting

Open = tuple[EpisodeRecord, Callable[[], Clip]]  # an episode as it would be if it ended now, and its skeletons


class EpisodeCheckpoints:
    """They are in the file alone. Whoever opens it next takes them as episodes that have ended."""

    def __init__(self, store: Store, catalog: Catalog) -> None:
        self._store, self._catalog = store, catalog
        self._saved: dict[int, tuple[float, float]] = {}  # each one's length, and its length when its clip was saved

    def stage(self, episodes: Iterable[Open]) -> None:
        before, self._saved, due = self._saved, {}, []
        for episode, clip in episodes:
            if episode.id in before:
                length, clipped = self._saved[episode.id] = before.pop(episode.id)
                if episode.seconds >= length + _STEP:
                    self._put(episode, clipped)
                if clipped < _BUFFERED and episode.seconds >= 2 * clipped:
                    due.append((episode.seconds / clipped, episode, clip))
            elif episode.seconds > 0 and not self._catalog.count(episode.cluster or 0):
                self._put_clip(episode, clip())  # it is all there is from which to rebuild its cluster
            elif episode.seconds >= _STEP:
                due.append((2 * episode.seconds, episode, clip))
        for _, episode, clip in sorted(due, key=lambda each: -each[0])[:_MOST_CLIPS]:
            self._put_clip(episode, clip())
        for id in before:
            if not (ended := self._catalog.episode(id)):
                self._store.delete("episodes", id)
            if not (ended and ended.has_clip):
                self._store.delete("skeletons", id)

    def _put_clip(self, episode: EpisodeRecord, clip: Clip) -> None:
        if len(clip.times) > 1 and not self._store.error:
            self._store.put("skeletons", episode.id, Later(pack, clip))
            self._put(episode, episode.seconds)

    def _put(self, episode: EpisodeRecord, clipped: float) -> None:
        self._store.put("episodes", *episode.row())
        self._saved[episode.id] = episode.seconds, clipped
