"""What an erasure will do to the episodes and the clusters. Working it out changes nothing."""

from collections import Counter
from functools import partial

from ...device.skeleton import InputError
from ..catalog.records import EpisodeRecord
from ..episodes import Clip
from ..state import KEPT_OF_EACH, ModelState
from .event_dates import dates_of, watches_beside
from .interface import Reply
from .runner import Steps
from .selection import Kept, Piece, Selection

_DESCRIBED_BY = 30  # episodes
_MARGIN = 60.0  # seconds that are surely more than an alarm's skeletons reach beyond it


class ErasurePlan:
    """`whole` rows go. `cut` ones leave `pieces`, of which the first keeps the id and has the most skeletons.

    Each cluster that loses something is `forgotten`, if it knows nothing else; or `described` anew by some episodes;
    or `averaged`, which means that it keeps its descriptors, since too few skeletons remain of what else it learned.
    """

    def __init__(self, state: ModelState, selection: Selection) -> None:
        self._state, self._catalog, self.selection = state, (catalog := state.catalog), selection
        self._open = {row.id: row for follower in state.followers for row in follower.unfinished()}
        self.going_on = set(self._open)
        near = selection.first - _MARGIN, selection.last + _MARGIN
        ended = {row.id: row for row in catalog.ledger.select("utc + seconds >= ? AND utc <= ?", *near)}
        self.whole: dict[int, EpisodeRecord] = {}
        self.cut: dict[int, EpisodeRecord] = {}
        for row in filter(selection.touches, (ended | self._open).values()):
            (self.whole if selection.covers(row) else self.cut)[row.id] = row
        self.sensors = sorted({row.sensor for row in self.rows} - {""})
        if selection.body is not None and len(self.sensors) > 1:
            seen_by = ", ".join(self.sensors[:6])
            raise InputError(f"body {selection.body}: several sensors have given this id ({seen_by}); say which sensor")
        spanned = (selection.since, selection.until) != (None, None)
        self._watches = watches_beside(catalog.ledger, self.rows, self._open.values()) if spanned else {}
        self.pieces: dict[int, list[Piece]] = {}
        self.forgotten: list[int] = []
        self.averaged: list[int] = []
        self.described: dict[int, list[int]] = {}
        self.uncarried = [  # the clusters whose expired episodes all lay within what is erased
            id for id, record in catalog.records.items()
            if record.carried.episodes and selection.covers_all_until(record.carried_until)
        ]  # fmt: skip

    @property
    def rows(self) -> list[EpisodeRecord]:
        return [*self.whole.values(), *self.cut.values()]

    @property
    def clips(self) -> dict[int, Clip]:
        """The skeletons that stay under the ids of the cut episodes."""
        return {id: own[0].clip for id, own in self.pieces.items() if own and own[0].clip is not None}

    def complete(self) -> Steps[None]:
        """Read the skeletons that are to be cut, and decide on the clusters."""
        state, catalog, selection = self._state, self._catalog, self.selection
        clips = (yield state.store.later(partial(state.clips.read, list(self.cut), whole=True))) if self.cut else {}
        self.pieces = {id: selection.pieces(row, clips.get(id)) for id, row in self.cut.items()}
        lost = Counter(catalog.resolve(row.cluster) for row in self.whole.values() if row.share.episodes)
        for id in self.uncarried:
            lost[catalog.resolve(id)] += catalog.records[id].carried.episodes
        touched = {*lost, *(catalog.resolve(row.cluster) for row in self.rows)}
        totals = catalog.totals()
        going_on = Counter(catalog.resolve(row.cluster) for row in self._open.values() if not row.alarm)
        for id in sorted(catalog.clusters if selection.everything else catalog.clusters.keys() & touched):
            remaining, left = totals[id].episodes + going_on[id] - lost[id], self._left(id)
            examples = [row for row in left if row.placed]
            if examples or (left and len(left) >= min(remaining - going_on[id], KEPT_OF_EACH)):
                self.described[id] = [row.id for row in examples or left][-_DESCRIBED_BY:]
            else:
                (self.averaged if remaining > 0 else self.forgotten).append(id)

    def events(self, history: list[Kept]) -> list[Kept]:
        """Those that go. It may be asked before the rows have gone, or after."""
        dates = dates_of(history, self._watches, lambda id: self.whole.get(id) or self._catalog.episode(id))
        return self.selection.events(history, self.whole, dates)

    def report(self) -> Reply:
        """All of the reply but its `events`."""
        catalog, first, last = self._catalog, self.selection.first, self.selection.last
        shown = [row for row in self.whole.values() if not row.withdrawn]
        spans = [(row.kind, row.utc, row.utc + row.seconds) for row in shown]
        spans += [(row.kind, max(row.utc, first), min(row.utc + row.seconds, last)) for row in self.cut.values()]
        spans = [(kind, min(start, end), end) for kind, start, end in spans if kind != "watch"]
        examples = [
            row for row in self.rows if row.permanent and not any(p.row.permanent for p in self._pieces_of(row))
        ]
        bereft = {catalog.resolve(row.cluster) for row in examples if row.placed}
        names = catalog.names()
        return {
            "episodes": sorted(row.id for row in shown if row.kind == "episode"),
            "shortened": sorted(id for id, row in self.cut.items() if row.kind == "episode"),
            "alarms": sorted(row.id for row in self.rows if row.alarm),
            "seconds": round(sum(end - start for kind, start, end in spans if kind == "episode"), 3),
            "in_view": round(sum(end - start for kind, start, end in spans if kind == "presence"), 3),
            "first": min((start for _, start, _ in spans), default=None),
            "last": max((end for *_, end in spans), default=None),
            "sensors": self.sensors,
            "examples": len(examples),
            "forgotten": self.forgotten,
            "forgotten_names": [names[id] for id in self.forgotten if id in names],
            "without_examples": [
                name for id, name in names.items()
                if id in bereft and id not in self.forgotten and not any(row.placed for row in self._left(id))
            ],
            "averaged": self.averaged,
        }  # fmt: skip

    def _pieces_of(self, row: EpisodeRecord) -> list[Piece]:
        return self.pieces.get(row.id, [])

    def _left(self, cluster: int) -> list[EpisodeRecord]:
        """A cluster's episodes that will still have skeletons."""
        first = {id: pieces[0].row for id, pieces in self.pieces.items() if pieces}
        rows = (first.get(row.id, row) for row in self._catalog.members(cluster) if row.id not in self.whole)
        return [row for row in rows if row.has_clip]
