"""Compiled recognition of taught activities. classifier.py learns the arrays that these kernels use.

A body's *history* is three averages of its cumulative relevances, over a short, a middle and a long time, and how much
each has been varying.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...compiling import F32, F64, Record, inlined, kernel
from ...postures.kernels import GAP_SECONDS
from ...postures.smoothing import FORGET_UNSEEN, TICK, approach

# The rows of a body's memory: the blocks of its history, and then how long each cut has been unseen.
SHORT, MIDDLE, LONG, VARYING, UNSEEN = range(5)
BLOCKS = UNSEEN
SECONDS = (0.06, 0.35, 1.5, 0.7)  # of each block
STAY_MARGIN = 0.015  # the score by which another group must beat the leader
HIDDEN = 8.0  # the length of the one extra input, which is the share of inputs that are unseen


class RbfClassifier(NamedTuple):
    """Tells the group of an input.

    The input less `centre`, times `gains`, is projected on `basis`. `metric` then shrinks the directions in which the
    examples of one group differ. Each of the `descriptors` within about `width` of the result adds its `coefficients`
    to the groups' scores. The distance to the winner grows with that to the nearest descriptor that it owns, in units
    of `radius`, with what the projection left out, and by `doubt` with what its score lacks.
    """

    centre: F32
    gains: F32
    basis: F32
    metric: F32
    descriptors: F32
    owners: NDArray[np.int64]
    coefficients: F32
    width: float
    radius: float
    doubt: float


class TaughtNames(NamedTuple):
    """A classifier, and the slot (or -1) of each of its groups. Each one that is put in use has a new `edition`."""

    classifier: RbfClassifier
    slots: NDArray[np.int64]  # empty while nothing is taught
    edition: int


class TaughtState(Record):
    clock = predicted_at = -math.inf
    edition = leader = slot = -1  # the leading group, and its slot
    distance = math.inf  # to it, in thresholds


@inlined
def _remember(cumulative: F32, dt: float, memory: F32) -> None:
    for row in (SHORT, MIDDLE, LONG):
        approach(memory[row], cumulative, 1 - math.exp(-dt / SECONDS[row]))
    rate = np.float32(1 - math.exp(-dt / SECONDS[VARYING]))
    for i in range(len(cumulative)):
        if math.isnan(cumulative[i]):
            memory[UNSEEN, i] += np.float32(dt)
            if not memory[UNSEEN, i] <= FORGET_UNSEEN:
                memory[SHORT, i] = memory[MIDDLE, i] = memory[LONG, i] = memory[VARYING, i] = np.nan
        else:
            old, new = memory[VARYING, i], np.float32(1.5) * abs(cumulative[i] - memory[MIDDLE, i])
            memory[VARYING, i], memory[UNSEEN, i] = new if math.isnan(old) else old + rate * (new - old), 0


@kernel
def histories(times: F64, cumulative: F32, wanted: NDArray[np.bool_]) -> F32:
    """The history at each wanted frame of a recording. It starts afresh after a gap."""
    size, done = cumulative.shape[1], 0
    memory, out = np.empty((BLOCKS + 1, size), np.float32), np.empty((wanted.sum(), BLOCKS * size), np.float32)
    for n in range(len(times)):
        dt = times[n] - times[n - 1] if n else np.inf
        if dt > GAP_SECONDS:
            memory[:] = np.nan
        _remember(cumulative[n], dt, memory)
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
def predict(rbf: RbfClassifier, given: F32, leader: int) -> tuple[int, float]:
    """The group with the best score for one input, and the distance to it in thresholds. `leader` may be -1."""
    inputs, unseen = np.empty(len(given) + 1, np.float32), 0
    for i in range(len(given)):
        offset = (given[i] - rbf.centre[i]) * rbf.gains[i]
        inputs[i] = np.float32(0) if math.isnan(offset) else offset
        unseen += math.isnan(given[i])
    inputs[-1] = HIDDEN * unseen / len(given) - rbf.centre[-1]
    inside, placed = np.empty(len(rbf.basis), np.float32), np.empty(len(rbf.metric), np.float32)
    for k in range(len(inside)):
        inside[k] = _dot(rbf.basis[k], inputs)
    for k in range(len(placed)):
        placed[k] = _dot(rbf.metric[k], inside)
    outside = max(_dot(inputs, inputs) - _dot(inside, inside), 0)
    nearness, nearest = np.empty(len(rbf.owners), np.float32), np.full(len(rbf.coefficients) + 1, np.inf)
    for k, owner in enumerate(rbf.owners):
        squared = np.float32(0)
        for i in range(len(placed)):
            squared += (placed[i] - rbf.descriptors[k, i]) * (placed[i] - rbf.descriptors[k, i])
        nearest[owner] = min(nearest[owner], squared)
        nearness[k] = math.exp(-squared / np.float32(rbf.width))
    best, most, best_score = 0, -np.inf, 0.0
    for group in range(len(rbf.coefficients)):
        score = _dot(rbf.coefficients[group], nearness)
        if score + STAY_MARGIN * (group == leader) > most:
            best, most, best_score = group, score + STAY_MARGIN * (group == leader), score
    far = math.sqrt(nearest[best] + outside) / rbf.radius
    return best, math.hypot(far, rbf.doubt * max(1 - best_score, 0.0))


@inlined
def detect(time: float, cumulative: F32, names: TaughtNames, memory: F32, state: TaughtState) -> None:
    """Take a frame into a body's history, and once a tick find the leading taught activity."""
    if state.edition != names.edition:
        state.edition, state.predicted_at, state.leader, state.slot = names.edition, -np.inf, -1, -1
    if len(names.slots):
        _remember(cumulative, max(time - state.clock, 0.0), memory)
        state.clock = max(time, state.clock)
        if state.clock - state.predicted_at >= TICK:
            state.leader, state.distance = predict(names.classifier, memory[:BLOCKS].reshape(-1), state.leader)
            state.slot, state.predicted_at = names.slots[state.leader], state.clock
