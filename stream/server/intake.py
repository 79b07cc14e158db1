"""Turns what sensors send into events, and keeps count of what became of it."""

import logging
from dataclasses import replace
from functools import partial
from time import monotonic

from ...device import Frame, InputError, Pose
from ...device.relinking import relabelled
from ...models import Activity, Recognizer
from ...models.model import remembered_by
from ..events import End, Skeleton
from ..protocol import MAX_SENSORS, BadFrame, decode_frame, decode_stamp
from .publisher import Publisher
from .recording import Recording
from .senders import Senders
from .sensors import Origin, Sensor

log = logging.getLogger(__name__)

_ROUNDS = 4  # a sensor that had nothing for so many rounds of all the others has no frames waiting


class Intake:
    """`frames` were recognized, `dropped` ones came too late for that, and `rejected` ones could not be used."""

    def __init__(self, recognizer: Recognizer, publisher: Publisher, recording: Recording | None) -> None:
        self.sensors: dict[str, Sensor] = {}
        self.senders = Senders(self.sensors, publisher.peers)
        self.paused = False  # whether a lossless service is keeping its senders waiting
        self.frames = self.dropped = self.rejected = 0
        self.last_error: str | None = None
        self._recognizer, self._publisher, self._recording = recognizer, publisher, recording
        self._kept_poses = remembered_by(recognizer.model).poses
        self._poses = dict(self._kept_poses)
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
            stale = None if clear is None else partial(self._sheds, origin, now, clear)
            found = decode_frame(item, stale) if isinstance(item, bytes) else item
            if isinstance(found, Frame):
                if (name := self.senders.stream_name(origin, found.sensor, now)) != found.sensor:
                    found = replace(found, sensor=name)
                sensor = self.stream(name)
                sensor.state, sensor.heard, sensor.origin = "live", now, origin
                sensor.freshness.take(found.time, now, transit)
                sensor.pace.take(found.time)
                self._recognize(sensor, found)
                self._unpublished.append((sensor, now))
            elif isinstance(found, End):
                self.end(origin.renamed.get(found.sensor, found.sensor), found.error)
            elif found is not None:
                self._reject(found)
        except InputError as error:
            self._reject(error)
        except Exception as error:
            if self.rejected == self._rejected_logged:
                log.exception("a frame could not be recognized")
            self._reject(InputError(f"internal error: {error!r}"))

    def release(self) -> None:
        """Send the events of all that has been taken."""
        self._publisher.release()
        now = monotonic()
        for sensor, taken in self._unpublished:
            sensor.latencies.append(now - taken)
        self._unpublished.clear()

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
        sensor = self.sensors[name] = Sensor(monotonic())
        return sensor

    def end(self, name: str, error: str | None) -> None:
        """Close a sensor's stream, and its episodes."""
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
                log.warning("sensor %s has fallen silent", name)

    def log_losses(self) -> None:
        """Sum up those since the last call."""
        if bad := self.rejected - self._rejected_logged:
            log.warning("dropped %d bad message%s; the latest: %s", bad, "s" * (bad > 1), self.last_error)
        if late := self.dropped - self._dropped_logged:
            log.warning("overloaded: dropped %d stale frame%s", late, "s" * (late > 1))
        self._rejected_logged, self._dropped_logged = self.rejected, self.dropped

    def _sheds(self, origin: Origin, now: float, clear: float, name: str, time: float) -> bool:
        sensor, turn = self.sensors.get(origin.renamed.get(name, name)), self.frames + self.dropped
        if sensor is None or sensor.state != "live" or sensor.origin is not origin:
            return False
        if turn - sensor.turn > _ROUNDS * len(self.sensors):  # connections take turns, so the queue is another's
            clear = now
        sensor.turn = turn
        if stale := sensor.lateness.sheds(time, now, clear):
            self.dropped += 1
            sensor.dropped += 1
            sensor.heard = now
            sensor.error = "frames came faster than they could be recognized, so stale ones were dropped"
        return stale

    def _recognize(self, sensor: Sensor, frame: Frame) -> None:
        poses = self._poses
        if poses and frame.pose is None:
            frame = replace(frame, pose=poses.get(frame.sensor) or poses.get(None))
        try:
            events = self._recognizer.update(frame)
        except InputError as error:
            raise BadFrame(frame.sensor, str(error)) from None
        if self._recording or "skeleton" in self._publisher.wanted:  # under the events' ids, by which people erase
            frame = relabelled(frame, [event.body for event in events if isinstance(event, Activity)])
        if "skeleton" in self._publisher.wanted:
            for body in frame.bodies:
                confidence = None if body.confidence is None else body.confidence.tolist()
                events.append(Skeleton(frame.sensor, frame.time, body.id, body.joints.tolist(), confidence))
        age = max(sensor.freshness.age, sensor.lateness.behind)
        for event in events:
            event.age = age
        self._publisher.held += events
        if sensor.freshness.replay != (frame.sensor in self._publisher.replays):
            self._publisher.replays ^= {frame.sensor}
        sensor.bodies, sensor.latest = len(frame.bodies), (frame, events)
        sensor.frames += 1
        self.frames += 1
        if self._recording:
            self._recording.add(frame, events)

    def _reject(self, error: InputError) -> None:
        self.rejected += 1
        self.last_error = str(error)
        if isinstance(error, BadFrame) and (error.sensor in self.sensors or len(self.sensors) < MAX_SENSORS):
            sensor = self.sensors.get(error.sensor) or self.stream(error.sensor)  # never in another's place
            sensor.rejected += 1
            sensor.error = error.cause
