import math
import os
import signal
from pathlib import Path

import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from visualization_msgs.msg import Marker, MarkerArray

from posewords.device import synthesize
from posewords.device.formats.ros_markers import LAYOUT
from posewords.device.skeleton import JOINTS, STICKS
from posewords.stream import Client, Sender
from posewords.stream.keys import Keys


def driver_markers(frame, start):
    """As the driver makes them: metres, with x to the camera's right and y down."""
    array, (sec, nanosec) = MarkerArray(), divmod(round((start + frame.time) * 1e9), 10**9)
    for body in frame.bodies:
        for index, name in enumerate(LAYOUT.names):
            marker = Marker(id=100 * body.id + index, type=Marker.SPHERE)
            marker.header.stamp, marker.header.frame_id = Time(sec=sec, nanosec=nanosec), "depth_camera_link"
            x, y, z = body.joints[JOINTS.index(name if name in JOINTS else "torso")].tolist()
            marker.pose.position.x, marker.pose.position.y, marker.pose.position.z = -x, -y, z
            array.markers.append(marker)
    return array


def test_a_robot_with_the_kinect_driver_and_odometry_hears_where_someone_points(robot, model, tmp_path):
    (parameters := tmp_path / "node.yaml").write_text("/**:\n  ros__parameters:\n    mount_z: 1\n    frame_id: head\n")
    remapped = ["-r", "body_tracking_data:=k4a/bodies", "-r", "~/episode:=gestures", "--params-file", parameters]
    robot.serve("--model", model, "--no-in-memory", "--lossless", "--ros-args", *remapped, "--")
    episodes, activities = robot.listen("gestures"), robot.listen("posewords/activity")
    rays, poses = (robot.listen(f"posewords/{topic}_pose", PoseStamped) for topic in ("pointing", "episode"))
    people = robot.listen("posewords/people", PoseArray, qos_profile_sensor_data)
    drawn, health = robot.listen("posewords/markers", MarkerArray), robot.listen("/diagnostics", DiagnosticArray)
    driver, wheels = robot.speak("k4a/bodies", MarkerArray, 1), robot.speak("odom", Odometry, qos_profile_sensor_data)
    robot.greet()

    odometry = Odometry()
    odometry.header.frame_id, odometry.pose.pose.position.x = "odom", 10.0
    odometry.pose.pose.orientation.z = odometry.pose.pose.orientation.w = math.sqrt(0.5)
    robot.until(lambda: wheels.publish(odometry) or "odometry has begun" in robot.log.read_text())
    for count, frame in enumerate(synthesize([("stand", 2), ("point", 2)], seed=9, at=(1, 3)), 1):
        driver.publish(driver_markers(frame, start=5000))
        robot.until(lambda count=count: len(activities) == count)
    robot.until(lambda: rays and len(poses) == 2 and len(drawn) == len(activities))

    start = robot.until(lambda: [each for each in episodes if each["name"] == "there"])[0]
    assert (start["state"], start["sensor"], start["world_frame_id"]) == ("started", "azure_kinect", "odom")
    at, header = poses[-1].pose.position, poses[-1].header
    assert (at.x, at.y, at.z) == pytest.approx(start["world_position"])
    assert (at.x, at.y) == pytest.approx((9, 3), abs=0.1)
    assert header.stamp.sec + header.stamp.nanosec / 1e9 == pytest.approx(start["time"], abs=1e-5)
    assert 5002 < start["time"] < 5004
    assert (header.frame_id, rays[0].header.frame_id, people[-1].header.frame_id) == ("odom", "odom", "head")
    seen = people[-1].poses[0].position
    assert (seen.x, seen.y, seen.z) == pytest.approx((3, 1, at.z - 1), abs=0.15)
    bones, label = drawn[-1].markers
    assert (bones.type, len(bones.points)) == (Marker.LINE_LIST, 2 * len(STICKS))
    assert (label.type, label.text) == (Marker.TEXT_VIEW_FACING, "there")
    assert label.pose.position.z > max(point.z for point in bones.points)
    name = f"{robot.namespace}/posewords: sensor azure_kinect"
    robot.until(
        lambda: [each for array in health for each in array.status if (each.name, each.message) == (name, "OK")]
    )


def test_commands_and_simulated_time_behind_keys(robot, tmp_path):
    Keys(keys := tmp_path / "keys").create()
    robot.serve("--keys", keys, "--ros-allow", "clip", "--ros-args", "-p", "use_sim_time:=true")
    clock = robot.speak("/clock", Clock)
    robot.greet()
    statuses = robot.heard["posewords/status"]
    robot.until(lambda: clock.publish(Clock(clock=Time(sec=42))) or 41 < statuses[-1]["stamp"] <= 42)

    frames = iter(synthesize([("wave", 60)], seed=1))
    with Sender(robot.port, keys=keys) as sender:
        sender.send(next(frames))
        sender.flush()
        asked = robot.tell("demonstrate", name="grüßen", seconds=2)
        assert robot.ask("status")["published"]["skeleton"] == 0  # a command overtakes one that is waiting
        sender.stream(next(frames) for _ in range(90))
    taught = robot.reply(asked)
    assert (taught["ok"], taught["name"]) == (True, "grüßen")
    assert len(robot.ask("clip", episode=taught["episodes"][0])["joints"][0]) == 15
    assert robot.ask("erase", everything=True)["code"] == "not_offered"
    assert "grüßen" in robot.ask("state")["names"]


def test_frames_go_on_while_the_node_is_stalled_or_dead_and_a_stop_ends_the_episodes(robot):
    robot.serve()
    episodes, health = robot.listen("posewords/episode"), robot.listen("/diagnostics", DiagnosticArray)
    robot.listen("posewords/markers", MarkerArray)
    robot.greet()
    os.kill(stalled := robot.node_process(), signal.SIGSTOP)
    try:
        with Sender(robot.port) as sender:
            [sent] = sender.stream(synthesize([("stand", 100)], seed=1)).values()
        with Client(robot.port, topics=()) as client:
            assert client.status().frames == sent
    finally:
        os.kill(stalled, signal.SIGKILL)
    robot.until(lambda: robot.log.read_text().count("is up") == 2)
    statuses = robot.heard["posewords/status"]
    statuses.clear()
    robot.until(lambda: len(statuses) >= 2)

    node = robot.node_process()
    with Sender(robot.port) as sender:
        for frame in synthesize([("stand", 5)], seed=2):
            sender.send(frame)
    robot.until(lambda: episodes)
    os.killpg(robot.service.pid, signal.SIGTERM)  # as systemd does by default
    robot.until(lambda: (episodes[-1]["state"], episodes[-1]["reason"]) == ("ended", "end"))
    robot.until(
        lambda: (health[-1].status[0].level, health[-1].status[0].message) == (DiagnosticStatus.ERROR, "stopped")
    )
    assert robot.service.wait(30) == 0
    assert not Path(f"/proc/{node}").exists()
    assert robot.log.read_text().endswith("Stopped.\n")
    assert "Traceback" not in robot.log.read_text()


@pytest.mark.parametrize(("words", "cause"), [(["-p", "mount_yaw:=90"], "mount_yaw"), (["--port", "1"], "--port")])
def test_a_bad_ros_argument_is_told_in_one_line(robot, words, cause):
    robot.serve("--ros-args", *words)
    assert robot.service.wait(30) == 2
    [line] = robot.log.read_text().splitlines()
    assert cause in line
