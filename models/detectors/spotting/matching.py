"""Compiled matching of a body's features against templates. A *distance* is in thresholds: below 1 is a match.

A *path* is matched in order, by subsequence dynamic time warping with slopes from 1/2 to 2 (Sakurai, Faloutsos and
Yamamuro, 2007). *Poses* are matched in any order, by the nearest. A *rival* is something that must get no name.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...compiling import F32, Record, Records, allocating_kernel, inlined
from ...lanes import LANES, lanes, put, roots
from .features import MIRROR_SIGN, MOTION, OTHER_SIDE, RATE, REST, SIZE

SIDES = 2  # a body as it is, and its mirror image
OTHER_HAND = 1.04  # the mirror image's distance counts for this much more
FLOOR = 0.05  # under every squared difference, so that the last bit of likeness counts for little
WARP_PENALTY = 1.1
FADING = 1.08  # how fast a path's recent best cost is forgotten, a tick
CONSENSUS = 0.5  # the say that all of a gesture's paths have, beside the best
REACH_POWER, VIGOUR_POWER = 0.17, 0.15  # a body that is farther from rest, or livelier, than the examples is nearer
POSE_SECONDS, REACH_SECONDS, VIGOUR_SECONDS = 0.25, 0.4, 0.5
POSES_FAR = 1.8  # a greater distance to poses counts as this, so that the way back from it is no longer
RIVAL_MARGIN, VETOED = 1.05, 5.0  # a rival vetoes a name unless it is this much farther; the distance that leaves
FAR = 1e4


class Template(Record):
    first = end = 0  # its columns of the frames
    ordered = rival = False
    scale = 1.0  # the cost at its threshold


class Name(Record):
    """One taught name. The last four fields come from the catalog, and the others from training."""

    gesture, both_hands = False, True
    first = end = 0  # its templates
    seconds = 0.0  # that a gesture takes until it is recognised
    reach = vigour = 1.0  # of its examples: their usual distance from rest, and their usual motion
    weights = np.zeros(SIZE, np.float32)  # the mean of its frames'
    threshold = 1.0
    slot, sensitivity, hold, cooldown = -1, 1.0, 0.0, 0.0


class Templates(NamedTuple):
    """The frames of all templates are *columns*, which lie in blocks, so that a block's are measured at once."""

    frames: F32  # (row, 2, lane): the roots of one feature's weights in a block, and those times its values
    features: NDArray[np.uint8]  # of each row. A block has none for a feature that it gives no weight.
    ends: NDArray[np.int64]  # of each block's rows
    begun: F32  # for each column of a path, the summed cost under which a body may be on its way through it
    templates: Records
    names: Records


class NameState(Record):
    """What one body makes of one name."""

    reach = vigour = np.zeros(SIDES)
    distance = holding = math.inf  # to the name; and in this tick alone, to its poses
    usual = 0.0  # the recent average of `holding`
    support = 0.0  # the logarithm of the factor by which the classifier's guesses have lately brought it nearer
    mirrored = False  # whether the mirror image is the nearer
    armed = True  # a gesture must be left before it can start again
    started = False  # whether a lasting activity's episode is open
    matched_since, ready_at = math.inf, -math.inf


class Memory(NamedTuple):
    """Of one body."""

    sums: F32  # (side, the last three ticks, column): the least summed cost of a path up to each column
    recent: F32  # (side, template)
    names: Records


def fresh_memory(known: Templates, *shape: int) -> Memory:
    sums = np.full((*shape, SIDES, 3, len(known.begun)), FAR, np.float32)
    recent = np.full((*shape, SIDES, len(known.templates)), FAR, np.float32)
    return Memory(sums, recent, NameState.array(math.prod(shape) * len(known.names)).reshape(*shape, len(known.names)))


@inlined
def _measure(sides: F32, known: Templates, costs: F32) -> None:
    first = 0
    for block, end in enumerate(known.ends):
        own = mirrored = lanes(FLOOR)
        for row in range(first, end):
            scales, scaled, i = lanes(known.frames[row, 0]), lanes(known.frames[row, 1]), known.features[row]
            apart, crossed = sides[0, i] * scales - scaled, sides[1, i] * scales - scaled
            own, mirrored = own + apart * apart, mirrored + crossed * crossed
        put(costs[0, block * LANES :], roots(own))
        put(costs[1, block * LANES :], roots(mirrored))
        first = end


@inlined
def _warp(costs: F32, now: F32, last: F32, earlier: F32) -> None:
    """Extend every path by one tick. Each column counts once, so that sums of all tempos are alike."""
    penalty = np.float32(WARP_PENALTY)
    for n in range(len(now) - 2):  # from 0, or the loop would test for negative indexes and not be vectorised
        cost = costs[n + 2]
        slower, faster = earlier[n + 1] + penalty * cost, last[n] + penalty * (costs[n + 1] + cost)
        now[n + 2] = min(last[n + 1] + cost, min(slower, faster))


@inlined
def _cost(template: Template, costs: F32, now: F32, last: F32, earlier: F32) -> float:
    first = template.first
    if not template.ordered:
        least = np.float32(FAR)
        for cost in costs[first : template.end]:
            least = min(least, cost)
        return float(least)
    now[first] = costs[first]  # a path may begin at any tick
    warped = min(earlier[first] + WARP_PENALTY * costs[first + 1], WARP_PENALTY * (costs[first] + costs[first + 1]))
    now[first + 1] = min(last[first] + costs[first + 1], warped)
    return now[template.end - 1] / (template.end - first)


@inlined
def _liveliness(features: F32, name: Name, side: int, state: NameState) -> float:
    reach = vigour = np.float32(0)
    for i in range(SIZE):
        squared = name.weights[i] * (features[i] - REST[i]) * (features[i] - REST[i])
        reach += squared
        vigour += squared if MOTION[i] else np.float32(0)
    state.reach[side] += (1 - math.exp(-1 / RATE / REACH_SECONDS)) * (reach - state.reach[side])
    state.vigour[side] += (1 - math.exp(-1 / RATE / VIGOUR_SECONDS)) * (vigour - state.vigour[side])
    far, lively = (state.reach[side] + FLOOR) / name.reach, (state.vigour[side] + FLOOR) / name.vigour
    return math.exp((REACH_POWER * math.log(far) + VIGOUR_POWER * math.log(lively)) / 2)


@inlined
def _distances(name: Name, templates: Records, costs: F32, recent: F32) -> tuple[float, float, bool]:
    """To a name, and to its poses; and whether a rival is nearer. Paths need not all be at their best in one tick."""
    best = best_recent = rival = poses = lately = math.inf
    votes, paths = 0.0, 0
    for t in range(name.first, name.end):
        template = templates[t]
        distance = costs[t] / template.scale
        if template.ordered:
            recent[t] = min(distance, recent[t] * FADING)
        else:
            rate = 1.0 if recent[t] >= FAR else 1 - math.exp(-1 / RATE / POSE_SECONDS)
            recent[t] += rate * (min(distance, POSES_FAR * name.threshold * name.sensitivity) - recent[t])
        if template.rival:
            rival = min(rival, recent[t])
        elif template.ordered:
            best, best_recent = min(best, distance), min(best_recent, recent[t])
            votes, paths = votes + 1 / float(recent[t]) ** 4, paths + 1
        else:
            poses, lately = min(poses, distance), min(lately, recent[t])
    if not name.gesture:
        return lately, poses, rival < RIVAL_MARGIN * lately
    consensus = 1 / math.sqrt(math.sqrt(votes / paths))
    return (1 - CONSENSUS) * best + CONSENSUS * consensus, poses, rival < RIVAL_MARGIN * best_recent


@inlined
def _match(features: F32, tick: int, known: Templates, memory: Memory, sides: F32, costs: F32, latest: F32) -> bool:
    for i in range(SIZE):
        sides[0, i], sides[1, i] = features[i], MIRROR_SIGN[i] * features[OTHER_SIDE[i]]
    _measure(sides, known, costs)
    begun = 0
    for side in range(SIDES):
        sums = memory.sums[side]
        now, last, earlier = sums[tick % 3], sums[(tick + 2) % 3], sums[(tick + 1) % 3]
        _warp(costs[side], now, last, earlier)
        for t in range(len(known.templates)):
            latest[side, t] = _cost(known.templates[t], costs[side], now, last, earlier)
        for n in range(len(now)):
            begun += now[n] < known.begun[n]
        for k in range(len(known.names)):
            name, state = known.names[k], memory.names[k]
            distance, poses, vetoed = _distances(name, known.templates, latest[side], memory.recent[side])
            distance *= (OTHER_HAND if side else 1.0) / (name.threshold * name.sensitivity)
            distance /= _liveliness(sides[side], name, side, state) if name.gesture else 1.0
            distance = max(distance, VETOED) if vetoed else distance
            if side == 0:
                state.distance, state.holding, state.mirrored = distance, poses, False
            elif name.both_hands:
                state.mirrored = distance < state.distance
                state.distance, state.holding = min(state.distance, distance), min(state.holding, poses)
    return begun > 0


@allocating_kernel
def match(features: F32, tick: int, known: Templates, memory: Memory, latest: F32) -> bool:
    """Take one tick. Fills each name's distances, and `latest` (side, template) with each template's cost.

    Returns whether the body seems to be on its way through a gesture.
    """
    sides, costs = np.empty((SIDES, SIZE), np.float32), np.empty((SIDES, LANES * len(known.ends)), np.float32)
    return _match(features, tick, known, memory, sides, costs, latest)


@allocating_kernel
def _trace(features: F32, known: Templates, memory: Memory, distances: F32, mirrored: F32, costs: F32) -> None:
    for tick in range(len(features)):
        match(features[tick], tick, known, memory, costs[tick])
        for k in range(len(known.names)):
            distances[tick, k], mirrored[tick, k] = memory.names[k].distance, memory.names[k].mirrored


class Trace(NamedTuple):
    """For each tick: each name's distance, whether that is the mirror image's, and each side's templates' costs."""

    distances: F32
    mirrored: F32
    costs: F32


def trace(features: F32, known: Templates) -> Trace:
    names, templates = (len(features), len(known.names)), (len(features), SIDES, len(known.templates))
    found = Trace(*(np.empty(shape, np.float32) for shape in (names, names, templates)))
    _trace(np.ascontiguousarray(features, np.float32), known, fresh_memory(known), *found)
    return found


@allocating_kernel
def align(path: F32, weights: F32, features: F32) -> F32:
    """The rows of `features` that best follow a path's frames, one for each."""
    costs = np.empty((len(path), len(features)), np.float32)
    sums, came_from = np.empty_like(costs), np.zeros(costs.shape, np.int64)
    for j in range(len(path)):
        for n in range(len(features)):
            squared = np.float32(0)
            for i in range(SIZE):
                squared += weights[i] * (path[j, i] - features[n, i]) ** 2
            cost = math.sqrt(squared)
            least = math.inf if j else 0.0
            for step, penalty in ((0, 0.3), (1, 0.0), (2, 0.1)):
                if j and n >= step and sums[j - 1, n - step] + penalty * cost < least:
                    least, came_from[j, n] = sums[j - 1, n - step] + penalty * cost, n - step
            sums[j, n] = least + cost
    aligned, n = np.empty_like(path), sums[-1].argmin()
    for j in range(len(path) - 1, -1, -1):
        for i in range(SIZE):
            aligned[j, i] = features[n, i]
        n = came_from[j, n]
    return aligned
