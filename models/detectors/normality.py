"""How unlike everything that has been seen a body is: the distance to the nearest of many exemplars.

An exemplar is a moment's smoothed features, kept because no other was near it. Distances count for less near an
exemplar that lies far from all others, since the next time will differ by about as much. docs/method.md has more.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import F32, F64, Record, Records, inlined, kernel
from ..postures.measures import UP, Measure
from ..postures.smoothing import FEWEST_SEEN, FORGET_UNSEEN, approach
from ..postures.vocabulary import VOCABULARY
from .anomalies import Calibration

CAPACITY = 2048  # exemplars, of which half may come from what a person taught
CUTS = VOCABULARY.size  # a user's own features come after these, and are left out
SIZE = 2 * CUTS
AS_SEEN, MIRRORED = range(2)
NOT_LEARNED, WATCHED, EXAMPLE, CALLED_NORMAL = range(4)  # where an exemplar came from
FULL = 255  # an exemplar's byte for a relevance of 1

QUICK_SECONDS, SLOW_SECONDS, TICK = 0.12, 0.7, 0.06  # of the two averages, and between two looks at them
LEAST_WATCHED = 20.0  # seconds, before which nothing is judged
YOUNG = 10.0  # seconds for which what has just been learned does not count as normal, so that it raises its alarm
ELSEWHEN = 1.5  # seconds between two exemplars that belong to different occasions
ORDINARY = 0.7  # a novelty below this is not worth searching for a nearer exemplar
SPREAD_MEMORY = 3600.0
SKETCH = 32  # sums of features, alike for a mirror image, whose distance is a cheap lower bound of the true one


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


class Scale(Record):
    """The constants of novelty, which is a distance over a product of powers. Spreads and gaps are distances too."""

    radius = 1.5  # within which an exemplar makes another needless
    usual = 4.03  # the distance at which the novelty is 1, with the usual gaps and spread
    mirror_penalty = 1.4  # on the squared distance of a mirror image
    usual_gap, widest_gap, own_gap_power, typical_gap_power = 2.6, 5.0, 0.27, 0.68
    widest_typical_gap = 3.1  # or a model that has seen each thing only once would find nothing unfamiliar
    usual_spread, least_spread, spread_power = 5.6, 4.0, 0.34
    usual_count, count_power = 400.0, 0.035  # a more varied life also varies more from one time to the next
    change_power = 0.08  # of how fast the body's features are changing


class Exemplar(Record):
    born = used = 0.0  # the experience's clock when it was kept, and when it was last the nearest
    gap = 0.0  # the distance to the nearest exemplar of another occasion
    leniency = 1.0  # by which a squared distance to it is multiplied
    sensor, utc = 0, 0.0  # a checksum of a name, and a date, by which it is erased; 0 once they have expired
    source, sketch = WATCHED, np.zeros(SKETCH, np.float32)


class Experience(Record):
    count, watched = 0, 0.0  # of exemplars, and the seconds that they stand for
    clock = 0.0  # as `watched`, but it also runs while a clip is learned a second time
    centre, spread, typical_gap = np.zeros(SIZE, np.float32), 0.0, 0.0  # of all that was seen, in bytes
    scale, weights, calibration = Scale.one(), WEIGHTS, Calibration.one()


class Normal(NamedTuple):
    experience: Records  # one
    exemplars: Records
    values: NDArray[np.uint8]  # (exemplar, smoothed feature)


class Moment(Record):
    """Smoothed features as an exemplar's bytes, as seen and mirrored. What is unseen is idle, and has no weight."""

    values = weights = np.zeros((2, SIZE), np.float32)
    sketch = sketched = np.zeros(SKETCH, np.float32)  # the second is 0 for a sum with anything unseen in it
    sums, change = SKETCH, 0.0  # a loop of constant length would be unrolled instead of vectorised


class NormalityState(Record):
    """A body's quick and slow averages, and the exemplar that was nearest to it last time."""

    averages, waited = np.full((2, CUTS), np.nan, np.float32), 0.0
    index, side = 0, AS_SEEN


class Learning(NamedTuple):
    """How a moment is to be learned. Only one that is `counted` adds to the seconds watched, and to the spread."""

    source: int
    sensor: int
    utc: float
    counted: bool


_IDLE = VOCABULARY.idle().astype(np.float32)
_SOURCES, _TURNED = VOCABULARY.mirror()
# The sum to which each quick feature goes: that of its measure, on either side. "Leaning left" and its like go to none.
_MEASURES = VOCABULARY.group_of_cut
_SUMS = np.unique(np.minimum(_MEASURES, _MEASURES[_SOURCES]), return_inverse=True)[1] % SKETCH
_SHARES = ~_TURNED / np.sqrt(np.bincount(_SUMS)[_SUMS])


@inlined
def observe(cumulative: F32, dt: float, state: NormalityState) -> float:
    """Bring the averages up to date. If a look at them is due, returns the seconds since the last, and otherwise 0."""
    approach(state.averages[0], cumulative, 1 - math.exp(-dt / QUICK_SECONDS))
    approach(state.averages[1], cumulative, 1 - math.exp(-dt / SLOW_SECONDS))
    waited = state.waited + dt
    state.waited = waited if waited < TICK else 0.0
    return 0.0 if waited < TICK else min(waited, FORGET_UNSEEN)


@inlined
def _take(cumulative: F32, state: NormalityState, experience: Experience, moment: Moment) -> None:
    moment.change = 0.0
    for half in range(2):
        for cut in range(CUTS):
            if math.isnan(cumulative[cut]):
                state.averages[half, cut] = np.nan
            value, i = state.averages[half, cut], half * CUTS + cut
            moment.values[AS_SEEN, i] = FULL * (_IDLE[cut] if math.isnan(value) else value)
            moment.weights[AS_SEEN, i] = 0 if math.isnan(value) else experience.weights[i]
        for cut in range(CUTS):
            i, twin = half * CUTS + cut, half * CUTS + _SOURCES[cut]
            value = moment.values[AS_SEEN, twin]
            moment.values[MIRRORED, i] = FULL - value if _TURNED[cut] else value
            moment.weights[MIRRORED, i] = moment.weights[AS_SEEN, twin] * experience.scale.mirror_penalty
    moment.sketch[:], moment.sketched[:] = 0, 1
    for cut in range(CUTS):
        value, weight = moment.values[AS_SEEN, cut], moment.weights[AS_SEEN, cut]
        moment.change += ((value - moment.values[AS_SEEN, CUTS + cut]) / FULL) ** 2
        moment.sketch[_SUMS[cut]] += _SHARES[cut] * math.sqrt(experience.weights[cut]) * value
        moment.sketched[_SUMS[cut]] *= weight > 0


@inlined
def _at_least(moment: Moment, exemplar: Exemplar) -> float:
    """A lower bound of the squared distance, on either side."""
    total = np.float32(0)
    for i in range(moment.sums):
        apart = moment.sketch[i] - exemplar.sketch[i]
        total += moment.sketched[i] * apart * apart
    return float(total)


@inlined
def _squared(moment: Moment, side: int, values: NDArray[np.uint8], index: int) -> float:
    total = np.float32(0)
    for i in range(SIZE):
        apart = moment.values[side, i] - np.float32(values[index, i])
        total += moment.weights[side, i] * apart * apart
    return float(total)


@inlined
def _unit(moment: Moment, experience: Experience) -> float:
    """The distance at which the novelty is 1, near an exemplar with the usual gap."""
    scale = experience.scale
    spread = (max(experience.spread, scale.least_spread) / scale.usual_spread) ** scale.spread_power
    gap = (min(experience.typical_gap, scale.widest_typical_gap) / scale.usual_gap) ** scale.typical_gap_power
    count = (experience.count / scale.usual_count) ** scale.count_power
    return scale.usual * spread * gap * count * (1 + moment.change) ** scale.change_power


@inlined
def _search(moment: Moment, learning: bool, normal: Normal, state: NormalityState) -> tuple[float, bool]:
    """A moment's novelty, and whether an exemplar is so near that it needs none of its own."""
    experience, exemplars = normal.experience[0], normal.exemplars
    count, unit, near = experience.count, _unit(moment, experience), experience.scale.radius**2
    settled = experience.clock - YOUNG if learning else math.inf
    least, covered, first, first_side = math.inf, False, state.index * (state.index < count), state.side
    for step in range(count):
        index = first + step - count * (first + step >= count)
        exemplar = exemplars[int(index)]
        bound = _at_least(moment, exemplar)
        if bound * exemplar.leniency >= least and (covered or bound >= near or not learning):
            continue
        for side in (first_side, 1 - first_side):
            squared = _squared(moment, side, normal.values, index)
            covered |= squared < near and side == AS_SEEN
            if squared * exemplar.leniency < least and (exemplar.born <= settled or exemplar.source != WATCHED):
                least, state.index, state.side = squared * exemplar.leniency, index, side
        if least < (ORDINARY * unit) ** 2 and (covered or not learning):
            break
    return math.sqrt(least) / unit if least < math.inf else 0.0, covered


@inlined
def _set_gap(gap: float, scale: Scale, exemplar: Exemplar) -> None:
    exemplar.gap = min(max(gap, scale.radius), scale.widest_gap)
    exemplar.leniency = (exemplar.gap / scale.usual_gap) ** (-2 * scale.own_gap_power)


@inlined
def _free_place(source: int, normal: Normal) -> int:
    """When all are taken, that of the exemplar which was needed longest ago. What a person taught goes last."""
    experience, exemplars = normal.experience[0], normal.exemplars
    if experience.count < CAPACITY:
        experience.count += 1
        return experience.count - 1
    taught, place, oldest = 0, 0, math.inf
    for exemplar in exemplars:
        taught += exemplar.source != WATCHED
    among_taught = taught > CAPACITY // 2 or (taught == CAPACITY // 2 and source != WATCHED)
    for index in range(CAPACITY):
        age = exemplars[index].used + (exemplars[index].source == CALLED_NORMAL) * (experience.clock + 1)
        if (exemplars[index].source != WATCHED) == among_taught and age < oldest:
            place, oldest = index, age
    return place


@inlined
def _keep(moment: Moment, how: Learning, normal: Normal) -> None:
    """Make a moment an exemplar, which narrows the gaps around it."""
    experience, place = normal.experience[0], _free_place(how.source, normal)
    new, gap, total = normal.exemplars[place], experience.scale.widest_gap**2, 0.0
    new.born = new.used = experience.clock
    new.source, new.sensor, new.utc = how.source, how.sensor, how.utc * (how.source == WATCHED)
    for index in range(experience.count):
        other = normal.exemplars[index]
        if abs(other.born - new.born) > ELSEWHEN and _at_least(moment, other) < max(gap, other.gap**2):
            squared = _squared(moment, AS_SEEN, normal.values, index)
            squared = min(squared, _squared(moment, MIRRORED, normal.values, index))
            gap = min(gap, squared)
            if squared < other.gap**2:
                _set_gap(math.sqrt(squared), experience.scale, other)
        total += other.gap * (index != place)
    _set_gap(math.sqrt(gap), experience.scale, new)
    experience.typical_gap = (total + new.gap) / experience.count
    for i in range(SKETCH):
        new.sketch[i] = moment.sketch[i]
    for i in range(SIZE):
        normal.values[place, i] = np.uint8(moment.values[AS_SEEN, i] + 0.5)


@inlined
def _follow_spread(moment: Moment, dt: float, experience: Experience) -> None:
    experience.watched += dt
    rate, squared = np.float32(dt / min(experience.watched, SPREAD_MEMORY)), np.float32(0)
    for i in range(SIZE):
        experience.centre[i] += rate * (moment.values[AS_SEEN, i] - experience.centre[i])
        apart = moment.values[AS_SEEN, i] - experience.centre[i]
        squared += moment.weights[AS_SEEN, i] * apart * apart
    experience.spread += float(rate) * (math.sqrt(squared) - experience.spread)


@kernel
def judge(cumulative: F32, dt: float, how: Learning, moment: Moment, normal: Normal, state: NormalityState) -> float:
    """A body's novelty, or 0 if too little has been seen. The moment is then learned, unless that is ruled out."""
    experience, learning = normal.experience[0], how.source != NOT_LEARNED
    _take(cumulative, state, experience, moment)
    novelty, covered = _search(moment, learning, normal, state)
    novelty *= experience.watched >= LEAST_WATCHED + YOUNG * learning
    if learning:
        experience.clock += dt
        normal.exemplars[state.index].used = experience.clock
        if how.counted:
            _follow_spread(moment, dt, experience)
        if not covered:
            _keep(moment, how, normal)
    return novelty


@kernel
def _learn_all(times: F64, cumulative: F32, how: Learning, moments: Records, normal: Normal, states: Records) -> None:
    for n in range(len(times)):
        dt = observe(cumulative[n], times[n] - times[max(n - 1, 0)], states[0])
        if dt > 0 and times[n] >= 0 and np.isnan(cumulative[n]).mean() <= 1 - FEWEST_SEEN:
            dated = Learning(how.source, how.sensor, how.utc + times[n], how.counted)
            judge(cumulative[n], dt, dated, moments[0], normal, states[0])


def learn_clip(times: F64, cumulative: F32, how: Learning, normal: Normal) -> None:
    """Learn a clip from time 0 on. What comes before only starts the averages."""
    _learn_all(times, cumulative, how, Moment.array(), normal, NormalityState.array())
