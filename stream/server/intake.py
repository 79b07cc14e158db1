"""Turns what sensors send into events, and keeps count of what became of it."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from time import monotonic

from ...device import Frame, InputError, Pose
from ...device.relinking import relabelled
from ...device.skeleton import BodyId
from ...models import Activity, Event, Recognizer
from ...models.model import remembered_by
from ..events import End, Skeleton
from ..protocol import MAX_SENSORS, BadFrame, WireFrame, decode_frame, decode_stamp
from .overload import Rationing
from .publisher import Publisher
from .recording import Recording
from .senders import Senders
from .sensors import Origin, Sensor

log = logging.getLogger(__name__)

_ROUNDS = 4  # a sensor that had nothing for so many rounds of all the others has no frames waiting

_Taken = tuple[Sensor, Frame, list[Event], list[Activity], set[BodyId] | None, float]  # the last is its cost so far


class Intake:
    """`frames` were recognized, `dropped` ones came too late for that, and `rejected` ones could not be used.

    Frames that are taken wait for `release`, and are then answered together.
    """

    def __init__(self, recognizer: Recognizer, publisher: Publisher, recording: Recording | None) -> None:
        self.sensors: dict[str, Sensor] = {}
        self.senders = Senders(self.sensors, publisher.peers)
        self.paused = False  # whether a lossless service is keeping its senders waiting
        self.frames = self.dropped = self.rejected = 0
        self.last_error: str | None = None
        self.skeletons = 0  # in the frames that wait for `release`
        self._recognizer, self._publisher, self._recording = recognizer, publisher, recording
        self._kept_poses = remembered_by(recognizer.model).poses
        self._poses = dict(self._kept_poses)
        self._rationing = Rationing(monotonic())
        self._unanswered: dict[str, _Taken] = {}
        self._unpublished: list[tuple[Sensor, float]] = []
        self._dropped_logged = self._rejected_logged = 0

    def take_message(self, data: bytes, descriptor: int, clear: float | None) -> None:
        """Act on what came by the connection with this descriptor, unless it has come before."""
        now, stamp = monotonic(), decode_stamp(data)
        if (origin := self.senders.admit(stamp, descriptor, now)) is not None:
            transit = None if stamp.sender is None or stamp.sent is None else origin.clock.since(stamp.sent, now)
            self._take(data, origin, now, transit, clear)

    def take_local(self, item: Frame | End | InputError, source: object) -> None:
        """Act on what a source of the service's own has read."""
        now = monotonic()
        self._take(item, self.senders.find(source, now), now, 0.0, None)

    def _take(
        self, item: bytes | Frame | End | InputError, origin: Origin, now: float, transit: float | None,
        clear: float | None,
    ) -> None:  # fmt: skip
        """Act on one thing from a sensor. Whatever goes wrong with it, the others are still served.

        `clear` is when its queue was last known to be empty. Without that, a frame is never dropped.
        """
        try:
            found = decode_frame(item) if isinstance(item, bytes) else item
            if isinstance(found, End):
                self.end(origin.renamed.get(found.sensor, found.sensor), found.error)
            elif isinstance(found, InputError):
                self._reject(found)
            else:
                self._take_frame(found, origin, now, transit, clear)
        except Exception as error:
            self._reject(error)

    def _take_frame(
        self, found: Frame | WireFrame, origin: Origin, now: float, transit: float | None, clear: float | None
    ) -> None:
        time, sensor = found.time, self.sensors.get(origin.renamed.get(found.sensor, found.sensor))
        if sensor is None or sensor.origin is not origin or sensor.state != "live":
            frame = found.frame() if isinstance(found, WireFrame) else found
            sensor = self._revive(self.stream(self.senders.stream_name(origin, found.sensor, now)), origin, time, now)
        elif clear is not None and self._sheds(sensor, time, now, clear):
            return
        else:
            frame = found.frame() if isinstance(found, WireFrame) else found
        sensor.hear(time, now)
        sensor.freshness.take(time, now, transit)
        sensor.pace.take(time)
        if sensor.name != frame.sensor or (self._poses and frame.pose is None):
            pose = frame.pose or self._poses.get(sensor.name) or self._poses.get(None)
            frame = replace(frame, sensor=sensor.name, pose=pose)
        self._recognize(sensor, frame, now)

    def release(self) -> None:
        """Answer all that has been taken, and send the events."""
        self._answer()
        self._publisher.release()
        now = monotonic()
        for sensor, taken in self._unpublished:
            sensor.latencies.append(now - taken)
        self._unpublished.clear()
        self.skeletons = 0

    def ration(self, idle: float) -> None:
        """See whether the sensors are being kept up with. The service has been `idle` for so many seconds in all."""
        self._rationing.adjust((each.demand for each in self.sensors.values()), monotonic(), idle)

    def stream(self, name: str) -> Sensor:
        """The open stream of that name, or a new one. At the limit, the one that has been quiet for longest goes."""
        sensor = self.sensors.get(name)
        if sensor is not None and sensor.state != "ended":
            return sensor
        if sensor is None and len(self.sensors) >= MAX_SENSORS:
            quiet = [(each.heard, other) for other, each in self.sensors.items() if each.state != "live"]
            if not quiet:
                raise InputError(f"sensor {name}: expected at most {MAX_SENSORS} live sensors, got one more")
            if self.sensors[oldest := min(quiet)[1]].state == "silent":
                self.end(oldest, "silent, and its place was needed")
            del self.sensors[oldest]
            self._publisher.replays.discard(oldest)
        sensor = self.sensors[name] = Sensor(name, monotonic())
        return sensor

    def end(self, name: str, error: str | None) -> None:
        """Close a sensor's stream, and its episodes."""
        self._answer()
        sensor, frames = self.sensors.get(name), 0
        if sensor is not None and sensor.state != "ended":
            sensor.state, sensor.latest, frames = "ended", None, sensor.frames
            self._publisher.publish(*self._recognizer.end(name))
            log.info("sensor %s ended after %d frames", name, frames)
        self._publisher.publish(End(name, frames, error))

    def set_pose(self, name: str | None, pose: Pose | None, keep: bool = True) -> None:
        """Say where a sensor stands, or forget it. Only with `keep` does that outlast a restart."""
        if keep and pose is None:
            self._kept_poses.pop(name, None)
        if (pose := pose or self._kept_poses.get(name)) is None:
            self._poses.pop(name, None)
        elif name in self._poses or len(self._poses) < MAX_SENSORS:
            self._poses[name] = pose
            if keep:
                self._kept_poses[name] = pose
        else:
            raise InputError(f"sensor {name}: expected poses for at most {MAX_SENSORS} sensors, got one more")

    def lose_silent(self, since: float) -> None:
        """Announce as lost the bodies of sensors that have sent nothing since then. A slow one gets longer."""
        for name, sensor in self.sensors.items():
            if sensor.state == "live" and sensor.heard < min(since, monotonic() - sensor.pace.gap * sensor.pace.slow):
                sensor.state, sensor.latest = "silent", None
                self._publisher.publish(*self._recognizer.lose(name))
                log.warning("sensor %s has fallen silent%s", name, ": its clock stands still" * (sensor.repeats > 1))

    def log_losses(self) -> None:
        """Sum up those since the last call."""
        if bad := self.rejected - self._rejected_logged:
            log.warning("dropped %d bad message%s; the latest: %s", bad, "s" * (bad > 1), self.last_error)
        if late := self.dropped - self._dropped_logged:
            suspended = sum(each.suspended for each in self.sensors.values())
            whose = f", with {suspended} of the sensors suspended" if suspended else ""
            log.warning("overloaded: dropped %d stale frame%s%s", late, "s" * (late > 1), whose)
        self._rejected_logged, self._dropped_logged = self.rejected, self.dropped

    def _revive(self, sensor: Sensor, origin: Origin, time: float, now: float) -> Sensor:
        """One that fell silent because its clock stood still stays so until that moves."""
        if sensor.repeats > 1 and time == sensor.time and sensor.origin is origin:
            raise BadFrame(sensor.name, f"time: expected a clock that runs, but it stands still at {time}")
        sensor.state, sensor.heard, sensor.origin = "live", now, origin
        return sensor

    def _sheds(self, sensor: Sensor, time: float, now: float, clear: float) -> bool:
        turn = self.frames + self.dropped
        if turn - sensor.turn > _ROUNDS * len(self.sensors):  # connections take turns, so the queue is another's
            clear = now
        sensor.turn = turn
        if stale := sensor.demand.sheds(time, now, clear):
            self.dropped += 1
            sensor.dropped += 1
            sensor.hear(time, now)
            if not sensor.demand.suspended:
                sensor.error = "frames came faster than they could be recognized, so stale ones were dropped"
            elif sensor.latest or sensor.name in self._unanswered:
                self._suspend(sensor)
        return stale

    def _suspend(self, sensor: Sensor) -> None:
        self._answer()
        sensor.latest, sensor.error = None, "the service had too many people to follow, so it suspended this sensor"
        self._publisher.publish(*self._recognizer.lose(sensor.name))

    def _recognize(self, sensor: Sensor, frame: Frame, now: float) -> None:
        recognizer, began = self._recognizer, now
        if sensor.name in self._unanswered:
            began += self._answer()
        try:
            events, activities, unfollowed = recognizer.take(frame)
        except InputError as error:
            raise BadFrame(frame.sensor, str(error)) from None
        sensor.frames += 1
        self.frames += 1
        self.skeletons += len(activities)
        self._unanswered[sensor.name] = sensor, frame, events, activities, unfollowed, monotonic() - began
        self._unpublished.append((sensor, now))

    def _answer(self) -> float:
        """Give the publisher the events of the frames that wait. Returns the seconds that this took."""
        if not self._unanswered:
            return 0.0
        began, publisher, waiting = monotonic(), self._publisher, self._unanswered.values()
        try:
            self._recognizer.flush()
        except Exception as error:
            self._reject(error)
        took = monotonic() - began
        each, shown = took / sum([len(one[3]) or 1 for one in waiting]), "skeleton" in publisher.wanted
        for sensor, frame, events, activities, unfollowed, cost in waiting:
            demand, freshness = sensor.demand, sensor.freshness
            demand.charge(cost + each * len(activities))
            sensor.bodies, sensor.latest = len(activities), (frame, activities)
            events += activities
            if shown or self._recording:  # under the events' ids, by which people erase
                frame = relabelled(frame, [activity.body for activity in activities])
                events += _skeletons(frame) if shown else ()
            if unfollowed:  # they would never be announced as lost
                events = [
                    one for one in events if not (isinstance(one, Activity | Skeleton) and one.body in unfollowed)
                ]
                sensor.error = "some of its bodies were not followed: their ids keep changing, or too many are in view"
            age = freshness.age if freshness.age > demand.behind else demand.behind
            for event in events:
                event.age = age
            publisher.held += events
            demand.replay = freshness.replay
            if freshness.replay != (sensor.name in publisher.replays):
                publisher.replays ^= {sensor.name}
            if self._recording:
                self._recording.add(frame, events)
        self._unanswered.clear()
        return took

    def _reject(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            if self.rejected == self._rejected_logged:
                log.exception("a frame could not be recognized")
            error = InputError(f"internal error: {error!r}")
        self.rejected += 1
        self.last_error = str(error)
        if isinstance(error, BadFrame) and (error.sensor in self.sensors or len(self.sensors) < MAX_SENSORS):
            sensor = self.sensors.get(error.sensor) or self.stream(error.sensor)  # never in another's place
            sensor.rejected += 1
            sensor.error = error.cause


def _skeletons(frame: Frame) -> Iterator[Skeleton]:
    for body in frame.bodies:
        confidence = None if body.confidence is None else body.confidence.tolist()
        yield Skeleton(frame.sensor, frame.time, body.id, body.joints.tolist(), confidence)
