"""The live recognizer: frames in, events out. It knows nothing of sockets."""

import logging
import math
import time as host
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ...device.dating import SET_BACK, arrivals, dated
from ...device.skeleton import JOINTS, BodyId, Frame, InputError
from ..detectors.anomalies import FALSE_ALARMS
from ..events import Activity, Anomaly, Episode, Event, Reason
from ..model import Model, state_of
from ..normal_memory import Readiness
from ..postures.featurizer import checked_recording
from .answering import Answerer
from .bookkeeping import Bookkeeper
from .event_builder import EventBuilder
from .stepping import Labels, Stepper, Viewpoint
from .streams import Stream
from .track import BodyPool, Track

log = logging.getLogger(__name__)

MAX_BODIES = 4096  # that are followed at once
MOST_ABSENT = 64  # of one sensor, for which it waits
_NOBODY = np.full((len(JOINTS), 3), np.nan, np.float32)


class Recognizer:
    """Assigns each body in each frame to a cluster, and spawns clusters for what is new.

    Each body has its own state, and all share the clusters of `model`. `threshold` multiplies the distance beyond which
    activity is unfamiliar. `frozen` learns and spawns nothing. `tilt` is how many degrees the sensor looks down, for
    frames without `up`; with neither, the vertical is found from people who stand. `moving` ignores bodies' travel and
    turning, for frames without `pose` from a driving robot.
    `false_alarms` is how many `unfamiliar` alarms may be raised in 24 hours of someone doing what is normal.

    >>> from posewords.device import synthesize
    >>> events = Recognizer().run(synthesize([("stand", 4), ("wave", 4)]))
    >>> [event.cluster for event in events if event.topic == "novel"]
    [1, 2]
    """

    def __init__(
        self, model: Model | None = None, *, threshold: float = 1.0, frozen: bool = False, tilt: float | None = None,
        moving: bool = False, false_alarms: float = FALSE_ALARMS,
    ) -> None:  # fmt: skip
        if not 0 < threshold < math.inf:
            raise InputError(f"threshold: expected a number above 0, got {threshold}")
        if not 0.001 <= false_alarms <= 1000:
            raise InputError(f"false_alarms: expected 0.001 to 1,000 a day, got {false_alarms}")
        if tilt is not None and not -90 <= tilt <= 90:
            raise InputError(f"tilt: expected -90 to 90 degrees, got {tilt}")
        self.model = Model() if model is None else model
        state = state_of(self.model)
        self._table, self._classifier, self._normal, self._moving = state.table, state.classifier, state.normal, moving
        self._sensors: dict[str, dict[object, Track]] = {}
        self._pool = BodyPool(self._table.size, self._table.templates)
        self._stepper = Stepper(state, self._pool, tilt, moving, false_alarms)
        self._settings = self._stepper.settings
        self._settings["threshold"], self._settings["frozen"], self._false_alarms = threshold, frozen, false_alarms
        self._builder = EventBuilder(self._table, state.catalog.name_of)
        self.bookkeeper = Bookkeeper(state, self._builder, self._settings, self._sensors)  # not public
        self._streams, self._alarms = self.bookkeeper.streams, self.bookkeeper.alarms
        self._answerer = Answerer(state, self._stepper, self.bookkeeper, self._builder)
        self.flush = self._answerer.flush  # not public; see `take`
        self._was_full = False

    @property
    def postures(self) -> bool:
        return self._answerer.postures

    @postures.setter
    def postures(self, wanted: bool) -> None:
        self._answerer.postures = wanted

    @property
    def frozen(self) -> bool:
        return bool(self._settings["frozen"][0])

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._settings["frozen"] = frozen

    def update(self, frame: Frame) -> list[Event]:
        """Take one frame. Returns what it caused, and last of all one Activity for each body, in their order."""
        events, activities, _ = self.take(frame)
        self.flush()
        events += activities
        return events

    def take(self, frame: Frame) -> tuple[list[Event], list[Activity], set[BodyId] | None]:
        """Not public. What `update` returns, in two lists, which are complete only after `flush`.

        All frames that were taken until then share one compiled call, and nobody may edit the model meanwhile. The
        third value has any bodies that came past the limits: they are not followed, and their Activity says nothing.
        """
        sensor, time, bodies = frame.sensor, float(frame.time), frame.bodies
        if not abs(time) < 1e15 or len(bodies) > 1 or frame.utc is not None:
            _check(frame)
        stepper, answerer = self._stepper, self._answerer
        view = stepper.viewpoint(frame)
        if self._classifier.due or self._normal.due or self._table.templates is not self._pool.templates:
            self._catch_up()
        events, activities = self.bookkeeper.take_pending(), []
        stream = self._stream_of(frame, events)
        tracks, row, gap = self._sensors[sensor], stepper.sensor_row(sensor), stream.clock.pace.gap
        ids, followed = stream.linker.link(frame), 0
        for id, body in zip(ids, bodies):  # noqa: B905  (`strict` is slow)
            activity = Activity(sensor, time, id, None, None, 0.0, False, None, None if body.id == id else body.id)
            activities.append(activity)
            track = tracks.get(id)
            arrived = track is None or not -SET_BACK <= time - track.last_seen <= gap
            if (track := self._admit(sensor, id, time, events) if arrived else track) is None:
                continue
            track.moving, track.pose, followed = view.moving, frame.pose, followed + 1
            if time > track.last_seen:  # so a clock that runs backwards soon counts as set back
                track.last_seen = time
            answerer.add(track, row, time, body.joints, body.confidence, view, activity, events)
            if arrived:  # it may take over an absent body's alarm, before that body is stepped
                answerer.flush()
        if len(tracks) > followed:
            self._miss(sensor, set(ids), time, view, events)
        return events, activities, None if followed == len(ids) else set(ids) - tracks.keys()

    def run(self, frames: Iterable[Frame]) -> Iterator[Event]:
        """Take a whole source, and then end its streams. If the source fails, they end before its error is raised.

        Unless the source is a live sensor, times that are Unix times date what it shows.
        """
        failure = None
        try:
            for frame in dated(frames):
                yield from self.update(frame)
        except Exception as error:
            failure = error
        for sensor in list(self._sensors):
            yield from self.end(sensor)
        if failure:
            raise failure

    def end(self, sensor: str) -> list[Event]:
        """A stream is over: close its episodes and forget its bodies."""
        events = self._drop_all(sensor, "end")
        self._stepper.forget(sensor)
        return events

    def lose(self, sensor: str) -> list[Event]:
        """A sensor fell silent: its bodies are lost."""
        return self._drop_all(sensor, "lost")

    def bodies(self) -> list[Activity]:
        """The latest Activity of everyone who has not been lost."""
        return [track.latest for track in self.bookkeeper.tracks() if track.latest]

    def open_episodes(self) -> list[Episode]:
        """The start of each episode that has not ended, with its latest `side` and `pointing`."""
        episodes = (episode for track in self.bookkeeper.tracks() for episode in track.episodes)
        return [replace(episode.started, cluster=episode.cluster) for episode in episodes if episode.started]

    def open_alarms(self) -> list[Anomaly]:
        """The start of each alarm that has not ended."""
        return [alarm.started for alarm in self._alarms.open.values()]

    def readiness(self) -> Readiness:
        """Whether the model has seen enough to raise `unfamiliar` alarms, and to keep to `false_alarms`."""
        self._normal.catch_up()
        return self._normal.readiness(float(self._false_alarms), self.frozen)

    def label(self, times: ArrayLike, joints: ArrayLike, confidence: ArrayLike | None = None) -> Labels:
        """One body's whole recording in one call, with the answers that `update` would give frame by frame.

        `times` is (n,) seconds, `joints` is (n, 15, 3), and `confidence` is (n, 15) if the tracker gives any.
        """
        times, joints = checked_recording(times, joints)
        sure = np.full(joints.shape[:2], np.nan) if confidence is None else np.asarray(confidence, np.float32)
        if sure.shape != joints.shape[:2]:
            raise InputError(f"confidence: expected shape {joints.shape[:2]}, got {sure.shape}")
        self._catch_up()
        labels = Labels(np.empty(len(times), np.int64), np.empty(len(times)))
        self._stepper.forget("")
        breaks = [*arrivals(times), len(times)]
        for first, last in pairwise(breaks):
            track = Track("", 0, float(times[first]), self._moving, self._pool)
            track.offset = host.time() - float(times.max())
            self._sensors.setdefault("", {})[0] = track
            part = slice(first, last)
            answers = Labels._make(array[part] for array in labels)
            for raised in self._stepper.run(track, times[part], joints[part], sure[part], answers):
                self.bookkeeper.apply(track, raised, track.last_seen, None)
            self._drop_all("", "end")
        return labels

    def _catch_up(self) -> None:
        """Learn what people have taught since the last frame."""
        self.flush()
        self._classifier.train()
        self._normal.catch_up()
        self._pool.fit(self._table.templates)

    def _stream_of(self, frame: Frame, events: list[Event]) -> Stream:
        """Give a frame to its sensor's stream. Another recording begins another stream."""
        stream = self._streams.get(sensor := frame.sensor)
        if sensor in self._answerer.sensors:  # its last frame is answered with the clock and the poses of that frame
            self.flush()
        if stream and stream.recording == frame.recording:
            stream.take(frame)
        else:
            events += self.end(sensor) if stream else self.lose(sensor)  # a silence keeps the vertical
            tracks = self._sensors[sensor] = {}
            stream = self._streams[sensor] = Stream(state_of(self.model), frame, tracks.values())
        if self._alarms.away:
            self._alarms.give_up(sensor, frame.time, events)
        return stream

    def _admit(self, sensor: str, body: BodyId, time: float, events: list[Event]) -> Track | None:
        """Begin to follow a body, or begin anew. Past the limits, it has to wait."""
        tracks = self._sensors[sensor]
        if body in tracks:
            self._drop(tracks[body], "lost", events)
            self._alarms.give_up(sensor, time, events)
        if self._pool.lent >= MAX_BODIES and not self._was_full:
            log.warning("%d bodies are in view, which is the limit, so newcomers are not followed", MAX_BODIES)
            self._was_full = True
        if self._pool.lent >= MAX_BODIES or not self._streams[sensor].newcomers.welcomes(body, time):
            return None
        track = tracks[body] = Track(sensor, body, time, self._moving, self._pool)
        self._streams[sensor].admit(track)
        return track

    def _miss(self, sensor: str, present: set[BodyId], time: float, view: Viewpoint, events: list[Event]) -> None:
        """A body that a frame lacks is followed as one of which nothing is seen, until it counts as lost.

        Of too many, those that were in view most briefly are lost at once. One frame of a slow sensor stands for so
        long that it would end an episode, and is skipped instead.
        """
        pace, absent = self._streams[sensor].clock.pace, []
        for track in [track for id, track in self._sensors[sensor].items() if id not in present]:
            if -SET_BACK <= time - track.last_seen <= pace.gap:
                absent.append(track)
            else:
                self._drop(track, "lost", events)
        if len(absent) > MOST_ABSENT:
            absent.sort(key=lambda track: (track.last_seen - track.appeared, track.last_seen), reverse=True)
            for track in absent[MOST_ABSENT:]:
                self._drop(track, "lost", events)
        row = self._stepper.sensor_row(sensor)
        for track in [] if pace.slow else absent[:MOST_ABSENT]:
            self._answerer.add(track, row, time, _NOBODY, None, view, None, events)

    def _drop_all(self, sensor: str, reason: Reason) -> list[Event]:
        self.flush()
        events = self.bookkeeper.take_pending()
        for track in list(self._sensors.get(sensor, {}).values()):
            self._drop(track, reason, events)
        self._alarms.give_up(sensor, math.inf, events)
        if stream := self._streams.pop(sensor, None):
            stream.close()
        self._sensors.pop(sensor, None)
        return events

    def _drop(self, track: Track, reason: Reason, events: list[Event]) -> None:
        self.flush()
        time = track.last_seen
        if self._pool.bodies.states["plunging"][track.row]:
            events.append(self._builder.unusual(track, time, "fall"))
        self.bookkeeper.close_all(track, reason, events)
        if track.capture:
            self.bookkeeper.finish_capture(track, track.capture, events)
        events.append(self._builder.presence(track, time, "lost"))
        del self._sensors[track.sensor][track.body]
        self._pool.free.append(track.row)


def _check(frame: Frame) -> None:
    time, bodies = frame.time, frame.bodies
    if not abs(time) < 1e15:
        raise InputError(f"time: expected finite seconds, got {time}")
    if len({body.id for body in bodies}) < len(bodies):
        raise InputError(f"bodies: two have the same id at time {time}")
    if len(bodies) > MAX_BODIES:
        raise InputError(f"bodies: expected at most {MAX_BODIES} in a frame, got {len(bodies)}")
    if frame.utc is not None and not 0 <= frame.utc < 1e11:
        raise InputError(f"utc: expected seconds since 1970, got {frame.utc}")
