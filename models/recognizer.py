"""The live recognizer: frames in, events out. It knows nothing of sockets."""

import math
import time as host
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
from numba.core import event as numba_events
from numpy.typing import ArrayLike, NDArray

from ..device.skeleton import JOINTS, Body, BodyId, Frame, InputError
from .cluster_kernels import ENDED, FALL_LASTS, FELL, MAX_CLUSTERS, ODD, SPAWNED, STARTED
from .clusters import ClusterEntry
from .describe import contrast, describe
from .episodes import StoredEpisode
from .events import Activity, Episode, Event, Novel, Posture, Presence, Unusual
from .featurizer import Postures, checked_recording, view_of, words
from .model import Model
from .posture_kernels import GAP_SECONDS
from .track import OpenEpisode, Track
from .tuning import TUNING

MAX_BODIES = 1024
_BLOCK = 256  # frames featurized at a time, so that they are still in the processor's cache when judged
_NOBODY = np.full((len(JOINTS), 3), np.nan, np.float32)
Reason = Literal["changed", "unfamiliar", "unseen", "lost", "end"]


class Labels(NamedTuple):
    """For each frame of a recording, the cluster (-1 for none) and the novelty."""

    cluster: NDArray[np.int64]
    novelty: NDArray[np.float64]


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
        self.model.on_removal = self._redirect
        self.postures = False
        self._table = self.model.table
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
            track.last_seen, track.view = time, view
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
        return [track.latest for tracks in self._sensors.values() for track in tracks.values() if track.latest]

    def label(self, times: ArrayLike, joints: ArrayLike) -> Labels:
        """One body's whole recording in one call, with the answers that `update` would give frame by frame.

        `times` is (n,) seconds, and `joints` is (n, 15, 3).
        """
        times, joints = checked_recording(times, joints)
        labels = Labels(np.empty(len(times), np.int64), np.empty(len(times)))
        breaks = [0, *(np.flatnonzero(abs(np.diff(times)) > GAP_SECONDS) + 1).tolist(), len(times)]
        postures = self.model.featurizer.empty(_BLOCK)
        for first, last in zip(breaks, breaks[1:] if len(times) else (), strict=False):
            track = self._admit("", 0, float(times[first]), [])
            self._sensors.setdefault("", {})[0] = track
            for start in range(first, last, _BLOCK):
                block = slice(start, min(start + _BLOCK, last))
                track.featurize(times[block], joints[block], self._view, *postures)
                self._label_block(track, times[block], postures, labels.cluster[block], labels.novelty[block])
            self.end("")
        return labels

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
        return Track(sensor, body, time, self._view, self.model.featurizer, self._table, self._settings)

    def _follow(self, track: Track, body: Body, time: float, arrived: bool, events: list[Event]) -> Activity:
        slot, novelty, happened = track.step(time, body.joints, track.view)
        position = track.position()
        if arrived:
            events.append(Presence(track.sensor, time, body.id, "appeared", self._describe(track), position))
        if happened:
            self._attend(track, int(happened), time, events)
            slot = track.state["label"]
        if self.postures:
            events.append(self._posture(track, time))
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
            events.append(self._unusual(track, time, "fall" if happened & FELL else "motion"))
        if happened & SPAWNED:
            entry = self.model.add_cluster(int(state["current"]))
            if events is not None:
                events.append(self._novel(track, time, entry))
        if happened & ENDED:
            lapse = "lost" if absent else "unfamiliar" if state["novelty"] else "unseen"
            self._close(track, time, "changed" if happened & STARTED else lapse, events)
        if happened & STARTED:
            start = max(float(state["since"]), track.episode_floor)
            cluster = self._table.by_slot[int(state["episode"])]
            track.episode = OpenEpisode(self.model.new_id("episode"), cluster, start, host.time())
            self._announce(track, time, None, events)
        if not self.frozen:
            changes = self._merge(track, before.cluster) if before and happened & ENDED else []
            changes += self._make_room()
            if events is not None:
                events += changes

    def _close(self, track: Track, time: float, reason: Reason, events: list[Event] | None) -> None:
        if episode := track.episode:
            self._announce(track, time, reason, events)
            end = max(float(track.state["since" if reason == "changed" else "fitted"]), episode.start)
            track.episode, track.episode_floor = None, end
            track.turns.append(episode.cluster if end - episode.start < TUNING.cycle_turn else None)
            clip = track.clip(episode.start, end)
            if len(clip.times) > 1 and not self.frozen and episode.cluster.id in self._table.by_id:
                where = (track.sensor, track.body, episode.utc, episode.start, end - episode.start)
                self.model.add_episode(
                    StoredEpisode(episode.id, episode.cluster.id, *where, not track.view[3, 3]), clip
                )

    def _merge(self, track: Track, grown: ClusterEntry) -> list[Event]:
        """Merge a cluster with one that it has grown into, or keeps taking turns with, as phases of one activity do."""
        other, radius = self._table.nearest(grown), TUNING.merge_radius
        if track.episode and list(track.turns) == [grown, track.episode.cluster, grown]:
            other, radius = track.episode.cluster, TUNING.cycle_radius
        if other is None or other.name is not None or grown.name is not None:
            return []
        if not self._table.distances(grown)[other.slot] < radius * self._settings[0] * self._table.radius():
            return []
        older, younger = sorted((grown, other), key=lambda entry: entry.id)
        return [self.model.remove_cluster(younger, into=older)]

    def _make_room(self) -> list[Event]:
        """Keep a slot free for the next spawn."""
        changes: list[Event] = []
        if len(self._table.by_id) >= MAX_CLUSTERS - 1:
            busy = {
                t.state[f] for tracks in self._sensors.values() for t in tracks.values() for f in ("current", "episode")
            }
            spare = [e for e in self._table.by_id.values() if e.name is None and e.slot not in busy]
            if spare:
                changes.append(self.model.remove_cluster(min(spare, key=lambda entry: entry.last_seen or 0)))
        return changes

    def _redirect(self, entry: ClusterEntry, into: ClusterEntry | None) -> None:
        for tracks in self._sensors.values():
            for track in tracks.values():
                track.redirect(entry, into)

    def _drop_all(self, sensor: str, reason: Reason) -> list[Event]:
        events: list[Event] = []
        for track in list(self._sensors.get(sensor, {}).values()):
            self._drop(track, reason, events)
        self._sensors.pop(sensor, None)
        return events

    def _drop(self, track: Track, reason: Reason, events: list[Event]) -> None:
        state, time = track.state, track.last_seen
        if time - state["plunged"] < 0.1 and time - state["fell"] > FALL_LASTS:
            events.append(self._unusual(track, time, "fall"))
        self._close(track, time, reason, events)
        events.append(Presence(track.sensor, time, track.body, "lost", self._describe(track), track.last_position))
        del self._sensors[track.sensor][track.body]

    def _describe(self, track: Track) -> str:
        return describe(self.model.featurizer.vocabulary, track.shares())

    def _announce(self, track: Track, time: float, reason: Reason | None, events: list[Event] | None) -> None:
        if events is not None and (episode := track.episode):
            entry, state = episode.cluster, "ended" if reason else "started"
            events.append(
                Episode(track.sensor, time, track.body, episode.id, state, entry.id, entry.name,
                        self.model.describe(entry), episode.start, host.time(), reason)
            )  # fmt: skip

    def _novel(self, track: Track, time: float, entry: ClusterEntry) -> Novel:
        table, vocabulary = self._table, self.model.featurizer.vocabulary
        nearest, shares = table.nearest(entry), track.posture.shares[0]  # an average still holds the way there
        difference = nearest and contrast(vocabulary, shares, table.shares(nearest))
        description = describe(vocabulary, shares, table.background())
        return Novel(track.sensor, time, track.body, entry.id, description, nearest and nearest.id, difference)

    def _unusual(self, track: Track, time: float, kind: Literal["fall", "motion"]) -> Unusual:
        description = "dropping fast, trunk going horizontal" if kind == "fall" else self._describe(track)
        return Unusual(track.sensor, time, track.body, kind, description, track.last_position)

    def _posture(self, track: Track, time: float) -> Posture:
        vocabulary, shares = self.model.featurizer.vocabulary, track.posture.shares[0]
        values = vocabulary.relevances(shares).astype(float).round(3).tolist()
        seen = {name: value for name, value in zip(vocabulary.features, values, strict=True) if value == value}
        return Posture(
            track.sensor, time, track.body, words(track.posture.cells[0]), seen, describe(vocabulary, shares)
        )


class _FirstCompile(numba_events.Listener):
    def __init__(self, announce: Callable[[], None] | None) -> None:
        self.announce = announce

    def on_start(self, event: object) -> None:
        announce, self.announce = self.announce, None
        if announce:
            announce()

    def on_end(self, event: object) -> None:
        pass


def warm_up(announce: Callable[[], None] | None = None) -> None:
    """Load the compiled kernels, so that no frame waits for them. `announce` is called if they must be compiled."""
    with numba_events.install_listener("numba:compile", _FirstCompile(announce)), Model() as model:
        Recognizer(model).update(Frame("", 0.0, [Body(0, _NOBODY)]))
        model.table.absorb(model.add_cluster(), np.zeros((1, 2 * model.table.size), np.float32), np.ones(1))
