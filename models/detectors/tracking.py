"""Whether a body is tracked well enough to call what it does unfamiliar. Real bones keep their lengths."""

import math

import numpy as np

from ..compiling import F64, Record, inlined
from ..postures.bones import BONES
from ..postures.points import proportion

SETTLING = 0.4  # seconds of unbroken tracking that it takes, as after someone has entered
SHAKE_SECONDS, MOST_SHAKE = 0.25, 0.14  # the mean change of a bone's length between two frames, as a share of it
BRIEF = 1.5  # seconds of poor tracking that an open alarm outlasts
LONGEST = 2.2  # times the standard length of a bone


class TrackingState(Record):
    lengths, shake = np.full(BONES, np.nan), 0.0
    steady = unreliable = 0.0  # seconds since tracking was last broken, and since it was last reliable


@inlined
def reliable(points: F64, seen: bool, dt: float, state: TrackingState) -> bool:
    """`seen` is false for a frame that is ignored, or that has too little of the body."""
    change, bones = 0.0, 0
    for b in range(BONES):
        length = proportion(points, b)
        seen &= not length > LONGEST
        if not math.isnan(length - state.lengths[b]):
            change, bones = change + abs(length - state.lengths[b]), bones + 1
        state.lengths[b] = length
    if bones:
        state.shake += (1 - math.exp(-dt / SHAKE_SECONDS)) * (min(change / bones, 1.0) - state.shake)
    state.steady = state.steady + dt if seen and state.shake < MOST_SHAKE else 0.0
    state.unreliable = 0.0 if state.steady >= SETTLING else state.unreliable + dt
    return state.steady >= SETTLING
