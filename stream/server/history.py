"""The events that matter to a client who was away. They are kept in the model, and so outlast a restart."""

import time
from concurrent.futures import Future
from typing import Annotated

from msgspec import Meta

from ...models.events import Anomaly, ClusterChange, Episode, Event, Novel, Unusual
from ...models.storage.event_log import EventLog
from ...models.validation import unexpected, within
from ..events import Restart
from ..protocol import Message, build_event, event_fields

KINDS: dict[str, type[Event]] = {
    kind.topic: kind for kind in (Episode, Novel, Unusual, Anomaly, ClusterChange, Restart)
}
TOPICS = frozenset(KINDS)
_UNASKED = TOPICS - {Anomaly.topic}  # the released Client fails on a past event of a topic that it does not know
PAGE = 500  # the most events in one reply


class History:
    """Keeps events as they were published, and a `restart` where each run of the service begins."""

    def __init__(self, log: EventLog) -> None:
        self._log = log

    def begin(self, instance: str) -> list[Event]:
        """Note that a run begins. Returns, to be published, the ends of what a crash left open."""
        self.add(Restart(instance), 1, instance)
        ending = {"state": "ended", "reason": "restart", "utc": time.time()}
        return [build_event(KINDS[each["topic"]], each | ending) for each in self._log.unended()]

    def add(self, event: Event, seq: int, instance: str, replay: bool = False) -> None:
        """Note an event of one of the TOPICS."""
        envelope = {"kept": time.time(), "topic": event.topic, "instance": instance, "seq": seq}
        self._log.add(event_fields(event) | envelope | {"age": event.age} | ({"replay": True} if replay else {}))

    def page(
        self, topics: list[str] | None = None, since: float | None = None, until: float | None = None,
        instance: str | None = None, published: dict[str, Annotated[int, Meta(ge=0, lt=2**62)]] | None = None,
        after: int = 0, count: int = PAGE,
    ) -> Future[Message]:  # fmt: skip
        """The reply to the `history` op."""
        if topics is not None and not TOPICS.issuperset(topics):
            raise unexpected("topics", f"any of {', '.join(KINDS)}", topics)
        if published and instance is None:
            raise unexpected("published", "a map from topic to seq, along with an instance", published)
        paging = within("after", after, 0, 2**62), within("count", count, 1, PAGE) + 1
        topics = sorted(_UNASKED) if topics is None else topics
        ids = self._log.find(topics, since, until, *paging, instance, (published or {}) | {Restart.topic: 1})
        page, following = ids[:count], ids[count - 1] if len(ids) > count else None
        return self._log.later(lambda: {"events": [*map(_aged, self._log.read(page))], "next": following})


def _aged(event: Message) -> Message:
    return event | {"age": event.get("age", 0.0) + max(time.time() - event["kept"], 0.0)}
