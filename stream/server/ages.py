"""How old a sensor's frames are when they are taken, and whether they are a replay that outruns its own clock."""

from dataclasses import dataclass

_LONGEST_STEP = 0.2  # seconds that one frame counts for, so that a clock that jumps does not look like a replay
_LIVE_SPEED = 1.25  # times real time, above which a stream is a replay
_MEMORY = 0.95  # of the lead, from one frame to the next
_REPLAY_LEAD = 0.1  # seconds
_FORGIVEN = 4.0  # seconds of lag that are written off for each second in which frames come steadily


@dataclass(slots=True)
class FrameAge:
    """`age` is that of the latest frame, in seconds.

    Where the sender does not say when it sent a frame, the frame's `time` stands in. Frames that were held up come
    in a burst, so a lag that lasts while they come steadily is put down to a slow or paused clock.
    """

    age: float = 0.0
    replay: bool = False
    _time: float | None = None
    _taken: float = 0.0
    _lead: float = 0.0

    def take(self, time: float, now: float, transit: float | None) -> None:
        """Note a frame of this `time`, taken `now` after `transit` seconds on its way, if that is known."""
        previous, elapsed, before = self._time, now - self._taken, self.age
        self._time, self._taken = time, now
        if previous is None or time <= previous:
            self.age = transit or 0.0
            return
        step = time - previous
        if transit is not None:
            self.age = transit
        elif self.replay or before + elapsed <= step:
            self.age = 0.0
        else:
            self.age = max(before + elapsed - step - _FORGIVEN * min(elapsed, _LONGEST_STEP / 2), 0.0)
        between = elapsed - (self.age - before) if transit is not None or not self.age else step  # their sendings
        if step > _LONGEST_STEP or between > _LONGEST_STEP:
            step, between = min(step, _LONGEST_STEP), min(between, _LONGEST_STEP)
        self._lead = _MEMORY * self._lead + step - _LIVE_SPEED * between
        self.replay = self._lead > _REPLAY_LEAD
