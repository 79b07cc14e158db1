"""Compiled recognition of taught activities. classifier.py learns the arrays that these kernels use.

A body's *history* is three averages of its cumulative relevances, over a short, a middle and a long time, and how much
each has been varying.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...compiling import F32, F64, Record, allocating_kernel, inlined, kernel
from ...postures.kernels import GAP_SECONDS
from ...postures.smoothing import FORGET_UNSEEN, TICK, approach
from .byte_matrix import ByteMatrix, product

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
    basis: ByteMatrix
    metric: ByteMatrix
    descriptors: ByteMatrix
    lengths: F32  # of the descriptors, squared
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
    missing = 0
    for i in range(len(cumulative)):
        old, unseen = memory[VARYING, i], math.isnan(cumulative[i])
        new, longer = np.float32(1.5) * abs(cumulative[i] - memory[MIDDLE, i]), memory[UNSEEN, i] + np.float32(dt)
        memory[VARYING, i] = old if unseen else new if math.isnan(old) else old + rate * (new - old)
        memory[UNSEEN, i] = longer if unseen else np.float32(0)
        missing += unseen
    for i in range(len(cumulative) if missing else 0):
        if not memory[UNSEEN, i] <= FORGET_UNSEEN:
            memory[SHORT, i] = memory[MIDDLE, i] = memory[LONG, i] = memory[VARYING, i] = np.nan


@allocating_kernel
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


@inlined
def _decay(x: np.float32) -> np.float32:
    """exp(-x) for x >= 0, to float32's precision, in a form that is vectorised."""
    halvings = min(x * np.float32(1 / math.log(2)), np.float32(100))
    whole = np.rint(halvings)
    rest, series = (whole - halvings) * np.float32(math.log(2)), np.float32(1)
    for n in range(6, 0, -1):
        series = np.float32(1) + series * rest * np.float32(1 / n)
    return series * np.int32(127 - np.int32(whole) << 23).view(np.float32)


@inlined
def _centre(rbf: RbfClassifier, given: F32, inputs: F32) -> None:
    unseen = 0
    for i in range(len(given)):
        offset = (given[i] - rbf.centre[i]) * rbf.gains[i]
        inputs[i] = np.float32(0) if math.isnan(offset) else offset
        unseen += math.isnan(given[i])
    inputs[-1] = HIDDEN * unseen / len(given) - rbf.centre[-1]


@inlined
def _choose(rbf: RbfClassifier, own: np.float32, products: F32, nearness: F32, leader: int) -> tuple[int, float, float]:
    """The best group, its score, and the squared distance to its nearest descriptor, from `products` with each."""
    for k in range(len(nearness)):
        products[k] = squared = max(own + rbf.lengths[k] - np.float32(2) * products[k], np.float32(0))
        nearness[k] = _decay(squared * np.float32(1 / rbf.width))
    best, most, best_score = 0, -np.inf, 0.0
    for group in range(len(rbf.coefficients)):
        score = _dot(rbf.coefficients[group], nearness)
        if score + STAY_MARGIN * (group == leader) > most:
            best, most, best_score = group, score + STAY_MARGIN * (group == leader), score
    nearest = far = np.float32(np.inf).view(np.int32)
    bits = products.view(np.int32)  # integers in the order of the floats, whose own minimum is not vectorised
    for k in range(len(nearness)):
        own_bits = bits[k]
        nearest = min(nearest, own_bits if rbf.owners[k] == best else far)
    return best, float(best_score), float(np.int32(nearest).view(np.float32))


@allocating_kernel
def predict(rbf: RbfClassifier, given: F32, leader: int) -> tuple[int, float]:
    """The group with the best score for one input, and the distance to it in thresholds. `leader` may be -1."""
    inputs, nearness = np.empty(len(given) + 1, np.float32), np.empty(len(rbf.owners), np.float32)
    _centre(rbf, given, inputs)
    inside = product(rbf.basis, inputs)
    placed = product(rbf.metric, inside)
    best, score, nearest = _choose(rbf, _dot(placed, placed), product(rbf.descriptors, placed), nearness, leader)
    outside = max(_dot(inputs, inputs) - _dot(inside, inside), 0)
    return best, math.hypot(math.sqrt(nearest + outside) / rbf.radius, rbf.doubt * max(1 - score, 0.0))


@kernel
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
