"""Works out the unit of a file's clock from its first times."""

import statistics
from itertools import pairwise

from ..skeleton import InputError
from .reader import Reading

_RATES = 4.0, 250.0  # frames a second, within which a clock's unit is inferred
_TICKS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "100 ns ticks": 1e7, "nanoseconds": 1e9}
_GIVE_RATE = "give the rate with --fps, or a column's unit in its name, as in 'time (ms)'"
_STOPPED = 12  # frames of one time


def ticks(read: list[float | None], reading: Reading, fps: float | None) -> tuple[float | None, list[str]]:
    """The units of time in a second, and any notices. None means that even times at `fps` replace the file's."""
    times = [float(index if time is None else time) for index, time in enumerate(read)]
    steps = [later - earlier for earlier, later in pairwise(times) if later > earlier]
    step = statistics.median(steps) if steps else 0.0
    whole = all(time.is_integer() for time in times)
    counts = whole and 0 < step <= 3 and len(times) < 2 * (len(steps) + 1)  # as a clock of whole seconds would not
    if reading.clock == "frames" or read[0] is None or (reading.clock == "unknown" and counts):
        if rate := fps or reading.fps or reading.layout.fps or (len(times) == 1):
            return float(rate), []
        raise InputError("the file has no times, and every speed depends on them; give its frames a second with --fps")
    if fps:
        return None, []
    if not steps and len(times) >= _STOPPED:
        raise InputError(f"time: expected it to advance, got {times[0]:g} throughout; give the rate with --fps")
    if not steps:
        return 1.0, []
    if reading.clock == "unknown":
        return _inferred_rate(step * len(steps) / (len(times) - 1)), []
    if len(steps) >= 4 and not 1e-3 <= step < 4:
        raise InputError(f"time: expected seconds, got frames {step:,.6g} apart; {_GIVE_RATE}")
    return 1.0, ["frames are whole seconds apart; if time counts frames, give --fps"] * (counts and len(steps) >= 4)


def _inferred_rate(step: float) -> float:
    for rate in _TICKS.values():
        if _RATES[0] <= rate / step <= _RATES[1]:
            return rate
    if 1 / _RATES[0] < step < 4:
        return 1.0
    raise InputError(f"time: expected one of {', '.join(_TICKS)}, got frames {step:,.6g} apart; {_GIVE_RATE}")
