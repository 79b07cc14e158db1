"""Saves episodes, presences and watches while they are still open, so that a crash does not lose an hour of sitting."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ..catalog.catalog import Catalog
from ..catalog.records import EpisodeRecord
from ..episodes import Clip, pack
from .store import Later, Store

_STEP = 2.0  # seconds by which an episode grows between two saves of its length
_IDLE_STEP = 30.0  # the same for a watch while nobody is in view, to spare the disk
_BUFFERED = 20.0  # seconds of skeletons that a body keeps. Until then, they are saved each time that they have doubled.
LAST_CLIPPED = 2 * _BUFFERED + _STEP  # seconds into an open episode by which its skeletons were last saved
_MOST_CLIPS = 12  # in one save, since it keeps frames waiting

Open = tuple[EpisodeRecord, Callable[[], Clip] | None]  # a row as it would be if it ended now, and any skeletons


class EpisodeCheckpoints:
    """They are in the file alone. Whoever opens it next takes them as rows that have ended."""

    def __init__(self, store: Store, catalog: Catalog) -> None:
        self._store, self._catalog = store, catalog
        self._saved: dict[int, tuple[EpisodeRecord, float]] = {}  # each row, and its length when its clip was saved

    def stage(self, rows: Iterable[Open], exact: bool) -> None:
        """Unless they are to be `exact`, rows that have grown only a little are left as they are."""
        before, self._saved, due, rows = self._saved, {}, [], list(rows)
        step = _STEP if any(row.kind != "watch" for row, _ in rows) else _IDLE_STEP
        for episode, clip in rows:
            saved, clipped = before.pop(episode.id, (None, 0.0))
            if saved:
                self._saved[episode.id] = saved, clipped
            if exact or episode.seconds >= (saved.seconds + step if saved else _STEP):
                self._put(episode, clipped)
            if clip is None:
                continue
            if clipped:
                if clipped < _BUFFERED and episode.seconds >= 2 * clipped:
                    due.append((episode.seconds / clipped, episode, clip))
            elif episode.seconds > 0 and not self._catalog.count(episode.cluster or 0):
                self._put_clip(episode, clip())  # it is all there is from which to rebuild its cluster
            elif episode.seconds >= _STEP:
                due.append((2 * episode.seconds, episode, clip))
        for _, episode, clip in sorted(due, key=lambda each: -each[0])[:_MOST_CLIPS]:
            self._put_clip(episode, clip())
        self._let_go(before)

    def _let_go(self, gone: dict[int, tuple[EpisodeRecord, float]]) -> None:
        for id, (_, clipped) in gone.items():
            if not (ended := self._catalog.episode(id)):
                self._store.delete("episodes", id)
            if clipped and not (ended and ended.has_clip):
                self._store.delete("skeletons", id)

    def _put_clip(self, episode: EpisodeRecord, clip: Clip) -> None:
        if len(clip.times) > 1 and not self._store.error:
            self._store.put("skeletons", episode.id, Later(pack, clip))
            self._put(episode, episode.seconds)

    def _put(self, episode: EpisodeRecord, clipped: float) -> None:
        episode = replace(episode, has_clip=clipped > 0)
        if episode.seconds > 0 and (episode, clipped) != self._saved.get(episode.id):
            self._store.put("episodes", *episode.row())
            self._saved[episode.id] = episode, clipped
