"""Tells when a sensor's frames are waiting too long for their turn. All times but `time` are on the host's clock."""

from dataclasses import dataclass

MAX_BEHIND = 0.5  # seconds that a frame may wait; and for how long frames may be later than that before we shed any
_AT_LEAST_EVERY = 1.0  # seconds, so that its bodies are not lost, and even a sensor whose clock stands still is served


@dataclass(slots=True)
class Lateness:
    """Clocks are never compared, so we compare steps: a sensor falls `behind` by what ours gains on its own.

    A fast replay is ahead of its clock, so it only waits, and gets the same answers at any speed. After a pause of
    ours the queue is caught up in a moment, so nothing is shed then either.
    """

    behind: float = 0.0
    _time: float = 0.0
    _taken: float = 0.0
    _served: float = 0.0
    _late_since: float | None = None

    def sheds(self, time: float, now: float, clear: float) -> bool:
        """Whether to drop a frame of this `time`, taken `now`. It cannot have come before `clear`."""
        step = time - self._time if time > self._time else 0.0
        self.behind = min(max(self.behind + (now - self._taken) - step, 0.0), now - clear)
        self._time, self._taken = time, now
        if self.behind < MAX_BEHIND / 2:
            self._late_since = None
        elif self.behind > MAX_BEHIND:
            if self._late_since is None:
                self._late_since = now
            pause = min(self.behind / 2, _AT_LEAST_EVERY)  # the later, the thinner, until the service keeps up
            if now - self._late_since > MAX_BEHIND and now - self._served < pause:
                return True
        self._served = now
        return False
