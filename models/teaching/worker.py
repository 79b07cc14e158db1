"""Keeps an object in another process, where its work cannot hold up frames as a thread's would.

It is a plain child with pipes rather than `multiprocessing`, which would run the user's own script again. Only what
the two ends of those pipes wrote is ever unpickled.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic
from typing import Any

Gather = Callable[[], tuple]

IDLE = 120.0  # seconds without a call after which a worker is let go

# Frames come first, where the system can say so, and even while the worker's libraries load.
_START = (
    "import os, pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "getattr(os, 'nice', int)(pickle.load(sys.stdin.buffer)); "
    f"sys.path[:] = pickle.load(sys.stdin.buffer); from {__name__} import serve; serve()"
)
_LOW_PRIORITY = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)  # on Windows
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
        self._process: subprocess.Popen[bytes] | None = None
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
        messages: list[object] = [request]
        if self._process is None:
            command, pipe = [sys.executable, "-P", "-c", _START], subprocess.PIPE
            env = os.environ | _ONE_THREAD
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, creationflags=_LOW_PRIORITY)
            messages = [self._niceness, sys.path, self._make, request]
        assert self._process.stdin
        assert self._process.stdout
        try:
            if self._closed:
                raise EOFError
            for message in messages:
                pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            failed, result = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._reap()
            raise WorkerError("the process that does the teaching's arithmetic ended") from None
        if failed:
            raise result
        return result

    def _reap(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:  # closes the pipes, and waits
                pass


def serve() -> None:
    requests: SimpleQueue = SimpleQueue()
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    try:
        hosted = requests.get()()
        while True:
            method, arguments = requests.get()
            try:
                reply = False, getattr(hosted, method)(*arguments)
            except Exception as error:
                reply = True, error
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
    except OSError:
        os._exit(0)  # nobody is left to flush to


def _listen(requests: SimpleQueue) -> None:
    """In a thread of its own, so that a worker whose service was killed ends at once, even in the middle of a job."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)
