"""How unlike everything that has been seen a body is: the distance to the nearest of many exemplars.

An exemplar is a moment's smoothed features, kept because no other was near it. Distances count for less near an
exemplar that lies far from all others, since the next time will differ by about as much. docs/method.md has more.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import F32, F64, Record, Records, inlined, kernel
from ..lanes import LANES, in_blocks
from ..postures.smoothing import FEWEST_SEEN, FORGET_UNSEEN, approach
from . import moments
from .anomalies import Calibration
from .moments import AS_SEEN, CAPACITY, CUTS, SIZE, SKETCH, WEIGHTS, Moment

NOT_LEARNED, WATCHED, EXAMPLE, CALLED_NORMAL = range(4)  # where an exemplar came from

QUICK_SECONDS, SLOW_SECONDS, TICK = 0.12, 0.7, 0.06  # of the two averages, and between two looks at them
LEAST_WATCHED = 20.0  # seconds, before which nothing is judged
YOUNG = 10.0  # seconds for which what has just been learned does not count as normal, so that it raises its alarm
ELSEWHEN = 1.5  # seconds between two exemplars that belong to different occasions
ORDINARY = 0.7  # a novelty below this is not worth searching for a nearer exemplar
SPREAD_MEMORY = 3600.0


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
    source = WATCHED


class Experience(Record):
    count, watched = 0, 0.0  # of exemplars, and the seconds that they stand for
    clock = 0.0  # as `watched`, but it also runs while a clip is learned a second time
    centre, spread, typical_gap = np.zeros(SIZE, np.float32), 0.0, 0.0  # of all that was seen, in bytes
    scale, weights, calibration = Scale.one(), WEIGHTS, Calibration.one()


class Normal(NamedTuple):
    experience: Records  # one
    exemplars: Records
    values: NDArray[np.uint8]  # (exemplar, smoothed feature)
    sketches: NDArray[np.uint8]  # (block of exemplars, measure, lane)
    norms: F32  # each exemplar's weighted sum of squares


class NormalityState(Record):
    """A body's quick and slow averages, and the exemplar that was nearest to it last time."""

    averages, waited = np.full((2, CUTS), np.nan, np.float32), 0.0
    index = 0


class Learning(NamedTuple):
    """How a moment is to be learned. Only one that is `counted` adds to the seconds watched, and to the spread."""

    source: int
    sensor: int
    utc: float
    counted: bool


def nothing_seen() -> Normal:
    values, sketches = np.zeros((CAPACITY, SIZE), np.uint8), np.zeros((CAPACITY // LANES, SKETCH, LANES), np.uint8)
    return Normal(Experience.array(), Exemplar.array(CAPACITY), values, sketches, np.zeros(CAPACITY, np.float32))


def set_values(values: NDArray[np.uint8], normal: Normal) -> None:
    """Replace those of the first exemplars, and all that follows from them."""
    sketches = in_blocks(moments.sketches_of(values))
    normal.values[: len(values)], normal.sketches[: len(sketches)] = values, sketches
    normal.norms[: len(values)] = (WEIGHTS * values * values).sum(axis=1)


@inlined
def observe(cumulative: F32, dt: float, state: NormalityState) -> float:
    """Bring the averages up to date. If a look at them is due, returns the seconds since the last, and otherwise 0."""
    approach(state.averages[0], cumulative, 1 - math.exp(-dt / QUICK_SECONDS))
    approach(state.averages[1], cumulative, 1 - math.exp(-dt / SLOW_SECONDS))
    waited = state.waited + dt
    state.waited = waited if waited < TICK else 0.0
    return 0.0 if waited < TICK else min(waited, FORGET_UNSEEN)


@inlined
def _squared(moment: Moment, index: int, normal: Normal) -> tuple[float, float]:
    return moments.squared_distances(moment, normal.values[index], normal.norms[index])


@inlined
def _unit(moment: Moment, experience: Experience) -> float:
    """The distance at which the novelty is 1, near an exemplar with the usual gap."""
    scale = experience.scale
    spread = (max(experience.spread, scale.least_spread) / scale.usual_spread) ** scale.spread_power
    gap = (min(experience.typical_gap, scale.widest_typical_gap) / scale.usual_gap) ** scale.typical_gap_power
    count = (experience.count / scale.usual_count) ** scale.count_power
    return scale.usual * spread * gap * count * (1 + moment.change) ** scale.change_power


@inlined
def _leniency(gap: float, scale: Scale) -> float:
    return (gap / scale.usual_gap) ** (-2 * scale.own_gap_power)


@inlined
def _round_from(first: int, step: int, count: int) -> int:
    """Exemplars are taken in turn from a near one, which rules out most of the rest."""
    return first + step if first + step < count else first + step - count


@inlined
def _search(moment: Moment, learning: bool, normal: Normal, state: NormalityState) -> tuple[float, bool]:
    """A moment's novelty, and whether an exemplar is so near that it needs none of its own."""
    experience, exemplars = normal.experience[0], normal.exemplars
    count, unit, near = experience.count, _unit(moment, experience), experience.scale.radius**2
    settled = experience.clock - YOUNG if learning else math.inf
    least, covered, first = math.inf, False, state.index * (state.index < count)
    reach, widening = math.inf, 1 / _leniency(experience.scale.widest_gap, experience.scale)  # of any that may matter
    for step in range(count):
        index = _round_from(first, step, count)
        if step == 0 or index % LANES == 0:
            moments.bound(moment, normal.sketches, index // LANES)
        exemplar, bound = exemplars[index], moment.bounds[index]
        if bound > reach or (bound * exemplar.leniency >= least and (covered or bound >= near or not learning)):
            continue
        own, mirrored = _squared(moment, index, normal)
        moment.bounds[index] = squared = min(own, mirrored)
        covered |= own < near
        if squared * exemplar.leniency < least and (exemplar.born <= settled or exemplar.source != WATCHED):
            least, state.index = squared * exemplar.leniency, index
            reach = max(least * widening, near)
        if least < (ORDINARY * unit) ** 2 and (covered or not learning):
            break
    return math.sqrt(least) / unit if least < math.inf else 0.0, covered


@inlined
def _set_gap(gap: float, scale: Scale, exemplar: Exemplar) -> None:
    exemplar.gap = min(max(gap, scale.radius), scale.widest_gap)
    exemplar.leniency = _leniency(exemplar.gap, scale)


@inlined
def _free_place(source: int, normal: Normal) -> int:
    """When all are taken, that of the exemplar which was needed longest ago. What a person taught goes last."""
    experience, exemplars = normal.experience[0], normal.exemplars
    if experience.count < CAPACITY:
        experience.count += 1
        return experience.count - 1
    taught, watched_place, taught_place, watched_age, taught_age = 0, 0, 0, math.inf, math.inf
    for index, exemplar in enumerate(exemplars):
        if exemplar.source != WATCHED:
            taught, age = taught + 1, exemplar.used + (exemplar.source == CALLED_NORMAL) * (experience.clock + 1)
            if age < taught_age:
                taught_place, taught_age = index, age
        elif exemplar.used < watched_age:
            watched_place, watched_age = index, exemplar.used
    among_taught = taught > CAPACITY // 2 or (taught == CAPACITY // 2 and source != WATCHED)
    return taught_place if among_taught else watched_place


@inlined
def _keep(moment: Moment, how: Learning, nearest: int, normal: Normal) -> None:
    """Make a moment an exemplar, which narrows the gaps around it. Its search has left a bound for every other."""
    experience, place = normal.experience[0], _free_place(how.source, normal)
    new, gap, total = normal.exemplars[place], experience.scale.widest_gap**2, 0.0
    new.born = new.used = experience.clock
    new.source, new.sensor, new.utc = how.source, how.sensor, how.utc * (how.source == WATCHED)
    for step in range(experience.count):
        index = _round_from(nearest * (nearest < experience.count), step, experience.count)
        other = normal.exemplars[index]
        if moment.bounds[index] < max(gap, other.gap**2) and abs(other.born - new.born) > ELSEWHEN:
            squared = min(_squared(moment, index, normal))
            gap = min(gap, squared)
            if squared < other.gap**2:
                _set_gap(math.sqrt(squared), experience.scale, other)
        total += other.gap * (index != place)
    _set_gap(math.sqrt(gap), experience.scale, new)
    experience.typical_gap = (total + new.gap) / experience.count
    for i in range(SKETCH):
        normal.sketches[place // LANES, i, place % LANES] = np.uint8(moment.sketch[i] + 0.5)
    norm = np.float32(0)
    for i in range(SIZE):
        normal.values[place, i] = value = np.floor(moment.values[AS_SEEN, i] + np.float32(0.5))
        norm += WEIGHTS[i] * value * value
    normal.norms[place] = norm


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
    moments.take(cumulative, state.averages, experience.weights, experience.scale.mirror_penalty, moment)
    novelty, covered = _search(moment, learning, normal, state)
    novelty *= experience.watched >= LEAST_WATCHED + YOUNG * learning
    if learning:
        experience.clock += dt
        normal.exemplars[state.index].used = experience.clock
        if how.counted:
            _follow_spread(moment, dt, experience)
        if not covered:
            _keep(moment, how, state.index, normal)
    return novelty


@kernel
def _learn_all(
    times: F64, cumulative: F32, wanted: NDArray, how: Learning, room: Records, normal: Normal, states: Records
) -> None:
    for n in range(len(times)):
        dt = observe(cumulative[n], times[n] - times[max(n - 1, 0)], states[0])
        if dt > 0 and wanted[n]:
            dated = Learning(how.source, how.sensor, how.utc + times[n], how.counted)
            judge(cumulative[n], dt, dated, room[0], normal, states[0])


def learn_clip(times: F64, cumulative: F32, how: Learning, normal: Normal) -> None:
    """Learn a clip from time 0 on. What comes before only starts the averages."""
    wanted = (times >= 0) & (np.isnan(cumulative).mean(axis=1) <= 1 - FEWEST_SEEN)
    _learn_all(times, cumulative, wanted, how, Moment.array(), normal, NormalityState.array())
