import msgpack
import numpy as np
import pytest

from posewords.device import JOINTS, Body, Frame, InputError, find_layout, open_source, save
from posewords.device.skeleton import mirrored
from posewords.device.summary import summarize
from posewords.stream.protocol import decode_frame, encode_frame

from .writers import MOTION, named, table

NAMES = ("mediapipe33_image", "coco17", "openpose18", "openpose25")
PIXELS = [320, 240] - 525 * MOTION[..., :2] / MOTION[..., 2:]
LIMBS = np.s_[3:]


def rows(name, pixels=PIXELS[0]):
    """Joints that we lack are at the head."""
    return np.array([pixels[JOINTS.index(joint) if joint in JOINTS else 0] for joint in find_layout(name).names])


def sent(name, joints, **keys):
    message = {"v": 1, "sensor": "s", "time": 0, "layout": name, "bodies": [{"id": 1, "joints": joints}], **keys}
    return decode_frame(msgpack.packb(message)).frame()


def test_joints_are_in_their_makers_order():
    wrists = {name: [find_layout(name).names.index(f"{side}_wrist") for side in ("left", "right")] for name in NAMES}
    assert list(wrists.values()) == [[15, 16], [9, 10], [7, 4], [7, 4]]
    assert [find_layout(name).names.index("left_ankle") for name in NAMES] == [27, 15, 13, 14]


@pytest.mark.parametrize("name", NAMES)
def test_pixels_arrive_flat_and_in_our_axes(name):
    pairs = rows(name).astype("<f4")
    triples = np.pad(pairs, ((0, 0), (0, 1)), constant_values=1.2)
    for form in (pairs.tolist(), pairs.tobytes(), triples.tolist(), triples.tobytes()):
        frame = sent(name, form, picture=[1920, 1080])
        np.testing.assert_allclose(frame.bodies[0].joints[LIMBS], Body(1, -PIXELS[0]).joints[LIMBS], rtol=1e-6)
        np.testing.assert_equal(decode_frame(encode_frame(frame)).frame().bodies[0].joints, frame.bodies[0].joints)


@pytest.mark.parametrize(("size", "stated"), [((1280, 720), True), ((720, 1280), True), ((640, 480), False)])
def test_fractions_keep_the_pictures_shape_and_so_does_a_recording(tmp_path, size, stated):
    frame = sent(NAMES[0], (rows(NAMES[0]) / size).tolist(), picture=size if stated else None)
    np.testing.assert_allclose(frame.bodies[0].joints[LIMBS, :2] * size[1], -PIXELS[0, LIMBS], rtol=1e-5)
    save([frame], tmp_path / "a.mcap")
    source = open_source(tmp_path / "a.mcap")
    [body] = next(iter(source)).bodies
    np.testing.assert_equal((body.native.layout, body.joints), (NAMES[0], frame.bodies[0].joints))
    assert summarize(source)[0].carries == ["2D skeletons"]


def test_zeros_are_unseen_and_derived_joints_survive_one():
    joints, scores = rows("coco17"), np.full(17, 1.1)
    joints[[0, 3, 9, 11]], scores[16] = 0, 0  # the nose, an ear, a wrist and a hip; an ankle
    body = find_layout("coco17").body(1, joints, scores)
    unseen = np.isnan(body.joints).all(axis=1)
    assert np.array(JOINTS)[unseen].tolist() == ["left_wrist", "left_hip", "right_ankle"]
    np.testing.assert_allclose(body.joints[0, :2], -PIXELS[0, 0])
    np.testing.assert_allclose(body.confidence, ~unseen)


@pytest.mark.parametrize(
    ("joints", "keys", "cause"),
    [
        ([[1, 2]] * 18, {}, "17 rows of 2"),
        ([[1e9, 2]] * 17, {}, "pixels"),
        ([[1, 2]] * 17, {"picture": [4, 0]}, "picture"),
    ],
)
def test_a_bad_flat_frame_is_refused(joints, keys, cause):
    with pytest.raises(InputError, match=cause):
        sent("coco17", joints, **keys)


def test_plain_csv_without_z_is_read_in_either_axes_and_written_back(tmp_path):
    source = open_source(table(tmp_path / "a.csv", PIXELS, header=named(JOINTS, "{}_{}", "xy")), fps=30)
    save(source, tmp_path / "b.csv")
    assert "_z" not in (tmp_path / "b.csv").read_text()
    expected = np.array([Body(1, -each).joints for each in PIXELS])
    for path, mirror in (("a.csv", False), ("b.csv", False), ("b.csv", True)):
        got = [frame.bodies[0].joints for frame in open_source(tmp_path / path, mirror=mirror, fps=30)]
        np.testing.assert_allclose(got, mirrored(expected) if mirror else expected, atol=0.01)


def test_plain_csv_does_not_drop_depth(tmp_path):
    frames = [Frame("s", 0, [Body(1, -PIXELS[0])]), Frame("s", 1, [Body(1, MOTION[0])])]
    with pytest.raises(InputError, match=r"write \.mcap"):
        save(frames, tmp_path / "a.csv")
