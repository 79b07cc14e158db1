"""From each name's distance to candidates: which gesture has started and is still held, and which activity lasts."""

import math
from typing import NamedTuple

import numpy as np

from ...compiling import Record, Records, allocating_kernel, inlined
from ...postures.kernels import Scratch
from . import features
from .features import FeatureState
from .matching import POSES_FAR, SIDES, Memory, Templates, match

REFRACTORY = 1.21  # seconds after a gesture in which none starts
RELEASE_SECONDS, SHORTEST = 0.2, 0.4  # for which a gesture must have been left, and for which it lasts at the least
REARMING = 1.25  # the distance that a gesture which is still held must pass before it can start again
ON_THE_WAY = 0.6  # seconds for which a body counts as busy after it was on its way into a name, or in a gesture
SURE = 0.7  # below this distance, a lasting activity needs no second opinion
STAYING = 1.15  # and below this, whatever has started goes on
# A body is on its way into a lasting activity if its distance is this share of what it has lately been, and not far.
NEARING, USUAL_SECONDS, WITHIN_SIGHT = 0.7, 0.5, 4.0
STARTED_RANK = 0.2  # added to its distance where it competes with one that the classifier guesses
# Among a dozen names, a gesture is so much nearer while the classifier guesses it, and farther while it does not.
AGREED, DISPUTED, SUPPORT_SECONDS = 1.11, 1.5, 0.4


class Guess(NamedTuple):
    """A second opinion: the classifier's best guess among the names, and its own distance to that."""

    slot: int
    distance: float


class SpotterState(Record):
    features = FeatureState.one()
    slot, starts = -1, 0  # the open gesture, and how many there have been
    distance = since = 0.0  # with which it was recognised, and when it began
    fired_at = held_at = busy_at = -math.inf
    candidate, least = -1, math.inf  # a gesture whose distance is still falling
    waiting = -1  # one that has been recognised, and must be held before it starts


@inlined
def _follow(time: float, names: Records, states: Records, state: SpotterState) -> None:
    """Keep the recognised gesture for as long as it is held, and start it once its `hold` has passed."""
    known = False
    for k in range(len(names)):
        name, own = names[k], states[k]
        ours = name.gesture and name.slot >= 0 and name.slot in (state.slot, state.waiting)
        known = known or ours
        if ours and own.holding < (STAYING if state.held_at > state.fired_at else 1.0):
            state.held_at = time
        if own.distance > (REARMING if ours else 1.0) and time - state.fired_at > REFRACTORY:
            own.armed = True
        if ours and name.slot == state.waiting and state.held_at - state.fired_at >= name.hold:
            state.slot, state.waiting, state.starts = name.slot, -1, state.starts + 1
            own.ready_at = time + name.cooldown
    if not known or time > max(state.held_at + RELEASE_SECONDS, state.fired_at + SHORTEST):
        state.slot = state.waiting = -1


@inlined
def _weigh_guess(guess: Guess, names: Records, states: Records) -> None:
    """A guess among few names says little, and neither does one that the classifier is far from sure of."""
    say, disputed = min(math.log(len(names)) / math.log(12), 1.0), False
    for k in range(len(names)):
        disputed = disputed or (names[k].slot == guess.slot and names[k].gesture)
    for k in range(len(names)):
        if names[k].slot == guess.slot:
            support = math.log(AGREED) * min(max((1.3 - guess.distance) / 0.6, 0.0), 1.0)
        else:
            support = -math.log(DISPUTED) * min(max((1.6 - guess.distance) / 0.5, 0.0), 1.0) * disputed
        states[k].support += (1 - math.exp(-1 / features.RATE / SUPPORT_SECONDS)) * (say * support - states[k].support)
        if names[k].gesture:
            states[k].distance /= math.exp(states[k].support)


@inlined
def _recognise(time: float, threshold: float, names: Records, states: Records, state: SpotterState) -> None:
    """A gesture is recognised at the tick after its distance was least."""
    falling = False
    for k in range(len(names) if time - state.fired_at > REFRACTORY else 0):
        own = states[k]
        if names[k].gesture and names[k].slot >= 0 and own.armed and own.distance < min(threshold, state.least):
            state.candidate, state.least, falling = names[k].slot, own.distance, True
    if state.candidate >= 0 and not falling:
        for k in range(len(names)):
            chosen = names[k].gesture and names[k].slot == state.candidate
            if chosen or states[k].distance < threshold:
                states[k].armed = False
            if chosen and time >= states[k].ready_at:
                state.slot, state.waiting, state.distance = -1, state.candidate, state.least / threshold
                state.fired_at, state.held_at, state.since = time, time, time - names[k].seconds
        state.candidate, state.least = -1, math.inf


@allocating_kernel
def detect(
    time: float, work: Scratch, guess: Guess, threshold: float, known: Templates, memory: Memory, state: SpotterState
) -> None:
    """Take a frame that has just been featurized."""
    for _ in range(features.observe(time, work, state.features)):
        features.advance(state.features)
        latest = np.empty((SIDES, len(known.templates)), np.float32)
        begun = match(state.features.values, state.features.ticks, known, memory, latest)
        _weigh_guess(guess, known.names, memory.names)
        _recognise(time, threshold, known.names, memory.names, state)
        _follow(time, known.names, memory.names, state)
        if begun or max(state.slot, state.waiting, state.candidate) >= 0:
            state.busy_at = time
        for k, own in enumerate(memory.names):
            nearing = own.holding < NEARING * own.usual and own.holding < WITHIN_SIGHT
            if nearing and not (known.names[k].gesture or own.started):
                state.busy_at = time
            own.usual += (1 - math.exp(-1 / features.RATE / USUAL_SECONDS)) * (min(own.holding, 10.0) - own.usual)
            own.matched_since = min(own.matched_since, time) if own.distance < STAYING * threshold else math.inf


@inlined
def lasting(
    time: float, guess: Guess, open_slot: int, threshold: float, names: Records, states: Records
) -> tuple[int, float]:
    """The slot of the lasting activity that fits, and its distance; or -1.

    The classifier must agree, unless the activity has started, or is a sure match and the classifier has none.
    """
    slot, distance, rank = -1, math.inf, math.inf
    for k in range(len(names)):
        name, own = names[k], states[k]
        if name.gesture or name.slot < 0:
            continue
        if name.slot == open_slot and not own.started:
            own.ready_at = time + name.cooldown
        own.started, near = name.slot == open_slot, own.distance / threshold
        agreed = max(near, guess.distance / threshold / name.sensitivity) if name.slot == guess.slot else math.inf
        alone = near / STAYING if own.started else near * name.threshold / SURE
        own_rank = min(agreed, alone + (STARTED_RANK if own.started else 1.0))
        ready = own.started or time >= max(own.ready_at, own.matched_since + name.hold)
        if ready and min(agreed, alone) < 1 and own_rank < rank:
            slot, distance, rank = name.slot, min(agreed, alone), own_rank
    return slot, distance


@inlined
def outweighs(slot: int, guess: Guess, passing: bool, names: Records, states: Records) -> bool:
    """Whether a name whose episode is open is a better answer for this frame than the classifier's guess.

    The classifier notices a change sooner. So the name must fit now, and the guess must be far-fetched.
    """
    fits = plausible = False
    for k in range(len(names)):
        if names[k].slot == slot:
            fits = states[k].holding < 1
        elif names[k].slot == guess.slot:
            plausible = passing and guess.distance < 1 if names[k].gesture else states[k].holding < POSES_FAR
    return fits and not plausible
