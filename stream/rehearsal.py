"""Replay for users' tests: a private service that loses nothing, and a transcript of what it said."""

import math
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..device import Frame, InputError, Source, open_source
from ..models import Model, Recognizer, backup
from ..models.events import Anomaly, Episode, Event
from ..models.model import remembered_by
from .client.blocking import Client
from .connection import Closeable
from .events import End, Status
from .protocol import ON_DEMAND, TOPICS, ServiceError, ServiceTimeout
from .server.service import Service

_USUAL_TOPICS = frozenset(TOPICS).difference(ON_DEMAND, [Status.topic])


@dataclass(frozen=True, repr=False)
class Transcript:
    """Every event of one replay, in order."""

    events: list[Event]

    def of(self, topic: str) -> list[Any]:
        """The events of one topic, such as "unusual"."""
        if topic not in TOPICS:
            raise InputError(f"topic: expected one of {', '.join(TOPICS)}, got {topic!r}")
        return [event for event in self.events if event.topic == topic]

    @property
    def episodes(self) -> list[Episode]:
        """Each episode once, in the order of starting, as the event that ended it: it ran from `start` to `time`."""
        return list({event.id: event for event in self.of(Episode.topic)}.values())

    @property
    def alarms(self) -> list[Anomaly]:
        """Each alarm once, in the order of starting, as the event that ended it."""
        return list({event.id: event for event in self.of(Anomaly.topic)}.values())

    @property
    def names(self) -> list[str]:
        """The names of the episodes that have one, in order."""
        return [episode.name for episode in self.episodes if episode.name is not None]

    def __repr__(self) -> str:
        """What pytest shows when an assertion fails."""
        told = [f"{each.name or each.cluster} {each.start:.1f}-{each.time:.1f} s" for each in self.episodes]
        told += [f"alarm ({each.kind}) {each.start:.1f}-{each.time:.1f} s" for each in self.alarms]
        return f"<Transcript: {', '.join(told) or 'no episodes'}>"


class Rehearsal(Closeable):
    """A lossless service on free ports, with a copy of a `model` file or an empty model. Closing deletes the copy.

        with Rehearsal("home.posewords", frozen=True) as rehearsal:
            assert rehearsal.play("visit.mcap").names == ["wave", "sit"]

    `options` go to the Recognizer. Transcripts hold the `topics` given, or all but `status`, `posture` and `skeleton`.
    A subscriber that reads nothing for `timeout` seconds while the replay waits for it raises ServiceError.
    """

    def __init__(
        self, model: str | Path | None = None, *, topics: Iterable[str] = _USUAL_TOPICS, timeout: float = 30.0,
        **options: Any,
    ) -> None:  # fmt: skip
        self._topics, self._timeout = {topics} if isinstance(topics, str) else set(topics), timeout
        self._closed = threading.Event()
        self._playing: Future[Transcript] | None = None
        with ExitStack() as stack:
            copy = None if model is None else _copy(Path(model), stack.enter_context(tempfile.TemporaryDirectory()))
            recognizer = Recognizer(stack.enter_context(Model(copy, write=True)), **options)
            remembered_by(recognizer.model).clear()  # a test does not depend on what the robot was last told
            self._service = stack.enter_context(Service(recognizer, port=0, silence=math.inf, lossless=True))
            self._listener = stack.enter_context(ThreadPoolExecutor(1, "posewords-rehearsal"))
            stack.callback(self._closed.set)
            self._resources = stack.pop_all()
        self.port = self._service.port

    def client(self, **options: Any) -> Client:
        """A client of this service, which is closed with it."""
        return self._resources.enter_context(Client(self.port, **options))

    def play(self, source: str | Path | Source, speed: float = math.inf) -> Transcript:
        """Replay a recording, or any frames, to the end."""
        self.start(source, speed)
        return self.finish()

    def start(self, source: str | Path | Source, speed: float = math.inf) -> None:
        """Begin a replay and return, so that the code under test can listen to it in this thread."""
        if self._playing and not self._playing.done():
            raise RuntimeError("a replay is under way: call finish() before starting another")
        played = _Played(open_source(source) if isinstance(source, str | Path) else source)
        with ExitStack() as stack:
            client = stack.enter_context(Client(self.port, topics={*self._topics, End.topic}, timeout=self._timeout))
            self._service.feed(played, speed)
            stack.pop_all()
        self._playing = self._listener.submit(self._listen, client, played)

    def finish(self) -> Transcript:
        """Wait for the replay to end. Raises if the source broke, or if the service refused one of its frames."""
        if self._playing is None:
            raise RuntimeError("nothing was started: call start() or play() first")
        return self._playing.result()

    def _listen(self, client: Client, played: "_Played") -> Transcript:
        events: list[Event] = []
        taken: dict[str, int] = {}
        with client:
            while not (played.over and taken.keys() >= played.frames.keys()):
                if self._closed.is_set():
                    raise ServiceError("the rehearsal was closed before its replay ended", "stopped")
                if event := _receive(client):
                    events.append(event)
                if isinstance(event, End):
                    taken[event.sensor] = event.frames
            if played.failure:
                raise played.failure
            if any(taken[sensor] < frames for sensor, frames in played.frames.items()):
                raise InputError(f"the service refused a frame: {client.status().last_error}")
        return Transcript(events)


class _Played:
    """A source, with a count of each sensor's frames and word of how it ended."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.frames: dict[str, int] = {}
        self.failure: Exception | None = None
        self.over = False

    def __iter__(self) -> Iterator[Frame]:
        try:
            for frame in self._source:
                self.frames[frame.sensor] = self.frames.get(frame.sensor, 0) + 1
                yield frame
        except Exception as error:
            self.failure = error
            raise
        finally:
            self.over = True


def _receive(client: Client) -> Event | None:
    try:
        return client.receive(wait=0.05)
    except ServiceTimeout:
        if not client.status().held:
            raise
        advice = "read its events between start() and finish(), or close it"
        raise ServiceError(f"the replay is waiting for a subscriber that does not read: {advice}", "stalled") from None


def _copy(model: Path, folder: str) -> Path:
    """One state of a model, even of one that a service is writing."""
    Model(model).close()  # says what is wrong with a file that is no model
    copy = Path(folder, model.name)
    backup(model, copy)
    return copy
