"""The events that matter to a client who was away. They are kept in the model, and so outlast a restart."""

import time
from concurrent.futures import Future
from typing import TYPE_CHECKING

from ...models.events import ClusterChange, Episode, Event, Novel, Unusual
from ...models.teaching.arguments import within
from .. import protocol
from ..events import Restart
from ..protocol import Message

if TYPE_CHECKING:
    from ...models import Model

KINDS: dict[str, type[Event]] = {kind.topic: kind for kind in (Episode, Novel, Unusual, ClusterChange, Restart)}
TOPICS = frozenset(KINDS)
PAGE = 500  # the most events in one reply


class History:
    """Keeps events as they were published, and a `restart` where each run of the service begins."""

    def __init__(self, model: "Model") -> None:
        self._model, self._instance = model, ""

    def begin(self, instance: str) -> None:
        """Note that a run of the service begins."""
        self._instance = instance
        self.add(Restart(instance), 1, instance)
        self._model.save(wait=False)

    def add(self, event: Event, seq: int, instance: str) -> None:
        """Note an event of one of the TOPICS."""
        self._model.log.add(self._model.new_id("event"), time.time(), event, seq, instance)

    def page(
        self, topics: list[str] | None = None, since: float | None = None, until: float | None = None,
        instance: str | None = None, published: dict | None = None, after: int = 0, count: int = PAGE,
    ) -> Future[Message]:  # fmt: skip
        """The reply to the `history` op."""
        log = self._model.log
        chosen = log.between(since, until)
        if topics is not None:
            if not TOPICS.issuperset(topics):
                raise protocol.unexpected("topics", f"any of {', '.join(KINDS)}", topics)
            chosen &= log.having("topic", set(topics))
        if published and (instance is None or any(type(seq) is not int for seq in published.values())):
            raise protocol.unexpected("published", "a map from topic to seq, along with an instance", published)
        if instance is not None:
            seen = {topic: (published or {}).get(topic, 0) for topic in TOPICS} | {Restart.topic: 1}
            later = log.after(instance, seen)
            chosen &= log.having("instance", [self._instance]) if later is None else later
        ids = log.ids(chosen, within("after", after, 0, 2**62), within("count", count, 1, PAGE) + 1)
        page, following = ids[:count], ids[count - 1] if len(ids) > count else None
        return self._model.store.later(lambda: {"events": log.read(page), "next": following})
