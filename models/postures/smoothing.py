"""Recent averages of features. A body's *smoothed features* are a quick and a slow one of its cumulative relevances."""

import math

import numpy as np

from ..compiling import F32, F64, allocating_kernel, inlined

QUICK_SECONDS, SLOW_SECONDS = 0.07, 0.9
FEWEST_SEEN = 0.33  # of the cuts; one arm with both shoulders is just enough
FORGET_UNSEEN = 0.3  # seconds after which an average forgets what is not seen
TICK = 0.06  # seconds between looks at the averages, so that neither cost nor result grows with the frame rate


@inlined
def approach(average: F32, target: F32, rate: float) -> None:
    """Move an average toward a target. What the target lacks is left alone, and what the average lacks is taken."""
    step = np.float32(rate)
    for i in range(len(average)):
        old, new = average[i], target[i]
        moved = old + step * (new - old)
        average[i] = old if math.isnan(new) else new if math.isnan(old) else moved


@inlined
def smooth(cumulative: F32, dt: float, smoothed: F32, unseen_seconds: F32) -> bool:
    """Bring smoothed features up to date. Returns whether enough of the body is seen in this frame to label it."""
    size, missing = len(cumulative), 0
    approach(smoothed[:size], cumulative, 1 - math.exp(-dt / QUICK_SECONDS))
    approach(smoothed[size:], cumulative, 1 - math.exp(-dt / SLOW_SECONDS))
    for i in range(size):
        unseen_seconds[i] = unseen_seconds[i] + np.float32(dt) if math.isnan(cumulative[i]) else np.float32(0)
        missing += math.isnan(cumulative[i])
    if missing:
        for i in range(size):
            if unseen_seconds[i] > FORGET_UNSEEN:
                smoothed[i] = smoothed[size + i] = np.nan
    return size - missing >= FEWEST_SEEN * size


@allocating_kernel
def smoothed_features(times: F64, cumulative: F32) -> F32:
    """Those at each frame of a recording; NaN where too little is seen."""
    out = np.full((len(times), 2 * cumulative.shape[1]), np.nan, np.float32)
    smoothed, unseen_seconds = np.full(out.shape[1], np.nan, np.float32), np.zeros(cumulative.shape[1], np.float32)
    for n in range(len(times)):
        if smooth(cumulative[n], times[n] - times[max(n - 1, 0)], smoothed, unseen_seconds):
            for i in range(len(smoothed)):
                out[n, i] = smoothed[i]
    return out
