"""Starts posewords as a ROS 2 node. Copy it, say where your sensor is, and run

ros2 launch posewords.launch.py options:="--model home.posewords"
"""

import shlex

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

ARGUMENTS = {
    "program": ("posewords", "The command, such as /opt/posewords/bin/posewords if it is not on the PATH"),
    "options": ("", "More options for `posewords serve`"),
    "namespace": ("/", "The namespace of the node and its topics"),
    "bodies": ("body_tracking_data", "The marker topic of the Azure Kinect driver"),
    "odom": ("odom", "The odometry of the robot that carries the sensor"),
    "use_sim_time": ("false", "Whether to take the time from /clock"),
}
# The sensor's own frame, and its place in the odometry's child frame, in metres and radians.
SENSOR = {"frame_id": "camera_link", "mount_x": 0.0, "mount_y": 0.0, "mount_z": 0.0, "mount_yaw": 0.0}


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    node = Node(
        executable=given["program"],
        namespace=given["namespace"],
        arguments=["serve", "--ros", *shlex.split(given["options"])],
        parameters=[SENSOR | {"use_sim_time": given["use_sim_time"].lower() in ("true", "1")}],
        remappings=[("body_tracking_data", given["bodies"]), ("odom", given["odom"])],
        output="screen",
        sigterm_timeout="30",  # seconds for saving the model, since a second signal interrupts that
    )
    return [node]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
