"""The ROS node without ROS: a real service, and the messages of Humble as rosbags defines them."""

import json
import math
import runpy
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from posewords.app.cli import posewords
from posewords.app.commands.serving import serve
from posewords.device import Body, Frame, InputError, Pose, synthesize
from posewords.device.formats.ros_markers import LAYOUT
from posewords.device.skeleton import JOINTS
from posewords.models import Model, Recognizer, clips_of
from posewords.models.model import remembered_by
from posewords.stream import Client, Sender, Service
from posewords.stream.ros import commands, messages
from posewords.stream.ros.link import Link
from posewords.stream.ros.places import Parameters, Places
from posewords.stream.ros.relay import Relay
from posewords.stream.server.commands import OPS

HUMBLE = get_typestore(Stores.ROS2_HUMBLE).fielddefs
TYPES = {
    "markers": "visualization_msgs/msg/MarkerArray", "people": "geometry_msgs/msg/PoseArray",
    "episode_pose": "geometry_msgs/msg/PoseStamped", "pointing_pose": "geometry_msgs/msg/PoseStamped",
    "diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}  # fmt: skip
PLAIN = {"string": str, "float64": float, "float32": float, "int32": int, "uint32": int, "byte": bytes}


def check(value, kind, detail):
    """As strict as Humble's rclpy, which takes no integer for a float."""
    if kind.name == "BASE":
        assert type(value) is PLAIN[detail[0]]
    elif kind.name == "SEQUENCE":
        for each in value:
            check(each, *detail[0])
    else:
        for name, each in value.items():
            check(each, *dict(HUMBLE[detail][1])[name])


class Ros:
    name = "/posewords"

    def __init__(self, link, allowed=(), **parameters):
        self.link, self.heard, self.unwanted = link, defaultdict(list), {"posture", "skeleton", "markers"}
        self.relay = Relay(link, self, Parameters(**parameters), allowed)

    def now(self):
        return 1000.0

    def wanted(self, topic):
        return topic not in self.unwanted

    def publish(self, topic, fields):
        check(fields, SimpleNamespace(name="NAME"), TYPES.get(topic, "std_msgs/msg/String"))
        self.heard[topic].append(fields if topic in TYPES else json.loads(fields["data"]))

    def settle(self):
        self.relay.follow_demand()
        for _ in self.link.catch_up():
            self.relay.pass_on()

    def until(self, topic, count=1):
        while len(self.heard[topic]) < count:
            assert self.link.wait(60)
            self.relay.pass_on()
        return self.heard[topic][count - 1]

    def ask(self, request):
        count = len(self.heard["reply"]) + 1
        self.relay.take_command(SimpleNamespace(data=request if type(request) is str else json.dumps(request)), 0)
        return self.until("reply", count)

    def play(self, port, frames):
        with Sender(port) as sender:
            for frame in frames:
                sender.send(frame)
        self.settle()


@pytest.fixture
def ros(service):
    with Link(service.port) as link:
        ros = Ros(link, mount_x=0.5, mount_z=1.0)
        ros.settle()
        yield ros


def stamped(time, frame_id):
    return SimpleNamespace(stamp=SimpleNamespace(**messages.header(time)["stamp"]), frame_id=frame_id)


def odometry(time, x, y, yaw):
    pose = SimpleNamespace(**{key: SimpleNamespace(**each) for key, each in messages.pose((x, y, 0), yaw).items()})
    return SimpleNamespace(header=stamped(time, "odom"), pose=SimpleNamespace(pose=pose))


def markers(frame, time):
    found = []
    for body in frame.bodies:
        for index, name in enumerate(LAYOUT.names):
            x, y, z = body.joints[JOINTS.index(name if name in JOINTS else "torso")].tolist()
            pose = SimpleNamespace(position=SimpleNamespace(x=-x, y=-y, z=z))
            found.append(SimpleNamespace(id=100 * body.id + index, header=stamped(time, "depth"), pose=pose))
    return SimpleNamespace(markers=found)


def standing(seconds=3, sensor="cam"):
    return [replace(frame, sensor=sensor) for frame in synthesize([("stand", seconds)], seed=1, at=(1, 3))]


def test_people_are_placed_in_the_axes_of_ros_until_they_leave(service, ros):
    ros.play(service.port, standing(1))
    [pose], header = ros.heard["people"][-1]["poses"], ros.heard["people"][-1]["header"]
    assert (pose["position"]["x"], pose["position"]["y"]) == pytest.approx((3, 1), abs=0.1)
    assert header["frame_id"] == "camera_link"
    assert [each["seq"] for each in ros.heard["activity"]] == list(range(1, 31))
    assert all(each["stamp"] == pytest.approx(1000 - each["age"], abs=1e-5) for each in ros.heard["activity"])
    with Sender(service.port) as sender:
        sender.end("cam")
    ros.settle()
    assert (ros.heard["people"][-1]["poses"], ros.heard["people"][-1]["header"]["frame_id"]) == ([], "camera_link")


def test_costly_topics_are_made_only_while_ros_listens(service, ros):
    frames, made = standing(1), []
    for part, unwanted in enumerate(({"markers", "posture"}, {"posture"}, {"markers"}, {"markers", "posture"})):
        ros.unwanted = unwanted | {"skeleton"}
        ros.settle()
        ros.play(service.port, frames[5 * part : 5 * part + 5])
        made.append([ros.ask({"op": "status"})["published"][topic] for topic in ("skeleton", "posture")])
    assert made == [[0, 0], [5, 0], [5, 5], [5, 5]]
    assert (len(ros.heard["markers"]), len(ros.heard["posture"]), len(ros.heard["skeleton"])) == (5, 5, 0)


def test_unseen_joints_and_flat_bodies_are_not_drawn(service, ros):
    ros.unwanted = set()
    ros.settle()
    joints = standing()[0].bodies[0].joints.copy()
    joints[JOINTS.index("left_wrist")] = np.nan
    ros.play(service.port, [Frame("a", 0, [Body(1, joints)]), Frame("b-2", 0, [Body(1, joints[:, :2])])])
    [drawn] = ros.heard["markers"]
    assert len(drawn["markers"][0]["points"]) == 2 * 13
    assert ros.heard["skeleton"][0]["joints"][JOINTS.index("left_wrist")] == [None] * 3
    assert {each["header"]["frame_id"] for each in ros.heard["people"]} == {"camera_link", "b_2"}


def test_the_drivers_skeletons_keep_their_stamps_and_are_placed_by_odometry(ros):
    ros.relay.take_odometry(odometry(50, 10, 20, math.pi / 2), 0)
    ros.relay.take_markers(SimpleNamespace(markers=markers(standing()[0], 1).markers[:-1]), 0)
    for frame in standing(4):
        ros.relay.take_markers(markers(frame, 50 + frame.time), 70 + frame.time)
    start = ros.until("episode")
    assert (start["sensor"], start["world_frame_id"], start["stamp"]) == (
        "azure_kinect",
        "odom",
        pytest.approx(start["time"]),
    )
    assert 50 < start["time"] < 54
    assert start["world_position"][:2] == pytest.approx((9, 23.5), abs=0.1)
    ros.relay.take_markers(SimpleNamespace(markers=[]), 76)
    assert ros.until("body", 2)["state"] == "lost"


def test_odometry_moves_only_the_robots_sensor_and_does_not_outlast_the_run():
    model = Model()
    with Service(Recognizer(model), port=0) as service, Link(service.port) as link, Client(service.port) as client:
        client.pose(Pose(7, 7, 0), "robot")
        ros = Ros(link, sensor="robot")
        ros.relay.take_odometry(odometry(1, 10, 0, 0), 0)
        ros.relay.take_odometry(odometry(2, math.nan, 0, 0), 0)
        ros.settle()
        ros.play(service.port, [*standing(4, sensor="wall"), *standing(4, sensor="robot")])
    placed = {
        each["sensor"]: (each["world_frame_id"], round(each["world_position"][0])) for each in ros.heard["episode"]
    }
    assert placed == {"wall": ("posewords_world", 3), "robot": ("odom", 13)}
    assert remembered_by(model).poses == {"robot": Pose(7, 7, 0)}


def test_a_pose_is_interpolated_the_short_way_round_and_forgotten_on_a_reset():
    places = Places(Parameters())
    assert places.pose() is None
    places.take_odometry(odometry(10, 0, 0, 3), 0)
    places.take_odometry(odometry(11, 2, 0, -3), 0)
    assert places.pose(10.5) == pytest.approx((1, 0, math.pi, 0))
    assert (places.pose(0).x, places.pose(99).x) == (0, 2)
    places.take_odometry(odometry(1, 5, 0, 0), 0)
    assert places.pose(10.5).x == 5


@given(st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda each: math.hypot(*each) > 0.01))
def test_a_rays_x_axis_is_its_direction(direction):
    turn = Rotation.from_quat(list(messages.ray((0, 0, 0), direction)["orientation"].values()))
    assert turn.apply((math.hypot(*direction), 0, 0)) == pytest.approx(direction, abs=1e-9)


def test_diagnostics_tell_of_a_silent_sensor_and_a_full_disk(service, ros):
    ros.play(service.port, standing(1))
    status = ros.ask({"op": "status"})
    assert [each["level"] for each in messages.diagnostics("/n", status | {"load": 0})] == [messages.OK] * 2
    status["sensors"]["cam"]["state"], status["save_error"] = "silent", "the disk is full"
    told = [(each["name"], each["level"], each["message"]) for each in messages.diagnostics("/n", status)]
    assert told == [("/n: service", messages.ERROR, "the disk is full"), ("/n: sensor cam", messages.ERROR, "silent")]


def test_skeletons_are_taught_as_json_and_come_back_only_if_allowed(service, ros):
    [clip] = clips_of(synthesize([("wave", 2)], seed=1)).values()
    example = {"name": "wave", "times": clip.times.tolist(), "joints": clip.joints.tolist()}
    taught = ros.ask({"op": "teach", "examples": [example], "request_id": "a"})
    assert (taught["ok"], taught["op"], taught["request_id"]) == (True, "teach", "a")
    for request in ({"op": "clip", "episode": taught["episodes"][0]}, {"op": "erase", "everything": True}):
        assert ros.ask(request)["code"] == "not_offered"
    with Link(service.port) as link:
        reply = Ros(link, ["clip"]).ask({"op": "clip", "episode": taught["episodes"][0]})
    assert np.shape(reply["joints"]) == (len(reply["times"]), 15, 3)


def test_each_op_is_offered_or_not_by_decision():
    assert set(OPS) - {*commands.OFFERED, *commands.WITHHELD} == {"receipt", "export_names", "import_names"}
    assert {*commands.OFFERED, *commands.WITHHELD} <= set(OPS)


def test_a_bad_command_is_answered_with_its_cause(ros):
    for request, cause in (
        ("status", "a JSON object"), ("[" * 100_000, "a JSON object"), (" " * 3_000_000, "at most"),
        ({"op": ["erase"]}, "expected one of"), ({"op": "export_names"}, "expected one of"),
        ({"op": "undo", "step": 2**70}, "64 bits"), ({"op": "name", "name": "x" * 300_000}, "at most"),
        ({"op": "teach", "examples": [{"joints": [1, 2]}]}, "15 rows"), ({"op": "forget", "cluster": 9}, "no Activity"),
    ):  # fmt: skip
        reply = ros.ask(request)
        assert not reply["ok"]
        assert cause in reply["error"]


def test_ros_arguments_are_taken_as_ros_takes_them():
    words = ["--ros", "--ros-args", "-p", "sensor:=a b", "--", "--port", "0", "--ros-args", "--ros-args", "-r", "a:=b"]
    given = serve.make_context("serve", words).params
    assert (given["port"], given["ros_args"]) == (0, "-p 'sensor:=a b' -r a:=b")


def test_without_rclpy_one_line_says_how_to_get_it_and_no_file_is_made(monkeypatch, data_folder):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    with pytest.raises(InputError, match=r"^--ros needs rclpy.*setup\.bash.*$"):
        CliRunner().invoke(posewords, ["serve", "--ros", "--port", "0"], catch_exceptions=False)
    assert not data_folder.exists()


def test_the_launch_file_gives_only_what_the_service_takes(monkeypatch):
    """No package here has `launch`, so stand-ins show what the file asks of it."""
    for name in ("launch", "launch.actions", "launch_ros.actions"):
        monkeypatch.setitem(sys.modules, name, Mock(Node=SimpleNamespace))
    launch = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "posewords.launch.py"))
    given = {name: default for name, (default, _) in launch["ARGUMENTS"].items()} | {"options": "--model 'a b'"}
    [node] = launch["nodes"](SimpleNamespace(launch_configurations=given))
    settings = serve.make_context("serve", [*node.arguments[1:], "--ros-args"]).params
    assert (settings["ros"], settings["path"].name) == (True, "a b")
    assert Parameters(**launch["SENSOR"]) == Parameters()
