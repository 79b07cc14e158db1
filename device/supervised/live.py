"""A live camera: a supervisor that restarts the worker, and an iterator that hands over only the newest frame."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing
from time import monotonic
from typing import Any

from ..skeleton import Frame, InputError
from .child import messages
from .framing import Framer
from .job import BrokenLinkError, Job, Tracked

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 8.0  # seconds before a reconnect; each failure doubles them
STEADY_SECONDS = 30.0  # of frames, after which pauses are short again
# pyk4a leaks about 0.1 kB a capture, so a worker is replaced at this age: when nobody is in view, or else regardless.
RENEW_SECONDS, RENEW_ANYWAY_SECONDS = 6 * 3600.0, 24 * 3600.0


class LiveCamera:
    """Holds the camera while it is iterated, and yields frames until `close`. No failure of the camera ends it."""

    live = True

    def __init__(self, sensor: str, job: Job) -> None:
        self._sensor, self._job, self._framer = sensor, job, Framer(sensor)
        self._changed = threading.Condition()  # guards all that follows
        self._health = {"sensor": sensor, "state": "starting", "error": None, "dropped": 0, "reconnects": 0}
        self._newest: Frame | None = None
        self._stop: threading.Event | None = None  # of the iteration under way
        self._closed = False
        self._heard = monotonic()

    def __iter__(self) -> Iterator[Frame]:
        with self._changed:
            if self._closed:
                return
            if self._stop is not None:
                raise InputError(f"{self._sensor}: the camera is being read already")
            stop = self._stop = threading.Event()
        supervisor = threading.Thread(target=self._supervise, args=(stop,), name="posewords-camera", daemon=True)
        supervisor.start()
        try:
            while frame := self._take():
                yield frame
        finally:
            stop.set()
            supervisor.join()
            with self._changed:
                self._stop = self._newest = None

    def health(self) -> dict[str, Any]:
        """`sensor`, `state`, the `error` that keeps it from being live, and counts of `dropped` and `reconnects`."""
        with self._changed:
            return dict(self._health)

    def close(self) -> None:
        """End the iteration and let go of the camera. Any thread may call it, and it does not wait."""
        with self._changed:
            self._closed = True
            if self._stop is not None:
                self._stop.set()
            self._changed.notify_all()

    def _take(self) -> Frame | None:
        with self._changed:
            while self._newest is None and not self._closed:
                self._changed.wait(0.2)  # short, since Windows holds Ctrl-C until a wait ends
            frame, self._newest = self._newest, None
            return None if self._closed else frame

    def _supervise(self, stop: threading.Event) -> None:
        pause = FIRST_PAUSE
        while not stop.is_set():
            began = monotonic()
            try:
                self._follow(stop)
            except Exception as error:  # whatever it is, a silent supervisor would be worse
                self._report(error)
                if self._heard - began > STEADY_SECONDS:
                    pause = FIRST_PAUSE
                stop.wait(pause)
                pause = min(2 * pause, LONGEST_PAUSE)

    def _follow(self, stop: threading.Event) -> None:
        """Publish one worker's frames, for as long as it should live."""
        began = monotonic()
        self._framer.restart()
        with closing(messages(self._job, stop)) as heard:
            for message in heard:
                if isinstance(message, Tracked):
                    before, self._heard = self._heard, monotonic()
                    self._publish(self._framer.frame(message, self._heard - before), message.dropped)
                    if self._heard - began > (RENEW_ANYWAY_SECONDS if message.people else RENEW_SECONDS):
                        return

    def _publish(self, frame: Frame, dropped: int) -> None:
        with self._changed:
            health = self._health
            health["dropped"] += dropped + (self._newest is not None)
            health["reconnects"] += health["state"] == "reconnecting"
            health.update(state="live", error=None)
            self._newest = frame
            self._changed.notify_all()

    def _report(self, error: Exception) -> None:
        with self._changed:
            repeated = self._health["error"] == str(error)
            self._health.update(state="reconnecting", error=str(error))
        if not repeated:
            lines = error.log if isinstance(error, BrokenLinkError) else ()
            last = f" The last of its log: {' | '.join(lines)}" if lines else ""
            log.warning("%s: %s Trying again.%s", self._sensor, error, last)
