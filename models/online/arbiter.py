"""Decides between the detectors' candidates: assignment, spawning (Freedman and Zilberstein, section 4.1) and episodes.

Clusters compete on accumulated distance, as in Viterbi's algorithm, with one more rival, "something new", whose
distance is always the threshold.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiling import F32, F64, Record, inlined, kernel
from ..detectors.clusters import (
    LEARNING,
    MAX_CLUSTERS,
    MEAN,
    NO_CLUSTER_YET,
    TAUGHT,
    USUAL_CLUSTERS,
    ClusterArrays,
    absorb,
    measure_mirrored,
    nearest_mean,
    nearest_phase,
    prepare,
)  # fmt: skip
from ..detectors.falls import FALL_LASTS, FALLEN, STEADY
from ..detectors.spotting.detector import ON_THE_WAY, Guess, SpotterState
from ..detectors.tuning import Settings, Tuning
from ..postures.smoothing import FORGET_UNSEEN, SLOW_SECONDS, TICK

HISTORY = 64  # ticks for which a body's smoothed features are kept
EPISODE_BEGINS, EPISODE_LAPSES = 0.25, 1.0  # seconds
GRACE, MOST_GRACE = 0.15, 2.0  # a share of an episode's length, and seconds
ODD_DISTANCE, ODD_SECONDS = 1.5, 0.15
UNMATCHED = 2.0  # the least distance of a taught name that is only the classifier's best guess
DUE = 1.01 * TICK  # a body that was last assigned this long ago is assigned in its next frame

# The kinds of event, of which one frame gives at most one each. CHANGED, UNFAMILIAR and UNSEEN end an episode.
# RELEASED and HIDDEN end a gesture's, which may lie over that of a lasting activity with a name.
KINDS = 10
FELL, RELEASED, HIDDEN, GESTURED, SPAWNED, ODD, CHANGED, UNFAMILIAR, UNSEEN, STARTED = range(KINDS)


class RawEvent(Record):
    kind = slot = 0
    time = 0.0  # with hindsight, at which an episode started or ended
    distance = 0.0  # with which it started


class EventBuffer(Record):
    events, count = RawEvent.array(KINDS + 2), 0  # of one frame, with those of its alarm


class Candidates(Record):
    """What the detectors say of one frame."""

    fall = STEADY
    distances, threshold = np.zeros(MAX_CLUSTERS), 0.0  # to the cluster in each slot
    mirrored = np.zeros(MAX_CLUSTERS)  # the same from the body's mirror image, when that is needed
    taught_slot, taught_distance = -1, 0.0  # the leading taught activity; its distance is in thresholds
    passing = False  # the body is in a gesture or on its way into a name, so what it does is nothing new
    person = True  # until the body is known to be one, its spawns, its episodes and what it teaches all wait


class ArbiterState(Record):
    clock = assigned_at = started_at = 0.0
    ticks = learned = oddest = 0  # the present tick, the first that no cluster has learned, and the oddest of late
    current = label = episode = settled = -1  # slots: the leader, the label, the open episode's, the last that held
    answer = -1  # the slot that is given out: the label, a gesture, or when frozen the classifier's guess
    gesture, gestures = -1, 0  # the slot of the open gesture, and how many the spotter had found by then
    new_score, new_since = 0.0, 0  # as `scores` and `entered`, for something new
    distance = peak_distance = novelty = 0.0  # to the nearest cluster
    youth = 0.0  # falls from 1 after a spawn
    since, fitted, fell = 0.0, 0.0, -math.inf  # when the current cluster began, it last fitted, and the body last fell
    held = misfit = odd = 0.0  # for how long it has fitted, has not, and has been far from everything
    times = steps = thresholds = np.zeros(HISTORY)  # of recent ticks
    own = np.zeros(MAX_CLUSTERS, np.int8)  # whether this body spawned the cluster in each slot
    scores = np.full(MAX_CLUSTERS, np.inf)  # accumulated distance behind the leader
    entered = np.zeros(MAX_CLUSTERS, np.int64)  # the tick since which each has been gaining


@inlined
def emit(kind: int, slot: int, time: float, buffer: EventBuffer, distance: float = 0.0) -> None:
    event = buffer.events[buffer.count]
    event.kind, event.slot, event.time, event.distance = kind, slot, time, distance
    buffer.count += 1


@inlined
def _allow_for_style(
    smoothed: F32, distances: F64, mirrored: F64, frozen: bool, clusters: ClusterArrays, state: ArbiterState
) -> None:
    """Shrink the distances, so that a person's own way of doing a known thing is learned as part of its cluster."""
    tuning, count, foreign = clusters.tuning[0], 0, False
    for k in range(len(distances)):
        count += distances[k] < np.inf
        foreign |= distances[k] < np.inf and not state.own[k] and clusters.roles[k] == LEARNING
    margin = ((min(count, tuning.crowded) + 1) / (USUAL_CLUSTERS + 1)) ** tuning.crowd_power
    if foreign and not frozen:
        measure_mirrored(smoothed, state.current, clusters, mirrored)
        for k in range(len(distances)):
            if not state.own[k] and clusters.roles[k] == LEARNING:
                distances[k] = min(distances[k], tuning.other_hand * mirrored[k])
    for k in range(len(distances)):
        distances[k] /= margin if state.own[k] else margin * (1 + tuning.other_body_margin)


@inlined
def _weigh(smoothed: F32, found: Candidates, frozen: bool, clusters: ClusterArrays, state: ArbiterState) -> None:
    """Put each rival's distance in thresholds, less its margins. Taught activities compete as one, in a leader's slot.

    Where that is familiar, its distance is shrunk so that it beats an unnamed cluster of the same thing.
    """
    tuning, roles, current, slot = clusters.tuning[0], clusters.roles, state.current, found.taught_slot
    distances = found.distances[: clusters.scene_stats[0].slots]
    _allow_for_style(smoothed, distances, found.mirrored[: len(distances)], frozen, clusters, state)
    for k in range(len(distances)):
        distances[k] /= found.threshold * (1 + tuning.stay_margin + tuning.youth * state.youth if k == current else 1)
    if 0 <= slot < len(distances) and roles[slot] == TAUGHT:
        distances[slot] = found.taught_distance
        if found.taught_distance < 1:
            _, squared, _ = nearest_phase(smoothed, prepare(smoothed, clusters), slot, 0.0, clusters)
            distances[slot] = min(found.taught_distance**3, 0.7 * squared / found.threshold**2)
        if current >= 0 and current != slot and roles[current] == TAUGHT:
            state.current, state.scores[slot], state.entered[slot] = slot, state.scores[current], state.ticks


@inlined
def _compete(distances: F64, dt: float, tuning: Tuning, state: ArbiterState) -> int:
    """Add this tick to every rival's score. Returns the best slot."""
    scores, best, least, nearest = state.scores, -1, math.inf, NO_CLUSTER_YET
    if state.new_score > tuning.spawn_evidence:
        state.new_score, state.new_since = tuning.spawn_evidence, state.ticks
    state.new_score += dt
    for k in range(len(distances)):
        if scores[k] > tuning.switch_evidence:
            scores[k], state.entered[k] = tuning.switch_evidence, state.ticks
        scores[k] += dt * min(distances[k], tuning.cap + 0.05 * (distances[k] - tuning.cap))
        nearest = min(nearest, distances[k])
        if scores[k] < least:
            best, least = k, scores[k]
    # The threshold has a margin for a body that was familiar, which wears off as evidence of something new builds up.
    patience = min(max(state.new_score - least, 0.0) / tuning.spawn_evidence, 1.0)
    state.peak_distance = max(state.peak_distance, nearest) if state.new_since < state.ticks else nearest
    state.distance, state.novelty = nearest, nearest / (1 + tuning.patience * patience)
    leader = min(least, state.new_score)
    state.new_score -= leader
    for k in range(len(distances)):
        scores[k] -= leader
    return best


@inlined
def _time_of(tick: int, state: ArbiterState) -> float:
    return state.times[max(tick, state.ticks - HISTORY + 1) % HISTORY]


@inlined
def _is_new(smoothed: F32, best: int, before: int, clusters: ClusterArrays, state: ArbiterState) -> bool:
    """Whether something new has led for as long as it must."""
    tuning = clusters.tuning[0]
    new_wins = best < 0 or state.new_score + tuning.spawn_margin < state.scores[best]
    forming = best >= 0 and clusters.roles[best] == LEARNING and clusters.masses[best, MEAN] < tuning.infancy
    forming &= state.misfit < tuning.infancy  # one that its body left unformed would stop all spawning near it
    reach = tuning.cap if best == state.current else ODD_DISTANCE
    if (forming and state.distance < reach) or not new_wins or state.novelty <= 1:
        return False
    waning = state.distance < tuning.waning * state.peak_distance  # as on the way from one known activity to another
    dwelt = (state.clock - _time_of(state.new_since, state)) / (tuning.waning_dwell if waning else tuning.spawn_dwell)
    if 1 <= dwelt < tuning.arrival_dwell:  # the pose may be that of another known activity before the motion dies down
        _, apart = nearest_mean(smoothed[: clusters.scene_stats[0].poses], before, clusters)
        return apart >= tuning.arrival * state.thresholds[state.ticks % HISTORY]
    return dwelt >= 1


@inlined
def _spawn(clusters: ClusterArrays, state: ArbiterState, buffer: EventBuffer) -> bool:
    """Take a free slot, if there is one."""
    scene, slot = clusters.scene_stats[0], 0
    while slot < MAX_CLUSTERS and clusters.masses[slot, MEAN] > 0:
        slot += 1
    if slot == MAX_CLUSTERS:
        return False
    scene.slots = max(scene.slots, slot + 1)
    state.scores[slot], state.entered[slot], state.new_score = 0.0, state.new_since, np.inf
    state.current, state.youth, state.own[slot], state.novelty = slot, 1.0, True, 0.0
    emit(SPAWNED, slot, state.clock, buffer)
    return True


@inlined
def _learn(recent: F32, before: int, spawned: bool, clusters: ClusterArrays, state: ArbiterState) -> None:
    """Give each past tick to the cluster that it belonged to with hindsight. Those still in doubt wait.

    A formed cluster does not learn the way to the next activity, nor a visit that proved to be brief.
    """
    tuning, current = clusters.tuning[0], state.current
    eager = spawned or (state.youth > 0 and clusters.masses[current, MEAN] < tuning.infancy)
    state.learned = max(state.learned, state.ticks - HISTORY + 1)
    while current >= 0 and state.learned <= state.ticks:
        row = state.learned % HISTORY
        earlier = current != before and state.learned < state.entered[current]
        doubted = state.learned >= state.new_since and state.new_score < state.scores[current]
        if not (earlier or eager) and (doubted or state.clock - state.times[row] < tuning.hindsight):
            break
        slot = before if earlier else current
        if slot >= 0 and clusters.roles[slot] == LEARNING:
            leaving = _time_of(state.entered[current], state) - state.times[row] < tuning.leaving
            passing = earlier and (leaving or state.clock - state.since < tuning.brief_visit)
            if not (passing and clusters.masses[slot, MEAN] > tuning.infancy):
                absorb(recent[row], state.steps[row], state.thresholds[row], slot, clusters)
        state.learned += 1


@inlined
def _watch_for_oddity(dt: float, state: ArbiterState, buffer: EventBuffer) -> None:
    """An odd motion leaves an activity for somewhere far from all that is known, and soon comes back to it."""
    if state.novelty > 1 and state.distance > ODD_DISTANCE:
        if state.odd == 0 or state.distance >= state.peak_distance:
            state.oddest = state.ticks
        state.odd += dt
    elif state.held >= EPISODE_BEGINS:
        back = state.current == state.settled and state.clock - state.fell > 2 * FALL_LASTS
        if back and ODD_SECONDS < state.odd < FALL_LASTS:
            emit(ODD, state.current, state.clock, buffer)
        state.settled, state.odd = state.current, 0.0


@inlined
def _follow_episode(
    spawned: bool, near: float, roles: NDArray[np.int8], settings: Settings, state: ArbiterState, buffer: EventBuffer
) -> None:
    """An episode starts once a label has held while familiar, and ends with the next one, or after a long misfit.

    The longer a taught activity has lasted, the longer a break it outlives, unless another name takes over.
    """
    before, grace = state.episode, 0.0
    if before >= 0 and roles[before] == TAUGHT and not (state.held > 0 and roles[state.current] == TAUGHT):
        grace = min(GRACE * max(state.fitted - state.started_at, 0.0), MOST_GRACE)
    if state.current != before and (state.held >= EPISODE_BEGINS + grace or (spawned and grace == 0)):
        if before >= 0:
            emit(CHANGED, state.episode, state.since, buffer)
        emit(STARTED, state.current, state.since, buffer, near)
        state.episode, state.started_at = state.current, state.clock
    elif before >= 0 and state.misfit > EPISODE_LAPSES + grace * (state.novelty > 0):
        emit(UNFAMILIAR if state.novelty else UNSEEN, state.episode, state.fitted, buffer)
        state.episode = -1
    if state.episode < 0 and state.misfit > EPISODE_LAPSES:
        state.since = state.clock


@inlined
def take_fall(found: Candidates, state: ArbiterState, buffer: EventBuffer) -> None:
    if found.fall == FALLEN:
        state.fell = state.clock
        emit(FELL, state.current, state.clock, buffer)


@inlined
def take_names(guess: Guess, lasting: tuple[int, float], settings: Settings, found: Candidates) -> None:
    """Only the spotter can make a name familiar. Where it finds none, the classifier's best guess stands."""
    found.taught_slot, found.taught_distance = lasting
    if found.taught_slot < 0:
        found.taught_slot, found.taught_distance = guess.slot, max(guess.distance / settings.threshold, UNMATCHED)


@inlined
def take_gesture(
    spotted: SpotterState, found: Candidates, clusters: ClusterArrays, state: ArbiterState, buffer: EventBuffer
) -> None:
    """A gesture ends an episode without a name, and goes on beside one that has a name."""
    another, hidden = spotted.starts != state.gestures, state.clock - spotted.busy_at > EPISODE_LAPSES
    if state.gesture >= 0 and (another or hidden or spotted.slot < 0):
        emit(HIDDEN if hidden else RELEASED, state.gesture, spotted.since if another else spotted.held_at, buffer)
        state.gesture = -1
    if another and spotted.slot >= 0:
        if state.episode >= 0 and clusters.roles[state.episode] == LEARNING:
            emit(CHANGED, state.episode, spotted.since, buffer)
            state.episode = -1
        emit(GESTURED, spotted.slot, spotted.since, buffer, spotted.distance)
        state.gesture = spotted.slot
    state.gestures, found.passing = spotted.starts, state.clock - spotted.busy_at < ON_THE_WAY


@inlined
def take_unseen(
    dt: float, settings: Settings, clusters: ClusterArrays, state: ArbiterState, buffer: EventBuffer
) -> None:
    """Too little of the body is seen in this frame."""
    state.label, state.novelty, state.assigned_at = -1, 0.0, state.clock - DUE
    state.held, state.misfit = 0.0, state.misfit + dt
    _follow_episode(False, 0.0, clusters.roles, settings, state, buffer)


@inlined
def begin_tick(smoothed: F32, recent: F32, state: ArbiterState) -> float:
    """If a tick is due, keep its features among the recent ones and return its seconds. Otherwise return 0."""
    if state.clock - state.assigned_at < TICK:
        return 0.0
    row = state.ticks % HISTORY
    for i in range(len(smoothed)):
        recent[row, i] = smoothed[i]
    state.times[row], state.steps[row] = state.clock, min(state.clock - state.assigned_at, FORGET_UNSEEN)
    return state.steps[row]


@kernel
def assign(
    found: Candidates, recent: F32, settings: Settings, clusters: ClusterArrays, state: ArbiterState,
    buffer: EventBuffer,
) -> None:  # fmt: skip
    """Finish a tick: spawn, switch or stay, then learn, and follow the episode."""
    tuning, row, before = clusters.tuning[0], state.ticks % HISTORY, state.current
    smoothed, dt, state.thresholds[row] = recent[row], state.steps[row], found.threshold
    state.youth *= math.exp(-dt / tuning.youth_lasts)
    _weigh(smoothed, found, settings.frozen, clusters, state)
    best = _compete(found.distances[: clusters.scene_stats[0].slots], dt, tuning, state)
    recovered = state.clock - state.fell > FALL_LASTS + SLOW_SECONDS  # the slow average remembers a fall for a while
    learning, spawned = recovered and not (settings.frozen or found.passing), False
    if learning and found.person and found.fall == STEADY and _is_new(smoothed, best, before, clusters, state):
        spawned = _spawn(clusters, state, buffer)
    elif best >= 0 and (state.current < 0 or state.scores[best] + tuning.switch_margin < state.scores[state.current]):
        state.current, state.youth = best, 0.0
    if not learning:
        state.learned = state.new_since = state.ticks + 1
    elif found.person:
        _learn(recent, before, spawned, clusters, state)
    if state.current != before:
        state.since, state.held = _time_of(state.entered[state.current], state), 0.0
    taught = state.current >= 0 and clusters.roles[state.current] == TAUGHT
    if taught and state.current != state.episode:  # only an activity that has started gets the benefit of the doubt
        state.novelty = max(state.novelty, state.distance if found.taught_distance < 1 else found.taught_distance)
    state.label = state.current if settings.frozen or state.novelty <= 1 else -1
    if state.current >= 0 and state.novelty <= 1:
        sureness = min(max(2.5 * (1 - found.taught_distance), 0.1), 1.0) if taught else 1.0  # a doubtful name waits
        covered = not taught and (state.gesture >= 0 or (found.passing and state.episode >= 0))
        state.held, state.misfit, state.fitted = 0.0 if covered else state.held + sureness * dt, 0.0, state.clock
    else:
        state.held, state.misfit = 0.0, state.misfit + dt * (not found.passing)
    if found.passing:
        state.odd = 0.0
    if found.person:
        _watch_for_oddity(dt, state, buffer)
        near = found.taught_distance if taught else state.novelty
        _follow_episode(spawned, near, clusters.roles, settings, state, buffer)
    state.ticks, state.assigned_at = state.ticks + 1, state.clock


@inlined
def answer(
    guess: Guess, vouched: bool, spotted: SpotterState, settings: Settings, clusters: ClusterArrays, state: ArbiterState
) -> float:
    """Set a frame's answer, and return its novelty. `vouched` says that the open name outweighs the guess."""
    slot, novelty = (state.gesture, spotted.distance) if state.gesture >= 0 else (state.label, state.novelty)
    if settings.frozen and min(slot, guess.slot) >= 0 and clusters.roles[slot] == TAUGHT:
        distance = guess.distance / settings.threshold
        if slot != guess.slot and not vouched:
            slot, novelty = guess.slot, max(distance, UNMATCHED)
        if slot == guess.slot and spotted.busy_at > state.clock - ON_THE_WAY:  # both see it coming, or going
            novelty = min(novelty, distance)
    state.answer = slot
    return novelty
