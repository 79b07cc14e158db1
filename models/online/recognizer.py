"""The live recognizer: frames in, events out. It knows nothing of sockets."""

import math
import time as host
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ...device.dating import SET_BACK, Pace, arrivals, dated
from ...device.skeleton import JOINTS, Body, BodyId, Frame, InputError
from ..detectors.anomalies import FALSE_ALARMS
from ..events import Activity, Anomaly, Episode, Event, Furniture, Reason
from ..model import Model, state_of
from ..normal_memory import Readiness
from ..postures.featurizer import checked_recording
from ..repair.furniture import FURNITURE
from .bookkeeping import Bookkeeper
from .event_builder import EventBuilder
from .meter import Meter, levels
from .stepping import Labels, Stepper
from .streams import Stream
from .track import BodyPool, Track

MAX_BODIES = 1024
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
        self.postures = False
        self._table, self._labels, self._classifier = state.table, state.catalog.clusters, state.classifier
        self._normal, self._moving = state.normal, moving
        self._sensors: dict[str, dict[object, Track]] = {}
        self._pool = BodyPool(self._table.size, self._table.templates)
        self._stepper = Stepper(state, self._pool, tilt, moving, false_alarms)
        self._settings = self._stepper.settings
        self._settings["threshold"], self._settings["frozen"], self._false_alarms = threshold, frozen, false_alarms
        self._builder = EventBuilder(self._table, state.catalog.name_of)
        self.bookkeeper = Bookkeeper(state, self._builder, self._settings, self._sensors)  # not public
        self._streams, self._alarms = self.bookkeeper.streams, self.bookkeeper.alarms

    @property
    def frozen(self) -> bool:
        return bool(self._settings["frozen"][0])

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._settings["frozen"] = frozen

    def update(self, frame: Frame) -> list[Event]:
        """Take one frame. Returns what it caused, and last of all one Activity for each body, in their order."""
        sensor, time, bodies = frame.sensor, float(frame.time), frame.bodies
        if not abs(time) < 1e15:
            raise InputError(f"time: expected finite seconds, got {time}")
        if len(bodies) > 1 and len({body.id for body in bodies}) < len(bodies):
            raise InputError(f"bodies: two have the same id at time {time}")
        moving = self._stepper.set_view(frame)
        if len(bodies) > MAX_BODIES:
            raise InputError(f"bodies: expected at most {MAX_BODIES} in a frame, got {len(bodies)}")
        if self._classifier.due or self._normal.due or self._table.templates is not self._pool.templates:
            self._catch_up()
        events = self.bookkeeper.take_pending()
        activities = []
        stream, tracks = self._stream_of(frame, events), self._sensors[sensor]
        self._stepper.select(frame)
        ids, pace = stream.linker.link(frame), stream.clock.pace
        for id, body in zip(ids, bodies, strict=True):
            track = tracks.get(id)
            if arrived := track is None or not -SET_BACK <= time - track.last_seen <= pace.gap:
                if track is not None:
                    self._drop(track, "lost", events)
                    self._alarms.give_up(sensor, time, events)
                track = tracks[id] = self._admit(sensor, id, time, events)
                stream.admit(track)
            assert track is not None
            track.moving, track.pose = moving, frame.pose
            if time > track.last_seen:  # so a clock that runs backwards soon counts as set back
                track.last_seen = time
            activities.append(self._follow(track, body, time, arrived, events))
        if len(tracks) > len(bodies):
            self._miss(tracks, set(ids), time, pace, events)
        events += activities
        return events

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
        self._stepper.repairs.forget(sensor)
        return self._drop_all(sensor, "end")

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
        self._stepper.select_recording()
        breaks = [*arrivals(times.tolist()), len(times)]
        for first, last in pairwise(breaks):
            track = self._admit("", 0, float(times[first]), [])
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
        self._classifier.train()
        self._normal.catch_up()
        self._pool.fit(self._table.templates)

    def _stream_of(self, frame: Frame, events: list[Event]) -> Stream:
        """Give a frame to its sensor's stream. Another recording begins another stream."""
        if frame.utc is not None and not 0 <= frame.utc < 1e11:
            raise InputError(f"utc: expected seconds since 1970, got {frame.utc}")
        stream = self._streams.get(sensor := frame.sensor)
        if stream and stream.recording == frame.recording:
            stream.take(frame)
        else:
            events += self.end(sensor) if stream else self.lose(sensor)  # a silence keeps the vertical
            tracks = self._sensors[sensor] = {}
            stream = self._streams[sensor] = Stream(state_of(self.model), frame, tracks.values())
        if self._alarms.away:
            self._alarms.give_up(sensor, frame.time, events)
        return stream

    def _admit(self, sensor: str, body: BodyId, time: float, events: list[Event]) -> Track:
        """Begin to follow a body. At the limit, the most crowded sensor loses the one that it saw longest ago."""
        if sum(map(len, self._sensors.values())) >= MAX_BODIES:
            crowd = max(self._sensors.values(), key=len)
            self._drop(min(crowd.values(), key=lambda track: track.last_seen), "lost", events)
        return Track(sensor, body, time, self._moving, self._pool)

    def _follow(self, track: Track, body: Body, time: float, arrived: bool, events: list[Event]) -> Activity:
        raised = self._stepper.step(track, time, body.joints, body.confidence)
        slot, novelty, x, y, z, verdict = self._stepper.answers.item(0)
        position = None
        if x == x:
            position = track.last_position = (x, y, z)
        if arrived:
            events.append(self._builder.presence(track, time, "appeared"))
            self._alarms.resume(track)
        if verdict != track.verdict:
            self._change_verdict(track, verdict, time, events)
        if raised:
            self.bookkeeper.apply(track, self._stepper.raw_events[:raised], time, events)
            slot = track.state["answer"]
        if time >= track.alarm_due:
            self._alarms.follow(track, events)
        if time >= track.arms_due:
            events += self._builder.pointings(track, time)
        if self.postures:
            events.append(self._builder.posture(track, time))
        if track.meter:
            self._measure(track, track.meter, time)
        if track.capture and time >= track.capture.end:
            self.bookkeeper.finish_capture(track, track.capture, events)
        cluster = None if slot < 0 else self._table.ids.item(slot)
        name, familiar = (None, False) if cluster is None else (self._labels[cluster].name, novelty <= 1)
        track.latest = activity = Activity(
            track.sensor, time, track.body, cluster, name, novelty, familiar, position,
            None if body.id == track.body else body.id, verdict == FURNITURE,
        )  # fmt: skip
        return activity

    def _measure(self, track: Track, meter: Meter, time: float) -> None:
        names, bodies = self._pool.templates.names, self._pool.bodies
        found = levels(names, bodies.names[track.row], bodies.states[track.row], self._settings["threshold"][0])
        meter.note(time, self._table.ids[names["slot"]].tolist(), found.tolist())
        if time > meter.until:
            track.meter = None

    def _change_verdict(self, track: Track, verdict: int, time: float, events: list[Event]) -> None:
        if FURNITURE in (verdict, track.verdict):
            events.append(Furniture(track.sensor, time, track.body, verdict == FURNITURE, track.last_position))
            self._streams[track.sensor].admit(track)  # whoever comes alive has been in view since now
            track.episode_floor = time
        track.verdict = verdict

    def _miss(self, tracks: dict, present: set[BodyId], time: float, pace: Pace, events: list[Event]) -> None:
        """A body that a frame lacks is followed as one of which nothing is seen, until it counts as lost.

        One frame of a slow sensor stands for so long that it would end an episode, and is skipped instead.
        """
        for track in [track for id, track in tracks.items() if id not in present]:
            if not -SET_BACK <= time - track.last_seen <= pace.gap:
                self._drop(track, "lost", events)
            elif not pace.slow and (raised := self._stepper.step(track, time, _NOBODY)):
                self.bookkeeper.apply(track, self._stepper.raw_events[:raised], time, events, absent=True)

    def _drop_all(self, sensor: str, reason: Reason) -> list[Event]:
        events = self.bookkeeper.take_pending()
        for track in list(self._sensors.get(sensor, {}).values()):
            self._drop(track, reason, events)
        self._alarms.give_up(sensor, math.inf, events)
        if stream := self._streams.pop(sensor, None):
            stream.close()
        self._sensors.pop(sensor, None)
        return events

    def _drop(self, track: Track, reason: Reason, events: list[Event]) -> None:
        time = track.last_seen
        if self._pool.bodies.states["plunging"][track.row]:
            events.append(self._builder.unusual(track, time, "fall"))
        self.bookkeeper.close_all(track, reason, events)
        if track.capture:
            self.bookkeeper.finish_capture(track, track.capture, events)
        events.append(self._builder.presence(track, time, "lost"))
        del self._sensors[track.sensor][track.body]
        self._pool.free.append(track.row)
