"""Compiled online assignment and spawning (Freedman and Zilberstein, section 4.1).

Clusters compete on accumulated distance, as in Viterbi's algorithm, with one more rival, "something new", whose
distance is always the threshold.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiling import inlined, kernel
from ..postures.kernels import FALL, FALL_LASTS, FALLEN, GLITCH, POINTS, STEADY, TAUGHT_DISTANCE, TAUGHT_SLOT
from .descriptor_kernels import (
    F32,
    F64,
    FORGET_UNSEEN,
    LEARNING,
    TAUGHT,
    Record,
    Roles,
    absorb,
    approach,
    measure,
    nearest_phase,
    smooth,
    squared_distance,
)  # fmt: skip

MAX_CLUSTERS = 1024
HISTORY = 64  # moments kept for each body
TICK = 0.06  # seconds between judgements, so that neither cost nor result grows with the frame rate
TAPE_TICK = 1 / 35
NO_CLUSTER_YET = 100.0
USUAL_SPREAD, LEAST_SPREAD, SPREAD_MEMORY = 4.0, 2.8, 3600.0
EPISODE_BEGINS, EPISODE_LAPSES = 0.25, 1.0
ODD_DISTANCE, ODD_SECONDS = 1.5, 0.15

# What needs the caller's attention, as bits of a track's `happened`.
SPAWNED, ENDED, STARTED, FELL, ODD = 1, 2, 4, 8, 16

ROOM = np.dtype([("slots", "i8"), ("poses", "i8"), ("spread", "f8"), ("watched", "f8")])
TAPE = np.dtype([("time", "f8"), ("joints", "f4", (45,))], align=True)
TRACK = np.dtype(
    [(name, "i8") for name in ("ticks", "learned", "taped", "new_since", "oddest", "happened")]
    + [(name, "i8") for name in ("current", "episode", "settled", "label")]  # slots
    + [(name, "f8") for name in ("clock", "judged", "restless", "youth", "new_score", "distance", "crest", "novelty")]
    + [(name, "f8") for name in ("since", "fitted", "held", "misfit", "odd", "fell")]
    + [("times", "f8", (HISTORY,)), ("steps", "f8", (HISTORY,)), ("thresholds", "f8", (HISTORY,))]
    + [("scores", "f8", (MAX_CLUSTERS,)), ("entered", "i8", (MAX_CLUSTERS,))]
    + [("own", "i1", (MAX_CLUSTERS,))]  # whether this body spawned the cluster in each slot
)


@kernel
def calm_threshold(spread: float, usual: float, power: float) -> float:
    return usual * (max(spread, LEAST_SPREAD) / USUAL_SPREAD) ** power


@inlined
def _threshold(
    now: F32, dt: float, frozen: bool, track: Record, room: Record, tuning: Record, overall: F32, weights: F32
) -> float:
    """The threshold partly follows how varied all activity has been, and how restless this body is."""
    size = len(now) // 2
    change = squared_distance(now[:size], now[size:], weights)
    track.restless += (1 - math.exp(-dt / tuning.restless_memory)) * (change - track.restless)
    if not frozen:
        room.watched = min(room.watched + dt, SPREAD_MEMORY)
        approach(overall, now, dt / room.watched)
        room.spread += dt / (room.watched + 5) * (math.sqrt(squared_distance(now, overall, weights)) - room.spread)
    calm = calm_threshold(room.spread, tuning.threshold, tuning.spread_power)
    return calm * math.sqrt(1 + tuning.restless_gain * track.restless)


@inlined
def _enter_taught(
    now: F32, threshold: float, track: Record, descriptors: F32, masses: F64, weights: F32, roles: Roles, notes: F64,
    distances: F64,
) -> None:  # fmt: skip
    """The taught activities compete as one, under their leader's slot.

    Where the lesson finds it familiar, its distance is shrunk so that it beats an unnamed cluster of the same thing.
    """
    slot, distance, current = int(notes[TAUGHT_SLOT]), notes[TAUGHT_DISTANCE], track.current
    if 0 <= slot < len(distances) and roles[slot] == TAUGHT:
        distances[slot] = distance
        if distance < 1:
            plain = nearest_phase(now, descriptors[slot], masses[slot], weights)[1] / threshold**2
            distances[slot] = min(distance**3, 0.7 * plain)
        if current >= 0 and current != slot and roles[current] == TAUGHT:
            track.current, track.scores[slot], track.entered[slot] = slot, track.scores[current], track.ticks


@inlined
def _compete(distances: F64, dt: float, track: Record, tuning: Record) -> int:
    """Add this tick to every rival's score, which is its accumulated distance behind the leader. Returns the best."""
    scores, best, least, nearest = track.scores, -1, math.inf, NO_CLUSTER_YET
    if track.new_score > tuning.spawn_evidence:
        track.new_score, track.new_since = tuning.spawn_evidence, track.ticks
    track.new_score += dt
    for k in range(len(distances)):
        if scores[k] > tuning.switch_evidence:
            scores[k], track.entered[k] = tuning.switch_evidence, track.ticks
        scores[k] += dt * min(distances[k], tuning.cap + 0.05 * (distances[k] - tuning.cap))
        nearest = min(nearest, distances[k])
        if scores[k] < least:
            best, least = k, scores[k]
    # The threshold has a margin for a body that was familiar, which wears off as evidence of something new builds up.
    patience = min(max(track.new_score - least, 0.0) / tuning.spawn_evidence, 1.0)
    track.crest = max(track.crest, nearest) if track.new_since < track.ticks else nearest
    track.distance, track.novelty = nearest, nearest / (1 + tuning.patience * patience)
    leader = min(least, track.new_score)
    track.new_score -= leader
    for k in range(len(distances)):
        scores[k] -= leader
    return best


@inlined
def _time_of(tick: int, track: Record) -> float:
    return track.times[max(tick, track.ticks - HISTORY + 1) % HISTORY]


@inlined
def _arriving(now: F32, reach: float, current: int, room: Record, descriptors: F32, masses: F64, weights: F32) -> bool:
    """Whether the pose alone is already that of another known activity, as it is before the motion there dies down."""
    for k in range(room.slots):
        if (
            k != current
            and masses[k, 1] > 0
            and squared_distance(now[: room.poses], descriptors[k, 0], weights) < reach**2
        ):
            return True
    return False


@inlined
def _is_new(best: int, track: Record, tuning: Record, masses: F64, roles: Roles) -> float:
    """How many times over something new has led for as long as it must."""
    new_wins = best < 0 or track.new_score + tuning.spawn_margin < track.scores[best]
    forming = best >= 0 and roles[best] == LEARNING and masses[best, 0] < tuning.infancy
    if (
        (forming and track.distance < (tuning.cap if best == track.current else ODD_DISTANCE))
        or not new_wins
        or track.novelty <= 1
    ):
        return 0.0
    waning = track.distance < tuning.waning * track.crest  # as on the way from one known activity to another
    return (track.clock - _time_of(track.new_since, track)) / (tuning.waning_dwell if waning else tuning.spawn_dwell)


@inlined
def _choose(best: int, spawn: bool, track: Record, room: Record, tuning: Record, masses: F64) -> None:
    """Spawn, switch or stay."""
    if spawn:
        slot = np.argmin(masses[: room.slots + 1, 0])
        if masses[slot, 0] == 0:
            room.slots = max(room.slots, slot + 1)
            track.scores[slot], track.entered[slot], track.new_score = 0.0, track.new_since, np.inf
            track.current, track.youth, track.own[slot] = slot, 1.0, 1
            track.happened |= SPAWNED
    elif best >= 0 and (track.current < 0 or track.scores[best] + tuning.switch_margin < track.scores[track.current]):
        track.current, track.youth = best, 0.0


@inlined
def _learn(
    before: int, track: Record, tuning: Record, moments: F32, descriptors: F32, masses: F64, weights: F32, roles: Roles
) -> None:
    """Give each past moment to the cluster that it belonged to with hindsight. Those still in doubt wait."""
    current = track.current
    eager = track.happened & SPAWNED or (track.youth > 0 and masses[current, 0] < tuning.infancy)
    track.learned = max(track.learned, track.ticks - HISTORY + 1)
    while current >= 0 and track.learned <= track.ticks:
        row = track.learned % HISTORY
        earlier = current != before and track.learned < track.entered[current]
        doubted = track.learned >= track.new_since and track.new_score < track.scores[current]
        if not (earlier or eager) and (doubted or track.clock - track.times[row] < tuning.hindsight):
            break
        slot = before if earlier else current
        if slot >= 0 and roles[slot] == LEARNING:
            radius = tuning.phase_radius * track.thresholds[row]
            absorb(
                moments[row], track.steps[row], radius, tuning.phase_memory, descriptors[slot], masses[slot], weights
            )
        track.learned += 1


@inlined
def _watch_for_oddity(dt: float, track: Record) -> None:
    """An odd motion leaves an activity for somewhere far from all that is known, and soon comes back to it."""
    if track.novelty > 1 and track.distance > ODD_DISTANCE:
        if track.odd == 0 or track.distance >= track.crest:
            track.oddest = track.ticks
        track.odd += dt
    elif track.held >= EPISODE_BEGINS:
        back = track.current == track.settled and track.clock - track.fell > 2 * FALL_LASTS
        if back and ODD_SECONDS < track.odd < FALL_LASTS:
            track.happened |= ODD
        track.settled, track.odd = track.current, 0.0


@inlined
def _follow_episode(fits: bool, sureness: float, dt: float, track: Record) -> None:
    """An episode starts once a label has held while familiar, and ends with the next one, or after a long misfit."""
    if fits:
        track.held, track.misfit, track.fitted = track.held + sureness * dt, 0.0, track.clock
    else:
        track.held, track.misfit = 0.0, track.misfit + dt
    if track.current != track.episode and (track.held >= EPISODE_BEGINS or track.happened & SPAWNED):
        track.happened |= STARTED | (ENDED if track.episode >= 0 else 0)
        track.episode = track.current
    elif track.episode >= 0 and track.misfit > EPISODE_LAPSES:
        track.happened |= ENDED
        track.episode = -1
    if track.episode < 0 and not fits and track.misfit > EPISODE_LAPSES:
        track.since = track.clock


@kernel
def _tick(
    dt: float, settings: F64, track: Record, room: Record, tuning: Record, moments: F32, overall: F32,
    descriptors: F32, masses: F64, weights: F32, roles: Roles, notes: F64, distances: F64,
) -> None:  # fmt: skip
    now, row, before = moments[HISTORY], track.ticks % HISTORY, track.current
    frozen = settings[1] != 0
    threshold = settings[0] * _threshold(now, dt, frozen, track, room, tuning, overall, weights)
    track.times[row], track.steps[row], track.thresholds[row] = track.clock, dt, threshold
    for i in range(len(now)):
        moments[row, i] = now[i]
    track.youth *= math.exp(-dt / tuning.youth_lasts)
    measure(now, before, tuning, descriptors, masses, weights, roles, distances)
    for k in range(len(distances)):
        distances[k] /= threshold * (1 + tuning.loyalty + tuning.youth * track.youth if k == before else 1)
        distances[k] /= 1 if track.own[k] else 1 + tuning.stranger
    notes[TAUGHT_DISTANCE] /= settings[0]
    _enter_taught(now, threshold, track, descriptors, masses, weights, roles, notes, distances)
    best = _compete(distances, dt, track, tuning)
    learning = not frozen and track.clock - track.fell > FALL_LASTS
    dwelt = _is_new(best, track, tuning, masses, roles) if learning and notes[FALL] == STEADY else 0.0
    if 1 <= dwelt < tuning.arrival_dwell and _arriving(
        now, tuning.arrival * threshold, before, room, descriptors, masses, weights
    ):
        dwelt = 0.0
    _choose(best, dwelt >= 1, track, room, tuning, masses)
    if learning:
        _learn(before, track, tuning, moments, descriptors, masses, weights, roles)
    else:
        track.learned = track.new_since = track.ticks + 1
    if track.current != before:
        track.since, track.held = _time_of(track.entered[track.current], track), 0.0
    if track.happened & SPAWNED:
        track.novelty = 0.0
    track.label = track.current if frozen or track.novelty <= 1 else -1
    taught = track.current >= 0 and roles[track.current] == TAUGHT
    sureness = min(max(2.5 * (1 - notes[TAUGHT_DISTANCE]), 0.1), 1.0) if taught else 1.0  # a doubtful name waits
    _follow_episode(track.current >= 0 and track.novelty <= 1, sureness, dt, track)
    _watch_for_oddity(dt, track)
    track.ticks += 1


@inlined
def _record(notes: F64, track: Record, tape: NDArray) -> None:
    if track.taped == 0 or track.clock - tape[(track.taped - 1) % len(tape)]["time"] >= TAPE_TICK:
        entry = tape[track.taped % len(tape)]
        entry.time = track.clock
        for i in range(45):
            entry.joints[i] = notes[POINTS + i]
        track.taped += 1


@kernel
def judge(
    tracks: NDArray, moments: F32, tape: NDArray, settings: F64, rooms: NDArray, tunings: NDArray, overall: F32,
    descriptors: F32, masses: F64, weights: F32, roles: Roles, times: F64, shares: F32, notes: F64, answers: F64,
) -> int:  # fmt: skip
    """Label one body's next frames, until something happens that the caller must see to.

    A row of `answers` is the slot (-1 for none), the novelty and what happened. Returns how many rows were filled.
    `moments` holds the history, then the present moment, then how long each share has been unseen.
    `settings` is the threshold's multiplier, and whether learning is frozen.
    """
    track, room, tuning = tracks[0], rooms[0], tunings[0]
    distances = np.empty(room.slots)
    for n in range(len(times)):
        dt = max(times[n] - track.clock, 0.0)
        track.clock, track.happened = max(times[n], track.clock), 0
        if notes[n, FALL] == FALLEN:
            track.fell, track.happened = track.clock, FELL
        if not notes[n, GLITCH]:
            if smooth(shares[n], dt, tuning, moments[HISTORY], moments[HISTORY + 1]):
                _record(notes[n], track, tape)
                if track.clock - track.judged >= TICK:
                    step = min(max(track.clock - track.judged, TICK), FORGET_UNSEEN)
                    _tick(step, settings, track, room, tuning, moments, overall, descriptors, masses, weights, roles,
                          notes[n], distances)  # fmt: skip
                    track.judged = track.clock
            else:
                track.label, track.novelty, track.judged = -1, 0.0, track.clock - TICK * 1.01
                _follow_episode(False, 0.0, dt, track)
        answers[n, 0], answers[n, 1], answers[n, 2] = track.label, track.novelty, track.happened
        if track.happened:
            return n + 1
    return len(times)
