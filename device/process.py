"""Runs a function in a child process, which exchanges messages with its parent and never outlives it.

It is a plain child with pipes rather than `multiprocessing`, which would run the user's own script again. Only what
the two ends of those pipes wrote is ever unpickled.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

_UNREAD = 16  # messages, after which a child waits for its parent
_KILL_SECONDS = 2.0  # to wait for a killed child: one that is stuck in a driver cannot be killed

# The path is set first, so that no file in the working folder passes for a module. Ctrl-C is for the parent. The
# priority is lowered before any library loads.
_START = (
    "import sys; sys.path[:] = sys.argv[3:]; import os, signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "getattr(os, 'nice', int)(int(sys.argv[1])); "
    f"from {__name__} import Parent; Parent(float(sys.argv[2])).run()"
)
_LOW_PRIORITY = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)  # on Windows


class Child(subprocess.Popen[bytes]):
    """Calls `function(parent, *arguments)` in a new process, where `parent` is a Parent.

    Once it is closed, or we are killed, it has `grace` seconds to end by itself. With `keep_log`, its last lines of
    output go to `log`, and not to our standard error.
    """

    def __init__(
        self,
        function: Callable[..., None],
        *arguments: object,
        env: Mapping[str, str] | None = None,
        niceness: int = 0,
        grace: float = 0.0,
        keep_log: bool = False,
    ) -> None:
        command = [sys.executable, "-c", _START, str(niceness), str(grace), *map(str, sys.path)]
        pipe, priority = subprocess.PIPE, _LOW_PRIORITY if niceness else 0
        super().__init__(
            command, stdin=pipe, stdout=pipe, stderr=pipe if keep_log else None, env=env, creationflags=priority
        )
        self.log: deque[str] = deque(maxlen=8)
        self._grace, self._closed, self._requests = grace, False, cast(IO[bytes], self.stdin)
        self._messages, self._room = SimpleQueue(), threading.Semaphore(_UNREAD)
        self._readers = [_start(self._read_messages, self.stdout)]
        if keep_log:
            self._readers.append(_start(self._read_log, self.stderr))
        self.send((function, arguments))

    def send(self, message: object) -> None:
        """If the child has ended, `receive` says so."""
        with suppress(OSError):
            _write(self._requests, message)

    def receive(self, timeout: float | None = None) -> Any:
        """The next message, which is raised if it is an exception. Raises TimeoutError, or EOFError if it has ended."""
        try:
            message = self._messages.get(timeout=timeout)
        except Empty:
            raise TimeoutError from None
        self._room.release()
        if isinstance(message, Exception):
            raise message
        return message

    def close(self) -> None:
        """End the child: by asking, then by force."""
        self._closed = True
        self._room.release()
        with suppress(OSError):
            self._requests.close()
        with suppress(subprocess.TimeoutExpired):
            self.wait(self._grace)
        self.kill()
        with suppress(subprocess.TimeoutExpired):
            self.wait(_KILL_SECONDS)
        for reader in self._readers:
            reader.join(_KILL_SECONDS)

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read_messages(self, pipe: IO[bytes]) -> None:
        with pipe, suppress(Exception):  # half a message can raise anything
            while True:
                message = pickle.load(pipe)
                if not self._closed:
                    self._room.acquire()
                    self._messages.put(message)
        self._messages.put(EOFError())

    def _read_log(self, pipe: IO[bytes]) -> None:
        with pipe:
            self.log.extend(text for line in pipe if (text := line.decode(errors="replace").strip()))


class Parent:
    """The child's side of the pipes. `gone` is set once the parent has closed them, or was killed."""

    def __init__(self, grace: float) -> None:
        self.gone, self._requests = threading.Event(), SimpleQueue()
        requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the pipes are out of reach of libraries that read or print
        os.dup2(2, 1)
        _start(self._listen, requests, grace)

    def run(self) -> None:
        function, arguments = self.receive()
        function(self, *arguments)

    def send(self, message: object) -> None:
        with suppress(OSError):  # nobody is left to hear it
            _write(self._replies, message)

    def receive(self) -> Any:
        return self._requests.get()

    def _listen(self, pipe: IO[bytes], grace: float) -> None:
        """In a thread of its own, so that the process ends even in the middle of a job."""
        try:
            while True:
                self._requests.put(pickle.load(pipe))
        finally:
            self.gone.set()
            time.sleep(grace)
            os._exit(0)


def _write(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _start(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
