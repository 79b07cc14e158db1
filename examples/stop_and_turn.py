"""A ROS 2 node that stops the robot while someone makes the gesture "stop", and turns it to face them.

It stands between the planner and the wheels: the planner publishes on cmd_vel_in, and this node on cmd_vel.
"""

import json
import math
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String

GAIN, FASTEST = 2.0, 1.0  # radians a second: for each radian that is left to turn, and at most
UNSURE = 5.0  # seconds to stay stopped if the person was hidden or lost before they lowered their arms
SILENCE = 3.0  # seconds without a live sensor, after which a gesture could go unseen


class StopAndTurn(Node):
    def __init__(self, gesture: str = "stop") -> None:
        super().__init__("stop_and_turn")
        self.gesture, self.odometry = gesture, Odometry()
        self.held: dict[int, dict] = {}  # the start of each episode of the gesture, by its id
        self.sighted_until = self.unsure_until = -math.inf
        self.wheels = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(String, "posewords/episode", self.on_episode, 100)
        self.create_subscription(String, "posewords/status", self.on_status, 1)
        self.create_subscription(Odometry, "odom", self.on_odometry, qos_profile_sensor_data)
        self.create_subscription(Twist, "cmd_vel_in", self.on_plan, 1)
        self.create_timer(0.05, self.on_timer)

    @property
    def now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    @property
    def stopped(self) -> bool:
        return bool(self.held) or not self.unsure_until <= self.now < self.sighted_until

    def on_episode(self, message: String) -> None:
        episode = json.loads(message.data)
        if episode["state"] == "started" and episode["name"] == self.gesture:
            self.held[episode["id"]] = episode
        elif self.held.pop(episode["id"], None) and episode["reason"] not in ("changed", "unfamiliar"):
            self.unsure_until = self.now + UNSURE

    def on_status(self, message: String) -> None:
        status = json.loads(message.data)
        if any(sensor["state"] == "live" for sensor in status["sensors"].values()):
            self.sighted_until = self.now + SILENCE
        if any(start["instance"] != status["instance"] for start in self.held.values()):  # the service restarted
            self.held, self.unsure_until = {}, self.now + UNSURE

    def on_odometry(self, odometry: Odometry) -> None:
        self.odometry = odometry

    def on_plan(self, command: Twist) -> None:
        if not self.stopped:
            self.wheels.publish(command)

    def on_timer(self) -> None:
        if self.stopped:
            command = Twist()
            command.angular.z = max(-FASTEST, min(GAIN * self.bearing(), FASTEST))
            self.wheels.publish(command)

    def bearing(self) -> float:
        """Radians to the left at which the latest of them stood when they began, or 0 if that is unknown."""
        start = next(reversed(self.held.values()), None)
        if not start or not start["world_position"] or start["world_frame_id"] != self.odometry.header.frame_id:
            return 0.0
        (x, y, _), robot = start["world_position"], self.odometry.pose.pose
        yaw = 2 * math.atan2(robot.orientation.z, robot.orientation.w)
        return math.remainder(math.atan2(y - robot.position.y, x - robot.position.x) - yaw, math.tau)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(StopAndTurn())
