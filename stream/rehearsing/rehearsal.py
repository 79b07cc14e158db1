"""A private service that loses nothing, and plays a recording no faster than the code under test handles it."""

import math
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ...device import Source, open_source
from ...models import Model, Recognizer, backup
from ...models.model import remembered_by
from ...models.validation import unexpected
from ..client.asynchronous import AsyncClient
from ..client.blocking import Client
from ..connection import Closeable
from ..events import End, Status
from ..protocol import ON_DEMAND, TOPICS, ServiceError
from .program import Program
from .replay import Replay
from .robot import Robot
from .service import Published, SteppedService
from .transcript import Transcript

_USUAL_TOPICS = frozenset(TOPICS).difference(ON_DEMAND, [Status.topic])
_BURST = 64  # frames that are played at once while no client is being read
_ROUNDING = 1e-6  # seconds by which a frame may be late for a moment, and still belong to it
_MOST_ROUNDS = 1000  # of events, and commands in answer that cause more, between two frames

AnyClient = TypeVar("AnyClient", Client, AsyncClient)


class Rehearsal(Closeable):
    """A lossless service on free ports, with a copy of a `model` file or an empty model. Closing deletes the copy.

        with Rehearsal("home.posewords") as rehearsal:
            robot = Greeter(rehearsal.client())
            rehearsal.load("visit.mcap")
            rehearsal.step_to(6.0)
            rehearsal.step_until(lambda: robot.greeted, within=1.5)

    `options` go to the Recognizer. Transcripts hold the `topics` given, or all but `status`, `posture` and `skeleton`.
    A subscriber that keeps the replay waiting for `timeout` seconds raises ServiceError.
    """

    def __init__(
        self, model: str | Path | None = None, *, topics: Iterable[str] = _USUAL_TOPICS, timeout: float = 30.0,
        **options: Any,
    ) -> None:  # fmt: skip
        self._topics, self._timeout = {topics} if isinstance(topics, str) else set(topics), timeout
        self._robot = Robot(timeout)
        self._replay: Replay | None = None
        self._running: Future[None] | None = None  # the replay, if it was started and not loaded
        self._failures: list[BaseException] = []  # of other threads, until the test is told
        with ExitStack() as stack:
            stack.callback(self._raise_failure)
            copy = None if model is None else _copy(Path(model), stack.enter_context(tempfile.TemporaryDirectory()))
            recognizer = Recognizer(stack.enter_context(Model(copy, write=True)), **options)
            remembered_by(recognizer.model).clear()  # a test does not depend on what the robot was last told
            stack.callback(lambda: self._replay and self._replay.close())
            self._threads = stack.enter_context(ThreadPoolExecutor(2, "posewords-rehearsal"))
            self._service = stack.enter_context(SteppedService(recognizer, timeout, self._play_demonstration))
            stack.callback(lambda: self._replay and self._replay.stop())
            stack.callback(self._robot.stop_reading)
            self._resources = stack.pop_all()
        self.port = self._service.port

    # The code under test

    def client(self, **options: Any) -> Client:
        """A client of this service, which is attached to the rehearsal and closed with it."""
        return self.attach(self._resources.enter_context(Client(self.port, **options)))

    def attach(self, client: AnyClient, *, own_loop: bool = False) -> AnyClient:
        """Keep in step with a client of this `port`. Each step reads its events, and so calls its callbacks.

        With `own_loop`, another thread reads it, and a step waits until that has asked for an event after the last.
        An AsyncClient always has a loop of its own.
        """
        if getattr(client, "instance", None) != self._service.instance:
            raise unexpected("client", f"one that is connected to the rehearsal's port, {self.port}", client)
        self._robot.attach(client, own_loop := own_loop or isinstance(client, AsyncClient))
        if own_loop:
            self._service.beat()  # one that is already waiting then asks again
        return client

    def launch(self, program: Callable[[Any], object], **options: Any) -> None:
        """Run `program(client)` in a thread, until it returns or the rehearsal closes. Return once it waits for events.

        An `async def` gets an AsyncClient. What it raises is raised again by the next step, or by closing.
        """
        attach = partial(self.attach, own_loop=True)
        running = Program(program, {"port": self.port, **options}, attach, self._failures.append)
        self._resources.callback(running.thread.join, self._timeout)
        self._resources.callback(self._service.beat)
        self._resources.callback(running.stop)
        self._robot.catch_up({})
        self._raise_failure()

    def each_frame(self, turn: Callable[[], object]) -> None:
        """Have each step call this after every frame, and again if commands cause events. It may spin a ROS node."""
        self._robot.turns.append(turn)

    # Stepping

    def load(self, source: str | Path | Source) -> None:
        """Make a recording, or any frames, ready to be stepped through. Nothing is played yet."""
        replay = self._begin(source, math.inf)
        replay.time = replay.upcoming()
        if replay.failure:
            self.finish()

    @property
    def time(self) -> float:
        """The moment that has been reached, in seconds on the recording's own clock, as is an event's `time`."""
        return self._begun().time

    @property
    def heard(self) -> Transcript:
        """The events of the replay so far."""
        return Transcript(self._begun().events.copy())

    def step(self, seconds: float) -> None:
        """Play so many seconds more."""
        self.step_to(self.time + _seconds("seconds", seconds))

    def step_to(self, time: float) -> None:
        """Play every frame up to a moment. Raises AssertionError if the recording ends before it."""
        __tracebackhide__ = True  # pytest then shows the test's own line
        if not time >= self.time - _ROUNDING:
            raise unexpected("time", f"{self.time:g} s or later, where the recording is now", time)
        self._step_until(lambda: False, time)
        if self.time < time - _ROUNDING:
            raise AssertionError(f"the recording ended at {self.time:.2f} s, before {time:.2f} s. {self.heard}")

    def step_until(self, condition: Callable[[], object], *, within: float = math.inf) -> float:
        """Play until a condition holds, and return how many of the recording's seconds that took.

        Raises AssertionError if it does not hold `within` so many, or by the end of the recording.
        """
        __tracebackhide__ = True
        began = self.time
        held = self._step_until(condition, began + _seconds("within", within))
        if (took := self.time - began) <= within + _ROUNDING and held:
            return took
        when = "by the end of the recording" if self._begun().over else f"within {within:g} s"
        raise AssertionError(f"the condition did not hold {when}, from {began:.2f} to {self.time:.2f} s. {self.heard}")

    # Whole replays

    def play(self, source: str | Path | Source, speed: float = math.inf) -> Transcript:
        """Replay a recording, or any frames, to the end."""
        self.start(source, speed)
        return self.finish()

    def start(self, source: str | Path | Source, speed: float = math.inf) -> None:
        """Begin a replay and return, so that this thread can read a client. The replay keeps in step with that."""
        if self._robot.turns:
            raise RuntimeError("only steps call what was given to each_frame(): call load(), and then finish()")
        replay = self._begin(source, speed)
        self._robot.expect_reading()
        self._running = self._threads.submit(self._run, replay)

    def finish(self) -> Transcript:
        """Play the rest. Raises if the source broke, or if the service refused one of its frames."""
        if self._running:
            self._robot.stop_reading()
            self._running.result()
        else:
            self._step_until(lambda: False, math.inf)
        self._raise_failure()
        return self.heard

    def _begin(self, source: str | Path | Source, speed: float) -> Replay:
        if self._replay and not (self._running.done() if self._running else self._replay.over):
            raise RuntimeError("a replay is under way: call finish() before starting another")
        frames = open_source(source) if isinstance(source, str | Path) else source
        with ExitStack() as stack:
            listener = stack.enter_context(Client(self.port, topics={*self._topics, End.topic}, timeout=self._timeout))
            replay = Replay(self._service, listener, frames, speed)
            stack.pop_all()
        if self._replay:
            self._replay.close()
        self._replay, self._running = replay, None
        return replay

    def _begun(self) -> Replay:
        if self._replay is None:
            raise RuntimeError("nothing was started: call load(), start() or play() first")
        return self._replay

    def _step_until(self, condition: Callable[[], object], limit: float) -> bool:
        replay = self._begun()
        if self._running:
            raise RuntimeError("a replay that was started runs by itself: call load() in order to step")
        while True:
            self._settle(replay, self._hand_over)
            if condition():
                return True
            if replay.over:
                return False
            if replay.upcoming() > limit + _ROUNDING:
                replay.time = max(replay.time, limit)
                return False
            replay.advance()

    def _hand_over(self, published: Published) -> None:
        self._robot.catch_up(published)
        self._raise_failure()
        for turn in self._robot.turns:
            turn()

    def _run(self, replay: Replay) -> None:
        while True:
            self._settle(replay, self._robot.wait_for_readers)
            if replay.over:
                return
            replay.advance(_BURST if replay.unpaced and not self._robot.listening() else 1)

    def _settle(self, replay: Replay, hand_over: Callable[[Published], object]) -> None:
        """Return when neither the service nor the robot has anything left to do before the next frame."""
        published = self._service.settle()
        for _ in range(_MOST_ROUNDS):
            replay.listen(published)
            hand_over(published)
            if published == (published := self._service.settle()):
                break
        else:
            raise ServiceError(f"at {replay.time:.2f} s, the robot's commands keep causing events", "stalled")
        if replay.over and replay.failure:
            raise replay.failure

    def _play_demonstration(self) -> None:
        if self._replay:
            self._threads.submit(self._replay.play_demonstration)

    def _raise_failure(self) -> None:
        if self._failures:
            raise self._failures.pop(0)


def _seconds(name: str, seconds: float) -> float:
    if not seconds >= 0:
        raise unexpected(name, "0 or more seconds", seconds)
    return seconds


def _copy(model: Path, folder: str) -> Path:
    """One state of a model, even of one that a service is writing."""
    Model(model).close()  # says what is wrong with a file that is no model
    copy = Path(folder, model.name)
    backup(model, copy)
    return copy
