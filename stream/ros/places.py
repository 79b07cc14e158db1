"""Where the robot's sensor is: the node's parameters, its odometry, and the frames in which things are placed."""

import logging
import math
import re
from bisect import bisect
from collections import deque
from typing import Annotated, Any

from msgspec import Meta, Struct

from ...device.formats.ros_markers import seconds
from ...device.skeleton import InputError, Pose
from ..protocol import MAX_POSE, Text

log = logging.getLogger(__name__)

_KEPT = 300  # readings of odometry
_CLOSEST = 0.009  # seconds between two readings that count, so that a simulator's 1 kHz costs the service little
_Offset = Annotated[float, Meta(ge=-1000, le=1000)]


class Parameters(Struct):
    """The node's parameters, as docs/ros.md explains them."""

    sensor: str = ""
    frame_id: Text = "camera_link"
    world_frame_id: Text = "posewords_world"
    mount_x: _Offset = 0.0
    mount_y: _Offset = 0.0
    mount_z: _Offset = 0.0
    mount_yaw: Annotated[float, Meta(ge=-6.3, le=6.3)] = 0.0  # radians, so most mistakes in degrees are refused


class Places:
    """`own` is the robot's sensor, which odometry moves: the one that was named, or else the first that is heard."""

    def __init__(self, parameters: Parameters) -> None:
        self.own, self._parameters = parameters.sensor or None, parameters
        self._readings: deque[tuple[float, Pose]] = deque(maxlen=_KEPT)
        self._odometry_frame = ""

    def hear(self, sensor: str, ended: bool = False) -> None:
        if not self._parameters.sensor and self.own in (None, sensor):
            self.own = None if ended else sensor

    def sensor_frame(self, sensor: str) -> str:
        return self._parameters.frame_id if sensor == self.own else re.sub(r"\W", "_", sensor, flags=re.ASCII)

    def world_frame(self, sensor: str) -> str:
        return (sensor == self.own and self._odometry_frame) or self._parameters.world_frame_id

    def take_odometry(self, odometry: Any, arrival: float) -> None:
        """Note where a nav_msgs/Odometry puts the sensor. The robot is taken to be level."""
        time, pose = seconds(odometry.header.stamp) or arrival, self._mounted(odometry.pose.pose)
        if not self._odometry_frame:
            log.info("odometry has begun, with the sensor at x %g, y %g, z %g and yaw %g on the robot", *self._mount())
        self._odometry_frame = odometry.header.frame_id or self._parameters.world_frame_id
        step = time - self._readings[-1][0] if self._readings else math.inf
        if step <= 0:  # a simulation was reset, or its clock stands still
            self._readings.clear()
        if not 0 < step < _CLOSEST:
            self._readings.append((time, pose))

    def pose(self, time: float = math.inf) -> Pose | None:
        """The sensor's pose at that time, or the nearest that is known."""
        later = bisect(self._readings, time, key=lambda reading: reading[0])
        if later in (0, len(self._readings)):
            return self._readings[max(later - 1, 0)][1] if self._readings else None
        (start, a), (end, b) = self._readings[later - 1], self._readings[later]
        steps = b.x - a.x, b.y - a.y, math.remainder(b.yaw - a.yaw, math.tau), b.z - a.z
        return Pose(*(value + step * (time - start) / (end - start) for value, step in zip(a, steps, strict=True)))

    def _mount(self) -> tuple[float, float, float, float]:
        given = self._parameters
        return given.mount_x, given.mount_y, given.mount_z, given.mount_yaw

    def _mounted(self, base: Any) -> Pose:
        at, q, (x, y, z, turn) = base.position, base.orientation, self._mount()
        if not sum(map(abs, (at.x, at.y, at.z, q.x, q.y, q.z, q.w))) < MAX_POSE / 2:
            raise InputError(f"odometry: expected finite numbers within {MAX_POSE / 2:g}")
        yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
        cos, sin = math.cos(yaw), math.sin(yaw)
        return Pose(at.x + x * cos - y * sin, at.y + x * sin + y * cos, math.remainder(yaw + turn, math.tau), at.z + z)
