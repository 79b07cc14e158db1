"""What an erasure will do to the episodes and the clusters. Working it out changes nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from ...device.skeleton import InputError
from ..catalog.records import EpisodeRecord
from ..episodes import Clip
from ..state import KEPT_OF_EACH, ModelState
from .event_dates import Watch, dates_of, watches_beside
from .interface import Reply
from .selection import Kept, Piece, Selection
from .steps import IF_DUE, Steps

_DESCRIBED_BY = 30  # episodes
_MARGIN = 60.0  # seconds that are surely more than an alarm's skeletons reach beyond it
_ROUNDING = 0.001  # seconds by which one episode's end may differ from the next one's start


class ErasurePlan:
    """`whole` rows go. `cut` ones leave `pieces`, of which the first keeps the id and has the most skeletons.

    Each cluster that loses something is `forgotten`, if it knows nothing else; or `described` anew by some episodes;
    or `averaged`, which means that it keeps its descriptors, since too few skeletons remain of what else it learned.
    `spans` are the UTCs between which each sensor loses something, and `uncarried` the clusters whose expired episodes
    all lay within what is erased. `find` and then `complete` work all this out.
    """

    def __init__(self, state: ModelState, selection: Selection) -> None:
        self._state, self._catalog, self.selection = state, state.catalog, selection
        self.going_on = {row.id: row for follower in state.followers for row in follower.unfinished()}
        self.whole: dict[int, EpisodeRecord] = {}
        self.cut: dict[int, EpisodeRecord] = {}
        self.spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.pieces: dict[int, list[Piece]] = {}
        self.forgotten: list[int] = []
        self.averaged: list[int] = []
        self.described: dict[int, list[int]] = {}
        self.uncarried: list[int] = []
        self._clocks: dict[str, tuple[float, float]] = {}  # from the first to the last of each sensor's own times
        self._watches: dict[str, list[Watch]] = {}
        self._lost = Counter[int | None]()  # episodes, by the cluster that their rows name
        self._ids: dict[str, list[int]] = defaultdict(list)  # by their key in the reply
        self._seconds: dict[str, float] = defaultdict(float)  # by kind
        self._first, self._last = math.inf, -math.inf
        self._permanent: list[EpisodeRecord] = []
        self._examples, self._bereft, self._keeping = 0, set[int | None](), set[int]()

    @property
    def sensors(self) -> list[str]:
        return sorted(self.spans.keys() - {""})

    @property
    def clips(self) -> dict[int, Clip]:
        """The skeletons that stay under the ids of the cut episodes."""
        return {id: own[0].clip for id, own in self.pieces.items() if own and own[0].clip is not None}

    def find(self) -> Steps[None]:
        """Find the rows."""
        selection = self.selection
        for rows in self._candidates():
            for row in filter(selection.touches, rows):
                self._take(row)
            yield IF_DUE
        if selection.body is not None and len(self.sensors) > 1:
            seen_by = ", ".join(self.sensors[:6])
            raise InputError(f"body {selection.body}: several sensors have given this id ({seen_by}); say which sensor")

    def complete(self) -> Steps[None]:
        """Read the skeletons that are to be cut, and decide on the clusters."""
        state, catalog, selection = self._state, self._catalog, self.selection
        if (selection.since, selection.until) != (None, None):
            self._watches = yield from watches_beside(catalog.ledger, self._clocks, self.going_on.values())
        clips = (yield state.store.later(partial(state.clips.read, list(self.cut), whole=True))) if self.cut else {}
        for id, row in self.cut.items():
            self.pieces[id] = selection.pieces(row, clips.get(id))
            yield IF_DUE
        for row in self._permanent:
            if not any(piece.row.permanent for piece in self.pieces.get(row.id, [])):
                self._examples += 1
                self._bereft.add(row.cluster if row.placed else None)
            yield IF_DUE
        for id, record in catalog.records.items():
            if record.carried.episodes and selection.covers_all_until(record.carried_until):
                self.uncarried.append(id)
                self._lost[id] += record.carried.episodes
        yield from self._decide()

    def events(self, history: list[Kept]) -> Steps[list[Kept]]:
        """Those that go. It may be asked before the rows have gone, or after."""
        dates = yield from dates_of(history, self._watches, lambda id: self.whole.get(id) or self._catalog.episode(id))
        return (yield from self.selection.events(history, self.whole, dates))

    def report(self) -> Reply:
        """All of the reply but its `events`."""
        names, seen = self._catalog.names(), self._first <= self._last
        bereft = set(map(self._catalog.resolve, self._bereft)) - self._keeping - set(self.forgotten)
        return {key: sorted(self._ids[key]) for key in ("episodes", "shortened", "alarms")} | {
            "seconds": round(self._seconds["episode"], 3),
            "in_view": round(self._seconds["presence"], 3),
            "first": self._first if seen else None,
            "last": self._last if seen else None,
            "sensors": self.sensors,
            "examples": self._examples,
            "forgotten": self.forgotten,
            "forgotten_names": [names[id] for id in self.forgotten if id in names],
            "without_examples": [name for id, name in names.items() if id in bereft],
            "averaged": self.averaged,
        }

    def _candidates(self) -> Iterator[list[EpisodeRecord]]:
        selection, catalog = self.selection, self._catalog
        if selection.episodes is None:
            near = selection.first - _MARGIN, selection.last + _MARGIN
            pages = catalog.ledger.pages("utc + seconds >= ? AND utc <= ?", *near)
        else:
            pages = ([row] if abs(id) < 2**63 and (row := catalog.episode(id)) else [] for id in {*selection.episodes})
        yield from ([row for row in rows if row.id not in self.going_on] for rows in pages)
        yield list(self.going_on.values())

    def _take(self, row: EpisodeRecord) -> None:
        whole, end = self.selection.covers(row), row.utc + row.seconds
        (self.whole if whole else self.cut)[row.id] = row
        self._lost[row.cluster] += whole and row.share.episodes
        first, last = max(row.utc, self.selection.first), min(end, self.selection.last)
        spans = self.spans[row.sensor]
        if spans and spans[-1][0] <= first <= spans[-1][1] + _ROUNDING:
            spans[-1] = spans[-1][0], max(spans[-1][1], last)
        else:
            spans.append((first, last))
        earliest, latest = self._clocks.get(row.sensor, (math.inf, -math.inf))
        self._clocks[row.sensor] = min(earliest, row.start), max(latest, row.start + row.seconds)
        if row.alarm:
            self._ids["alarms"].append(row.id)
        if row.permanent:
            self._permanent.append(row)
        if row.kind != "watch" and not row.withdrawn:
            first, last = (row.utc, end) if whole else (min(first, last), last)
            self._seconds[row.kind] += last - first
            self._first, self._last = min(self._first, first), max(self._last, last)
            if row.kind == "episode":
                self._ids["episodes" if whole else "shortened"].append(row.id)

    def _decide(self) -> Steps[None]:
        catalog, lost = self._catalog, Counter[int | None]()
        for id, count in self._lost.items():
            lost[catalog.resolve(id)] += count
        totals = catalog.totals()
        going_on = Counter(catalog.resolve(row.cluster) for row in self.going_on.values() if not row.alarm)
        for id in sorted(catalog.clusters if self.selection.everything else catalog.clusters.keys() & lost.keys()):
            remaining, left = totals[id].episodes + going_on[id] - lost[id], self._left(id)
            if examples := [row for row in left if row.placed]:
                self._keeping.add(id)
            if examples or (left and len(left) >= min(remaining - going_on[id], KEPT_OF_EACH)):
                self.described[id] = [row.id for row in (examples or left)[-_DESCRIBED_BY:]]
            else:
                (self.averaged if remaining > 0 else self.forgotten).append(id)
            yield IF_DUE

    def _left(self, cluster: int) -> list[EpisodeRecord]:
        """A cluster's episodes that will still have skeletons."""
        rows = (row for row in self._catalog.members(cluster) if row.id not in self.whole)
        return [own for row in rows if (own := first[0].row if (first := self.pieces.get(row.id)) else row).has_clip]
