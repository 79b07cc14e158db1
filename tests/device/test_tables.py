"""One motion, in the tables that trackers' scripts write."""

import csv

import numpy as np
import pytest

from posewords.device import JOINTS, InputError, find_layout, open_source
from posewords.device.formats.naming import by_names

from .writers import KINECT2, KINECT2_NAMES, MEDIAPIPE_NAMES, MOTION

TAKE = np.s_[50:110:3]
SEEN = MOTION[TAKE]
COUNT = len(SEEN)
TIMES = np.arange(COUNT) / 10
COCO_NAMES = find_layout("coco17").names
MARKERS = [name[0].upper() + name.partition("_")[2].title() if "_" in name else name.title() for name in JOINTS]


def among(names):
    """Joints that we lack are at the head."""
    return SEEN[:, [JOINTS.index(name) if name in JOINTS else 0 for name in names]]


def with_value(joints, *values):
    return np.concatenate([joints, np.broadcast_to(values, (*joints.shape[:2], len(values)))], axis=2)


def pictured(joints):
    return [320, 240] - 525 * joints[..., :2] / joints[..., 2:]


KINECT = KINECT2[TAKE]
PIXELS = pictured(among(COCO_NAMES))
SOLID = among(find_layout("mediapipe33").names)
WORLD = (SOLID - SOLID[:, 23:25].mean(axis=1, keepdims=True)) * [-1, -1, 1]
IMAGE = np.concatenate([pictured(SOLID) / [640, 480], WORLD[..., 2:] / 3], axis=2)


def wide(joints, pattern=None, names=None, parts="xyz", first=(), last=()):
    """`first` and `last` are other columns, each as its name and its cells."""
    header = [pattern.format(name, part) for name in names for part in parts] if pattern else []
    rows = [
        [*(cells[at] for _, cells in first), *body.ravel(), *(cells[at] for _, cells in last)]
        for at, body in enumerate(joints)
    ]
    return [[*dict(first), *header, *dict(last)]] * bool(pattern) + rows


def long(joints, header, names, first=range(COUNT)):
    rows = [
        [at, name, *joint]
        for at, body in zip(first, joints, strict=True)
        for name, joint in zip(names, body, strict=True)
    ]
    return [header.split()] * bool(header) + rows


def stacked(upper, lower, joints, *more):
    return [upper, lower, *more, *wide(joints, first=[("", range(COUNT))])]


def trc(joints, names, unit):
    return [
        ["PathFileType", 4, "(X/Y/Z)", "take.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        [10, 10, COUNT, len(names), unit],
        ["Frame#", "Time", *(cell for name in names for cell in (name, "", ""))],
        ["", "", *(f"{axis}{number + 1}" for number in range(len(names)) for axis in "XYZ")],
        [],
        *wide(joints, first=[("Frame#", range(1, COUNT + 1)), ("Time", TIMES)]),
    ]


LABEL, FRAME, TIME = ("class", ["wave"] * COUNT), ("frame", range(COUNT)), ("time", TIMES)
SCORED, VISIBLE = with_value(PIXELS, 0.9), with_value(IMAGE, 0.9)
DLC = ["x", "y", "likelihood"]
TABLES = {
    "x0 y0 z0 v0": ("mediapipe33", wide(with_value(WORLD, 0.9), "{1}{0}", range(33), "xyzv", last=[LABEL])),
    "x1 to x33": ("mediapipe33_image", wide(VISIBLE, "{1}{0}", range(1, 34), "xyzv", [LABEL])),
    "holistic": ("mediapipe33_image", wide(VISIBLE[:, np.arange(501) % 33], "{1}{0}", range(1, 502), "xyzv", [LABEL])),
    "some landmarks": ("mediapipe33_image", wide(IMAGE[:, 11:29], "landmark_{}_{}", range(11, 29))),
    "some names": ("mediapipe33_image", wide(IMAGE[:, 11:29], "PoseLandmark.{}.{}", MEDIAPIPE_NAMES[11:29])),
    "axis by axis": ("mediapipe33", wide(WORLD.transpose(0, 2, 1), "{}_{}", "xyz", range(33))),
    "kp and a box": (
        "coco17",
        wide(
            SCORED,
            "kp_{}_{}",
            range(17),
            ["x", "y", "conf"],
            [FRAME, *((name, TIMES) for name in ("x1", "y1", "x2", "y2"))],
        ),
    ),
    "a score called z": ("coco17", wide(SCORED, "{1}{0}", range(17))),
    "pairs in cells": ("coco17", [COCO_NAMES, *([f"({x}, {y})" for x, y in body] for body in PIXELS)]),
    "deeplabcut": (
        "coco17",
        [["scorer", *["net"] * 51], *stacked(["bodyparts", *np.repeat(COCO_NAMES, 3)], ["coords", *DLC * 17], SCORED)],
    ),
    "pandas": (
        "kinect2",
        stacked(["", *np.repeat(KINECT2_NAMES, 3)], ["", *"xyz" * 25], KINECT, ["frame", *[""] * 75]),
    ),
    "pandas pivot": (
        "kinect2",
        stacked(["", *np.repeat([*"xyz"], 25)], ["joint", *KINECT2_NAMES * 3], KINECT.transpose(0, 2, 1)),
    ),
    "groups": (
        "kinect2",
        [["Time", *["Joint", "Status", "PositionX", "PositionY", "PositionZ"] * 25]]
        + [
            [
                time,
                *(cell for name, joint in zip(KINECT2_NAMES, body, strict=True) for cell in (name, "TRACKED", *joint)),
            ]
            for time, body in zip(TIMES, KINECT, strict=True)
        ],
    ),
    "long by name": ("kinect2", long(KINECT, "Timestamp JointType X Y Z", KINECT2_NAMES, TIMES)),
    "long by number": ("mediapipe33", long(with_value(WORLD, 0.9), "frame id x y z visibility", range(33))),
    "long without a header": ("kinect2", long(KINECT, "", range(25))),
    "long and scored": ("coco17", long(SCORED, "frame keypoint x y confidence", COCO_NAMES)),
    "bare joints": ("kinect2", KINECT.reshape(-1, 3)),
    "joints after a time": ("kinect2", [[row[0], *row[2:]] for row in long(KINECT, "t joint x y z", range(25), TIMES)]),
    "joints after an index": ("kinect2", [[at, *joint] for at, joint in enumerate(KINECT.reshape(-1, 3))]),
    "numbered by pandas": ("mediapipe33", [["class", *range(99)], *wide(WORLD, first=[LABEL])]),
    "with angles": ("coco17", wide(PIXELS, "{}_{}", COCO_NAMES, "xy", last=[(name, TIMES) for name in COCO_NAMES])),
    "bare with a name": ("mediapipe33", wide(WORLD, first=[LABEL])),
    "bare with a class": ("coco17", wide(PIXELS, last=[("class", [1] * COUNT)])),
    "bare with two clocks": ("kinect2", wide(KINECT, first=[FRAME, TIME])),
    "bare with an empty end": ("kinect2", [[*row[:-1], ""] for row in wide(with_value(KINECT, 2), first=[TIME])]),
    "bare with a closing comma": ("kinect2", wide(KINECT, last=[("", [""] * COUNT)])),
    "trc": ("body15", trc(SEEN[:, [0, *range(3, 15)]] * 1000, [MARKERS[0], *MARKERS[3:]], "mm")),
}


@pytest.fixture
def read(tmp_path):
    def read(rows, **options):
        with (tmp_path / "take").open("w", newline="") as file:
            rounded = ([round(cell, 5) if isinstance(cell, float) else cell for cell in row] for row in rows)
            csv.writer(file, delimiter="\t" if "PathFileType" in list(rows[0]) else ",").writerows(rounded)
        return open_source(tmp_path / "take", **options)

    return read


def limbs(joints):
    """From the left hip, in units of the distance between the shoulders."""
    joints = joints[:, 3:] - joints[:, 9:10]
    return joints / np.linalg.norm(joints[0, 0] - joints[0, 3])


@pytest.mark.parametrize("kind", TABLES)
def test_one_motion_is_read_from_every_kind_of_table(read, kind):
    layout, rows = TABLES[kind]
    source = read(rows, fps=10)
    assert source.layout == layout
    got = np.array([body.joints for frame in source for body in frame.bodies])
    expected = -pictured(SEEN) if find_layout(layout).flat else SEEN
    np.testing.assert_allclose(limbs(got[..., : expected.shape[2]]), limbs(expected), atol=0.01)


@pytest.mark.parametrize(
    "kind", ["groups", "long by name", "joints after a time", "bare with two clocks", "bare with an empty end", "trc"]
)
def test_a_tables_own_times_are_found(read, kind):
    assert [frame.time for frame in read(TABLES[kind][1])] == pytest.approx(TIMES)


def test_a_time_may_follow_repeated_columns(read):
    assert [frame.time for frame in read([row[::-1] for row in TABLES["groups"][1]])] == pytest.approx(TIMES)


def test_seconds_and_nanoseconds_add_up(read):
    stamps = [("sec", 1000 + TIMES // 1), ("nsec", (TIMES % 1 * 1e9).round())]
    assert [frame.time for frame in read(wide(SEEN, "{}_{}", JOINTS, first=stamps))] == pytest.approx(1000 + TIMES)


@pytest.mark.parametrize("shape", ["wide", "long"])
def test_image_landmarks_beside_world_ones_give_the_place_in_the_room(read, shape):
    both, parts = np.concatenate([VISIBLE, WORLD], axis=2), "x y z visibility world_x world_y world_z"
    rows = (
        wide(both, "{}_{}", MEDIAPIPE_NAMES, parts.split())
        if shape == "wide"
        else long(both, f"frame landmark {parts}", range(33))
    )
    got = np.array([frame.bodies[0].joints for frame in read(rows, fps=10)])
    np.testing.assert_allclose(limbs(got), limbs(SEEN), atol=0.01)
    assert 2 < got[:, 9, 2].mean() < 4


def test_two_people_are_kept_apart_with_or_without_ids(read):
    header, *one = wide(PIXELS, "{}_{}", COCO_NAMES, "xy", [FRAME])
    other = wide(PIXELS + [200, 0], first=[FRAME])  # noqa: RUF005
    unnamed = [header, *(row for at, pair in enumerate(zip(one, other, strict=True)) for row in pair[:: (-1) ** at])]
    names = [f"p{person}_{name}" for person in (1, 2) for name in COCO_NAMES]
    beside = wide(np.concatenate([PIXELS, np.add(PIXELS, [200, 0])], axis=1), "{}_{}", names, "xy")
    pairs = np.concatenate([PIXELS, np.add(PIXELS, [200, 0])], axis=1)
    for rows in (unnamed, beside, long(pairs, "frame keypoint x y", [*range(17)] * 2)):
        places = [{body.id: body.joints[9, 0] for body in frame.bodies} for frame in read(rows, fps=10)]
        first, second = places[0]
        assert [abs(each[first] - each[second] - 200) < 1 for each in places] == [True] * COUNT


def test_a_joint_without_a_row_is_unseen(read):
    header, *rows = TABLES["long and scored"][1]
    frames = list(read([header, *(row for row in rows if row[0] > 4 or row[1] != "left_wrist")], fps=10))
    assert [np.isnan(frame.bodies[0].joints[5, 0]) for frame in frames] == [True] * 5 + [False] * (COUNT - 5)


def test_a_row_of_a_label_alone_holds_nobody(read):
    header, *rows = TABLES["x1 to x33"][1]
    assert [len(frame.bodies) for frame in read([header, ["wave"], *rows], fps=10)] == [0] + [1] * COUNT


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (wide(WORLD[:, :21], "{1}{0}", range(21)), "line 1: expected as many numbered joints .* got 21"),
        (trc(SEEN, [f"M{number}" for number in range(15)], "m"), "line 4: expected markers at the joints"),
        (
            [*TABLES["groups"][1][:3], [9, *TABLES["groups"][1][3][6:], *TABLES["groups"][1][3][1:6]]],
            "line 4: joint: expected the joints in the same order",
        ),
        (long(KINECT, "time joint x y z", KINECT2_NAMES, TIMES[::-1]), "line 27: time: expected 1.9 or later"),
    ],
    ids=["a hand", "other markers", "groups out of order", "backwards"],
)
def test_a_table_that_cannot_be_read_says_why(read, rows, message):
    with pytest.raises(InputError, match=message):
        list(read(rows, fps=10))


@pytest.mark.parametrize(
    "names",
    [
        "LShoulder LElbow LWrist LHip LKnee LAnkle",
        "SHOL ELBL WRIL HIPL KNEL ANKL",
        "rig:LeftArm rig:LeftForeArm rig:LeftHand rig:LeftUpLeg rig:LeftLeg rig:LeftFoot rig:LeftShoulder",
        "upper_arm.L forearm.L hand.L thigh.L shin.L foot.L shoulder.L",
        "lShldr lForeArm lHand lThigh lShin lFoot lCollar",
    ],
)
def test_joints_are_known_in_every_usual_spelling(names):
    match = by_names(names.split())
    places = match.layout.gathered(match.pick(np.repeat(np.arange(1.0, 8)[:, None], 3, axis=1))[None])[0, :, 0]
    assert places[[3, 4, 5, 9, 10, 11]].tolist() == [1, 2, 3, 4, 5, 6]
