"""The skeletons of stored episodes, and the summary of each."""

from collections.abc import Collection, Iterable, Mapping

from ..catalog.records import EpisodeRecord
from ..episodes import Clip, pack, unpack
from ..postures.featurizer import Featurizer
from ..postures.summaries import summarize
from .store import Later, Store

_RUN_UP = 0.5  # seconds before an alarm that belong to what it shows


class ClipStore:
    """Any thread may read. Episodes that are no longer `stored` are left out of the answers."""

    def __init__(self, store: Store, featurizer: Featurizer, stored: Mapping[int, EpisodeRecord]) -> None:
        self._store, self._featurizer, self._stored = store, featurizer, stored

    def read(self, ids: Iterable[int], whole: bool = False) -> dict[int, Clip]:
        """Only a `whole` clip of an alarm has the seconds that led up to it, which show something else."""
        rows = ((self._stored.get(id), self._store.get("skeletons", id)) for id in ids)
        return {episode.id: _clip(episode, row[0], whole) for episode, row in rows if episode and row}

    def summaries(self, ids: Iterable[int]) -> dict[int, bytes]:
        """A summary is little-endian float16."""
        stored = [id for id in ids if id in self._stored]
        rows = self._store.get_all("summaries", stored)
        return {id: row[0] for id in stored if (row := rows.get(id)) and row[0]}

    def put(self, episode: EpisodeRecord, clip: Clip) -> None:
        """The clip must not change after."""
        self._store.put("skeletons", episode.id, Later(pack, clip) if self._store.writable else pack(clip))
        self.summarize(episode)

    def summarize(self, episode: EpisodeRecord) -> None:
        self._store.put("summaries", episode.id, Later(self._summary, episode))

    def delete(self, ids: Collection[int]) -> None:
        self._store.delete("skeletons", *ids)
        self._store.delete("summaries", *ids)

    def _summary(self, episode: EpisodeRecord) -> bytes:
        if not (row := self._store.get("skeletons", episode.id)):
            return b""
        clip = _clip(episode, row[0], whole=False)
        return summarize(clip.times, self._featurizer.cumulative_relevances(clip)).astype("<f2").tobytes()


def _clip(episode: EpisodeRecord, blob: bytes, whole: bool) -> Clip:
    clip = unpack(blob, episode.moving)
    if whole or not episode.alarm:
        return clip
    first = min(int(clip.times.searchsorted(episode.alarm.lead - _RUN_UP)), len(clip.times) - 2)
    return Clip(clip.times[first:] - clip.times[first], clip.joints[first:], clip.moving)
