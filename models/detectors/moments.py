"""A moment of a body, in the forms in which normality.py compares it with thousands of exemplars.

Most exemplars are ruled out by their *sketch*, which has the weighted mean of each measure's features. Means differ by
no more than their features do. Of a left and a right one, the greater comes first, so a mirror image has the same.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiling import F32, Record, inlined
from ..lanes import LANES, integer_dot, lanes, put, roots
from ..postures.measures import UP, Measure
from ..postures.vocabulary import VOCABULARY

CAPACITY = 2048  # exemplars, of which half may come from what a person taught
CUTS = VOCABULARY.size  # a user's own features come after these, and are left out
SIZE = 2 * CUTS
AS_SEEN, MIRRORED = range(2)
FULL = 255  # an exemplar's byte for a relevance of 1
SKETCH = 40  # measures in a sketch. The lighter ones would cost more to compare than they rule out.


def _weight(measure: Measure, slow: bool) -> float:
    """Where the limbs are tells most. How fast they move differs from one time to the next, but travel does not."""
    if measure.of_whole_body:
        return 12.0 if slow else 18.0
    if measure.motion:
        usual = 1.35 if measure.part == "trunk" else 0.45
        return usual * (3.0 if slow else 1.5)
    if measure.part == "arms":
        usual = 2.5 if measure.axis == UP else 1.7 if measure.region == "elbows" else 0.7
        return usual * (0.7 if slow else 1.5)
    return 1.6 if measure.name.endswith(("knee forward", "foot out")) else 0.65


WEIGHTS = np.concatenate(
    [VOCABULARY.per_cut(_weight(group.measure, slow) for group in VOCABULARY.groups) for slow in (False, True)]
).astype(np.float32) / np.float32(FULL * FULL)

_IDLE = VOCABULARY.idle().astype(np.float32)
_SOURCES, _TURNED = VOCABULARY.mirror()
_SOURCES = _SOURCES.astype(np.uint32)
_ENDS = np.bincount(VOCABULARY.group_of_cut).cumsum().astype(np.uint32)  # of each measure's cuts
_MEASURE = np.tile(VOCABULARY.group_of_cut, 2)  # of each feature
_MASSES = np.bincount(_MEASURE, WEIGHTS).astype(np.float32)  # of each measure
_SHARES = WEIGHTS / _MASSES[_MEASURE]  # of each feature in its measure's mean
# The measures of a sketch, those that take their places in a mirror image, and whether those count from the other end.
_SKETCHED = np.argsort(-_MASSES, kind="stable")[:SKETCH]
_LAST = _ENDS[_SKETCHED] - 1
_TWINS, _TWINS_TURNED = _MEASURE[_SOURCES[_LAST]], _TURNED[_LAST]
_ROOTS = np.sqrt(_MASSES[_SKETCHED])
_ROUNDING = math.hypot(*_ROOTS)  # the most by which a sketch is moved when it and its features become bytes
_UNIT = np.float32(FULL * WEIGHTS.max() / 32_000)  # so that a factor fits in 16 bits
_SQUARES = _UNIT * _UNIT / WEIGHTS  # what a factor's square adds to a norm


class Moment(Record, alignment=32):
    """Smoothed features as an exemplar's bytes, as seen and mirrored. What is unseen is idle, and has no weight."""

    values = weights = np.zeros((2, SIZE), np.float32)
    factors = np.zeros((2, SIZE), np.int16)  # the values times WEIGHTS, in _UNITs
    norms = np.zeros(2)  # the weighted sums of squares of what those stand for; NaN if anything is unseen
    means = np.zeros(len(VOCABULARY.groups), np.float32)  # of each measure
    sketch = scales = np.zeros(SKETCH, np.float32)  # the second are the roots of its weights, or 0 if unseen
    change, mirror_penalty = 0.0, 1.0
    bounds = np.zeros(CAPACITY, np.float32)  # no more than the squared distance to each exemplar, on either side


@inlined
def _fill(cumulative: F32, averages: F32, own_weights: F32, moment: Moment) -> None:
    values, weights, penalty = moment.values, moment.weights, np.float32(moment.mirror_penalty)
    full, change = np.float32(FULL), np.float32(0)
    for half in range(2):
        for cut in range(CUTS):
            value, i = averages[half, cut] + np.float32(0) * cumulative[cut], half * CUTS + cut
            averages[half, cut], idle, weight = value, _IDLE[cut], own_weights[i]
            values[AS_SEEN, i] = full * (idle if math.isnan(value) else value)
            weights[AS_SEEN, i] = np.float32(0) if math.isnan(value) else weight
    for cut in range(CUTS):
        change += (values[AS_SEEN, cut] - values[AS_SEEN, CUTS + cut]) ** 2
    moment.change = change / FULL**2
    for cut in range(CUTS):
        for start in (0, CUTS):
            value = values[AS_SEEN, start + _SOURCES[cut]]
            values[MIRRORED, start + cut] = full - value if _TURNED[cut] else value
            weights[MIRRORED, start + cut] = weights[AS_SEEN, start + _SOURCES[cut]] * penalty


@inlined
def _round(moment: Moment) -> None:
    for side in range(2):
        norm = np.float32(0)
        for i in range(SIZE):
            factor = np.rint(WEIGHTS[i] * moment.values[side, i] * (np.float32(1) / _UNIT))
            moment.factors[side, i], square = factor, factor * factor * _SQUARES[i]
            norm += square if moment.weights[side, i] > 0 else np.float32(np.nan)
        moment.norms[side] = norm


@inlined
def _sketch(moment: Moment) -> None:
    values, means, first = moment.values[AS_SEEN], moment.means, np.uint32(0)
    for measure, end in enumerate(_ENDS):
        mean = np.float32(0)
        for cut in range(first, end):
            mean += _SHARES[cut] * values[cut] + _SHARES[CUTS + cut] * values[CUTS + cut]
        means[measure], first = mean, end
    for i in range(SKETCH):
        own, twin = means[_SKETCHED[i]], means[_TWINS[i]]
        other = np.float32(FULL) - twin if _TWINS_TURNED[i] else twin
        moment.sketch[i] = max(own, other) if _SKETCHED[i] <= _TWINS[i] else min(own, other)
        seen = min(moment.weights[AS_SEEN, _LAST[i]], moment.weights[MIRRORED, _LAST[i]]) > 0
        moment.scales[i] = _ROOTS[i] * seen


@inlined
def take(cumulative: F32, averages: F32, weights: F32, mirror_penalty: float, moment: Moment) -> None:
    """Make a moment of a body's quick and slow averages, which forget what this frame does not show."""
    moment.mirror_penalty = mirror_penalty
    _fill(cumulative, averages, weights, moment)
    _round(moment)
    _sketch(moment)


def sketches_of(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Those of many exemplars, as `_sketch` makes one."""
    means = np.add.reduceat((values * _SHARES).reshape(-1, 2, CUTS).sum(axis=1), [0, *_ENDS[:-1]], axis=1)
    own, other = means[:, _SKETCHED], np.where(_TWINS_TURNED, FULL - means[:, _TWINS], means[:, _TWINS])
    return np.where(_SKETCHED <= _TWINS, np.maximum(own, other), np.minimum(own, other)).round().astype(np.uint8)


@inlined
def bound(moment: Moment, sketches: NDArray[np.uint8], block: int) -> None:
    """Fill in the bounds of one block of exemplars."""
    total = lanes(0)
    for i in range(SKETCH):
        apart = moment.scales[i] * lanes(sketches[block, i]) - moment.scales[i] * moment.sketch[i]
        total += apart * apart
    least = roots(total) - _ROUNDING
    put(moment.bounds[block * LANES :], least * abs(least))


@inlined
def squared_distances(moment: Moment, values: NDArray[np.uint8], norm: float) -> tuple[float, float]:
    """To an exemplar, as seen and mirrored. If all is seen, they follow from norms."""
    if not math.isnan(moment.norms[AS_SEEN]):
        as_seen = moment.norms[AS_SEEN] + norm - 2 * _UNIT * integer_dot(values, moment.factors[AS_SEEN])
        turned = moment.norms[MIRRORED] + norm - 2 * _UNIT * integer_dot(values, moment.factors[MIRRORED])
        return max(as_seen, 0.0), max(turned, 0.0) * moment.mirror_penalty
    own = mirrored = np.float32(0)
    for i in range(SIZE):
        value = np.float32(values[i])
        apart, crossed = moment.values[AS_SEEN, i] - value, moment.values[MIRRORED, i] - value
        own += moment.weights[AS_SEEN, i] * apart * apart
        mirrored += moment.weights[MIRRORED, i] * crossed * crossed
    return float(own), float(mirrored)
