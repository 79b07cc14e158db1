"""When a body's alarm starts and ends. It has one at a time, and a fall comes before anything unfamiliar."""

import math

from ..compiling import Record, inlined

KINDS = "unfamiliar", "fall", "down"
UNFAMILIAR, FALL, DOWN = range(len(KINDS))
ALARMED, CALMED, STILL_DOWN = range(100, 103)  # kinds of raw event, beside the arbiter's
MOST_EVENTS = 2  # in one frame

EVIDENCE, CAP = 0.12, 1.4  # novelty above 1, times its seconds, that starts an alarm; more than the cap is no worse
CALM, CALM_SECONDS = 0.9, 0.4  # an alarm ends once the novelty has stayed below this for so long
FALL_TAKES, STAYS_DOWN, REMINDER = 1.0, 15.0, 60.0  # seconds


class AlarmState(Record):
    kind, since, peak = -1, -math.inf, 0.0  # of the open alarm; with none, `since` is when the last one ended
    novelty = evidence = 0.0
    odd = False  # whether the evidence has sufficed, and the body has not been calm since
    rose_at = odd_at = 0.0  # when the evidence began to build up, and when the body was last not calm
    remind_at = math.inf


@inlined
def weigh(clock: float, dt: float, novelty: float, state: AlarmState) -> None:
    """Take a novelty that lasted `dt` seconds. It is 0 if it cannot be judged."""
    state.novelty = novelty
    if state.evidence == 0:
        state.rose_at = clock - dt
    if novelty >= CALM:
        state.odd_at = clock
    if not state.odd:
        state.evidence = max(state.evidence + dt * (min(novelty, CAP) - 1), 0.0)
        state.odd = state.evidence > EVIDENCE
    elif clock - state.odd_at > CALM_SECONDS:
        state.odd, state.evidence = False, 0.0


@inlined
def follow(clock: float, fell: bool, down: bool, state: AlarmState) -> bool:
    """Bring the open alarm up to date. Returns whether one has started, which ends any before it."""
    before = state.kind
    if fell and before != DOWN:
        state.kind, state.since = FALL, max(clock - FALL_TAKES, state.since if before < 0 else clock)
    elif before == FALL and down and clock - state.since >= STAYS_DOWN:
        state.kind, state.since, state.remind_at = DOWN, clock, clock + REMINDER
    elif before >= FALL and not down:
        state.kind, state.since, state.odd, state.evidence = -1, clock, False, 0.0
    elif before < 0 and state.odd:
        state.kind, state.since = UNFAMILIAR, max(state.rose_at, state.since)
    elif before == UNFAMILIAR and not state.odd:
        state.kind, state.since = -1, state.odd_at
    started = state.kind >= 0 and (state.kind != before or (fell and before == FALL))
    state.peak = state.novelty if started else max(state.peak, state.novelty)
    return started


@inlined
def reminds(clock: float, state: AlarmState) -> bool:
    due = state.kind == DOWN and clock >= state.remind_at
    if due:
        state.remind_at = clock + REMINDER
    return due
