"""The distance from a body's smoothed features to each cluster. NaN means unseen, and drops out of a distance.

A cluster holds the mean of the smoothed features that it was given, and a descriptor for each phase of its activity.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiling import F32, F64, Record, Records, inlined, kernel
from ..postures.smoothing import approach
from .tuning import Settings

MAX_CLUSTERS, MAX_PHASES = 1024, 12
MEAN, FIRST_PHASE = range(2)  # rows of a cluster's descriptors
CONTENDERS = 6  # only the clusters with the nearest means have their phases compared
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


class ClusterArrays(NamedTuple):
    scene_stats: Records  # one
    tuning: Records  # one
    overall: F32  # the mean of everything seen
    weights: F32  # of each squared difference
    idle: F32  # the smoothed features of someone who stands still
    mirror: NDArray[np.int64]  # the cut that takes each one's place; its complement if it counts from the other end
    descriptors: F32  # (slot, row, smoothed feature)
    masses: F64  # (slot, row): the seconds behind each descriptor
    roles: NDArray[np.int8]


class ClusterState(Record):
    restless = 0.0  # how much the body has kept changing
    threshold = 0.0  # the distance beyond which it is unfamiliar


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
def nearest_phase(smoothed: F32, descriptors: F32, masses: F64, weights: F32, late: float) -> tuple[int, float, int]:
    """The nearest of one cluster's phases, its squared distance, and the first free row.

    Phases are in the order in which they were first seen. A squared distance grows along it, by up to `late` of itself.
    """
    nearest, least, free = MEAN, math.inf, FIRST_PHASE
    while free <= MAX_PHASES and masses[free] > 0:
        free += 1
    for row in range(FIRST_PHASE, free):
        along = (row - FIRST_PHASE) / (free - FIRST_PHASE)
        squared = squared_distance(smoothed, descriptors[row], weights) * (1 + late * along)
        if squared < least:
            nearest, least = row, squared
    return nearest, least, free


@inlined
def _extent(smoothed: F32, clusters: ClusterArrays) -> float:
    """How far these features are from those of an idle body, where 1 is usual."""
    apart = math.sqrt(squared_distance(smoothed, clusters.idle, clusters.weights))
    return max((apart + 1) / (USUAL_EXTENT + 1), clusters.tuning[0].least_extent)


@inlined
def mirror_image(smoothed: F32, clusters: ClusterArrays) -> F32:
    image, size = np.empty_like(smoothed), len(clusters.mirror)
    for start in (0, size):
        for i, source in enumerate(clusters.mirror):
            image[start + i] = smoothed[start + source] if source >= 0 else 1 - smoothed[start + ~source]
    return image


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
    row, squared, free = nearest_phase(smoothed, descriptors, masses, clusters.weights, 0.0)
    if squared > (tuning.phase_radius * threshold) ** 2 and free <= MAX_PHASES:
        row = free
    for target, horizon in ((MEAN, MEAN_MEMORY), (row, tuning.phase_memory)):
        if masses[target] <= RESERVED:
            descriptors[target] = np.nan
        masses[target] += seconds
        approach(descriptors[target], smoothed, seconds / min(masses[target], horizon + seconds))


@kernel
def measure(smoothed: F32, current: int, clusters: ClusterArrays, out: F64) -> None:
    """The distance to each of the first len(out) slots; infinite for an empty or a taught one.

    A cluster with many phases or many seconds is near to more things by chance, so its distance counts for more.
    A large movement varies more than a small one, so a distance counts for less where either side is far from idle.
    An activity is begun at its beginning, so the later phases of all but the `current` cluster count as farther.
    """
    tuning, masses, nearest = clusters.tuning[0], clusters.masses, np.full(CONTENDERS, np.inf)
    for k in range(len(out)):
        rival = masses[k, FIRST_PHASE] > 0 and clusters.roles[k] != TAUGHT
        squared = squared_distance(smoothed, clusters.descriptors[k, MEAN], clusters.weights) if rival else np.inf
        out[k] = squared
        for rank in range(CONTENDERS):
            nearest[rank], squared = min(nearest[rank], squared), max(nearest[rank], squared)
    extent = _extent(smoothed, clusters) ** tuning.extent_power if nearest[0] < np.inf else 1.0
    for k in range(len(out)):
        if out[k] < np.inf and (out[k] <= nearest[-1] or k == current):
            descriptors, late = clusters.descriptors[k], 0.0 if k == current else tuning.late_entry
            _, phase, free = nearest_phase(smoothed, descriptors, masses[k], clusters.weights, late)
            age, breadth = (min(masses[k, MEAN], tuning.grown) + 1) / USUAL_SECONDS, (free - 1) / USUAL_PHASES
            handicap = math.exp(2 * (tuning.age_power * math.log(age) + tuning.breadth_power * math.log(breadth)))
            handicap /= _extent(descriptors[MEAN], clusters) ** (2 * tuning.extent_power)
            out[k] = handicap * (phase + tuning.mean_weight * out[k]) / (1 + tuning.mean_weight)
        out[k] = math.sqrt(out[k]) / extent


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
