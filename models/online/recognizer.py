"""The live recognizer: frames in, events out. It knows nothing of sockets."""

import math
import time as host
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...device.skeleton import JOINTS, Body, BodyId, Frame, InputError
from ..episodes import StoredEpisode
from ..events import Activity, Event, Reason
from ..model import Model
from ..postures.featurizer import Postures, checked_recording, view_of
from ..postures.kernels import GAP_SECONDS
from . import capture
from .clusters import ClusterEntry
from .kernels import ENDED, FELL, MAX_CLUSTERS, ODD, SPAWNED, STARTED
from .narration import Narrator
from .track import OpenEpisode, Track
from .tuning import TUNING

MAX_BODIES = 1024
_BLOCK = 256  # frames featurized at a time, so that they are still in the processor's cache when judged
_NOBODY = np.full((len(JOINTS), 3), np.nan, np.float32)


class Labels(NamedTuple):
    """For each frame of a recording, the cluster (-1 for none) and the novelty."""

    cluster: NDArray[np.int64]
    novelty: NDArray[np.float64]


def _arrivals(times: NDArray[np.float64]) -> Iterator[int]:
    """The frames at which `update` would take a body for a new one."""
    newest = math.nan
    for index, time in enumerate(times.tolist()):
        if arrived := not abs(time - newest) <= GAP_SECONDS:
            yield index
        if arrived or time > newest:
            newest = time


class Recognizer:
    """Assigns each body in each frame to a cluster, and spawns clusters for what is new.

    Each body has its own state, and all share the clusters of `model`. `threshold` multiplies the distance beyond which
    activity is unfamiliar. `frozen` learns and spawns nothing. `tilt` is how many degrees the sensor looks down, for
    frames without `up`. `moving` ignores bodies' travel and turning, for frames without `pose` from a driving robot.

    >>> from posewords.device import synthesize
    >>> events = Recognizer().run(synthesize([("stand", 4), ("wave", 4)]))
    >>> [event.cluster for event in events if event.topic == "novel"]
    [1, 2]
    """

    def __init__(
        self, model: Model | None = None, *, threshold: float = 1.0, frozen: bool = False, tilt: float = 0.0,
        moving: bool = False,
    ) -> None:  # fmt: skip
        if not 0 < threshold < math.inf:
            raise InputError(f"threshold: expected a number above 0, got {threshold}")
        if not -90 <= tilt <= 90:
            raise InputError(f"tilt: expected -90 to 90 degrees, got {tilt}")
        self.model = Model() if model is None else model
        self.model.recognizers.add(self)
        self.postures = False
        self._table = self.model.table
        self._narrator = Narrator(self._table)
        self._settings = np.array([threshold, frozen], np.float64)
        self._tilt, self._moving = tilt, moving
        self._view = view_of(tilt=tilt, moving=moving)
        self._sensors: dict[str, dict[object, Track]] = {}

    @property
    def frozen(self) -> bool:
        return bool(self._settings[1])

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._settings[1] = frozen

    def update(self, frame: Frame) -> list[Event]:
        """Take one frame. Returns what it caused, and last of all one Activity for each body."""
        sensor, time, bodies, view = frame.sensor, float(frame.time), frame.bodies, self._view
        if not abs(time) < 1e15:
            raise InputError(f"time: expected finite seconds, got {time}")
        if len(bodies) > 1 and len({body.id for body in bodies}) < len(bodies):
            raise InputError(f"bodies: two have the same id at time {time}")
        if frame.up is not None or frame.pose is not None:
            view = view_of(frame.up, frame.pose, self._tilt, self._moving)
        if len(bodies) > MAX_BODIES:
            raise InputError(f"bodies: expected at most {MAX_BODIES} in a frame, got {len(bodies)}")
        if self.model.lesson_due:
            self.model.train()
        events: list[Event] = []
        activities = []
        tracks = self._sensors.get(sensor)
        if tracks is None:
            tracks = self._sensors[sensor] = {}
        for body in bodies:
            track = tracks.get(body.id)
            if arrived := track is None or not abs(time - track.last_seen) <= GAP_SECONDS:
                if track is not None:
                    self._drop(track, "lost", events)
                track = tracks[body.id] = self._admit(sensor, body.id, time, events)
            assert track is not None
            track.view = view
            if time > track.last_seen:  # so a clock that runs backwards soon counts as set back
                track.last_seen = time
            activities.append(self._follow(track, body, time, arrived, events))
        if len(tracks) > len(bodies):
            self._miss(tracks, bodies, time, view, events)
        events += activities
        return events

    def run(self, frames: Iterable[Frame]) -> Iterator[Event]:
        """Take a whole source, and then end its streams."""
        for frame in frames:
            yield from self.update(frame)
        for sensor in list(self._sensors):
            yield from self.end(sensor)

    def end(self, sensor: str) -> list[Event]:
        """A stream is over: close its episodes and forget its bodies."""
        return self._drop_all(sensor, "end")

    def lose(self, sensor: str) -> list[Event]:
        """A sensor fell silent: its bodies are lost."""
        return self._drop_all(sensor, "lost")

    def bodies(self) -> list[Activity]:
        """The latest Activity of everyone who has not been lost."""
        return [track.latest for track in self._tracks() if track.latest]

    def label(self, times: ArrayLike, joints: ArrayLike) -> Labels:
        """One body's whole recording in one call, with the answers that `update` would give frame by frame.

        `times` is (n,) seconds, and `joints` is (n, 15, 3).
        """
        times, joints = checked_recording(times, joints)
        self.model.train()
        labels = Labels(np.empty(len(times), np.int64), np.empty(len(times)))
        breaks = [*_arrivals(times), len(times)]
        postures = self.model.featurizer.empty(_BLOCK)
        for first, last in pairwise(breaks):
            track = self._admit("", 0, float(times[first]), [])
            self._sensors.setdefault("", {})[0] = track
            for start in range(first, last, _BLOCK):
                block = slice(start, min(start + _BLOCK, last))
                track.look(times[block], joints[block], self._view, *postures)
                self._label_block(track, times[block], postures, labels.cluster[block], labels.novelty[block])
            self.end("")
        return labels

    # For teaching; not public.

    def capture(self, seconds: float, body: BodyId | None, sensor: str | None) -> Future[capture.Capture]:
        return capture.begin(self._tracks(), seconds, body, sensor)

    def capturing(self) -> list[Track]:
        return [track for track in self._tracks() if track.capture]

    def interrupt(self, entry: ClusterEntry) -> list[Event]:
        """End and store a cluster's open episodes, before it changes. They start again as what it has become."""
        return self._cut([track for track in self._tracks() if track.episode and track.episode.cluster is entry])

    def reconcile(self) -> list[Event]:
        """End the open episodes whose cluster has gone, or has another name."""
        known, episodes = self._table.by_id, [(track, track.episode) for track in self._tracks() if track.episode]
        return self._cut(
            [t for t, e in episodes if known.get(e.cluster.id) is not e.cluster or e.name != e.cluster.name]
        )

    def redirect(self, entry: ClusterEntry, into: ClusterEntry | None) -> None:
        for track in self._tracks():
            track.redirect(entry, into)

    def _cut(self, tracks: list[Track]) -> list[Event]:
        events: list[Event] = []
        for track in tracks:
            self._close(track, track.last_seen, "taught", events)
            track.state["episode"] = -1
        return events

    def _label_block(
        self, track: Track, times: NDArray, postures: Postures, cluster: NDArray, novelty: NDArray
    ) -> None:
        answers, done = np.empty((len(times), 3)), 0
        while done < len(times):
            upto = done + track.judge(times[done:], postures.shares[done:], postures.notes[done:], answers[done:])
            cluster[done:upto] = self._table.ids[answers[done:upto, 0].astype(np.intp)]
            track.last_seen, done = float(times[upto - 1]), upto
            if happened := int(answers[upto - 1, 2]):
                self._attend(track, happened, track.last_seen, None)
                cluster[upto - 1] = self._table.ids[track.state["label"]]
        novelty[:] = answers[:, 1]

    def _admit(self, sensor: str, body: BodyId, time: float, events: list[Event]) -> Track:
        """Begin to follow a body. At the limit, the most crowded sensor loses the one that it saw longest ago."""
        if sum(map(len, self._sensors.values())) >= MAX_BODIES:
            crowd = max(self._sensors.values(), key=len)
            self._drop(min(crowd.values(), key=lambda track: track.last_seen), "lost", events)
        return Track(sensor, body, time, self._view, self._table, self._settings)

    def _follow(self, track: Track, body: Body, time: float, arrived: bool, events: list[Event]) -> Activity:
        slot, novelty, happened = track.step(time, body.joints, track.view)
        position = track.position()
        if arrived:
            events.append(self._narrator.presence(track, time, "appeared"))
        if happened:
            self._attend(track, int(happened), time, events)
            slot = track.state["label"]
        if self.postures:
            events.append(self._narrator.posture(track, time))
        if track.capture and time >= track.capture.end:
            capture.finish(track)
        if slot < 0:
            activity = Activity(track.sensor, time, body.id, None, None, novelty, False, position)
        else:
            entry = self._table.by_slot[slot]  # pyright: ignore[reportArgumentType]  (3.0 finds 3)
            activity = Activity(track.sensor, time, body.id, entry.id, entry.name, novelty, novelty <= 1, position)
        track.latest = activity
        return activity

    def _miss(self, tracks: dict, bodies: Iterable[Body], time: float, view: NDArray, events: list[Event]) -> None:
        """A body that a frame lacks is followed as one of which nothing is seen, until it counts as lost."""
        present = {body.id for body in bodies}
        for track in [track for id, track in tracks.items() if id not in present]:
            if not abs(time - track.last_seen) <= GAP_SECONDS:
                self._drop(track, "lost", events)
            elif happened := int(track.step(time, _NOBODY, view)[2]):
                self._attend(track, happened, time, events, absent=True)

    def _attend(self, track: Track, happened: int, time: float, events: list | None, absent: bool = False) -> None:
        """Do what the kernel left to us. Without `events`, nobody listens, so nothing is put into words."""
        state, before = track.state, track.episode
        if happened & (FELL | ODD) and events is not None:
            events.append(self._narrator.unusual(track, time, "fall" if happened & FELL else "motion"))
        if happened & SPAWNED:
            entry = self.model.add_cluster(int(state["current"]))
            if track.capture:
                track.capture.spawned.append(entry)
            if events is not None:
                events.append(self._narrator.novel(track, time, entry))
        if happened & ENDED:
            lapse = "lost" if absent else "unfamiliar" if state["novelty"] else "unseen"
            self._close(track, time, "changed" if happened & STARTED else lapse, events)
        if happened & STARTED:
            start = max(float(state["since"]), track.episode_floor)
            cluster = self._table.by_slot[int(state["episode"])]
            track.episode = OpenEpisode(self.model.new_id("episode"), cluster, cluster.name, start, host.time())
            if events is not None:
                events.append(self._narrator.episode(track, track.episode, time, None))
        if not self.frozen:
            changes = self._merge(before.cluster) if before and happened & ENDED else []
            changes += self._make_room()
            if events is not None:
                events += changes

    def _close(self, track: Track, time: float, reason: Reason, events: list[Event] | None) -> None:
        if episode := track.episode:
            if events is not None:
                events.append(self._narrator.episode(track, episode, time, reason))
            end = max(float(track.state["since" if reason == "changed" else "fitted"]), episode.start)
            track.episode, track.episode_floor = None, end
            clip = track.clip(episode.start, end)
            if (
                len(clip.times) > 1
                and (reason == "taught" or not self.frozen)
                and episode.cluster.id in self._table.by_id
            ):
                where = (track.sensor, track.body, episode.utc, episode.start, end - episode.start)
                self.model.add_episode(StoredEpisode(episode.id, episode.cluster.id, *where, clip.moving), clip)

    def _merge(self, grown: ClusterEntry) -> list[Event]:
        """Merge a cluster with one that it has grown into."""
        if grown.pinned or grown.id not in self._table.by_id:
            return []
        other = self._table.nearest(grown, within=TUNING.merge_radius * self._settings[0] * self._table.radius())
        if other is None or other.pinned:
            return []
        older, younger = sorted((grown, other), key=lambda entry: entry.id)
        return [self.model.remove_cluster(younger, into=older)]

    def _make_room(self) -> list[Event]:
        """Keep a slot free for the next spawn."""
        changes: list[Event] = []
        if len(self._table.by_id) >= MAX_CLUSTERS - 1:
            busy = {track.state[field] for track in self._tracks() for field in ("current", "episode")}
            spare = [e for e in self._table.by_id.values() if not e.pinned and e.slot not in busy]
            if spare:
                changes.append(self.model.remove_cluster(min(spare, key=lambda entry: entry.last_seen or 0)))
        return changes

    def _tracks(self) -> list[Track]:
        return [track for tracks in self._sensors.values() for track in tracks.values()]

    def _drop_all(self, sensor: str, reason: Reason) -> list[Event]:
        events: list[Event] = []
        for track in list(self._sensors.get(sensor, {}).values()):
            self._drop(track, reason, events)
        self._sensors.pop(sensor, None)
        return events

    def _drop(self, track: Track, reason: Reason, events: list[Event]) -> None:
        time = track.last_seen
        if track.plunging():
            events.append(self._narrator.unusual(track, time, "fall"))
        if track.capture:
            capture.finish(track, lost=True)
        self._close(track, time, reason, events)
        events.append(self._narrator.presence(track, time, "lost"))
        del self._sensors[track.sensor][track.body]
