"""Keeps an object in another process, where its work cannot hold up frames as a thread's would."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from time import monotonic
from typing import Any

from ...device.process import Child, Parent

Gather = Callable[[], tuple]

IDLE = 120.0  # seconds without a call after which a worker is let go

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerError(RuntimeError):
    """The process ended. The next call starts another, with a new object."""


class Inline:
    """The same interface without a process, for callers who can wait."""

    def __init__(self, make: Callable[[], Any], niceness: int = 0) -> None:
        self._make, self._object = make, None
        self.running = False

    def call(self, method: str, gather: Gather) -> Future:
        self._object = self._object or self._make()
        outcome: Future = Future()
        outcome.set_result(getattr(self._object, method)(*gather()))
        return outcome

    def rest(self) -> bool:
        return False

    def close(self) -> None:
        self._object = None


class Worker:
    """Calls the methods of `make()` one at a time. The process starts with the first call, and ends with ours."""

    def __init__(self, make: Callable[[], Any], niceness: int = 0) -> None:
        self._make, self._niceness = make, niceness
        self._pump = ThreadPoolExecutor(1, "posewords-worker")
        self._process: Child | None = None
        self._closed = self.running = False
        self._last: Future | None = None
        self._used = 0.0

    def call(self, method: str, gather: Gather) -> Future:
        """`gather` gives the arguments. It runs in a thread, so it may read from the disk."""
        self.running, self._used = True, monotonic()
        self._last = self._pump.submit(lambda: self._exchange((method, gather())))
        return self._last

    def rest(self) -> bool:
        """End the process if it has been idle for long enough, and say so. The next call starts another."""
        if self._last and not self._last.done():
            self._used = monotonic()
        elif self.running and monotonic() - self._used >= IDLE:
            self.running, self._last = False, None
            self._pump.submit(self._reap)
            return True
        return False

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()
        self._pump.shutdown(cancel_futures=True)
        self._reap()

    def _exchange(self, request: tuple[str, tuple]) -> Any:
        if self._process is None:
            self._process = Child(_host, self._make, env=os.environ | _ONE_THREAD, niceness=self._niceness)
        try:
            if self._closed:
                raise EOFError
            self._process.send(request)
            return self._process.receive()
        except EOFError:
            self._reap()
            raise WorkerError("the process that does the teaching's arithmetic ended") from None

    def _reap(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()


def _host(parent: Parent, make: Callable[[], Any]) -> None:
    hosted = make()
    while True:
        method, arguments = parent.receive()
        try:
            reply = getattr(hosted, method)(*arguments)
        except Exception as error:
            reply = error
        parent.send(reply)
