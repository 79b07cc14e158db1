import json

import pytest
import rclpy
from std_msgs.msg import String

from posewords.device import synthesize
from posewords.stream import Rehearsal
from posewords.stream.ros import Simulation


def trace(model):
    """What a node hears and when on its clock, as it answers the first episode with a command."""
    node, heard = rclpy.create_node("robot"), []
    commands = node.create_publisher(String, "posewords/command", 1)

    def hear(message):
        message = json.loads(message.data)
        heard.append((node.get_clock().now().nanoseconds / 1e9, message.get("topic", "reply"), message.get("time")))
        if message.get("topic") == "episode" and message["seq"] == 1:
            commands.publish(String(data='{"op": "freeze"}'))

    for topic in ("episode", "skeleton", "reply"):
        node.create_subscription(String, f"posewords/{topic}", hear, 10)
    with Rehearsal(model) as rehearsal, Simulation(rehearsal, node):
        rehearsal.load(synthesize([("stand", 1), ("point", 1)], seed=9))
        rehearsal.finish()
    node.destroy_node()
    return heard


def test_a_node_hears_each_event_at_its_own_moment_and_alike_on_every_run(model):
    heard = trace(model)
    frames = [(now, time) for now, topic, time in heard if topic == "skeleton"]
    assert len(frames) == 60
    assert all(now == pytest.approx(time, abs=1e-5) for now, time in frames)
    started, answered = (next(now for now, topic, _ in heard if topic == each) for each in ("episode", "reply"))
    assert answered == started
    assert trace(model) == heard
