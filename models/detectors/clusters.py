"""The distance from a body's smoothed features to each cluster. NaN means unseen, and drops out of a distance.

A cluster holds the mean of the smoothed features that it was given, and a descriptor for each phase of its activity.
Distances are first *estimated* from a copy with a byte for each value, which takes a fifth of the time, and is right to
about a thousandth. Only the nearest are then worked out in full.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import F32, F64, Record, Records, inlined, kernel
from ..lanes import integer_dot
from ..postures.smoothing import approach
from .tuning import Settings

MAX_CLUSTERS, MAX_PHASES = 1024, 12
MEAN, FIRST_PHASE = range(2)  # rows of a cluster's descriptors
CONTENDERS = 6  # only the clusters with the nearest means have their phases compared
EXACT = 10  # and only so many means are worked out in full
STALE = -1.0  # the norm of a descriptor that has changed since it was copied
MEAN_MEMORY = SPREAD_MEMORY = 3600.0  # seconds
USUAL_SECONDS, USUAL_PHASES, USUAL_SPREAD, LEAST_SPREAD = 6.0, 5.0, 4.0, 2.9
USUAL_EXTENT, USUAL_CLUSTERS = 4.0, 7
NO_CLUSTER_YET = 100.0  # the distance while nothing is known
RESERVED = 1e-9  # the mass of a cluster that holds its slot but has no descriptor yet

# A slot's role: it learns from what it is given; or it has a name, and stays as it is; or a classifier speaks for it.
LEARNING, FIXED, TAUGHT = range(3)


class SceneStats(Record):
    slots = 0  # how many have ever been used
    poses = 0  # how many cuts come before the first of a motion
    spread, watched = USUAL_SPREAD, 0.0  # how varied all activity has been, over so many seconds
    unit = 0.0  # of the `factors`
    ranked, estimates = np.zeros(EXACT), np.zeros(1 + MAX_PHASES)  # room to work in


class ClusterArrays(NamedTuple):
    scene_stats: Records  # one
    tuning: Records  # one
    overall: F32  # the mean of everything seen
    weights: F32  # of each squared difference
    idle: F32  # the smoothed features of someone who stands still
    mirror: NDArray[np.int64]  # the cut that takes each one's place; its complement if it counts from the other end
    image: F32  # room for a mirror image
    factors: NDArray[np.int16]  # room for the weighted features from which distances are being estimated
    descriptors: F32  # (slot, row, smoothed feature)
    masses: F64  # (slot, row): the seconds behind each descriptor
    copies: NDArray[np.uint8]  # of the descriptors, in 255ths: all means, and then each slot's phases
    norms: F32  # (slot, row): each copy's weighted sum of squares; NaN if it lacks anything, or STALE
    handicaps: F64  # of each slot, by which its squared distances are multiplied; NaN until worked out
    roles: NDArray[np.int8]


class ClusterState(Record):
    restless = 0.0  # how much the body has kept changing
    threshold = 0.0  # the distance beyond which it is unfamiliar


@inlined
def squared_distance(a: F32, b: F32, weights: F32) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        term = weights[i] * (a[i] - b[i]) * (a[i] - b[i])
        total += term if term > 0 else np.float32(0)
    return float(total)


@inlined
def prepare(smoothed: F32, clusters: ClusterArrays) -> float:
    """Get ready to estimate distances from these features. Returns their norm, which is NaN if they lack anything."""
    norm, scale = np.float32(0), np.float32(1 / clusters.scene_stats[0].unit)
    for i in range(len(smoothed)):
        weighted = clusters.weights[i] * smoothed[i]
        clusters.factors[i] = np.rint(scale * weighted if weighted > 0 else np.float32(0))
        norm += weighted * smoothed[i]
    return float(norm)


@inlined
def _copy(descriptor: F32, weights: F32, out: NDArray[np.uint8]) -> float:
    """Returns the copy's norm."""
    norm = np.float32(0)
    for i in range(len(descriptor)):
        value = np.rint(np.float32(255) * descriptor[i])
        out[i] = value if value > 0 else np.float32(0)
        norm += weights[i] * value * value
    return norm / 255**2


@inlined
def _estimate(norm: float, slot: int, row: int, clusters: ClusterArrays) -> float:
    """The squared distance to a descriptor, or NaN if either side lacks anything."""
    copy = clusters.copies[slot if row == MEAN else len(clusters.masses) + slot * MAX_PHASES + row - FIRST_PHASE]
    if clusters.norms[slot, row] == STALE:
        clusters.norms[slot, row] = _copy(clusters.descriptors[slot, row], clusters.weights, copy)
    product = integer_dot(copy, clusters.factors) * clusters.scene_stats[0].unit
    return norm + clusters.norms[slot, row] - 2 / 255 * product


@inlined
def _refined(smoothed: F32, estimate: float, exact: bool, slot: int, row: int, clusters: ClusterArrays) -> float:
    """The squared distance in full, unless its estimate will do. That of a small one never does."""
    if estimate > 1 and not exact:
        return estimate
    return squared_distance(smoothed, clusters.descriptors[slot, row], clusters.weights)


@inlined
def nearest_phase(
    smoothed: F32, norm: float, slot: int, late: float, clusters: ClusterArrays, exact: bool = True
) -> tuple[int, float, int]:
    """The nearest of one cluster's phases, its squared distance, and the first free row. `prepare` gives the `norm`.

    Phases are in the order in which they were first seen. A squared distance grows along it, by up to `late` of itself.
    """
    estimates, free, likeliest = clusters.scene_stats[0].estimates, FIRST_PHASE, math.inf
    while free <= MAX_PHASES and clusters.masses[slot, free] > 0:
        free += 1
    nearest, least, growth = MEAN, math.inf, late / (free - FIRST_PHASE) if late else 0.0
    for row in range(FIRST_PHASE, free):
        estimates[row] = _estimate(norm, slot, row, clusters)
        grown = estimates[row] * (1 + growth * (row - FIRST_PHASE))
        likeliest = grown if grown < likeliest else likeliest
    for row in range(FIRST_PHASE, free):
        factor = 1 + growth * (row - FIRST_PHASE)
        if not factor * estimates[row] > 1.01 * likeliest + 0.05:
            squared = factor * _refined(smoothed, estimates[row], exact, slot, row, clusters)
            if squared < least:
                nearest, least = row, squared
    return nearest, least, free


@inlined
def _greatest_of_least(values: F64, room: F64) -> float:
    """The greatest of the len(room) least values, NaN aside; infinite if there are fewer."""
    room[:] = np.inf
    for value in values:
        for rank in range(len(room) if value < room[-1] else 0):
            room[rank], value = min(room[rank], value), max(room[rank], value)
    return room[-1]


@inlined
def _to_means(smoothed: F32, norm: float, exact: bool, clusters: ClusterArrays, out: F64) -> None:
    """The squared distance to the mean in each of the first len(out) slots; infinite for an empty or a taught one."""
    for k in range(len(out)):
        rival = clusters.masses[k, FIRST_PHASE] > 0 and clusters.roles[k] != TAUGHT
        out[k] = _estimate(norm, k, MEAN, clusters) if rival else math.inf
    limit = _greatest_of_least(out, clusters.scene_stats[0].ranked)
    for k in range(len(out)):
        if not (out[k] > limit or out[k] == math.inf):
            out[k] = _refined(smoothed, out[k], exact, k, MEAN, clusters)


@inlined
def _extent(smoothed: F32, clusters: ClusterArrays) -> float:
    """How far these features are from those of an idle body, where 1 is usual."""
    apart = math.sqrt(squared_distance(smoothed, clusters.idle, clusters.weights))
    return max((apart + 1) / (USUAL_EXTENT + 1), clusters.tuning[0].least_extent)


@kernel
def nearest_mean(features: F32, but: int, clusters: ClusterArrays) -> tuple[int, float]:
    """The slot, `but` one, whose mean is nearest in as many features as are given (or -1), and the distance."""
    nearest, least = -1, math.inf
    for k in range(clusters.scene_stats[0].slots):
        if k != but and clusters.masses[k, FIRST_PHASE] > 0:
            squared = squared_distance(features, clusters.descriptors[k, MEAN], clusters.weights)
            if squared < least:
                nearest, least = k, squared
    return nearest, math.sqrt(least)


@kernel
def absorb(smoothed: F32, seconds: float, threshold: float, slot: int, clusters: ClusterArrays) -> None:
    """Teach a cluster smoothed features: they join the nearest phase, or start one if all are far."""
    tuning, descriptors, masses = clusters.tuning[0], clusters.descriptors[slot], clusters.masses[slot]
    row, squared, free = nearest_phase(smoothed, prepare(smoothed, clusters), slot, 0.0, clusters)
    if squared > (tuning.phase_radius * threshold) ** 2 and free <= MAX_PHASES:
        row = free
    for target, horizon in ((MEAN, MEAN_MEMORY), (row, tuning.phase_memory)):
        if masses[target] <= RESERVED:
            descriptors[target] = np.nan
        masses[target] += seconds
        approach(descriptors[target], smoothed, seconds / min(masses[target], horizon + seconds))
        clusters.norms[slot, target] = STALE
    clusters.handicaps[slot] = np.nan


@inlined
def _handicap(slot: int, phases: int, clusters: ClusterArrays) -> float:
    tuning = clusters.tuning[0]
    if math.isnan(clusters.handicaps[slot]):
        age = (min(clusters.masses[slot, MEAN], tuning.grown) + 1) / USUAL_SECONDS
        chance = age**tuning.age_power * (phases / USUAL_PHASES) ** tuning.breadth_power
        extent = _extent(clusters.descriptors[slot, MEAN], clusters) ** tuning.extent_power
        clusters.handicaps[slot] = (chance / extent) ** 2
    return clusters.handicaps[slot]


@kernel
def _measure(smoothed: F32, current: int, exact: bool, clusters: ClusterArrays, out: F64) -> None:
    tuning, norm = clusters.tuning[0], prepare(smoothed, clusters)
    _to_means(smoothed, norm, exact, clusters, out)
    limit = _greatest_of_least(out, clusters.scene_stats[0].ranked[:CONTENDERS])
    for k in range(len(out)):
        if out[k] < np.inf and (out[k] <= limit or k == current):
            _, phase, free = nearest_phase(
                smoothed, norm, k, 0.0 if k == current else tuning.late_entry, clusters, exact
            )
            mixed = (phase + tuning.mean_weight * out[k]) / (1 + tuning.mean_weight)
            out[k] = _handicap(k, free - FIRST_PHASE, clusters) * mixed
    scale = _extent(smoothed, clusters) ** -tuning.extent_power
    for k in range(len(out)):
        out[k] = math.sqrt(out[k]) * scale


@kernel
def measure(smoothed: F32, current: int, clusters: ClusterArrays, out: F64) -> None:
    """The distance to each of the first len(out) slots; infinite for an empty or a taught one.

    A cluster with many phases or many seconds is near to more things by chance, so its distance counts for more.
    A large movement varies more than a small one, so a distance counts for less where either side is far from idle.
    An activity is begun at its beginning, so the later phases of all but the `current` cluster count as farther.
    """
    _measure(smoothed, current, True, clusters, out)


@inlined
def measure_mirrored(smoothed: F32, current: int, clusters: ClusterArrays, out: F64) -> None:
    """The same, from the body's mirror image. That seldom decides, so estimates will do."""
    image, size = clusters.image, len(clusters.mirror)
    for i, source in enumerate(clusters.mirror):
        for start in (0, size):
            image[start + i] = smoothed[start + source] if source >= 0 else 1 - smoothed[start + ~source]
    _measure(image, current, False, clusters, out)


@kernel
def calm_threshold(spread: float, usual: float, power: float) -> float:
    return usual * (max(spread, LEAST_SPREAD) / USUAL_SPREAD) ** power


@inlined
def add_to_spread(smoothed: F32, dt: float, clusters: ClusterArrays) -> None:
    scene = clusters.scene_stats[0]
    scene.watched = min(scene.watched + dt, SPREAD_MEMORY)
    approach(clusters.overall, smoothed, dt / scene.watched)
    apart = math.sqrt(squared_distance(smoothed, clusters.overall, clusters.weights))
    scene.spread += dt / (scene.watched + 5) * (apart - scene.spread)


@inlined
def adapt_threshold(smoothed: F32, dt: float, settings: Settings, clusters: ClusterArrays, state: ClusterState) -> None:
    """The threshold partly follows how varied all activity has been, and how restless this body is."""
    scene, tuning, size = clusters.scene_stats[0], clusters.tuning[0], len(smoothed) // 2
    change = squared_distance(smoothed[:size], smoothed[size:], clusters.weights)
    state.restless += (1 - math.exp(-dt / tuning.restless_memory)) * (change - state.restless)
    calm = calm_threshold(scene.spread, tuning.threshold, tuning.spread_power)
    state.threshold = settings.threshold * calm * math.sqrt(1 + tuning.restless_gain * state.restless)
