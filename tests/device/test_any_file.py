"""A synthetic person, written in any container, skeleton, axes and unit, is read back or refused, and never misread."""

import json
from itertools import permutations, product

import numpy as np
import pytest

from posewords.device import JOINTS, InputError, open_source, synthesize
from posewords.device.layouts import LAYOUTS

CASES = 20  # for each container
SCRIPTS = [("wave",), ("stand", "point"), ("sit", "drink"), ("walk",), ("clap", "squat"), ("stand", "fall"), ("lie",)]
TURNS = [np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)]
SOLID = ["h36m17", "coco17_3d", "openpose18_3d", "openpose25_3d", "halpe26_3d", "zed34", "zed38"]
SENSORS = ["kinect2", "kinect1", "azure32", "msr20"]
FLAT = ["coco17", "openpose18", "openpose25", "halpe26", "h36m17_2d", "mediapipe33_image"]


def joint(name, joints):
    """Where a skeleton's joint of that name is on the synthetic figure."""
    at = dict(zip(JOINTS, joints.swapaxes(0, 1), strict=True))
    side = name.partition("_")[0]
    across = at["left_shoulder"] - at["right_shoulder"]
    ahead = np.cross(across, at["neck"] - at["torso"])
    ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
    if name in at:
        return at[name]
    if any(part in name for part in ("foot", "toe", "heel")):
        return at[f"{side}_ankle"] + ahead * (-0.05 if "heel" in name else 0.12)
    if any(part in name for part in ("hand", "thumb", "index", "middle", "pinky")):
        return at[f"{side}_wrist"]
    if any(part in name for part in ("nose", "eye", "mouth", "ear")):
        return at["head"] + ahead * 0.09 * ("ear" not in name) + across * {"left": 0.18, "right": -0.18}.get(side, 0)
    if name in ("pelvis", "mid_hip", "hip_center", "spine_base"):
        return (at["left_hip"] + at["right_hip"]) / 2
    return at["neck" if any(part in name for part in ("clavicle", "thorax", "shoulder")) else "torso"]


def as_numpy(path, names, points):
    np.save(path.with_suffix(".npy"), points)
    return path.with_suffix(".npy")


def as_json(path, names, points):
    path.write_text(json.dumps([{"frame": n, "keypoints": body} for n, body in enumerate(points.tolist())]))
    return path


def as_rows(path, names, points):
    np.savetxt(path, points.reshape(-1, points.shape[2]), "%.5f")
    return path


def as_table(path, names, points):
    parts = "xyz" if points.shape[2] == 3 and points[..., 2].std() > 1e-9 else ["x", "y", "score"][: points.shape[2]]
    header = ",".join(f"{name}_{part}" for name in names for part in parts)
    np.savetxt(path, points.reshape(len(points), -1), "%.5f", ",", header=header, comments="")
    return path


def as_trc(path, names, points):
    rows = [
        ["PathFileType", 4, "(X/Y/Z)", "take.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        [10, 10, len(points), len(names), "mm" if np.ptp(points[0], axis=0).max() > 500 else "m"],
        ["Frame#", "Time", *(cell for name in names for cell in (name, "", ""))],
        ["", "", *(f"{axis}{n + 1}" for n in range(len(names)) for axis in "XYZ")],
        *([n + 1, n / 10, *body.ravel()] for n, body in enumerate(points)),
    ]
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def person(random, scripts, facing):
    script = scripts[random.integers(len(scripts))]
    frames = synthesize(
        [(activity, 3 / len(script)) for activity in script], fps=10, seed=int(random.integers(1000)),
        at=(random.uniform(-1, 1), random.uniform(2.5, 4)), facing=facing, height=random.uniform(1.4, 1.9),
    )  # fmt: skip
    return script, np.array([frame.bodies[0].joints for frame in frames], float)


def read(path):
    try:
        return np.array([frame.bodies[0].joints for frame in open_source(path, fps=10)], float)
    except InputError as error:
        assert "\n" not in str(error)  # noqa: PT017
        return None


def posture(joints):
    """The limbs, with the place, size and direction of the person's first frame taken out."""
    limbs = joints[:, 3:] - joints[0, 3:].mean(axis=0)
    level = (limbs[..., 0] + 1j * limbs[..., 2]).ravel()
    return limbs[..., 1].ravel() / limbs.std(), level / limbs.std()


def is_same(one, other):
    (heights, level), (other_heights, other_level) = posture(one), posture(other)
    size, turn = np.linalg.norm(heights) / np.linalg.norm(other_heights), np.vdot(other_level, level)
    turned = other_level * size * turn / abs(turn)
    return np.allclose(heights, other_heights * size, atol=0.01) and np.allclose(level, turned, atol=0.01)


@pytest.mark.parametrize("write", [as_numpy, as_json, as_rows, as_table, as_trc])
def test_a_person_in_3d_is_read_back_or_refused(tmp_path, write):
    random, outcomes = np.random.default_rng(len(write.__name__)), []
    for _ in range(CASES):
        name = random.choice(SOLID + SENSORS)
        script, joints = person(random, SCRIPTS, random.uniform(-0.6, 0.6))
        # A sensor's skeleton with x up is just what that sensor writes for someone who lies, and so stands for that.
        turns = [turn for turn in TURNS if turn[1, 1] or turn[1, 2] > 0 or name in SOLID]
        turn, unit = (
            turns[random.integers(len(turns))],
            random.choice([1, 1e-3] if write is as_trc else [1, 0.01, 1e-3]),
        )
        origin = [0, random.integers(2), 0]  # at the sensor, or on the floor below it
        if script == ("lie",) and name in SENSORS:
            turn = np.diag(LAYOUTS[name].signs)
        names = LAYOUTS[name].names
        points = (np.stack([joint(each, joints) for each in names], axis=1) + origin) @ turn / unit
        got = read(write(tmp_path / "take", names, points))
        if turn[1, 1] or turn[1, 2] > 0:  # x up or z down is refused, as someone who may be lying
            outcomes.append(got is not None)
        if got is not None:
            assert is_same(got, joints), (name, script, turn.tolist(), unit, origin)
            assert np.ptp(got[0, 3:], axis=0).max() == pytest.approx(np.ptp(joints[0, 3:], axis=0).max(), rel=0.01)
    assert np.mean(outcomes) > 0.75


@pytest.mark.parametrize("write", [as_numpy, as_json, as_table])
def test_a_person_in_a_picture_is_read_back_or_refused(tmp_path, write):
    random, outcomes = np.random.default_rng(len(write.__name__)), []
    for _ in range(CASES):
        name = random.choice(FLAT)
        script, joints = person(random, SCRIPTS[:5], random.uniform(-0.6, 0.6))
        names, size = LAYOUTS[name].names, random.choice([1, 480, 1080])
        points = np.stack([joint(each, joints) for each in names], axis=1)
        down = random.choice([1, -1])
        points = (0.5 - points[..., :2] / points[..., 2:] * [0.6, 0.8 * down]) * [size * 4 / 3 if size > 1 else 1, size]
        if name != "mediapipe33_image" and random.integers(2):
            points = np.dstack([points, np.full(points.shape[:2], 0.9)])
        got = read(write(tmp_path / "take", names, points))
        outcomes.append(got is not None)
        if got is not None:
            seen = joints[:, 3:, :2] / joints[:, 3:, 2:]
            one, other = (each - each.mean(axis=(0, 1)) for each in (got[:, 3:, :2], seen))
            assert np.allclose(one / one.std(), other / other.std(), atol=0.01), (name, script, size, down)
            assert not got[..., 2].any()
    assert np.mean(outcomes) > 0.8
