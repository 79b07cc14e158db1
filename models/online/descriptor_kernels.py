"""Compiled descriptors, and the distance to them. NaN means unseen, and drops out of a distance.

A body's *moment* is two recent averages of its feature shares, a quick one and a slow one. A cluster holds the mean of
its moments (descriptor 0) and a descriptor for each phase of its activity.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiling import inlined, kernel

F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
Roles = NDArray[np.int8]
Record = Any  # one element of a structured array

MAX_PHASES = 12
CONTENDERS = 6  # only the clusters with the nearest means have their phases compared
FEWEST_SEEN = 0.33  # of the shares; one arm with both shoulders is just enough
FORGET_UNSEEN = 0.3
MEAN_MEMORY = 3600.0  # seconds
USUAL_SECONDS, USUAL_PHASES = 6.0, 5.0
RESERVED = 1e-9  # the mass of a cluster that holds its slot but has no descriptor yet

# A slot's role: it learns from what it is given; or it has a name, and stays as it is; or the lesson speaks for it.
LEARNING, FIXED, TAUGHT = range(3)


@inlined
def squared_distance(a: F32, b: F32, weights: F32) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += weights[i] * (a[i] - b[i]) * (a[i] - b[i])
    if math.isnan(total):
        total = np.float32(0)
        for i in range(len(a)):
            term = weights[i] * (a[i] - b[i]) * (a[i] - b[i])
            total += term if term >= 0 else np.float32(0)
    return float(total)


@inlined
def approach(average: F32, target: F32, rate: float) -> None:
    """Move an average toward a target. What the target lacks is left alone, and what the average lacks is taken."""
    step = np.float32(rate)
    for i in range(len(average)):
        old, new = average[i], target[i]
        moved = old + step * (new - old)
        average[i] = old if math.isnan(new) else new if math.isnan(old) else moved


@inlined
def smooth(shares: F32, dt: float, tuning: Record, now: F32, unseen: F32) -> bool:
    """Bring the moment `now` up to date. Returns whether enough of the body is seen in this frame to judge it."""
    size = len(shares)
    approach(now[:size], shares, 1 - math.exp(-dt / tuning.quick))
    approach(now[size:], shares, 1 - math.exp(-dt / tuning.slow))
    missing = 0
    for i in range(size):
        unseen[i] = unseen[i] + np.float32(dt) if math.isnan(shares[i]) else np.float32(0)
        missing += math.isnan(shares[i])
    if missing:
        for i in range(size):
            if unseen[i] > FORGET_UNSEEN:
                now[i] = now[size + i] = np.nan
    return size - missing >= FEWEST_SEEN * size


@inlined
def nearest_phase(moment: F32, descriptors: F32, masses: F64, weights: F32) -> tuple[int, float, int]:
    """The nearest of one cluster's phases, its squared distance, and the first free row."""
    nearest, least, row = 0, math.inf, 1
    while row <= MAX_PHASES and masses[row] > 0:
        squared = squared_distance(moment, descriptors[row], weights)
        if squared < least:
            nearest, least = row, squared
        row += 1
    return nearest, least, row


@kernel
def nearest_mean(slot: int, descriptors: F32, masses: F64, weights: F32) -> tuple[int, float]:
    """The other slot with the nearest mean (-1 if none has one), and the distance."""
    nearest, least = -1, math.inf
    for k in range(len(masses)):
        if k != slot and masses[k, 1] > 0:
            squared = squared_distance(descriptors[slot, 0], descriptors[k, 0], weights)
            if squared < least:
                nearest, least = k, squared
    return nearest, math.sqrt(least)


@kernel
def absorb(
    moment: F32, seconds: float, radius: float, memory: float, descriptors: F32, masses: F64, weights: F32
) -> None:
    """Teach one cluster a moment: it joins the nearest phase, or starts one if all are over `radius` away."""
    row, squared, free = nearest_phase(moment, descriptors, masses, weights)
    if squared > radius * radius and free <= MAX_PHASES:
        row = free
    for target, horizon in ((0, MEAN_MEMORY), (row, memory)):
        if masses[target] <= RESERVED:
            descriptors[target] = np.nan
        masses[target] += seconds
        approach(descriptors[target], moment, seconds / min(masses[target], horizon + seconds))


@kernel
def measure(
    now: F32, current: int, tuning: Record, descriptors: F32, masses: F64, weights: F32, roles: Roles, out: F64
) -> None:
    """The distance from a moment to each of the first len(out) slots; infinite for an empty or a taught one.

    A cluster with many phases or many seconds is near to more things by chance, so its distance counts for more.
    """
    nearest = np.full(CONTENDERS, np.inf)
    for k in range(len(out)):
        squared = out[k] = (
            squared_distance(now, descriptors[k, 0], weights) if masses[k, 1] > 0 and roles[k] != TAUGHT else np.inf
        )
        for rank in range(CONTENDERS):
            nearest[rank], squared = min(nearest[rank], squared), max(nearest[rank], squared)
    for k in range(len(out)):
        if out[k] < np.inf and (out[k] <= nearest[-1] or k == current):
            _, phase, free = nearest_phase(now, descriptors[k], masses[k], weights)
            age, breadth = (min(masses[k, 0], tuning.grown) + 1) / USUAL_SECONDS, (free - 1) / USUAL_PHASES
            handicap = math.exp(2 * (tuning.age_power * math.log(age) + tuning.breadth_power * math.log(breadth)))
            out[k] = handicap * (phase + tuning.mean_weight * out[k]) / (1 + tuning.mean_weight)
        out[k] = math.sqrt(out[k])


@kernel
def moments_of(times: F64, shares: F32, tunings: NDArray) -> F32:
    """The moment at each frame of a recording; NaN where too little is seen."""
    out = np.full((len(times), 2 * shares.shape[1]), np.nan, np.float32)
    now, unseen = out[0].copy(), np.zeros(shares.shape[1], np.float32)
    for n in range(len(times)):
        if smooth(shares[n], times[n] - times[max(n - 1, 0)], tunings[0], now, unseen):
            for i in range(len(now)):
                out[n, i] = now[i]
    return out
