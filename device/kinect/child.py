"""The parent's side of one worker process. However the worker fails, the result is a BrokenLinkError."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Any, Self

from .links import ADVICE, BrokenLinkError
from .sdk import environment
from .settings import KinectSettings

LINK_SECONDS = 30.0  # to load a library or open a camera
MODEL_SECONDS = 300.0  # for the tracker to start and give its first result: TensorRT compiles the model
FRAME_SECONDS = 10.0  # between later results
GRACE_SECONDS = 2.0  # to let go of the camera, before being killed

_POLL_SECONDS = 0.05


class Child:
    """Iterating gives the worker's "passed" and "frame" messages, until its recording ends or `stop` is set.

    Without `track`, it only checks the software and the recording, and touches no camera.
    """

    def __init__(
        self, settings: KinectSettings, recording: Path | None, stop: threading.Event | None = None, track: bool = True
    ) -> None:
        job = json.dumps([asdict(settings), recording, track], default=os.fspath)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", job],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment(settings),
        )
        self._ahead = deque(link for link in ADVICE if link != ("device" if recording else "recording"))
        self._stop, self._closed = stop or threading.Event(), threading.Event()
        self._lines: queue.Queue[bytes] = queue.Queue(
            16
        )  # bounded, so that a file is tracked no faster than it is read
        self._log: deque[str] = deque(maxlen=8)
        self._readers = [threading.Thread(target=read, daemon=True) for read in (self._read_lines, self._read_log)]
        for reader in self._readers:
            reader.start()

    def __iter__(self) -> Iterator[list[Any]]:
        patience = LINK_SECONDS
        while (line := self._next_line(patience)) is not None:
            if not line.endswith(b"\n"):
                self.close()
                raise self._broken(f"the Kinect's process crashed ({self._cause_of_death()})")
            message = json.loads(line)
            if message[0] == "end":
                return
            if message[0] == "broken":
                raise self._broken(message[2], message[1])
            if message[0] == "passed":
                self._ahead.popleft()
                patience = MODEL_SECONDS if self._ahead[0] in ("tracker", "frame") else LINK_SECONDS
            else:
                self._ahead[0], patience = "tracker", FRAME_SECONDS  # from here on, the likeliest to hang or crash
            yield message

    def close(self, grace: float = GRACE_SECONDS) -> None:
        """End the worker: by asking, then by force."""
        self._closed.set()
        assert self._process.stdin
        self._process.stdin.close()
        try:
            self._process.wait(grace)
        except subprocess.TimeoutExpired:
            self._process.kill()
            with suppress(subprocess.TimeoutExpired):  # one that is stuck in a driver cannot be killed
                self._process.wait(GRACE_SECONDS)
        for reader in self._readers:
            reader.join(GRACE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _next_line(self, patience: float) -> bytes | None:
        deadline = monotonic() + patience
        while not self._stop.is_set():
            try:
                return self._lines.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if monotonic() > deadline:
                    self.close(grace=0)
                    raise self._broken(f"the Kinect's process hung for {patience:g} s") from None
        return None

    def _broken(self, problem: str, link: str | None = None) -> BrokenLinkError:
        self.close()  # completes the log
        return BrokenLinkError(link or self._ahead[0], problem, tuple(self._log))

    def _cause_of_death(self) -> str:
        status = self._process.returncode or 0
        if status < 0:
            return signal.strsignal(-status) or f"signal {-status}"
        return self._log[-1] if status == 1 and self._log else f"exit status {status}"  # 1 follows a traceback

    def _read_lines(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for line in pipe:
                self._offer(line)
        self._offer(b"")

    def _offer(self, line: bytes) -> None:
        while not self._closed.is_set():
            with suppress(queue.Full):
                return self._lines.put(line, timeout=_POLL_SECONDS)

    def _read_log(self) -> None:
        assert self._process.stderr
        with self._process.stderr as pipe:
            for line in pipe:
                if text := line.decode(errors="replace").strip():
                    self._log.append(text)
