"""From sending a frame to its `activity` at a ROS 2 subscriber, beside the time to a ZeroMQ one. It needs rclpy."""

import itertools
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import msgpack
import numpy as np
import rclpy
import rig
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String

ROUNDS, FRAMES = 5, 300
PAUSE = 0.004  # as in latency.py
_names = (f"sensor {n}" for n in itertools.count())


def latency(line: rig.Line, hear: Callable[[], dict], joints: np.ndarray) -> np.ndarray:
    """The median and the 99th percentile in microseconds, until the event is decoded."""
    took, sensor = [], next(_names)
    for frame in itertools.islice(rig.frames(sensor, joints), FRAMES):
        time.sleep(PAUSE)
        start = time.perf_counter()
        line.push.send(frame)
        while hear()["sensor"] != sensor:
            pass
        took.append(time.perf_counter() - start)
    return np.percentile(took[1:], (50, 99)) * 1e6  # the first follows the events of the round before


def main(folder: Path) -> None:
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_LOCALHOST_ONLY="1", ROS_DOMAIN_ID="89")
    os.environ["ROS_LOG_DIR"] = str(folder)
    rclpy.init()
    node, executor, heard = rclpy.create_node("benchmark"), SingleThreadedExecutor(), []
    executor.add_node(node)
    node.create_subscription(String, "/posewords/activity", lambda message: heard.append(json.loads(message.data)), 100)

    def hear_ros() -> dict:
        while not heard:
            executor.spin_once()
        return heard.pop()

    joints, model = rig.routine(seconds=4), rig.make_model(folder / "model.posewords", 100)
    with rig.service(model) as alone, rig.service(model, "--ros") as both:
        greetings = rig.frames("greeting", joints)
        while not heard:  # until the two nodes have found each other
            both.push.send(next(greetings))
            executor.spin_once(timeout_sec=0.1)
        routes = {
            "ZeroMQ": (alone, lambda: msgpack.unpackb(alone.hear())),
            "ZeroMQ, with --ros": (both, lambda: msgpack.unpackb(both.hear())),
            "ROS 2": (both, hear_ros),
        }
        rounds = [[latency(*route, joints) for route in routes.values()] for _ in range(ROUNDS)]
    print(f"{'':24}{'median µs':>12}{'99th percentile µs':>22}")
    for label, (median, slow) in zip(routes, np.median(rounds, axis=0), strict=True):
        print(f"{label:24}{median:12.0f}{slow:22.0f}")
    rclpy.shutdown()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
