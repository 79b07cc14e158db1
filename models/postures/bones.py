"""The bones of a body of standard size, in metres."""

from ...device.skeleton import JOINTS
from ..compiling import inlined

# Bones: trunk, head, then upper arm, forearm, thigh and shin of the left side and of the right.
# The neck and the torso, which sensors place differently, are replaced by the middles of the shoulders and of the hips.
FROM = (2, 1, 3, 4, 9, 10, 6, 7, 12, 13)
TO = (1, 0, 4, 5, 10, 11, 7, 8, 13, 14)
LENGTH = (0.48, 0.21, 0.28, 0.26, 0.43, 0.41, 0.28, 0.26, 0.43, 0.41)
HALF_SHOULDERS, HALF_HIPS = 0.17, 0.1
POINTS, BONES, TRUNK, FIRST_LIMB = len(JOINTS), len(LENGTH), 0, 2
NECK, PELVIS, LEFT_SHOULDER, RIGHT_SHOULDER, LEFT_HIP, RIGHT_HIP = map(
    JOINTS.index, ("neck", "torso", "left_shoulder", "right_shoulder", "left_hip", "right_hip")
)
OUTWARD = tuple(-1.0 if JOINTS[joint].startswith("left_") else 1.0 for joint in TO)  # a limb spreads outward
X, Y, Z = range(3)
NO_BONE = BONES


@inlined
def inner_bone(bone: int) -> int:
    """The bone of the same limb from which this one hangs."""
    return bone - 1 if bone > FIRST_LIMB and FROM[bone] == TO[bone - 1] else NO_BONE
