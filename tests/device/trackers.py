"""The motion of writers.py, as trackers write it in JSON, BVH and ROS 1 bags."""

import json

import numpy as np
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

from .writers import ARRAY, MEDIAPIPE, MEDIAPIPE_NAMES, MOTION, blank

COCO = MOTION[:, [0, 0, 0, 0, 0, 3, 6, 4, 7, 5, 8, 9, 12, 10, 13, 11, 14]]
BODY18 = MOTION[:, [0, 1, 6, 7, 8, 3, 4, 5, 12, 13, 14, 9, 10, 11, 0, 0, 0, 0]]
H36M = MOTION[:, [9, 12, 13, 14, 9, 10, 11, 2, 1, 0, 0, 3, 4, 5, 6, 7, 8]]
H36M_NAMES = """
    root right_hip right_knee right_foot left_hip left_knee left_foot spine thorax neck_base head
    left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist
""".split()  # noqa: SIM905


def pixels(joints):
    """Rows of x, y and a score."""
    return np.concatenate([[640, 360] - 300 * joints[..., :2], np.full_like(joints[..., :1], 0.9)], axis=-1).round(1)


def dumped(path, value):
    path.write_text(json.dumps(value))
    return path


def openpose(joints, key="pose_keypoints_2d"):
    people = [{"person_id": [-1], "pose_keypoints_3d": [], key: body.ravel().tolist()} for body in joints]
    return {"version": 1.3, "people": [each | {"hand_left_keypoints_2d": [1.0] * 63} for each in people]}


def alphapose(joints):
    return [
        {"image_id": f"{index}.jpg", "keypoints": body.ravel().tolist(), "score": 2.9, "box": [1] * 4, "idx": [0.0]}
        for index, body in enumerate(joints)
    ]


def mmpose(joints, names=H36M_NAMES):
    frames = [
        {"frame_id": index, "instances": [{"keypoints": body, "keypoint_scores": [0.9] * len(body)}]}
        for index, body in enumerate(joints.tolist(), 1)
    ]
    return {"meta_info": {"keypoint_id2name": dict(enumerate(names))}, "instance_info": frames}


def zed(joints):
    def frame(index, body):
        person = {"id": 7, "position": body[0], "keypoint_2d": [[1, 2]] * 18, "keypoint": body}
        return {"timestamp": 16 * 10**17 + index * 10**8, "body_list": [person | {"keypoint_confidence": [90] * 18}]}

    return {str(16 * 10**11 + index * 100): frame(index, body) for index, body in enumerate(joints.tolist())}


def landmarks(body, named=False):
    points = [{"x": x, "y": y, "z": z, "visibility": 0.9} for x, y, z in body.tolist()]
    return dict(zip(MEDIAPIPE_NAMES, points, strict=True)) if named else points


def mediapipe(count):
    frames = [
        {"timestamp_ms": 33 * index, "landmarks": [landmarks(body / 3 + 0.5)], "worldLandmarks": [landmarks(body)]}
        for index, body in enumerate(MEDIAPIPE[:count].round(4))
    ]
    return {"video": {"fps": 30, "width": 1280, "height": 720}, "frames": frames}


def ultralytics(body):
    x, y, visible = body.T.tolist()
    return {"name": "person", "box": {"x1": 1}, "track_id": 3, "keypoints": {"x": x, "y": y, "visible": visible}}


MIXAMO = ["Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot"]


def bvh(rows, order="ZYX", name="{side}{bone}", bones=MIXAMO):
    """A person in centimetres with arms out. A row is the root's place, and three angles for each of 14 joints."""
    channels = " ".join(f"{axis}rotation" for axis in order)

    def chain(*joints):
        if not joints:
            return "End Site\n{\nOFFSET 0 1 0\n}\n"
        (joint, offset), *rest = joints
        return f"JOINT {joint}\n{{\nOFFSET {offset}\nCHANNELS 3 {channels}\n{chain(*rest)}}}\n"

    tree = chain(("Head", "0 70 0"))
    for side, x in (("Left", 1), ("Right", -1)):
        offsets = [f"{18 * x} 48 0", f"{28 * x} 0 0", f"{26 * x} 0 0", f"{9 * x} 0 0", "0 -43 0", "0 -41 0"]
        joints = [(name.format(side=side, s=side[0], bone=bone), at) for bone, at in zip(bones, offsets, strict=True)]
        tree += chain(*joints[:3]) + chain(*joints[3:])
    root = f"ROOT Hips\n{{\nOFFSET 0 90 0\nCHANNELS 6 Xposition Yposition Zposition {channels}\n{tree}}}\n"
    motion = "".join(" ".join(map(str, row)) + "\n" for row in np.asarray(rows).tolist())
    return f"HIERARCHY\n{root}MOTION\nFrames: {len(rows)}\nFrame Time: .025\n{motion}"


STILL = [0, 90, 0] + [0] * 42


def ros1_bag(path, joints):
    """One frame of body 2, stamped at 5 s."""
    store = get_typestore(Stores.ROS1_NOETIC)
    markers = [blank(store, "visualization_msgs/msg/Marker") for _ in range(32)]
    for index, marker in enumerate(markers):
        at = marker.pose.position
        marker.id, marker.header.stamp.sec, (at.x, at.y, at.z) = 200 + index, 5, joints[index] / 1000
    with Writer(path) as writer:
        connection = writer.add_connection("/body_tracking_data", ARRAY, typestore=store)
        writer.write(connection, 6 * 10**9, store.serialize_ros1(store.types[ARRAY](markers), ARRAY))
