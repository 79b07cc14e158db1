"""A fall is a fast descent of shoulders and hips as the trunk goes over, or one during which tracking is lost.

Someone who has fallen is *down* until their shoulders have regained most of their height.
"""

import math

from ..compiling import Record, inlined
from ..postures.kernels import LEFT_SHOULDER, RIGHT_SHOULDER, FrameInfo, Y

STEADY, PLUNGING, FALLEN = range(3)  # a body that is lost while PLUNGING has fallen; one frame of a fall is FALLEN
FALL_LASTS = 2.0  # seconds
# The cosine of the trunk's lean, and the descents of hips and shoulders in metres a second. In a quick squat the
# cosine stays above 0.75; in a bend the hips stay up. The more upright a fall is, the faster the shoulders must be.
PLUNGE_UPRIGHT, PLUNGE_HIPS, PLUNGE_SHOULDERS = 0.85, 0.35, 0.6
FALL_UPRIGHT, FALL_HIPS, FALL_SHOULDERS = 0.6, 0.5, 1.2
LOST_AFTER, PLUNGE_LASTS = 0.15, 0.5  # seconds for which the trunk is unseen after a plunge
# Someone who was upright before a gap in tracking and lies after it has fallen, if their shoulders dropped so far.
SHORTEST_GAP, GAP_DROP = 0.3, 0.5  # seconds and metres
SETTLING = 0.1  # metres a second at which the height from which someone might fall follows their shoulders down
REGAINED = 0.65  # of the height that was lost


class FallState(Record):
    fell_at = plunged_at = seen_at = math.nan
    upright = height = math.nan  # of the trunk and the shoulders, when they were last seen
    highest = lowest = math.nan  # of the shoulders, before a fall and since
    down = False


@inlined
def _follow_height(info: FrameInfo, state: FallState) -> bool:
    """Returns whether the body has gone down unseen."""
    height, gap = (info.joints[LEFT_SHOULDER, Y] + info.joints[RIGHT_SHOULDER, Y]) / 2, info.time - state.seen_at
    if math.isnan(info.upright):
        return False
    dropped = gap > SHORTEST_GAP and state.height - height > GAP_DROP * max(gap, 1.0)
    unseen = dropped and state.upright > PLUNGE_UPRIGHT and info.upright < FALL_UPRIGHT / 2
    if state.down:
        state.lowest = min(state.lowest, height)
        risen = height - state.lowest > REGAINED * (state.highest - state.lowest)
        state.down = not (risen and info.upright > FALL_UPRIGHT)
    else:
        settled = state.highest - SETTLING * gap
        state.highest, state.lowest = settled if settled > height else height, height
    state.seen_at, state.upright, state.height = info.time, info.upright, height
    return unseen


@inlined
def detect(info: FrameInfo, state: FallState) -> int:
    """STEADY, PLUNGING or FALLEN."""
    if info.glitch:
        return STEADY
    upright, hips, shoulders = info.upright, info.hips_descent, info.shoulders_descent
    unseen = _follow_height(info, state)
    if abs(info.time - state.fell_at) <= FALL_LASTS:
        return STEADY
    if not math.isnan(upright):
        plunging = upright < PLUNGE_UPRIGHT and hips > PLUNGE_HIPS and shoulders > PLUNGE_SHOULDERS
        state.plunged_at = info.time if plunging else math.nan
    falling = upright < FALL_UPRIGHT and hips > FALL_HIPS and shoulders > FALL_SHOULDERS + max(upright, 0.0)
    if falling or unseen or LOST_AFTER < info.time - state.plunged_at < PLUNGE_LASTS:
        state.fell_at, state.plunged_at, state.down = info.time, math.nan, True
        return FALLEN
    return PLUNGING if info.time - state.plunged_at < PLUNGE_LASTS else STEADY
