"""A model's stored episodes: what is known of each in memory, and their skeletons in the store."""

import heapq
import json
import sys
from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import islice
from weakref import WeakKeyDictionary

from ...device.skeleton import BodyId
from ..episodes import Clip, StoredEpisode, pack, unpack
from ..postures.featurizer import Featurizer
from ..postures.summaries import summarize
from .database import Row
from .store import Later, Store, storable

MAX_EPISODES = 10_000  # about which no person has said anything
MAX_WITHOUT_FILE = 1_000
MAX_UNSAVED = 200  # of those, and as many taught ones, while saving fails
KEPT_OF_EACH = 5  # a cluster's last episodes never make room, since it is rebuilt from them


class Archive:
    """Only `clips` and `summaries` are for other threads. Adding an episode is as quick with many as with few."""

    def __init__(self, store: Store, featurizer: Featurizer) -> None:
        self.stored: dict[int, StoredEpisode] = {}
        self.taught: dict[int, StoredEpisode] = {}  # those of them about which a person has said something
        self.taught_edition = 0  # rises whenever those change
        self.watchers: WeakKeyDictionary[object, set[int]] = WeakKeyDictionary()  # each gets changed episodes' ids
        self._store, self._featurizer = store, featurizer
        self._members: dict[int | None, set[int]] = defaultdict(set)  # of each cluster
        self._line: list[int] = []  # a heap of the untaught, in which some may since have gone or been taught
        self._spared: dict[int | None, list[int]] = {}  # taken out of that line until their cluster changes
        self._unsaved: deque[int] = deque()  # added since saving began to fail
        self._unsaved_taught = 0
        self._unchecked: Iterable[int] = iter(())  # in this round of `expire`
        self._most = MAX_EPISODES if store.writable else MAX_WITHOUT_FILE

    def restore(self, rows: list[Row]) -> list[StoredEpisode]:
        """Take in the file's episodes. Returns those that were still open when it was last saved."""
        unfinished = []
        for id, cluster, sensor, body, utc, start, seconds, moving, placed, rejected, is_open in rows:
            where, when = (sys.intern(sensor), json.loads(body)), (float(utc), float(start), float(seconds))
            marks = bool(moving), bool(placed), tuple(json.loads(rejected))
            self._enter(episode := StoredEpisode(id, cluster, *where, *when, *marks))
            if is_open:
                unfinished.append(episode)
                self._put(episode)
                self.summarize(id)
        self._most += 0 if self._store.writable else len(self.stored)
        return unfinished

    def of(self, cluster: int) -> list[StoredEpisode]:
        """The oldest first."""
        return [self.stored[id] for id in sorted(self._members.get(cluster, ()))]

    def count(self, cluster: int) -> int:
        return len(self._members.get(cluster, ()))

    def clips(self, ids: Iterable[int]) -> dict[int, Clip]:
        """Those that are still stored."""
        rows = ((self.stored.get(id), self._store.get("skeletons", id)) for id in ids)
        return {episode.id: unpack(row[0], episode.moving) for episode, row in rows if episode and row}

    def summaries(self, ids: Iterable[int]) -> dict[int, bytes]:
        """As `clips`. A summary is little-endian float16."""
        return {id: row[0] for id in ids if (row := self._store.get("summaries", id)) and row[0]}

    def summarize(self, id: int) -> None:
        self._store.put("summaries", id, Later(self._summary, id))

    def add(self, episode: StoredEpisode, clip: Clip) -> None:
        """The clip must not change after. Room is made for it among the untaught."""
        store, episode.sensor = self._store, sys.intern(storable(episode.sensor))
        self._enter(episode)
        store.put("skeletons", episode.id, Later(pack, clip) if store.writable else pack(clip))
        self.summarize(episode.id)
        self._put(episode)
        if store.error:
            self._unsaved.append(episode.id)
        else:
            self._unsaved.clear()
            self._unsaved_taught = 0
        while len(self._unsaved) > MAX_UNSAVED:
            if (id := self._unsaved.popleft()) in self.taught:
                self._unsaved_taught += 1
            elif id in self.stored:
                self.remove(id)
        self._make_room()

    @property
    def choked(self) -> bool:
        """Whether too many taught episodes wait for a disk that refuses them."""
        waiting = self._unsaved_taught + sum(id in self.taught for id in self._unsaved)
        return self._store.error is not None and waiting >= MAX_UNSAVED

    def mark(self, episode: StoredEpisode, cluster: int | None, placed: bool, rejected: tuple[int, ...]) -> None:
        in_line = not episode.taught
        self._leave(episode)
        episode.cluster, episode.placed, episode.rejected = cluster, placed, rejected
        self._enter(episode, in_line)
        self._put(episode)

    def remove(self, id: int) -> None:
        self._leave(self.stored.pop(id))
        self.delete_rows(id)
        self._tell(id)
        if len(self._line) > 2 * len(self.stored) + 100:
            self._line = sorted(self.stored.keys() & self._line)

    def expire(self, before: float, most: int | None = None) -> int:
        """Remove the untaught that began before a UTC. With `most`, look at only so many, from where we left off."""
        if most is None or not (ids := list(islice(self._unchecked, most))):
            self._unchecked = iter(list(self.stored))
            ids = list(islice(self._unchecked, most))
        old = [id for id in ids if (episode := self.stored.get(id)) and episode.utc < before and not episode.taught]
        for id in old:
            self.remove(id)
        return len(old)

    def put_row(self, e: StoredEpisode, is_open: bool = False) -> None:
        where = storable(e.sensor), Later(_body, e.body), e.utc, e.start, e.seconds, e.moving
        rejected = json.dumps(e.rejected) if e.rejected else "[]"
        self._store.put("episodes", e.id, e.cluster, *where, e.placed, rejected, is_open)

    def delete_rows(self, id: int) -> None:
        for table in ("episodes", "skeletons", "summaries"):
            self._store.delete(table, id)

    def _enter(self, episode: StoredEpisode, in_line: bool = False) -> None:
        self.stored[episode.id] = episode
        self._members[episode.cluster].add(episode.id)
        self._unspare(episode.cluster)
        if episode.taught:
            self.taught[episode.id] = episode
            self.taught_edition += 1
        elif not in_line:
            heapq.heappush(self._line, episode.id)

    def _leave(self, episode: StoredEpisode) -> None:
        self.taught_edition += self.taught.pop(episode.id, None) is not None
        self._members[episode.cluster].remove(episode.id)
        if not self._members[episode.cluster]:
            del self._members[episode.cluster]
        self._unspare(episode.cluster)

    def _unspare(self, cluster: int | None) -> None:
        for id in self._spared.pop(cluster, ()):
            heapq.heappush(self._line, id)

    def _make_room(self) -> None:
        kept = KEPT_OF_EACH if self._store.writable else 1
        while len(self.stored) - len(self.taught) > self._most and self._line:
            episode = self.stored.get(heapq.heappop(self._line))
            if episode is None or episode.taught:
                continue
            if episode.cluster is not None and self.count(episode.cluster) <= kept:
                self._spared.setdefault(episode.cluster, []).append(episode.id)
            else:
                self.remove(episode.id)

    def _put(self, episode: StoredEpisode) -> None:
        self.put_row(episode)
        self._tell(episode.id)

    def _tell(self, id: int) -> None:
        for changed in self.watchers.values() if self.watchers else ():
            changed.add(id)

    def _summary(self, id: int) -> bytes:
        clip = self.clips([id]).get(id)
        return (
            summarize(clip.times, self._featurizer.cumulative_relevances(clip)).astype("<f2").tobytes() if clip else b""
        )


def _body(id: BodyId) -> str:
    return json.dumps(id, default=int)  # NumPy's integers too
