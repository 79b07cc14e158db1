"""The MarkerArray in which Microsoft's Azure Kinect driver for ROS gives its skeletons, live or from a bag."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..layouts import LAYOUTS
from ..skeleton import InputError
from .reader import Person

LAYOUT = LAYOUTS["azure32"]  # though the driver gives metres
TOPIC = "body_tracking_data"
_IDS_PER_BODY = 100  # a marker's id is 100 times the body's, plus the joint's index


class MarkerClock:
    """An empty array has no stamp: it is timed by its arrival, less the `delay` of the last array that had one."""

    delay: float | None = None

    def time(self, markers: Sequence[Any], arrival: float) -> float:
        if markers:
            self.delay = arrival - (seconds(markers[0].header.stamp) or arrival)
        return arrival - (self.delay or 0.0)


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def people(markers: Sequence[Any]) -> list[Person]:
    found: dict[int, dict[int, tuple[float, float, float]]] = {}
    for marker in markers:
        body, joint = divmod(marker.id, _IDS_PER_BODY)
        at = marker.pose.position
        found.setdefault(body, {})[joint] = at.x, at.y, at.z
    order = range(len(LAYOUT.names))
    for id, joints in found.items():
        if joints.keys() != set(order):
            raise InputError(f"body {id}: expected a marker for each of {len(order)} joints, got {len(joints)} markers")
    return [Person(id, np.array([joints[index] for index in order])) for id, joints in found.items()]
