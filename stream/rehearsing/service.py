"""A lossless service that is handed its frames one by one, and can tell when it has nothing left to do."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from ...device import Frame
from ...models import Recognizer
from ..events import End, Status
from ..protocol import ServiceError
from ..server.publisher import RETRY_MS
from ..server.service import Service

Result = TypeVar("Result")
Published = dict[str, int]  # each topic's latest `seq`, but for the heartbeat's


class SteppedService(Service):
    """Its own methods are for other threads. It calls `demonstrating` after a command, if one now waits for frames."""

    def __init__(self, recognizer: Recognizer, timeout: float, demonstrating: Callable[[], object]) -> None:
        super().__init__(recognizer, port=0, silence=math.inf, lossless=True)
        self._timeout, self._demonstrating = timeout, demonstrating
        self._calls: deque[tuple[Callable[[], Any], Future]] = deque()

    def take(self, items: Iterable[Frame | End], source: object) -> str | None:
        """Recognize frames, once all that was taught is learned. Returns why one was refused, if one was."""

        def take_all() -> str | None:
            rejected = self._intake.rejected
            for item in items:
                self._intake.take_local(item, source)
            self._intake.release()
            return self._intake.last_error if self._intake.rejected > rejected else None

        return self._when(self._learned, take_all)

    def settle(self) -> Published:
        """Wait until every command is answered, all that was taught is learned, and every event has been sent."""
        published = self._publisher.published
        return self._when(
            lambda: self._learned() and not self.runner.waiting,
            lambda: {topic: seq for topic, seq in published.items() if topic != Status.topic},
        )

    def capturing(self) -> bool:
        """Whether a demonstration waits for frames."""
        return self._call(self.recognizer.bookkeeper.capturing)

    def beat(self) -> None:
        """Send a heartbeat now, which wakes every client that waits for an event."""
        self._call(self._report)

    def _learned(self) -> bool:
        if not self._learner.error:
            self._learner.ready.clear()  # it sets this again whenever it finds nothing to learn
        self.runner.advance()
        self._publish_teaching()
        if self._learner.error:
            raise ServiceError(f"the taught names could not be learned: {self._learner.error}", "internal")
        return self._learner.ready.is_set() and self.runner.caught_up.done()

    def _when(self, ready: Callable[[], bool], work: Callable[[], Result]) -> Result:
        """Only a subscriber is given a time limit, since learning may first have to compile."""
        deadline = time.monotonic() + self._timeout

        def attempt() -> list[Result]:
            return [work()] if ready() and not self._publisher.held else []

        while not (done := self._call(attempt)):
            if not self._publisher.held:
                deadline = time.monotonic() + self._timeout
            elif time.monotonic() > deadline:
                problem = "the replay is waiting for a subscriber that does not read"
                raise ServiceError(f"{problem}: read its events, attach it, or close it", "stalled")
            time.sleep(RETRY_MS / 1000)
        return done[0]

    def _call(self, work: Callable[[], Result]) -> Result:
        """Have the serving thread do something."""
        outcome: Future[Result] = Future()
        self._calls.append((work, outcome))
        self._waker.wake()
        while not wait([outcome], 0.05).done:
            if not self._thread.is_alive():
                raise ServiceError("the rehearsal was closed before its replay ended", "stopped")
        return outcome.result()

    def _resume_teaching(self) -> None:
        super()._resume_teaching()
        while self._calls:
            work, outcome = self._calls.popleft()
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    def _read_command(self) -> None:
        super()._read_command()
        if self.recognizer.bookkeeper.capturing():
            self._demonstrating()
