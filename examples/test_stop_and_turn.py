"""Tests stop_and_turn.py in lockstep with a recording: `pytest examples`. All times are the recording's."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node
from stop_and_turn import StopAndTurn

from posewords.device import synthesize
from posewords.models import Model, Teacher, clips_of
from posewords.stream import Rehearsal
from posewords.stream.ros import Simulation

PLACE = (1.5, 3)  # of the visitor: metres to the left of the camera, and ahead of it


class Base(Node):
    """Stands in for a planner that wants to drive on, and for wheels that turn on the spot as they are told."""

    def __init__(self) -> None:
        super().__init__("base")
        self.command, self.yaw = Twist(), 0.0
        self.plan = self.create_publisher(Twist, "cmd_vel_in", 1)
        self.odometry = self.create_publisher(Odometry, "odom", 1)
        self.create_subscription(Twist, "cmd_vel", lambda command: setattr(self, "command", command), 10)
        self.create_timer(0.1, self.on_timer)

    def on_timer(self) -> None:
        self.yaw += 0.1 * self.command.angular.z
        odometry, onward = Odometry(), Twist()
        odometry.header.frame_id, odometry.header.stamp = "odom", self.get_clock().now().to_msg()
        turn = odometry.pose.pose.orientation
        turn.z, turn.w, onward.linear.x = math.sin(self.yaw / 2), math.cos(self.yaw / 2), 0.3
        self.odometry.publish(odometry)
        self.plan.publish(onward)


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A synthetic person teaches here. Use your robot's own model file instead."""
    path = tmp_path_factory.mktemp("robot") / "gestures.posewords"
    with Model(path, write=True) as model:
        for name, activity in {"idle": "stand", "wave": "wave", "stop": "reach"}.items():
            for seed in range(3):
                Teacher(model).teach(name, *clips_of(synthesize([(activity, 4)], seed=seed)).values())
    return path


@pytest.fixture
def base(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[Base]:
    """ROS stays on this machine and in a domain of its own, so that no real robot hears cmd_vel."""
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")  # the same, for Humble
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    rclpy.init(args=[], domain_id=88)
    yield Base()
    rclpy.shutdown()


def test_it_stops_for_the_gesture_and_turns_to_the_person(
    rehearse: Callable[..., Rehearsal], model: Path, base: Base
) -> None:
    rehearsal = rehearse(model)
    with Simulation(rehearsal, StopAndTurn(), base):
        rehearsal.load(synthesize([("stand", 2), ("wave", 2), ("reach", 3), ("stand", 3)], seed=9, at=PLACE))
        rehearsal.step_to(4.0)  # the wave is over, and both arms begin to rise
        assert base.command.linear.x > 0
        rehearsal.step_until(lambda: base.command.linear.x == 0, within=1.0)
        rehearsal.step_to(7.0)
        assert base.command.linear.x == 0
        assert base.yaw == pytest.approx(math.atan2(*PLACE), abs=0.05)
        rehearsal.step_until(lambda: base.command.linear.x > 0, within=2.5)
