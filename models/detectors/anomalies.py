"""When a body's alarm starts and ends. It has one at a time, and a fall comes before anything unfamiliar.

Evidence of something unfamiliar is weighed at many levels of novelty at once. While a model learns, it counts the
alarms that each level would have raised, and so finds the lowest that keeps to the false alarms which its user allows.
"""

import math

import numpy as np

from ..compiling import Record, inlined, kernel

KINDS = "unfamiliar", "fall", "down"
UNFAMILIAR, FALL, DOWN = range(len(KINDS))
ALARMED, CALMED, STILL_DOWN = range(100, 103)  # kinds of raw event, beside the arbiter's

EVIDENCE, CAP = 0.11, 1.2  # novelty above a level, times its seconds, that is an alarm; beyond the cap is no worse
CALM, CALM_SECONDS = 0.9, 0.3  # an alarm ends once the novelty has stayed below this share of the level for so long
FALL_TAKES, STAYS_DOWN, REMINDER = 1.0, 15.0, 60.0  # seconds

FALSE_ALARMS = 10.0  # a day, by default
DAY = 86_400.0
USUAL_LEVEL, LEVELS_A_DECADE = 4, 4  # the default's level before calibration, and how the setting moves it
LEVELS = 1.06 ** (np.arange(24) - USUAL_LEVEL)
RECENCY, LONGEST_MEMORY = 3.0, 14 * DAY  # a count fades as this power of its share of all learning, or at least so fast


class Calibration(Record):
    """How many alarms each level would have raised in so many seconds. Both fade, since early on all is new."""

    alarms, seconds, learned = np.zeros(len(LEVELS)), 0.0, 0.0


class Evidence(Record):
    amount = 0.0
    odd = False  # whether it has sufficed, and the body has not been calm since
    rose_at = odd_at = 0.0  # when it began to build up, and when the body was last not calm


class AlarmState(Record):
    kind, since, peak = -1, -math.inf, 0.0  # of the open alarm; with none, `since` is when the last one ended
    novelty, level = 0.0, USUAL_LEVEL  # the first is relative to the second
    evidence = Evidence.array(len(LEVELS))
    remind_at = math.inf


@kernel
def level_for(false_alarms: float, calibration: Calibration) -> tuple[int, bool]:
    """The level that keeps to so many alarms a day, and whether enough has been seen to have expected one."""
    level = min(max(USUAL_LEVEL + round(LEVELS_A_DECADE * math.log10(FALSE_ALARMS / false_alarms)), 0), len(LEVELS) - 1)
    allowed = false_alarms * calibration.seconds / DAY
    while allowed >= 1 and level < len(LEVELS) - 1 and calibration.alarms[level] > allowed:
        level += 1
    return level, allowed >= 1


@inlined
def _add(clock: float, dt: float, novelty: float, evidence: Evidence) -> bool:
    """Returns whether the evidence has just sufficed."""
    if evidence.amount == 0:
        evidence.rose_at = clock - dt
    if novelty >= CALM:
        evidence.odd_at = clock
    if not evidence.odd:
        evidence.amount = max(evidence.amount + dt * (min(novelty, CAP) - 1), 0.0)
        evidence.odd = evidence.amount > EVIDENCE
        return evidence.odd
    if clock - evidence.odd_at > CALM_SECONDS:
        evidence.odd, evidence.amount = False, 0.0
    return False


@inlined
def weigh(clock: float, dt: float, novelty: float, counting: bool, calibration: Calibration, state: AlarmState) -> None:
    """Take a novelty that lasted `dt` seconds."""
    state.novelty, kept = novelty / LEVELS[state.level], 1.0
    if counting:
        calibration.learned += dt
        kept = math.exp(-dt / min(calibration.learned / RECENCY, LONGEST_MEMORY))
        calibration.seconds = kept * calibration.seconds + dt
    for level in range(len(LEVELS)):
        raised = _add(clock, dt, novelty / LEVELS[level], state.evidence[level])
        calibration.alarms[level] = kept * calibration.alarms[level] + (raised and counting)


@inlined
def follow(clock: float, fell: bool, down: bool, state: AlarmState) -> bool:
    """Bring the open alarm up to date. Returns whether one has started, which ends any before it."""
    before, evidence = state.kind, state.evidence[state.level]
    if fell and before != DOWN:
        state.kind, state.since = FALL, max(clock - FALL_TAKES, state.since)
    elif before == FALL and down and clock - state.since >= STAYS_DOWN:
        state.kind, state.since, state.remind_at = DOWN, clock, clock + REMINDER
    elif before >= FALL and not down:
        state.kind, state.since, evidence.odd, evidence.amount = -1, clock, False, 0.0
    elif before < 0 and evidence.odd:
        state.kind, state.since = UNFAMILIAR, max(evidence.rose_at, state.since)
    elif before == UNFAMILIAR and not evidence.odd:
        state.kind, state.since = -1, evidence.odd_at
    started = state.kind >= 0 and (state.kind != before or (fell and before == FALL))
    state.peak = state.novelty if started else max(state.peak, state.novelty)
    return started


@inlined
def reminds(clock: float, state: AlarmState) -> bool:
    due = state.kind == DOWN and clock >= state.remind_at
    if due:
        state.remind_at = clock + REMINDER
    return due
