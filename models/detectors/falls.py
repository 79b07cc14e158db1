"""A fall is a fast descent of shoulders and hips as the trunk goes over, or one during which tracking is lost."""

import math

from ..compiling import Record, inlined
from ..postures.kernels import FrameInfo

STEADY, PLUNGING, FALLEN = range(3)  # a body that is lost while PLUNGING has fallen; one frame of a fall is FALLEN
FALL_LASTS = 2.0  # seconds
# The cosine of the trunk's lean, and the descents of hips and shoulders in metres a second. In a quick squat the
# cosine stays above 0.75; in a bend the hips stay up. The more upright a fall is, the faster the shoulders must be.
PLUNGE_UPRIGHT, PLUNGE_HIPS, PLUNGE_SHOULDERS = 0.85, 0.35, 0.6
FALL_UPRIGHT, FALL_HIPS, FALL_SHOULDERS = 0.6, 0.5, 1.2
LOST_AFTER, PLUNGE_LASTS = 0.15, 0.5  # seconds for which the trunk is unseen after a plunge


class FallState(Record):
    fell_at = plunged_at = math.nan


@inlined
def detect(info: FrameInfo, state: FallState) -> int:
    """STEADY, PLUNGING or FALLEN."""
    upright, hips, shoulders = info.upright, info.hips_descent, info.shoulders_descent
    if info.glitch or abs(info.time - state.fell_at) <= FALL_LASTS:
        return STEADY
    if not math.isnan(upright):
        plunging = upright < PLUNGE_UPRIGHT and hips > PLUNGE_HIPS and shoulders > PLUNGE_SHOULDERS
        state.plunged_at = info.time if plunging else math.nan
    falling = upright < FALL_UPRIGHT and hips > FALL_HIPS and shoulders > FALL_SHOULDERS + max(upright, 0.0)
    if falling or LOST_AFTER < info.time - state.plunged_at < PLUNGE_LASTS:
        state.fell_at, state.plunged_at = info.time, math.nan
        return FALLEN
    return PLUNGING if info.time - state.plunged_at < PLUNGE_LASTS else STEADY
