"""Keeps an object in another process, where its work cannot hold up frames as a thread's would."""

import _thread
import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from time import monotonic
from typing import Any, NamedTuple

from ...device.process import Child, Parent
from .heap import give_back

Gather = Callable[[], tuple]
Fetch = Callable[[Any], Any]

IDLE = 120.0  # seconds without a call after which a worker is let go

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SMALL_HEAP = {"MALLOC_MMAP_THRESHOLD_": "131072", "MALLOC_ARENA_MAX": "1"}  # for glibc; others ignore it


class WorkerError(RuntimeError):
    """The process ended. The next call starts another, with a new object."""


class Interrupted(Exception):
    """A call gave way to another."""


class _Wanted(NamedTuple):
    """In the middle of a call, the argument for `fetch`."""

    what: Any


class Inline:
    """The same interface without a process, for callers who can wait."""

    def __init__(
        self, make: Callable[..., Any], niceness: int = 0, frugal: bool = False, fetch: Fetch | None = None
    ) -> None:
        self._make, self._object = partial(make, fetch) if fetch else make, None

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
    """Calls the methods of `make()` one at a time. The process starts with the first call, and ends with ours.

    A `frugal` one gives freed arrays back to the system and cannot import SciPy, which Numba would load unasked.
    If it has `patience`, a process that takes more seconds than that over one call is ended as hung. The patience then
    doubles, so that a job which is only slow gets done in the end.
    With `fetch`, `make` is given a function that calls it here, in a thread, so that a call can take its data in parts.
    """

    def __init__(
        self, make: Callable[..., Any], niceness: int = 0, frugal: bool = False, fetch: Fetch | None = None
    ) -> None:
        self._make, self._niceness, self._frugal, self._fetch = make, niceness, frugal, fetch
        self.patience: float | None = None
        self._pump = ThreadPoolExecutor(1, "posewords-worker")
        self._process: Child | None = None
        self._closed = self.running = False
        self._last: Future | None = None
        self._used = 0.0
        self._calls = self._interrupted = 0  # calls are numbered from 1
        self._interruptible = 0  # the number of the call that the process is at, if that may be interrupted
        self._lock = threading.Lock()  # for interrupting

    def call(self, method: str, gather: Gather, interruptible: bool = False) -> Future:
        """`gather` gives the arguments. It runs in a thread, so it may read from the disk.

        An `interruptible` call raises Interrupted if another is made before it is over.
        """
        self.interrupt()
        self.running, self._used, self._calls = True, monotonic(), (number := self._calls + 1)
        self._last = self._pump.submit(lambda: self._exchange(number, interruptible, method, gather()))
        return self._last

    def interrupt(self) -> None:
        """Stop the interruptible calls that have been made."""
        with self._lock:
            self._interrupted = self._calls
            if self._interruptible and (process := self._process):
                process.send(self._interruptible)
            self._interruptible = 0

    def rest(self) -> bool:
        """End the process if it has been idle for long enough, and say so. The next call starts another."""
        if self._last and not self._last.done():
            self._used = monotonic()
        elif self.running and monotonic() - self._used >= IDLE:
            self.release()
            return True
        return False

    @property
    def died(self) -> bool:
        """Whether the process has ended since it answered the last call, or instead of answering."""
        process, idle = self._process, self._last and self._last.done()
        return bool(idle and (process is None or process.poll() is not None))

    def release(self) -> None:
        """End the process after the calls that have been made. The next call starts another."""
        self.running, self._last = False, None
        self._pump.submit(self._reap)

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.kill()
        self._pump.shutdown(cancel_futures=True)
        self._reap()

    def _exchange(self, number: int, interruptible: bool, method: str, arguments: tuple) -> Any:
        if self._process is None:
            env = os.environ | _ONE_THREAD | (_SMALL_HEAP if self._frugal else {})
            how = pickle.dumps(self._make), self._frugal, self._fetch is not None
            self._process = Child(_host, *how, env=env, niceness=self._niceness)
        process, patience, began = self._process, self.patience, monotonic()
        deadline = threading.Timer(patience or 0, process.kill)  # which also ends a `send` that it never reads
        try:
            if self._closed:
                raise EOFError
            if patience:
                deadline.start()
            process.send((number, method, arguments))
            with self._lock:
                if interruptible and number <= self._interrupted:
                    process.send(number)
                elif interruptible:
                    self._interruptible = number
            while isinstance(answer := process.receive(patience), _Wanted):
                process.send(self._fetched(answer.what))
            return answer
        except (EOFError, TimeoutError):
            self._reap()
            if patience and monotonic() - began >= patience:
                self.patience = 2 * patience
                raise WorkerError(f"the process that does the teaching's arithmetic hung for {patience:g} s") from None
            raise WorkerError("the process that does the teaching's arithmetic ended") from None
        except MemoryError:  # its libraries may be left in any state, and the memory is better given back
            self._reap()
            raise
        finally:
            deadline.cancel()
            with self._lock:
                self._interruptible = 0

    def _fetched(self, what: Any) -> tuple[Any, Exception | None]:
        assert self._fetch
        try:
            return self._fetch(what), None
        except Exception as error:
            return None, error

    def _reap(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()


class _Requests:
    """The child's side. A request is a call, what was fetched, or the number of a call, which is then interrupted."""

    def __init__(self, parent: Parent) -> None:
        self.calls: SimpleQueue[tuple] = SimpleQueue()
        self._parent, self._running, self._unwanted = parent, -1, 0
        signal.signal(signal.SIGINT, self._check)  # so a real Ctrl-C still does nothing
        threading.Thread(target=self._listen, args=(parent,), daemon=True).start()

    def run(self, number: int, method: Callable[..., Any], arguments: tuple) -> Any:
        """What the method returns or raises."""
        try:
            try:
                self._running = number
                self._check()
                return method(*arguments)
            finally:
                self._running = -1
        except Exception as error:
            return Interrupted() if number == self._unwanted else error  # compiled code may have wrapped it

    def fetch(self, what: Any) -> Any:
        self._parent.send(_Wanted(what))
        value, error = self.calls.get()
        if error:
            raise error
        return value

    def _check(self, *_: object) -> None:
        if self._running == self._unwanted:
            self._running = -1
            raise Interrupted

    def _listen(self, parent: Parent) -> None:
        while True:
            if isinstance(request := parent.receive(), int):
                self._unwanted = request
                _thread.interrupt_main()
            else:
                self.calls.put(request)
            del request  # or it would hold a call's skeletons until the next


def _host(parent: Parent, make: bytes, frugal: bool, fetches: bool) -> None:
    if frugal:
        sys.modules["scipy"] = None  # pyright: ignore[reportArgumentType]
    gc.disable()  # collecting finds nothing while libraries load, and takes a fifth of the time
    requests = _Requests(parent)
    hosted = pickle.loads(make)(*[requests.fetch] * fetches)
    gc.freeze()
    gc.enable()
    while True:
        number, method, arguments = requests.calls.get()
        parent.send(requests.run(number, getattr(hosted, method), arguments))
        del arguments
        if requests.calls.empty():
            give_back()
