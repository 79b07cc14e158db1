"""Blanks the joints that a tracker only guesses.

A guess at an arm behind the trunk is often good, so low confidence alone does not blank it. Real bones keep their
lengths, though, and those of a wandering guess do not. A limb's *unrest* is how much its bones have lately varied.
"""

import math

import numpy as np

from ...device.skeleton import JOINTS
from ..compiling import F32, Record, inlined
from ..postures.bones import LEFT_SHOULDER, RIGHT_SHOULDER
from ..postures.points import between, norm

# Each limb has two joints, each at the end of a bone. The two hips count as a limb.
_BONES = (
    "left_shoulder left_elbow", "left_elbow left_wrist", "right_shoulder right_elbow", "right_elbow right_wrist",
    "left_shoulder left_hip", "right_shoulder right_hip",
    "left_hip left_knee", "left_knee left_ankle", "right_hip right_knee", "right_knee right_ankle",
)  # fmt: skip
STARTS, ENDS = (tuple(JOINTS.index(bone.split()[end]) for bone in _BONES) for end in range(2))
LIMBS, FIRST_LEG = 5, 3
SCALES = (0.27, 0.27, 0.48, 0.3, 0.3)  # metres, of which the changes in each limb's bones are taken as a share

LOW, DOUBTFUL = 0.3, 0.55  # confidences. A Kinect gives 0.5 to a joint that it infers.
LOW_SECONDS = 0.4  # for which confidence must be low, and then high again, to count
LENGTH_SECONDS, UNREST_SECONDS = 1.0, 1.5  # of the averages
MOST_CHANGE = 0.35  # More counts for no more, so that a single jump is soon forgotten.
# The unrest above which a limb is blanked, by its confidence. It is shown again below CALM times as much.
UNREST_LOW, UNREST_DOUBTFUL, UNREST_UNRATED, CALM = 0.12, 0.17, 0.23, 0.5

BROKEN = 1.4  # the factor by which the shoulders' width jumps when the whole skeleton is wrong, or is right again


class LimbsState(Record):
    width = math.nan  # of the shoulders, in the frame before
    lengths = np.full(2 * LIMBS, np.nan)  # the average of each bone
    doubt = np.full(2 * LIMBS, np.nan)  # it goes to 1 while a joint's confidence is low, and back to 0
    low = np.zeros(2 * LIMBS, np.int8)  # whether 1 is the end that it last reached
    unrest, wandering = np.zeros(LIMBS), np.zeros(LIMBS, np.int8)


@inlined
def _follow_confidence(confidence: float, dt: float, bone: int, state: LimbsState) -> None:
    low, doubt = confidence < LOW, state.doubt[bone]
    if math.isnan(doubt):
        doubt = 1.0 if low else 0.0
        if low:  # what is a guess from the start must first prove steady
            state.unrest[bone // 2] = UNREST_LOW * 1.01
    state.doubt[bone] = doubt = min(max(doubt + (dt if low else -dt) / LOW_SECONDS, 0.0), 1.0)
    state.low[bone] = doubt == 1 or (state.low[bone] == 1 and doubt > 0)


@inlined
def _forget_if_broken(joints: F32, state: LimbsState) -> None:
    """What the bones of a broken skeleton did is not held against its limbs."""
    before, state.width = state.width, norm(between(joints, LEFT_SHOULDER, RIGHT_SHOULDER))
    if state.width > BROKEN * before or before > BROKEN * state.width:
        for limb in range(LIMBS):
            state.lengths[2 * limb] = state.lengths[2 * limb + 1] = math.nan
            if state.low[2 * limb] + state.low[2 * limb + 1] == 0:
                state.unrest[limb] = 0.0


@inlined
def blank(joints: F32, confidence: F32, dt: float, flat: bool, state: LimbsState) -> None:
    """Set guessed joints to NaN. A flat body's bones change as they turn, so it is judged by confidence alone."""
    _forget_if_broken(joints, state)
    settling, stirring = dt / (dt + LENGTH_SECONDS), min(dt / (dt + UNREST_SECONDS), 0.2)
    for limb in range(LIMBS):
        change, bones, limit = 0.0, 0, UNREST_UNRATED
        for bone in range(2 * limb, 2 * limb + 2):
            length = norm(between(joints, STARTS[bone], ENDS[bone]))
            if math.isnan(joints[ENDS[bone], 0]):
                continue
            _follow_confidence(confidence[ENDS[bone]], dt, bone, state)
            if state.low[bone]:
                limit = UNREST_LOW
            elif confidence[ENDS[bone]] < DOUBTFUL:
                limit = min(limit, UNREST_DOUBTFUL)
            if not math.isnan(length):
                usual = length if math.isnan(state.lengths[bone]) else state.lengths[bone]
                change, bones = change + min(abs(length - usual) / SCALES[limb], MOST_CHANGE), bones + 1
                state.lengths[bone] = usual + settling * (length - usual)
        if bones:
            state.unrest[limb] += stirring * (change / bones - state.unrest[limb])
        partner = 2 * FIRST_LEG + 1 - limb if limb >= FIRST_LEG else limb  # legs are mostly hidden together
        suspect = state.wandering[limb] + state.wandering[partner] > 0
        state.wandering[limb] = not flat and state.unrest[limb] > limit * (CALM if suspect else 1.0)
    for bone in range(2 * LIMBS):
        limb, joint, low = bone // 2, ENDS[bone], state.low[bone] == 1
        vouched = confidence[joint] >= DOUBTFUL and not low
        if (low and (flat or limb >= FIRST_LEG)) or (state.wandering[limb] == 1 and not vouched):
            joints[joint, 0] = joints[joint, 1] = joints[joint, 2] = math.nan


@inlined
def sound_legs(joints: F32, state: LimbsState) -> bool:
    """Whether the legs that are seen may be taken as evidence: they are steady, and have the proportions of legs."""
    for limb in range(FIRST_LEG, LIMBS):
        thigh, shin = state.lengths[2 * limb], state.lengths[2 * limb + 1]
        if not math.isnan(joints[ENDS[2 * limb + 1], 0]) and (
            state.unrest[limb] > UNREST_DOUBTFUL or not 0.67 * thigh < shin < 1.5 * thigh
        ):
            return False
    return True
