"""One motion, written as each sensor and program would write it, from their documentation rather than our layouts."""

import json

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from posewords.device import Body, Frame, Recorder, synthesize
from posewords.device.formats.plain_csv import write_csv
from posewords.device.skeleton import mirrored

SCRIPT = [("stand", 2), ("wave", 3), ("sit", 3), ("stand", 2)]
MOTION = mirrored(np.array([frame.bodies[0].joints for frame in synthesize(SCRIPT, at=(0.4, 3))])).astype(float)
ARRAY = "visualization_msgs/msg/MarkerArray"

AZURE_NAMES = """
    PELVIS SPINE_NAVEL SPINE_CHEST NECK CLAVICLE_LEFT SHOULDER_LEFT ELBOW_LEFT WRIST_LEFT HAND_LEFT HANDTIP_LEFT
    THUMB_LEFT CLAVICLE_RIGHT SHOULDER_RIGHT ELBOW_RIGHT WRIST_RIGHT HAND_RIGHT HANDTIP_RIGHT THUMB_RIGHT HIP_LEFT
    KNEE_LEFT ANKLE_LEFT FOOT_LEFT HIP_RIGHT KNEE_RIGHT ANKLE_RIGHT FOOT_RIGHT HEAD NOSE EYE_LEFT EAR_LEFT EYE_RIGHT
    EAR_RIGHT
""".split()  # noqa: SIM905
KINECT2_NAMES = """
    SpineBase SpineMid Neck Head ShoulderLeft ElbowLeft WristLeft HandLeft ShoulderRight ElbowRight WristRight
    HandRight HipLeft KneeLeft AnkleLeft FootLeft HipRight KneeRight AnkleRight FootRight SpineShoulder HandTipLeft
    ThumbLeft HandTipRight ThumbRight
""".split()  # noqa: SIM905
MEDIAPIPE_NAMES = [
    "nose",
    *(f"{side}_eye{part}" for side in ("left", "right") for part in ("_inner", "", "_outer")),
    *("left_ear", "right_ear", "mouth_left", "mouth_right"),
    *(
        f"{side}_{part}"
        for part in (
            "shoulder",
            "elbow",
            "wrist",
            "pinky",
            "index",
            "thumb",
            "hip",
            "knee",
            "ankle",
            "heel",
            "foot_index",
        )
        for side in ("left", "right")
    ),
]


def spread(count, places, axes):
    """The motion among `count` joints. Those that we do not use are well away from the body."""
    joints = np.repeat(MOTION[:, 2:3] + 0.7, count, axis=1)
    joints[:, places] = MOTION
    return joints * axes


AZURE = spread(32, [26, 3, 1, 5, 6, 7, 12, 13, 14, 18, 19, 20, 22, 23, 24], [-1000, -1000, 1000])
KINECT2 = spread(25, [3, 20, 1, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18], 1)
KINECT1 = spread(20, [3, 2, 1, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18], 1)
UNMIRRORED = spread(15, [0, 1, 2, 6, 7, 8, 3, 4, 5, 12, 13, 14, 9, 10, 11], [-1000, 1000, 1000])
KARD = spread(15, [0, 1, 8, 5, 6, 7, 2, 3, 4, 12, 13, 14, 9, 10, 11], [-1000, 1000, 1000])
MEDIAPIPE = spread(33, [7, 0, 1, 11, 13, 15, 12, 14, 16, 23, 25, 27, 24, 26, 28], [-1, -1, 1])
MEDIAPIPE[:, 8] = MEDIAPIPE[:, 7]
MEDIAPIPE -= MEDIAPIPE[:, 23:25].mean(axis=1, keepdims=True)


def table(path, joints, header=None, time=None, state=(), point=None, separator=","):
    """`time` turns a frame's index into its first cell, and `point` puts x, y and z into one cell."""
    lines = [separator.join(header)] if header else []
    for index, body in enumerate(joints.round(5).tolist()):
        cells = [cell for joint in body for cell in ([point.format(*joint)] if point else joint) + list(state)]
        lines.append(separator.join(map(str, [time(index), *cells] if time else cells)))
    path.write_text("\n".join(lines) + "\n")
    return path


def named(names, pattern, parts="xyz", first=()):
    return [*first, *(pattern.format(name, part) for name in names for part in parts)]


def joint_rows(path, joints):
    np.savetxt(path, joints.reshape(-1, 3), "%.5f")
    return path


def cad60(path, joints):
    order = [0, 1, 2, 3, 4, 6, 7, 9, 10, 12, 13, 5, 8, 11, 14]
    rows = [
        [number] + [cell for place, j in enumerate(order) for cell in [0.5] * 10 * (place < 11) + body[j] + [1]]
        for number, body in enumerate(joints.tolist())
    ]
    path.write_text("".join(",".join(map(str, row)) + ",\n" for row in rows) + "END")
    return path


def ntu(path, joints, empty=0):
    lines = [len(joints) + empty] + [0] * empty
    for body in joints.tolist():
        lines += [1, "72057594037931101 0 1 1 1 1 0 0.02 -0.2 2", 25]
        lines += [f"{x} {y} {z} 277.4 191.8 1036.2 519.1 -0.2 0.05 0.9 -0.1 2" for x, y, z in body]
    path.write_text("\n".join(map(str, lines)) + "\n")
    return path


def azure_json(path, joints):
    frames = [
        {
            "bodies": [{"body_id": 1, "joint_orientations": [[1, 0, 0, 0]] * 32, "joint_positions": body}],
            "frame_id": index,
            "num_bodies": 1,
            "timestamp_usec": round(index * 1e6 / 30),
        }
        for index, body in enumerate(joints.tolist())
    ]
    path.write_text(json.dumps({"bone_list": [], "frames": frames, "joint_names": AZURE_NAMES}))
    return path


def blank(store, name):
    """A message with nothing but zeros in it."""

    def value(kind, detail):
        if kind.name == "NAME":
            return blank(store, detail)
        if kind.name == "BASE":
            return "" if detail[0] == "string" else 0
        return np.zeros(0, np.uint8) if detail[0][0].name == "BASE" else []

    return store.types[name](**{field: value(*node) for field, node in store.fielddefs[name][1]})


def bag(path, joints, storage="SQLITE3", release="ROS2_HUMBLE", topics=("/body_tracking_data",), loop=10**6):
    """None among `joints` is a frame with nobody in view. Messages arrive 0.1 s after their stamps.

    The stamps begin again after each `loop` frames.
    """
    store = get_typestore(Stores[release])
    markers = [blank(store, "visualization_msgs/msg/Marker") for _ in range(32)]
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage]) as writer:
        connections = [writer.add_connection(topic, ARRAY, typestore=store) for topic in topics]
        for index, body in enumerate(joints):
            stamp, sent = (10**9 + round(each * 1e9 / 30) for each in (index % loop, index))
            shown = [] if body is None else markers[: len(body)]
            for joint, marker in enumerate(shown):
                at = marker.pose.position
                marker.id, (at.x, at.y, at.z) = 100 + joint, body[joint] / 1000
                marker.header.stamp.sec, marker.header.stamp.nanosec = divmod(stamp, 10**9)
            for connection in connections:
                writer.write(connection, sent + 10**8, store.serialize_cdr(store.types[ARRAY](shown), ARRAY))
    return path


def frames_of(joints):
    return [Frame("s", index / 30, [Body(1, body)]) for index, body in enumerate(joints)]


def plain(path, joints):
    write_csv(frames_of(joints), path)
    return path


def recording(path, joints):
    with Recorder(path) as recorder:
        for frame in frames_of(joints):
            recorder.write(frame)
    return path


def seconds(index):
    return index / 30


def ticks(index):
    return 89810293609 + round(index * 1e7 / 30)
