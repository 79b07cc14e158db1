"""The path of a frame, in one compiled pass: repairs, features, each detector, and the arbiter, which writes events.

A new detector is a file in detectors/, a field of BodyState and of Candidates, and a call in `_take`.
"""

from typing import NamedTuple

import numpy as np

from ..compiling import F32, Record, Records, allocating_kernel, inlined
from ..detectors import anomalies, clusters, falls, normality, tracking
from ..detectors.cluster_table import Knowledge
from ..detectors.spotting import detector as spotter
from ..detectors.spotting.matching import Memory
from ..detectors.taught import detector as taught
from ..detectors.tuning import Settings
from ..holding import Held
from ..postures.kernels import POINTS, FrameInfo, Motion, Scratch, Skeleton, featurize
from ..postures.smoothing import smooth
from ..repair import furniture
from ..repair.steps import RepairState, SensorState, repair
from . import arbiter

BATCH = 256  # skeletons
MOST_SENSORS = 1024  # whose verticals are remembered
BUFFER_TICK = 1 / 35  # the least seconds between two skeletons that are kept


class BodyState(Record):
    repair, motion, info = RepairState.one(), Motion.one(), FrameInfo.one()
    fall, taught, cluster = falls.FallState.one(), taught.TaughtState.one(), clusters.ClusterState.one()
    spotter = spotter.SpotterState.one()
    tracking, normality = tracking.TrackingState.one(), normality.NormalityState.one()
    anomaly, furniture = anomalies.AlarmState.one(), furniture.FurnitureState.one()
    sensor, utc_offset = 0, 0.0  # for its exemplars: the key of its sensor, and what turns its clock into UTC
    plunging = False  # whether its latest frame may be the start of a fall
    buffered = 0  # how many skeletons have gone into its buffer
    spread_ticks = 0  # how many of its ticks the spread has been given
    arbiter = arbiter.ArbiterState.one()  # last, since most of it is for slots that are not in use


class Buffered(Record):
    time, joints = 0.0, np.zeros((POINTS, 3), np.float32)


class Bodies(NamedTuple):
    """The state of all bodies, with a row for each."""

    states: Records
    cumulative_relevances: F32  # of the latest frame
    smoothed_features: F32
    unseen_seconds: F32
    recent: F32  # the smoothed features at each of the last ticks
    taught_memory: F32
    skeleton_buffer: Records
    path_sums: F32  # these three are the spotter's Memory, whose size follows what was taught
    recent_costs: F32
    names: Records


class Answer(Record):
    slot, novelty = -1, 0.0
    x = y = z = 0.0  # the position
    verdict = furniture.PERSON


class Entry(Record):
    """A skeleton that waits for the pass. Its `confidence` is NaN where the tracker gives none."""

    skeleton, confidence = Skeleton.one(), np.full(POINTS, np.nan, np.float32)
    row = sensor = 0  # of its body's state, and of its sensor's
    stated = False  # whether its sensor's vertical is given


class Batch(Record, alignment=32):
    """Skeletons of any sensors, to take in turn, and what comes of them."""

    entries, answers = Entry.array(BATCH), Answer.array(BATCH)
    sensors, repaired = SensorState.array(MOST_SENSORS), Skeleton.one()
    settings, buffer = Settings.one(), arbiter.EventBuffer.one()
    work, candidates, moment = Scratch.one(), arbiter.Candidates.one(), normality.Moment.one()
    false_alarms = anomalies.FALSE_ALARMS


@inlined
def _keep_skeleton(body: BodyState, ring: Records) -> None:
    if body.buffered == 0 or body.arbiter.clock - ring[(body.buffered - 1) % len(ring)].time >= BUFFER_TICK:
        entry = ring[body.buffered % len(ring)]
        entry.time = body.arbiter.clock
        for joint in range(POINTS):
            for axis in range(3):
                entry.joints[joint, axis] = body.info.joints[joint, axis]
        body.buffered += 1


@inlined
def _spread_ticks(recent: F32, settings: Settings, arrays: clusters.ClusterArrays, body: BodyState) -> None:
    """Add this tick to the spread of all activity, and those that waited until the body was known for a person."""
    state = body.arbiter
    for tick in range(max(body.spread_ticks, state.ticks - arbiter.HISTORY + 1), state.ticks + 1):
        if not settings.frozen:
            clusters.add_to_spread(recent[tick % arbiter.HISTORY], state.steps[tick % arbiter.HISTORY], arrays)
    body.spread_ticks = state.ticks + 1


@inlined
def _weigh_novelty(
    cumulative: F32, dt: float, seen: bool, named: bool, batch: Batch, normal: normality.Normal, body: BodyState
) -> None:
    """What is poorly tracked is neither judged nor learned. Nor is a fall learned, and what has a name is normal."""
    clock, alarm, calibration = body.arbiter.clock, body.anomaly, normal.experience[0].calibration
    reliable = tracking.reliable(batch.work.points, seen, dt, body.tracking)
    step = normality.observe(cumulative, dt, body.normality) if seen else dt
    if step == 0 or (alarm.kind >= 0 and not reliable and body.tracking.unreliable < tracking.BRIEF):
        return
    reliable &= body.furniture.verdict == furniture.PERSON
    learning = reliable and not (batch.settings.frozen or body.plunging or body.fall.down)
    how = normality.Learning(normality.WATCHED * learning, body.sensor, clock + body.utc_offset, True)
    novelty = normality.judge(cumulative, step, how, batch.moment, normal, body.normality) if reliable else 0.0
    if alarm.kind < 0:
        alarm.level, _ = anomalies.level_for(batch.false_alarms, calibration)
    anomalies.weigh(clock, step, novelty * (not named), learning, calibration, alarm)


@inlined
def _sound_alarms(fell: bool, body: BodyState, buffer: arbiter.EventBuffer) -> None:
    alarm, clock = body.anomaly, body.arbiter.clock
    before, peak = alarm.kind, alarm.peak
    renewed = anomalies.follow(clock, fell, body.fall.down, alarm)
    if before >= 0 and (renewed or alarm.kind < 0):
        arbiter.emit(anomalies.CALMED, before, alarm.since, buffer, peak)
    if renewed:
        arbiter.emit(anomalies.ALARMED, alarm.kind, alarm.since, buffer, alarm.peak)
    if anomalies.reminds(clock, alarm):
        arbiter.emit(anomalies.STILL_DOWN, alarm.kind, clock, buffer)


@inlined
def _take(
    entry: Entry, batch: Batch, bodies: Bodies, knowledge: Knowledge, normal: normality.Normal, answer: Answer
) -> None:
    tables, arrays, names, known = knowledge
    buffer, found, settings = batch.buffer, batch.candidates, batch.settings
    given, row, sensor = entry.skeleton, int(entry.row), batch.sensors[int(entry.sensor)]
    cumulative, smoothed = bodies.cumulative_relevances[row], bodies.smoothed_features[row]
    body, state = bodies.states[row], bodies.states[row].arbiter
    dt, state.clock = max(given.time - state.clock, 0.0), max(given.time, state.clock)

    verdict = furniture.judge(given.time, given.joints, body.info.upright, body.furniture)
    found.person = verdict == furniture.PERSON
    if verdict == furniture.FURNITURE:  # what waited is never learned
        body.spread_ticks = state.learned = state.ticks
    sensor.stated, sensor.learning = entry.stated, found.person
    repair(given, entry.confidence, sensor, body.repair, body.motion, batch.repaired)
    featurize(batch.repaired, tables, body.motion, batch.work, body.info, cumulative)

    # These detectors look at every frame.
    found.fall = falls.detect(body.info, body.fall)
    body.plunging = found.fall == falls.PLUNGING
    arbiter.take_fall(found, state, buffer)
    if not body.info.glitch:
        taught.detect(given.time, cumulative, names, bodies.taught_memory[row], body.taught)
    guess, seen = spotter.Guess(body.taught.slot, body.taught.distance), False
    if not body.info.glitch:
        seen = smooth(cumulative, dt, smoothed, bodies.unseen_seconds[row]) and verdict != furniture.FURNITURE
        if seen and len(known.names):
            memory = Memory(bodies.path_sums[row], bodies.recent_costs[row], bodies.names[row])
            spotter.detect(state.clock, batch.work, guess, settings.threshold, known, memory, body.spotter)
        found.passing = False
        if verdict != furniture.UNSURE:
            arbiter.take_gesture(body.spotter, found, arrays, state, buffer)
        if not seen:
            arbiter.take_unseen(dt, settings, arrays, state, buffer)
        else:
            _keep_skeleton(body, bodies.skeleton_buffer[row])

            # The clusters are measured, and the arbiter decides, once a tick.
            step = arbiter.begin_tick(smoothed, bodies.recent[row], state)
            if step > 0:
                if found.person:
                    _spread_ticks(bodies.recent[row], settings, arrays, body)
                clusters.adapt_threshold(smoothed, step, settings, arrays, body.cluster)
                clusters.measure(smoothed, state.current, arrays, found.distances[: arrays.scene_stats[0].slots])
                found.threshold, matches = body.cluster.threshold, (known.names, bodies.names[row])
                lasting = spotter.lasting(state.clock, guess, state.episode, settings.threshold, *matches)
                arbiter.take_names(guess, lasting, settings, found)
                arbiter.assign(found, bodies.recent[row], settings, arrays, state, buffer)

    shown = state.gesture if state.gesture >= 0 else state.label
    passing = state.clock - body.spotter.busy_at < spotter.ON_THE_WAY
    vouched = spotter.outweighs(shown, guess, passing, known.names, bodies.names[row])
    answer.novelty = arbiter.answer(guess, vouched, body.spotter, settings, arrays, state)
    answer.slot, answer.verdict = state.answer, verdict
    answer.x, answer.y, answer.z = body.info.position

    named = answer.slot >= 0 and arrays.roles[answer.slot] == clusters.TAUGHT and answer.novelty <= 1
    _weigh_novelty(cumulative, dt, seen, named, batch, normal, body)
    _sound_alarms(found.fall == falls.FALLEN, body, buffer)


@allocating_kernel
def process(held: Held, first: int, end: int) -> tuple[int, int]:
    """Take a batch's skeletons from `first` up to `end`. Returns where it stopped, and the number of events.

    It stops after a skeleton that has events, so that the caller can act on them before the next is taken. That is
    why no answer depends on how skeletons are batched. `held` has the batch, Bodies, Knowledge and Normal.
    """
    batches, bodies, knowledge, normal = held.arrays
    batch = batches[0]
    batch.buffer.count = 0
    for n in range(first, end):
        _take(batch.entries[n], batch, bodies, knowledge, normal, batch.answers[n])
        if batch.buffer.count:
            return n + 1, batch.buffer.count
    return end, 0
