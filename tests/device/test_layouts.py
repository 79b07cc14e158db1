import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posewords.device import JOINTS, InputError, find_layout, synthesize
from posewords.device.layouts import LAYOUTS

WAVER = synthesize([("wave", 0.1)], at=(0.5, 3))[0].bodies[0].joints

# From each maker's documentation: the index of each of our joints, and what turns our axes into theirs.
SENSORS = {
    "body15": (range(15), [1, 1, 1]),
    "azure32": ([26, 3, 1, 5, 6, 7, 12, 13, 14, 18, 19, 20, 22, 23, 24], [-1000, -1000, 1000]),
    "kinect2": ([3, 20, 1, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18], [1, 1, 1]),
    "kinect1": ([3, 2, 1, 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18], [1, 1, 1]),
    "zed34": ([26, 3, 1, 5, 6, 7, 12, 13, 14, 18, 19, 20, 22, 23, 24], [-1, -1, 1]),
    "h36m17": ([10, 8, 7, 11, 12, 13, 14, 15, 16, 4, 5, 6, 1, 2, 3], [-1, -1, 1]),
    "msr20": ([19, 2, 3, 0, 7, 9, 1, 8, 10, 4, 13, 15, 5, 14, 16], [1, 1, 1]),
    "nuitrack20": ([0, 1, 2, 5, 6, 7, 10, 11, 12, 14, 15, 16, 17, 18, 19], [-1000, 1000, 1000]),
    "openni15": (range(15), [1000, 1000, 1000]),
    "kard15": ([0, 1, 8, 5, 6, 7, 2, 3, 4, 12, 13, 14, 9, 10, 11], [-1000, 1000, 1000]),
    "openni15_unmirrored": ([0, 1, 2, 6, 7, 8, 3, 4, 5, 12, 13, 14, 9, 10, 11], [-1000, 1000, 1000]),
}


@pytest.mark.parametrize("name", SENSORS)
def test_a_sensors_skeleton_arrives_in_our_order_units_and_axes(name):
    indices, axes = SENSORS[name]
    layout = find_layout(name.upper())
    joints, confidence = np.full((len(layout.names), 3), 7.0), np.zeros(len(layout.names))
    joints[list(indices)], confidence[list(indices)] = WAVER * axes, np.linspace(0, 1, 15)
    body = layout.body("ann", joints.tolist(), confidence)
    assert (body.id, body.joints.dtype) == ("ann", np.float32)
    np.testing.assert_allclose(body.joints, WAVER, atol=1e-6)
    np.testing.assert_allclose(body.confidence, np.linspace(0, 1, 15), atol=1e-6)


def test_layouts_have_their_makers_joint_counts():
    counts = [15, 32, 25, 20, 15, 15, 15, 33, 33, 17, 18, 25, 26, 17, 18, 25, 26, 17, 17, 18, 34, 38, 20, 20, 18]
    assert [len(set(layout.names)) for layout in LAYOUTS.values()] == counts
    assert LAYOUTS["body15"].names == JOINTS


def test_mediapipe_derives_head_neck_and_torso():
    joints, confidence = np.zeros((33, 3)), np.ones(33)
    joints[[11, 13, 15, 12, 14, 16, 23, 25, 27, 24, 26, 28]] = WAVER[3:]
    joints[[7, 8]] = WAVER[0] + [[-0.07, 0, 0], [0.07, 0, 0]]
    confidence[23] = 0.25
    body = find_layout("mediapipe33").body(1, joints * [-1, -1, 1], confidence)
    np.testing.assert_allclose(body.joints, WAVER, atol=0.02)
    assert body.confidence[:3].tolist() == [1, 1, 0.25]


def test_unseen_joints_are_all_nan_and_the_input_is_left_alone():
    joints = WAVER.astype(float) * 1000
    joints[5], joints[8, 1] = 0, np.nan
    before = joints.copy()
    unseen = np.isnan(find_layout("openni15").body(1, joints).joints)
    assert unseen.sum() == 6
    assert unseen[[5, 8]].all()
    np.testing.assert_array_equal(joints, before)
    assert not np.isnan(find_layout("body15").body(1, np.zeros((15, 3))).joints).any()


@pytest.mark.parametrize("name", ["kinect1", "kinect2", "azure32", "msr20", "openni15", "nuitrack20"])
def test_a_joint_at_a_depth_cameras_own_place_is_unseen(name):
    layout = find_layout(name)
    joints = [[0, 0, 0] if "knee" in joint else [0, 1, 2] for joint in layout.names]
    assert np.isnan(layout.body(1, joints).joints).all(axis=1).tolist() == ["knee" in joint for joint in JOINTS]


def test_a_direction_turns_into_our_axes():
    assert find_layout("azure32").direction([0, -4, 3]) == pytest.approx((0, 0.8, 0.6))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda k: k.body(1, np.zeros((24, 3))), "joints: expected 25 rows of 3 numbers .* got 24 rows of 3"),
        (lambda k: k.body(1, [[1, 2], [3]]), "joints: expected 25 rows"),
        (lambda k: k.body(1, np.full((25, 3), np.inf)), "joints: .* got inf"),
        (lambda k: k.body(1, np.zeros((25, 3)), [2] * 25), "confidence: expected numbers from 0 to 1, got 2"),
        (lambda k: k.direction([0, 0, 0]), "up: expected a direction"),
        (lambda k: find_layout("kinect3"), "layout: expected one of body15, .* got 'kinect3'"),
    ],
)
def test_bad_input_names_its_field(call, message):
    with pytest.raises(InputError, match=message):
        call(find_layout("kinect2"))


VALUES = st.none() | st.floats() | st.integers() | st.text(max_size=3) | st.binary(max_size=3)


@given(st.recursive(VALUES, st.lists) | st.lists(VALUES, min_size=3, max_size=3).map(lambda row: [row] * 15))
def test_any_value_gives_a_body_without_infinities_or_an_input_error(joints):
    try:
        body = find_layout("body15").body(1, joints)
    except InputError as error:
        message = str(error)
    else:
        assert not np.isinf(body.joints).any()
        return
    assert message.startswith("joints: ")
    assert "\n" not in message
