"""The service: one thread owns the sockets and the recognizer, and turns frames into events."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import zmq
from typing_extensions import Self

from ...device import InputError, Source
from ...device.formats.mcap_file import Recorder
from ...models import Recognizer, warm_up
from ...models.model import expiry_of, remembered_by
from ...models.teaching.runner import OperationRunner
from ..connection import listen
from ..events import Status
from ..protocol import HEARTBEAT, HOST, PINGING, PORT
from .commands import Commands
from .feeder import Feeder
from .history import History
from .intake import Intake
from .peers import Connection, descriptor
from .publisher import RETRY_MS, Publisher
from .recording import Recording
from .waker import Waker

log = logging.getLogger(__name__)

_POLL_MS = 100  # the longest that a request to stop goes unnoticed
_BURST, _BURST_SKELETONS = 0.002, 128  # seconds and skeletons of waiting frames that are answered together
_ASLEEP = 0.001  # seconds of waiting, after which a frame has probably come alone
_NOBLOCK = int(zmq.NOBLOCK)
_HEALTH_INTERVAL = 0.05  # seconds between looks at live sources' health
_LINGER = 1.0  # seconds for which a stopping service waits for a subscriber to make room


class Service:
    """Serves a recognizer on three ports from `port` up; 0 finds free ones. It is compiled and bound once built.

    Call `run` to serve in this thread, or use `with` to serve in the background:

        with Service(port=0) as service, Client(service.port) as client:
            service.feed(open_source("kitchen.csv"))
            for event in client.events(until_end=True):
                print(event)

    While it serves, the recognizer and its model belong to the serving thread; others may call `feed` and `stop`.
    A sensor that sends nothing for `silence` seconds has its bodies announced as lost. The model is saved once a
    second and on stopping, and is left for its owner to close. It keeps what `freeze` and `pose` last said.

    Under overload it drops stale frames. A `lossless` service drops nothing, and takes no frames while a subscriber
    or the disk is too far behind, or while it first learns names that were taught before it started.
    A `host` beyond loopback needs `keys`, the folder that `posewords keys` made, or else `insecure`.
    A `recorder` gets every frame that was recognized and the events, and is closed on stopping. Its files expire as
    the model's episodes do.
    """

    def __init__(
        self, recognizer: Recognizer | None = None, *, port: int = PORT, host: str = HOST, silence: float = 3.0,
        lossless: bool = False, recorder: Recorder | None = None, keys: str | Path | None = None,
        insecure: bool = False,
    ) -> None:  # fmt: skip
        warm_up(lambda: log.info("compiling the recognizer, which is done once"))
        self.recognizer = recognizer or Recognizer()
        self.recognizer.frozen |= remembered_by(self.recognizer.model).frozen
        with ExitStack() as resources:
            context = zmq.Context()
            resources.callback(context.destroy)
            self._sockets = resources.enter_context(closing(listen(context, host, port, keys, insecure)))
            expiry = partial(expiry_of, self.recognizer.model)
            self._recording = recorder and resources.enter_context(closing(Recording(recorder, expiry)))
            self._waker = resources.enter_context(closing(Waker()))
            self.runner = resources.enter_context(closing(OperationRunner(self.recognizer, wake=self._waker.wake)))
            assert self.runner.learner
            self._learner = self.runner.learner
            self._feeder = resources.enter_context(closing(Feeder(self._learner.ready)))
            self._resources = resources.pop_all()
        self.history = History(self.runner.log)
        self._publisher = Publisher(self._sockets.events, lossless, self.history)
        if self._recording:
            self._publisher.on_publish = self._recording.add_events
        self._publisher.publish(*self.history.begin(self._publisher.instance))
        self.recognizer.model.save(wait=False)
        self.host, self.port, self.instance = host, self._sockets.port, self._publisher.instance
        self._intake = Intake(self.recognizer, self._publisher, self._recording)
        self._commands = Commands(self.instance, self.runner, self._intake, self.history, self.status)
        self._silence, self._lossless = silence, lossless
        self._started = self._ticked = self._checked = self._waited = self._clear = monotonic()
        self._idle = self._idle_at_tick = self._slept = self._load = 0.0
        self._save_error: str | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run_in_background, name="posewords-service", daemon=True)
        self._failure: Exception | None = None

    def feed(self, source: Source, speed: float = 1.0) -> None:
        """Take frames from a local source too: a recording at a multiple of its speed (math.inf: flat out).

        A recording begins once the names that were taught before the start are learned, or that has failed.
        A live source sets its own pace, shows its health in the status, and is closed on stopping.
        """
        self._feeder.start(source, speed)

    def run(self, alive: Callable[[], object] = lambda: None) -> None:
        """Serve until `stop`. Then end every stream, save the model and close the sockets.

        The loop calls `alive` about ten times a second, also while it makes frames wait, so that can feed a watchdog.
        """
        handlers: dict[object, Callable[[], None]] = {
            self._sockets.events: self._read_subscription,
            self._sockets.frames: self._read_frames,
            self._feeder.waker.fileno(): self._read_local,
            self._sockets.commands: self._read_command,
            self._waker.fileno(): self._resume_teaching,
        }
        everything: list[tuple[Any, int]] = [(socket, int(zmq.POLLIN)) for socket in handlers]
        all_but_frames = [pair for pair in everything if handlers[pair[0]] not in (self._read_frames, self._read_local)]
        with self._resources:
            self._resources.callback(self.recognizer.model.save)
            while not self._stopping:
                waiting = self._intake.paused = self._lossless and self._must_wait()
                for socket, _ in self._poll(all_but_frames, RETRY_MS) if waiting else self._poll(everything, _POLL_MS):
                    handlers[socket]()
                if monotonic() - self._checked >= _HEALTH_INTERVAL:
                    self._check_health()
                    alive()
            for name in [name for name, sensor in self._intake.sensors.items() if sensor.state != "ended"]:
                self._intake.end(name, "the service stopped")
            self.runner.advance()
            self._publish_teaching()
            self._publisher.release(_LINGER)
            self._log_problems()

    def stop(self) -> None:
        """Ask `run` to finish. Safe from any thread, and from a signal handler."""
        self._stopping = True

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join()
        if self._failure is not None:
            raise self._failure

    def status(self) -> Status:
        """The service's health. From another thread, ask through a client."""
        now, intake, model = monotonic(), self._intake, self.recognizer.model
        return Status(
            uptime=round(now - self._started, 3),
            frozen=self.recognizer.frozen,
            frames=intake.frames,
            rejected=intake.rejected,
            last_error=intake.last_error,
            save_error=model.save_error,
            sensors={name: sensor.report(now) for name, sensor in intake.sensors.items()},
            published=dict(self._publisher.published),
            held=len(self._publisher.held),
            recording=self._recording and self._recording.report(),
            dropped=intake.dropped,
            stalls=self._publisher.stalls,
            load=round(self._load, 3),
            clusters=len(self.runner.catalog.clusters),
            episodes=len(self.runner.catalog.stored),
            learn_error=self._learner.error,
            unacknowledged=self.runner.unacknowledged(),
            readiness=self.recognizer.readiness()._asdict(),
        )

    def _run_in_background(self) -> None:
        try:
            self.run()
        except Exception as error:
            self._failure = error

    def _poll(self, sockets: list[tuple[Any, int]], milliseconds: int) -> list[tuple[Any, int]]:
        start = monotonic()
        ready = zmq.zmq_poll(sockets, milliseconds)
        self._slept = monotonic() - start
        self._idle += self._slept
        self._clear += self._slept  # no frame was waiting meanwhile
        return ready

    def _read_subscription(self) -> None:
        self._publisher.read_subscription()
        self.recognizer.postures = "posture" in self._publisher.wanted

    def _read_command(self) -> None:
        parts = self._sockets.commands.recv_multipart(copy=False)
        *envelope, request = (part.bytes for part in parts)
        if envelope[0].startswith(PINGING):
            peer = envelope[0].removeprefix(PINGING).decode(errors="replace")
            self._publisher.peers.pings(peer, Connection(descriptor(parts[-1])))
        self._commands.answer(request, lambda reply: self._sockets.commands.send_multipart([*envelope, reply]))
        self._publish_teaching()

    def _resume_teaching(self) -> None:
        self._waker.drain()
        self.runner.advance()
        self._publish_teaching()

    def _publish_teaching(self) -> None:
        self._publisher.publish(*self.runner.take_events())

    def _read_frames(self) -> None:
        """Answer all that wait together. One that has woken the service is answered before it looks for more."""
        receive, intake = self._sockets.frames.recv, self._intake
        clear = None if self._lossless else self._clear
        message = receive(copy=False)
        intake.take_message(message.bytes, descriptor(message), clear)
        if self._slept > _ASLEEP:
            intake.release()
        until = monotonic() + _BURST
        try:
            while intake.skeletons < _BURST_SKELETONS and monotonic() < until:
                message = receive(_NOBLOCK, copy=False)
                intake.take_message(message.bytes, descriptor(message), clear)
        except zmq.Again:
            self._clear = monotonic()
        intake.release()

    def _read_local(self) -> None:
        for item, source in self._feeder.take():
            self._intake.take_local(item, source)
            self._intake.release()

    def _must_wait(self) -> bool:
        """Whether one more frame could make us lose something. Sensors that we keep waiting are not silent."""
        self._publisher.release()
        behind = self._publisher.held or (self._recording and self._recording.behind)
        if waiting := bool(behind or not self._learner.ready.is_set()):
            self._waited = monotonic()
        return waiting

    def _check_health(self) -> None:
        """Tell at once of a change in a live source, and keep the heartbeat."""
        self._checked = monotonic()
        self._intake.ration(self._idle)
        for health in self._feeder.health():
            with suppress(InputError):  # one sensor too many, as its frames will report
                if self._intake.stream(health["sensor"]).note_health(health):
                    self._report()
        if self._checked - self._ticked >= HEARTBEAT:
            self._tick()

    def _tick(self) -> None:
        """The work of each second: notice silence, save, and report."""
        now = monotonic()
        elapsed, self._ticked = now - self._ticked, now
        self._load, self._idle_at_tick = max(1 - (self._idle - self._idle_at_tick) / elapsed, 0.0), self._idle
        for sensor in self._intake.sensors.values():
            sensor.measure(elapsed)
        stalled = elapsed > 2 * HEARTBEAT  # then the silence was ours, and the sensors' frames are still queued
        if now - self._waited > self._silence and not stalled:
            self._intake.lose_silent(since=now - self._silence)
        self.recognizer.model.save(wait=False)
        self.runner.rest()
        self._publisher.peers.drop_dead()
        self._intake.senders.forget_closed(now)
        self._report()
        self._log_problems()

    def _report(self) -> None:
        if not self._publisher.held:  # it would be stale by the time it left
            self._publisher.publish(self.status())

    def _log_problems(self) -> None:
        self._intake.log_losses()
        error = self.recognizer.model.save_error
        if error is not None and error != self._save_error:
            log.error("the model is not being saved: %s", error)
        self._save_error = error
