"""The newest state of each person, for a client that wants no backlog."""

from typing import Generic, TypeVar

from ...device.skeleton import BodyId
from ...models.events import Activity, Event, Posture, Presence
from ..events import End, Skeleton, Status

# A later event of these topics says all that an earlier one did. No other event is ever passed over.
STATES = frozenset({Activity.topic, Posture.topic, Skeleton.topic, Status.topic})

T = TypeVar("T")


class Newest(Generic[T]):
    """One unread entry for each topic, sensor and body in view. They take turns, so that nobody is starved."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str | None, BodyId | None], T] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def put(self, state: Event, entry: T) -> None:
        """An entry that replaces another keeps its turn."""
        self._entries[state.topic, getattr(state, "sensor", None), getattr(state, "body", None)] = entry

    def pop(self) -> T:
        return self._entries.pop(next(iter(self._entries)))

    def follow(self, event: Event) -> None:
        """Forget those whom this event shows to have gone."""
        if isinstance(event, End):
            self._entries = {key: each for key, each in self._entries.items() if key[1] != event.sensor}
        elif isinstance(event, Presence) and event.state == "lost":
            gone = event.sensor, event.body
            self._entries = {key: each for key, each in self._entries.items() if key[1:] != gone}

    def clear(self) -> None:
        self._entries.clear()
