"""Skeletons wait here for one compiled call, which then gives each its answer and its events."""

from ...device.skeleton import Floats
from ..events import Activity, Event, Furniture
from ..repair.furniture import FURNITURE
from ..state import ModelState
from .bookkeeping import Bookkeeper
from .event_builder import EventBuilder
from .meter import Meter, levels
from .pipeline import BATCH
from .stepping import Stepper, Viewpoint
from .track import Track


class Answerer:
    """`waiting` has each skeleton's body and time, its Activity, and the list for its frame's other events.

    A body that its frame lacked has no Activity. With `postures`, every other gets a Posture too.
    """

    def __init__(self, state: ModelState, stepper: Stepper, bookkeeper: Bookkeeper, builder: EventBuilder) -> None:
        self.waiting: list[tuple[Track, float, Activity | None, list[Event]]] = []
        self.sensors: set[str] = set()  # those with skeletons that wait
        self.postures = False
        self._table, self._labels = state.table, state.catalog.clusters
        self._stepper, self._bookkeeper, self._builder = stepper, bookkeeper, builder

    def add(
        self, track: Track, sensor: int, time: float, joints: Floats, confidence: Floats | None, view: Viewpoint,
        activity: Activity | None, events: list[Event],
    ) -> None:  # fmt: skip
        waiting = self.waiting
        if len(waiting) == BATCH:
            self.flush()
        self._stepper.put(len(waiting), track.row, sensor, time, joints, confidence, view)
        waiting.append((track, time, activity, events))
        self.sensors.add(track.sensor)

    def flush(self) -> None:
        """Answer all that wait, in their order. If one fails, the others are answered before its error is raised."""
        waiting, step, answer, n, failure = self.waiting, self._stepper.step, self._answer, 0, None
        try:
            while n < len(waiting):
                upto, raised = step(n, len(waiting))
                while n < upto:
                    try:
                        answer(n, raised if n + 1 == upto else 0)
                    except Exception as error:
                        failure = error
                    n += 1
        finally:
            waiting.clear()
            self.sensors.clear()
        if failure:
            raise failure

    def _answer(self, n: int, raised: int) -> None:
        """Fill in the nth skeleton's Activity, and act on its raw events."""
        track, time, activity, events = self.waiting[n]
        if activity is None:
            if raised:
                self._bookkeeper.apply(track, self._stepper.raw_events[:raised], time, events, absent=True)
            return
        slot, novelty, x, y, z, verdict = self._stepper.answer(n)
        if x == x:
            activity.position = track.last_position = (x, y, z)
        if raised or verdict != track.verdict or track.latest is None:
            slot = self._take_news(track, time, verdict, raised, events)
        if time >= track.alarm_due or time >= track.arms_due or self.postures or track.meter or track.capture:
            self._attend(track, time, events)
        if slot >= 0:
            activity.cluster = cluster = self._table.ids.item(slot)
            activity.name, activity.familiar = self._labels[cluster].name, novelty <= 1
        activity.novelty, activity.furniture, track.latest = novelty, verdict == FURNITURE, activity

    def _take_news(self, track: Track, time: float, verdict: int, raised: int, events: list[Event]) -> int:
        """Returns the slot of the answer, which a merge may have changed."""
        bookkeeper = self._bookkeeper
        if track.latest is None:
            events.append(self._builder.presence(track, time, "appeared"))
            bookkeeper.alarms.resume(track)
        if verdict != track.verdict and FURNITURE in (verdict, track.verdict):
            events.append(Furniture(track.sensor, time, track.body, verdict == FURNITURE, track.last_position))
            bookkeeper.streams[track.sensor].admit(track)  # whoever comes alive has been in view since now
            track.episode_floor = time
        track.verdict = verdict
        if raised:
            bookkeeper.apply(track, self._stepper.raw_events[:raised], time, events)
        return int(track.state["answer"])

    def _attend(self, track: Track, time: float, events: list[Event]) -> None:
        """Do what is due only during an alarm, a named episode or a demonstration, or while somebody looks."""
        if time >= track.alarm_due:
            self._bookkeeper.alarms.follow(track, events)
        if time >= track.arms_due:
            events += self._builder.pointings(track, time)
        if self.postures:
            events.append(self._builder.posture(track, time))
        if track.meter:
            self._measure(track, track.meter, time)
        if track.capture and time >= track.capture.end:
            self._bookkeeper.finish_capture(track, track.capture, events)

    def _measure(self, track: Track, meter: Meter, time: float) -> None:
        names, bodies, threshold = track.pool.templates.names, track.pool.bodies, self._stepper.settings["threshold"][0]
        found = levels(names, bodies.names[track.row], bodies.states[track.row], threshold)
        meter.note(time, self._table.ids[names["slot"]].tolist(), found.tolist())
        if time > meter.until:
            track.meter = None
