"""Skeletons that are held in memory only, until a person says what they are."""

from dataclasses import dataclass, field
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from ..device.skeleton import BodyId
from .catalog.catalog import Catalog
from .episodes import Clip

MOST_STARTS, MOST_TAKES = 48, 16
TAKE_SECONDS = 600.0

Key = TypeVar("Key")
Value = TypeVar("Value")


class Watched(NamedTuple):
    """Some seconds of one body, with the episodes and the clusters that the recognizer made of them."""

    clip: Clip
    sensor: str
    body: BodyId
    utc: float
    episodes: list[int]
    spawned: list[int]


class Waiting(NamedTuple):
    """A demonstration that has not been kept. `said` is its review, which is empty until that is made."""

    name: str
    watched: Watched
    said: dict[str, Any]


@dataclass
class Recent:
    """`starts` holds the latest named episodes that have ended, and `takes` the demonstrations not yet kept."""

    starts: dict[int, Clip] = field(default_factory=dict)
    takes: dict[str, Waiting] = field(default_factory=dict)
    _taken: dict[str, float] = field(default_factory=dict)  # on the monotonic clock

    def add_start(self, episode: int, clip: Clip) -> None:
        _add(self.starts, episode, clip, MOST_STARTS)

    def add_take(self, take: str, waiting: Waiting) -> None:
        _add(self.takes, take, waiting, MOST_TAKES)
        self._taken[take] = monotonic()

    def expire(self, catalog: Catalog, seconds: float = TAKE_SECONDS) -> None:
        """A start's skeletons go with its row in the ledger, and a take's at an age."""
        oldest = monotonic() - min(seconds, TAKE_SECONDS)
        self.starts = {id: clip for id, clip in self.starts.items() if catalog.episode(id)}
        self.takes = {id: take for id, take in self.takes.items() if self._taken[id] > oldest}
        self._taken = {id: self._taken[id] for id in self.takes}


def _add(held: dict[Key, Value], key: Key, value: Value, most: int) -> None:
    held[key] = value
    if len(held) > most:
        del held[next(iter(held))]
