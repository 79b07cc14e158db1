"""The latest events that matter to a client who was away."""

from collections import deque

from ..models import Model
from ..models.events import ClusterChange, Episode, Event, Novel, Unusual

TOPICS = frozenset(kind.topic for kind in (Episode, Novel, Unusual, ClusterChange))
MAX_HISTORY = 10_000


class History:
    """Keeps events as they were published."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._events: deque[tuple[Event, int, str]] = deque(maxlen=MAX_HISTORY)

    def add(self, event: Event, seq: int, instance: str) -> None:
        """Note an event of one of the TOPICS."""
        self._events.append((event, seq, instance))
