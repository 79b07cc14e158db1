"""Real rclpy nodes beside `posewords serve --ros`. Discovery stays on this machine, in a domain of the tests' own."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest
import rclpy
from std_msgs.msg import String

from posewords.device import synthesize
from posewords.models import Model, Teacher, clips_of


@pytest.fixture(scope="module", autouse=True)
def ros_context(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("ROS_", "FASTDDS_", "FASTRTPS_"))]:
            patch.delenv(name)
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        patch.setenv("ROS_DOMAIN_ID", "87")
        patch.setenv("ROS_LOG_DIR", str(tmp_path_factory.mktemp("log")))
        rclpy.init(args=[])
        yield
        rclpy.shutdown()


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "gestures.posewords"
    with Model(path, write=True) as model:
        for name, activity in {"idle": "stand", "there": "point"}.items():
            for seed in range(3):
                Teacher(model).teach(name, *clips_of(synthesize([(activity, 4)], seed=seed)).values())
    return path


class Robot(ExitStack):
    """A node of the test's, in a namespace that no other test uses."""

    def __init__(self, folder):
        super().__init__()
        self.namespace, self.heard, self.log = f"/robot_{uuid.uuid4().hex[:8]}", defaultdict(list), folder / "log"
        self.node = rclpy.create_node("robot", namespace=self.namespace)
        self.callback(self.node.destroy_node)

    def serve(self, *options):
        command = [sys.executable, "-m", "posewords.app", "serve", "--port", "0", "--in-memory", "--ros", *options]
        with self.log.open("w") as log:
            self.service = self.enter_context(
                subprocess.Popen(
                    [*map(str, command), "--ros-args", "-r", f"__ns:={self.namespace}"],
                    stderr=log,
                    start_new_session=True,
                )
            )
        self.callback(self.service.terminate)
        self.until(lambda: "ROS 2" in self.log.read_text() or self.service.poll() is not None, 200)
        if serving := re.search(r"Serving on \S+:(\d+)", self.log.read_text()):
            self.port = int(serving[1])

    def node_process(self):
        tasks = Path(f"/proc/{self.service.pid}/task").glob("*/children")
        children = [pid for task in tasks for pid in task.read_text().split()]
        [pid] = [pid for pid in children if "rclpy" in Path(f"/proc/{pid}/maps").read_text()]
        return int(pid)

    def listen(self, topic, kind=String, qos=1000):
        """The list that gathers a topic's messages. Wait with `greet` before causing any."""
        heard = self.heard[topic]
        self.node.create_subscription(
            kind, topic, lambda m: heard.append(json.loads(m.data) if kind is String else m), qos
        )
        return heard

    def speak(self, topic, kind, qos=100):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def greet(self):
        """Discovery goes in order, so once the newest subscription is served, the node knows them all."""
        self.replies, self._commands = self.listen("posewords/reply"), self.speak("posewords/command", String)
        statuses = self.listen("posewords/status")
        self.until(lambda: len(statuses) >= 2)

    def ask(self, op, **arguments):
        return self.reply(self.tell(op, **arguments))

    def tell(self, op, **arguments):
        request_id = uuid.uuid4().hex
        self._commands.publish(String(data=json.dumps({"op": op, "request_id": request_id, **arguments})))
        return request_id

    def reply(self, request_id):
        return self.until(lambda: [each for each in self.replies if each.get("request_id") == request_id])[0]

    def until(self, condition, seconds=40):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, self.log.read_text()
            rclpy.spin_once(self.node, timeout_sec=0.02)
        return result


@pytest.fixture
def robot(tmp_path):
    with Robot(tmp_path) as robot:
        yield robot
