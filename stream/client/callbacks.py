"""The callbacks that a program gives a client, and which of them each event calls."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

from ...models.events import AlarmKind, Anomaly, ClusterChange, Episode, Event, Pointing
from ...models.validation import converted
from ..events import Restart
from .episodes import name_key

log = logging.getLogger(__name__)

Due = Callable[[], object]  # a callback with its event


class _Callback(NamedTuple):
    when: str  # an Episode's state, or the topic of Pointing
    activities: list[str | int]  # the one that was given, then each cluster that the one before it was merged into
    call: Callable[[Any], object]


@dataclass(slots=True)
class Notice(Event):
    """For callbacks alone: the link was "lost" or "restored", or episodes can no longer be followed."""

    topic: ClassVar[str] = "notice"
    link: str | None
    ends: list[Episode]


class Callbacks:
    """The base of a client. It calls nothing itself, since a callback may have to be awaited."""

    def __init__(self) -> None:
        self._callbacks: list[_Callback] = []
        self._link_callbacks: list[tuple[str, Due]] = []
        self._alarm_callbacks: list[tuple[str, str | None, Callable[[Anomaly], object]]] = []  # by state and kind
        self._disconnected: set[int] = set()  # episodes whose callbacks have had that end

    def on_start(self, activity: str | int, callback: Callable[[Episode], object]) -> None:
        """Call back once for each episode of an activity, given by name or cluster id, when it starts.

        Callbacks run while events are read, whatever the client's `topics`. A cluster id follows its cluster through
        merges, and back if one is undone. A name that the service does not know gives a warning. An episode that had
        started before the client connected calls nothing: ask `held` or `open_episodes`. Nor does a start that is more
        than `max_age` seconds old when it is read, unless it comes from a fast replay or a lossless service.
        """
        self._callbacks.append(_Callback("started", [self._looked_up(activity)], callback))

    def on_end(self, activity: str | int, callback: Callable[[Episode], object]) -> None:
        """As `on_start`, when the episode ends. Its `released` tells whether the person was seen to stop.

        A lost link ends it as `disconnected`. If it then proves to have gone on, its real end calls back too.
        """
        self._callbacks.append(_Callback("ended", [self._looked_up(activity)], callback))

    def on_point(self, activity: str | int, callback: Callable[[Pointing], object]) -> None:
        """As `on_start`, when an arm that is held out settles during a named episode, and if it settles elsewhere."""
        self._callbacks.append(_Callback(Pointing.topic, [self._looked_up(activity)], callback))

    def on_alarm(
        self, callback: Callable[[Anomaly], object], *, kind: AlarmKind | None = None,
        ended: Callable[[Anomaly], object] | None = None,
    ) -> None:  # fmt: skip
        """Call back once for each alarm, or each of one `kind`, when it starts; and call `ended` when it ends.

        No alarm is too old for its callback, and one that was missed calls it late. For those from before the client
        connected, ask `open_alarms` or `alarms`.
        """
        kind = converted("kind", kind, AlarmKind | None)
        self._alarm_callbacks += [
            (when, kind, call) for when, call in (("started", callback), ("ended", ended)) if call
        ]

    def on_link(
        self, *, lost: Callable[[], object] | None = None, restored: Callable[[], object] | None = None
    ) -> None:
        """Call back when the service has been silent for three seconds or has restarted, and when it is heard again.

        From then on, reading events waits through silence, and does not raise ServiceTimeout.
        """
        self._link_callbacks += [(link, call) for link, call in (("lost", lost), ("restored", restored)) if call]

    def _looked_up(self, activity: str | int) -> str | int:
        """What events are matched by."""
        return name_key(activity) if isinstance(activity, str) else activity

    def _due(self, event: Event, stale: bool = False) -> Iterator[Due]:
        """The callbacks for the next event, in order."""
        if isinstance(event, Episode | Pointing):
            yield from self._due_for_activity(event, stale)
        elif isinstance(event, Anomaly):
            for when, kind, call in self._alarm_callbacks:
                if when == event.state and kind in (None, event.kind):
                    yield partial(call, event)
        elif isinstance(event, Notice):
            yield from (call for link, call in self._link_callbacks if link == event.link)
            for end in event.ends:
                yield from self._due(end)
        elif isinstance(event, Restart):
            self._disconnected.clear()
        elif isinstance(event, ClusterChange) and event.change in ("merged", "restored"):
            self._follow_merge(event)

    def _due_for_activity(self, event: Episode | Pointing, stale: bool) -> Iterator[Due]:
        if isinstance(event, Episode) and event.state == "ended":
            if event.id in self._disconnected and event.reason in ("disconnected", "restart"):
                return
            (self._disconnected.add if event.reason == "disconnected" else self._disconnected.discard)(event.id)
        now, name = event.state if isinstance(event, Episode) else event.topic, event.name and name_key(event.name)
        for when, activities, call in self._callbacks:
            if when == now and (event.cluster in activities or name in activities):
                if stale:
                    log.warning("no callback for %s, which is %.1f s old", event.name or event.cluster, event.age)
                    return
                yield partial(call, event)

    def _follow_merge(self, change: ClusterChange) -> None:
        for _, activities, _ in self._callbacks:
            if change.cluster in activities:
                activities[activities.index(change.cluster) + 1 :] = [] if change.into is None else [change.into]
