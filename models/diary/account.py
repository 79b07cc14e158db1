"""What took place in some time, added up a part at a time. Each moment of each body counts once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ...device.skeleton import BodyId
from ..occurrences import Occurrence
from .spans import Span, extend, inside, length, united, without

_LASTING = 30  # seconds; a shorter episode does not say when an activity began for the day
_TOUCHING = 1  # millisecond, which rounding may leave between two episodes

Piece = tuple[int, int, Occurrence]  # an episode, from and until
Stretch = tuple[int, int, int, tuple[int, ...]]  # from, until, the cluster and its episodes


@dataclass(slots=True)
class Person:
    """One body of one sensor. `spent` and `counts` are by cluster."""

    in_view: int = 0
    spent: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    counts: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    timeline: list[Stretch] = field(default_factory=list)


class Account:
    """Times are milliseconds. `watched` and `occupied` are by sensor, and `began` is by cluster.

    An episode shows that its body was in view, and a body that its sensor was watching, even if the ledger has no row
    to say so, as in a model of format 1. Examples that were uploaded have no sensor, and did not take place.
    """

    def __init__(self, timeline: bool = False) -> None:
        self.people: dict[tuple[str, BodyId], Person] = defaultdict(Person)
        self.watched: dict[str, list[Span]] = defaultdict(list)
        self.occupied: dict[str, list[Span]] = defaultdict(list)
        self.watching: set[str] = set()  # the sensors that still are
        self.began: dict[int, int] = {}
        self.alarms: dict[int, Occurrence] = {}
        self.stretches = 0
        self._timeline = timeline
        self._counted: set[int] = set()

    @property
    def in_view(self) -> int:
        return sum(person.in_view for person in self.people.values())

    def spent(self) -> Counter[int]:
        return _summed(person.spent for person in self.people.values())

    def counts(self) -> Counter[int]:
        return _summed(person.counts for person in self.people.values())

    def add(self, sensor: str, occurrences: Iterable[Occurrence], since: int, until: int) -> None:
        """Take one sensor's occurrences, as far as they lie in a span that follows all of its earlier ones."""
        watched: list[Span] = []
        seen: dict[BodyId, list[Span]] = defaultdict(list)
        doing: dict[BodyId, list[Piece]] = defaultdict(list)
        for each in occurrences:
            start, end = round(each.utc * 1000), round((each.utc + each.seconds) * 1000)
            if start >= until or (end <= since and start < since):
                continue
            start, end = start if start > since else since, end if end < until else until
            if each.kind == "watch":
                watched.append((start, end))
                self.watching |= {sensor} if each.open else set()
            elif each.kind == "alarm":
                self.alarms[each.id] = each
            else:
                seen[each.body].append((start, end))
            if each.cluster is not None:
                doing[each.body].append((start, end, each))
        occupied: list[Span] = []
        for body, spans in seen.items():
            person, own = self.people[sensor, body], united(spans)
            person.in_view += length(own)
            occupied += own
            self._add_episodes(person, doing[body], own)
        for known, spans in ((self.occupied, occupied), (self.watched, watched + occupied)):
            for start, end in united(spans):
                extend(known[sensor], start, end)

    def _add_episodes(self, person: Person, episodes: list[Piece], in_view: list[Span]) -> None:
        for start, _, each in episodes:
            assert each.cluster is not None
            if each.id not in self._counted:
                self._counted.add(each.id)
                person.counts[each.cluster] += 1
            if each.seconds >= _LASTING and start < self.began.get(each.cluster, start + 1):
                self.began[each.cluster] = start
        for start, end, each in _apart(episodes, in_view):
            assert each.cluster is not None
            person.spent[each.cluster] += end - start
            if self._timeline:
                self._note(person.timeline, start, end, each.cluster, each.id)

    def _note(self, timeline: list[Stretch], start: int, end: int, cluster: int, id: int) -> None:
        if timeline and timeline[-1][2] == cluster and start - timeline[-1][1] <= _TOUCHING:
            first, _, _, ids = timeline[-1]
            timeline[-1] = first, end, cluster, ids if id in ids else (*ids, id)
        else:
            timeline.append((start, end, cluster, (id,)))
            self.stretches += 1


def _apart(episodes: list[Piece], in_view: list[Span]) -> Iterable[Piece]:
    """The name that a person gave an alarm goes before what was recognized meanwhile."""
    if not (alarms := [piece for piece in episodes if piece[2].alarm]):
        return _uppermost(episodes)
    named = [(*span, each) for start, end, each in _uppermost(alarms) for span in inside(in_view, start, end)]
    taken, others = united(piece[:2] for piece in named), _uppermost([p for p in episodes if not p[2].alarm])
    rest = [(*span, each) for start, end, each in others for span in without([(start, end)], taken)]
    return sorted(named + rest, key=lambda piece: piece[0])


def _uppermost(episodes: list[Piece]) -> Iterator[Piece]:
    """One body's episodes without their overlaps. Whichever began last has the time, as a gesture does."""
    episodes.sort(key=lambda piece: (piece[2].utc, -piece[2].seconds, piece[2].id))
    stack: list[Piece] = []
    reached = 0
    for piece in [*episodes, None]:
        while stack:
            _, end, each = stack[-1]
            covered = piece is not None and piece[0] < end
            if (until := piece[0] if piece and covered else end) > reached:
                yield reached, until, each
                reached = until
            if covered:
                break
            stack.pop()
        if piece:
            stack.append(piece)
            reached = piece[0]


def _summed(parts: Iterable[dict[int, int]]) -> Counter[int]:
    total: Counter[int] = Counter()
    for part in parts:
        total.update(part)
    return total
