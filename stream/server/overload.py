"""Shares the service's time among its sensors when frames come faster than they can be recognized.

Every sensor then gets the same ration of time. One that needs less loses nothing, and the others are thinned evenly.
A person's episodes cost the same at any rate, so where half the frames are still too many, some sensors are suspended.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

MAX_BEHIND = 0.5  # seconds that frames may wait before any is shed
PERIOD = 0.4  # seconds between two looks at the sensors
_STILL_BEHIND = 0.1  # seconds of waiting at which a ration that is in force is too large
_CATCHING_UP = 0.25  # seconds that a sensor makes up in each second, if it needs no help
_FLOOD = 1000.0  # frames a second. A sensor that is read so fast and stays behind has a slow clock.
_CUT, _CREEP = 0.85, 0.006  # by which the budget is multiplied when it is too large, and by which it otherwise grows
_STRIDE, _PROMPT = 0.015, 0.02  # it grows by this much while no frame waits for so many seconds
_LEAST_BUDGET = 0.25  # so that a sensor that stays behind whatever is done cannot starve the others
_SPARE = 0.1  # of the service's time. While more is idle, the budget grows quickly.
_AT_LEAST_EVERY = 1.0  # seconds, so that a sensor's bodies are not lost
_OUTLIER = 3.0  # times the usual cost, beyond which a frame was probably interrupted by another thread
_FULL_RATE = 30.0  # frames a second, of which more add nothing
# Shares of a sensor's full rate. The gaps between them keep a sensor from being suspended and resumed by turns.
_TOO_THIN, _AFTER_SUSPENDING, _AFTER_RESUMING = 0.5, 0.65, 0.9


@dataclass(slots=True)
class Demand:
    """What one sensor asks of the service, how far it is `behind`, and the share of its frames to `keep`.

    Clocks are never compared, so we compare steps: a sensor falls behind by what ours gains on its own. A fast replay
    is ahead of its clock, so it only waits, and gets the same answers at any speed.
    """

    behind: float = 0.0
    keep: float = 1.0
    suspended: bool = False  # then it keeps none
    replay: bool = False
    cost: float = 0.0  # seconds for its usual frame
    was_behind: float = 0.0  # as this period began
    read: int = 0  # frames in this period,
    played: float = 0.0  # the seconds of its own clock that they stand for,
    spent: float = 0.0  # and the seconds of ours that they took
    need: float = 0.0  # the share of our time that all its frames would take, by the last period,
    full: float = 0.0  # and those up to the full rate
    _time: float = math.inf
    _taken: float = 0.0
    _credit: float = 0.0  # frames that it may have
    _served: float = 0.0  # the time of the last that was recognized

    def sheds(self, time: float, now: float, clear: float) -> bool:
        """Whether to drop a frame of this `time`, taken `now`. It cannot have come before `clear`."""
        step = time - self._time if time > self._time else 0.0
        behind = self.behind + (now - self._taken) - step
        self.behind = 0.0 if behind < 0 else behind if behind < now - clear else now - clear
        self._time, self._taken = time, now
        self.read += 1
        self.played += step if step < _AT_LEAST_EVERY else 0.0
        if self.suspended:
            return True
        if self.keep < 1:
            self._credit += self.keep
            if self._credit < 1 and abs(time - self._served) < _AT_LEAST_EVERY:
                return True
            self._credit = max(self._credit - 1, 0.0)
        self._served = time
        return False

    def charge(self, seconds: float) -> None:
        """A frame was recognized in so many seconds."""
        self.spent += seconds
        self.cost += 0.1 * (min(seconds, _OUTLIER * self.cost) - self.cost) if self.cost else seconds


class Rationing:
    """Nothing is shed until some sensor stays behind. After a pause of the service's own, they all catch up quickly."""

    def __init__(self, now: float) -> None:
        self._began, self._idle, self._was_late, self._in_force = now, 0.0, False, False
        self._budget = 1.0  # the share of the service's time that all frames together may take

    def adjust(self, demands: Iterable[Demand], now: float, idle: float) -> None:
        """End a period, if it is over. `idle` counts all the seconds for which the service has had nothing to do."""
        if (seconds := now - self._began) < PERIOD:
            return
        heard, spare = [each for each in demands if each.read], (idle - self._idle) / seconds
        late = self._falls_behind(heard, seconds)
        if cut := late and self._was_late:
            possible = sum(each.spent for each in heard) / seconds + spare
            self._budget = max(_CUT * min(self._budget, possible), _LEAST_BUDGET)
        elif not late:
            step = _STRIDE if all(each.behind < _PROMPT for each in heard) else _CREEP
            self._budget = min(self._budget + step + max(spare - _SPARE, 0.0) / 2, 1.0)
        self._share_out(heard, seconds, self._budget if cut or self._in_force else math.inf)
        settling = cut and any(each.suspended for each in heard)  # ending their episodes takes time of its own
        self._began, self._idle, self._was_late = now, idle, late and not settling
        for each in heard:
            each.read, each.played, each.spent, each.was_behind = 0, 0.0, 0.0, each.behind

    def _falls_behind(self, heard: list[Demand], seconds: float) -> bool:
        longest = max((each.cost for each in heard), default=0.0)  # for one frame, everybody must wait
        limit, gain = (_STILL_BEHIND + longest, 0.0) if self._in_force else (MAX_BEHIND, _CATCHING_UP * seconds)
        return any(each.behind > max(limit, each.was_behind - gain) and each.read < _FLOOD * seconds for each in heard)

    def _share_out(self, heard: list[Demand], seconds: float, budget: float) -> None:
        for each in heard:
            rate = 0.0 if each.replay and each.behind < _STILL_BEHIND else each.read / (each.played or seconds)
            each.need, each.full = each.cost * rate, each.cost * min(rate, _FULL_RATE)
        _suspend_or_resume(heard, budget)
        ration = _level([each.need for each in heard if not each.suspended], budget)
        self._in_force = ration < math.inf or any(each.suspended for each in heard)
        for each in heard:
            each.keep = ration / each.need if each.need > ration else 1.0


def _suspend_or_resume(heard: list[Demand], budget: float) -> None:
    """The costliest are suspended first. One that is too costly by itself is thinned, so that somebody is served."""
    served = [each for each in heard if not each.suspended]
    ration = _level([each.need for each in served], budget)
    starved = [each for each in served if ration < _TOO_THIN * each.full]
    starved = starved if len(starved) > 1 else []
    waiting = sorted(starved + [each for each in heard if each.suspended], key=lambda each: (each.suspended, each.full))
    for each in starved:
        each.suspended = True
    others = [each.need for each in served if not each.suspended]

    def starves(last: int) -> bool:
        share = _AFTER_SUSPENDING if last < len(starved) else _AFTER_RESUMING
        return _level(others + [each.need for each in waiting[: last + 1]], budget) < share * waiting[last].full

    at_least = int(bool(starved) or ration == math.inf)
    for each in waiting[: bisect_left(range(len(waiting)), True, at_least, key=starves)]:
        each.suspended = False


def _level(needs: list[float], budget: float) -> float:
    """The level at which to cut off the largest needs, so that the sum of all is the budget. Infinite if they fit."""
    for count, need in zip(range(len(needs), 0, -1), sorted(needs), strict=True):
        if need * count > budget:
            return budget / count
        budget -= need
    return math.inf
