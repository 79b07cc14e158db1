"""Compiled recognition of taught activities. lesson.py learns the arrays that these kernels use.

A body's *history* is three averages of its feature shares, over a short, a middle and a long time, and how much each
share has been varying.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiling import inlined, kernel
from ..postures.kernels import GAP_SECONDS, GLITCH, TAUGHT_DISTANCE, TAUGHT_SLOT

F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
Ints = NDArray[np.int64]

AVERAGES = (0.06, 0.35, 1.5)  # seconds
VARYING = 0.7
BLOCKS = 4  # of a history; the row after them in `memory` is how long each share has been unseen
FORGET_UNSEEN = 0.3
TICK = 0.06
LOYALTY = 0.015  # the vote by which another group must beat the leader
HIDDEN = 8.0  # the length of the one extra input, which is the share of inputs that are unseen

# A body's `state` between frames, and a voter's `scales`.
CLOCK, VOTED, LEADER, DISTANCE, EDITION = range(5)
WIDTH, RADIUS, DOUBT = range(3)


@inlined
def _remember(shares: F32, dt: float, memory: F32) -> None:
    for row in range(3):
        rate = np.float32(1 - math.exp(-dt / AVERAGES[row]))
        for i in range(len(shares)):
            old, new = memory[row, i], shares[i]
            moved = old + rate * (new - old)
            memory[row, i] = old if math.isnan(new) else new if math.isnan(old) else moved
    rate = np.float32(1 - math.exp(-dt / VARYING))
    for i in range(len(shares)):
        if math.isnan(shares[i]):
            memory[BLOCKS, i] += np.float32(dt)
            if not memory[BLOCKS, i] <= FORGET_UNSEEN:
                memory[0, i] = memory[1, i] = memory[2, i] = memory[3, i] = np.nan
        else:
            old, new = memory[3, i], np.float32(1.5) * abs(shares[i] - memory[1, i])
            memory[3, i], memory[BLOCKS, i] = new if math.isnan(old) else old + rate * (new - old), 0


@kernel
def histories(times: F64, shares: F32, wanted: NDArray[np.bool_]) -> F32:
    """The history at each wanted frame of a recording. It starts afresh after a gap."""
    size, done = shares.shape[1], 0
    memory, out = np.empty((BLOCKS + 1, size), np.float32), np.empty((wanted.sum(), BLOCKS * size), np.float32)
    for n in range(len(times)):
        dt = times[n] - times[n - 1] if n else np.inf
        if dt > GAP_SECONDS:
            memory[:] = np.nan
        _remember(shares[n], dt, memory)
        if wanted[n]:
            for i, value in enumerate(memory[:BLOCKS].flat):
                out[done, i] = value
            done += 1
    return out


@inlined
def _dot(a: F32, b: F32) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def poll(
    given: F32, leader: int, centre: F32, gains: F32, basis: F32, metric: F32, descriptors: F32, owners: Ints,
    ballots: F32, scales: F64,
) -> tuple[int, float]:  # fmt: skip
    """The group with most votes for one input, and the distance to it in thresholds. See `lesson.Voter`."""
    inputs, unseen = np.empty(len(given) + 1, np.float32), 0
    for i in range(len(given)):
        offset = (given[i] - centre[i]) * gains[i]
        inputs[i] = np.float32(0) if math.isnan(offset) else offset
        unseen += math.isnan(given[i])
    inputs[-1] = HIDDEN * unseen / len(given) - centre[-1]
    inside, placed = np.empty(len(basis), np.float32), np.empty(len(metric), np.float32)
    for k in range(len(basis)):
        inside[k] = _dot(basis[k], inputs)
    for k in range(len(metric)):
        placed[k] = _dot(metric[k], inside)
    outside = max(_dot(inputs, inputs) - _dot(inside, inside), 0)
    nearness, nearest = np.empty(len(descriptors), np.float32), np.full(len(ballots) + 1, np.inf)
    for k in range(len(descriptors)):
        squared = np.float32(0)
        for i in range(len(placed)):
            squared += (placed[i] - descriptors[k, i]) * (placed[i] - descriptors[k, i])
        nearest[owners[k]] = min(nearest[owners[k]], squared)
        nearness[k] = math.exp(-squared / np.float32(scales[WIDTH]))
    best, most, votes = 0, -np.inf, 0.0
    for group in range(len(ballots)):
        vote = _dot(ballots[group], nearness)
        if vote + LOYALTY * (group == leader) > most:
            best, most, votes = group, vote + LOYALTY * (group == leader), vote
    far = math.sqrt(nearest[best] + outside) / scales[RADIUS]
    return best, math.hypot(far, scales[DOUBT] * max(1 - votes, 0.0))


@kernel
def follow(
    edition: int, slots: Ints, centre: F32, gains: F32, basis: F32, metric: F32, descriptors: F32, owners: Ints,
    ballots: F32, scales: F64, memory: F32, state: F64, times: F64, shares: F32, notes: F64,
) -> None:  # fmt: skip
    """Note, for one body's next frames, the slot of the leading taught activity and the distance to it."""
    if state[EDITION] != edition:
        state[EDITION], state[VOTED], state[LEADER] = edition, -np.inf, -1
    for n in range(len(times)):
        if not notes[n, GLITCH]:
            _remember(shares[n], max(times[n] - state[CLOCK], 0.0), memory)
            state[CLOCK] = max(times[n], state[CLOCK])
            if state[CLOCK] - state[VOTED] >= TICK:
                history, leader = memory[:BLOCKS].reshape(-1), int(state[LEADER])
                state[LEADER], state[DISTANCE] = poll(
                    history, leader, centre, gains, basis, metric, descriptors, owners, ballots, scales
                )
                state[VOTED] = state[CLOCK]
            notes[n, TAUGHT_SLOT], notes[n, TAUGHT_DISTANCE] = slots[int(state[LEADER])], state[DISTANCE]
