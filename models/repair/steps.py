"""The repairs that every skeleton goes through, whatever its source."""

import numpy as np

from ..compiling import F32, Record, inlined
from ..postures.kernels import POINTS, Motion, Skeleton


class RepairState(Record):
    """What the repairs remember of one body."""

    clock = np.nan


class SensorState(Record):
    """What they remember of one sensor. `stated` says that its vertical was given with this frame or as an option."""

    stated = False


@inlined
def repair(
    given: Skeleton, confidence: F32, sensor: SensorState, state: RepairState, motion: Motion, out: Skeleton
) -> None:
    """Write the mended skeleton to `out`. `confidence` is NaN where the tracker gives none."""
    out.time, out.sensor.moving = given.time, given.sensor.moving
    for axis in range(3):
        out.sensor.origin[axis] = given.sensor.origin[axis]
        for other in range(3):
            out.sensor.rotation[axis, other] = given.sensor.rotation[axis, other]
        for joint in range(POINTS):
            out.joints[joint, axis] = given.joints[joint, axis]
