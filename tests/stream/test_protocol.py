import math
import re
from dataclasses import fields
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.device import Body, Frame, InputError, Pose
from posewords.device.layouts import LAYOUTS
from posewords.models.events import Activity
from posewords.stream import protocol
from posewords.stream.server.commands import OPS

JOINTS = np.arange(45, dtype=np.float32).reshape(15, 3) / 7
BODY = {"id": 1, "joints": JOINTS.tolist()}
FRAME = {"v": 1, "sensor": "hall", "time": 2, "layout": "body15", "bodies": [BODY]}
DOC = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text(encoding="utf-8")


def decoded(**changes):
    return protocol.decode_frame(msgpack.packb(FRAME | changes)).frame()


def test_a_frame_survives_the_wire_exactly():
    joints = JOINTS.copy()
    joints[3] = np.nan
    sent = Frame("hall", 1e9 + 0.001, [Body("ann", joints, np.linspace(0, 1, 15))], (0, 1, 0), Pose(1, 2, 0.5, 0.3))
    got = protocol.decode_frame(protocol.encode_frame(sent)).frame()
    assert (got.sensor, got.time, got.up, got.pose, got.bodies[0].id) == ("hall", sent.time, sent.up, sent.pose, "ann")
    np.testing.assert_array_equal(got.bodies[0].joints, joints)
    np.testing.assert_array_equal(got.bodies[0].confidence, sent.bodies[0].confidence)


@pytest.mark.parametrize("name", LAYOUTS)
def test_lists_and_bytes_give_the_layouts_own_reading(name):
    layout = LAYOUTS[name]
    joints = np.random.default_rng(0).uniform(1, 2, (len(layout.names), 3)).astype("<f4")
    for form in (joints.tolist(), joints.tobytes()):
        frame = decoded(layout=name, bodies=[{"id": 1, "joints": form}], up=[0, -2, 0])
        np.testing.assert_array_equal(frame.bodies[0].joints, layout.body(1, joints).joints)
        assert frame.up == layout.direction([0, -1, 0])


def test_unknown_keys_and_nil_are_ignored():
    frame = decoded(colour="red", up=None, end=False, pose={"x": 1, "y": 2, "yaw": 3, "roll": 4})
    assert (frame.time, frame.up, frame.pose) == (2.0, None, Pose(1, 2, 3, 0))


def test_a_missing_key_is_named():
    with pytest.raises(InputError, match=r"^sensor hall: layout: expected a value, got nothing$"):
        protocol.decode_frame(msgpack.packb({"v": 1, "sensor": "hall"}))


def test_a_joint_given_as_nil_is_unseen():
    joints = decoded(bodies=[BODY | {"joints": [[None] * 3, *BODY["joints"][1:]]}]).bodies[0].joints
    assert np.isnan(joints).any(axis=1).tolist() == [True] + [False] * 14


def test_the_largest_honest_frame_is_within_the_limits():
    bodies = [{"id": i, "joints": [[0.1] * 3] * 33, "confidence": [0.5] * 33} for i in range(protocol.MAX_BODIES)]
    assert len(decoded(layout="mediapipe33", bodies=bodies).bodies) == protocol.MAX_BODIES


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"v": True}, "v: expected protocol version 1, got True"),
        ({"v": 2}, "v: expected protocol version 1, got 2"),
        ({"sensor": "x" * 256}, "sensor: expected text of length <= 255"),
        ({"time": math.nan}, "sensor hall: time: expected a finite number, got nan"),
        ({"time": None}, "time: expected a number, got nothing"),
        ({"layout": "kinect3"}, "layout: expected one of body15"),
        ({"layout": "kinect2"}, "joints: expected 25 rows of 3 numbers"),
        ({"bodies": [BODY, BODY]}, "a different id for each"),
        ({"bodies": [BODY] * 65}, "bodies: expected a list of length <= 64"),
        ({"bodies": [BODY | {"id": 2**63}]}, "bodies[0].id: expected an integer <= 9223372036854775807"),
        ({"bodies": [BODY | {"joints": bytes(360)}]}, "expected 180 bytes of float32 for 15 joints, got 360"),
        ({"bodies": [BODY | {"joints": [[math.inf] * 3] * 15}]}, "joints: expected coordinates within"),
        ({"up": [0, 0, 0]}, "up: expected a direction"),
        ({"pose": [1, 2, 3]}, "pose: expected a map"),
        ({"pose": {"x": 1, "y": 2}}, "pose.yaw"),
        ({"pose": {"x": 1, "y": math.nan, "yaw": 0}}, "pose.y: expected a number"),
        ({"bodies": [BODY | {"joints": "AAAA" * 60}]}, "bodies[0].joints: expected bytes or a list"),
        ({"end": "yes"}, "end: expected true or false"),
        ({"padding": bytes(protocol.MAX_MESSAGE)}, "expected at most 262144 bytes"),
    ],
)
def test_a_bad_frame_is_refused_by_the_name_of_its_field(changes, named):
    with pytest.raises(InputError, match=re.escape(named)):
        decoded(**changes)


anything = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text(max_size=5) | st.binary(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["x", "y", "yaw", "id"]), inner),
    max_leaves=6,
)
GOOD = msgpack.packb(FRAME)
spoiled = st.one_of(
    st.binary(),
    st.builds(lambda at, byte: GOOD[:at] + byte + GOOD[at + 1 :], st.integers(0, len(GOOD)), st.binary(max_size=2)),
    st.builds(
        lambda key, value: msgpack.packb(FRAME | {"bodies": [BODY | {key: value}], key: value}),
        st.sampled_from([*FRAME, *BODY, "confidence", "up", "pose", "end"]),
        anything,
    ),
)


@settings(max_examples=400)
@given(spoiled)
def test_any_bytes_give_a_sound_frame_or_a_short_refusal(data):
    try:
        found = protocol.decode_frame(data)
        frame = found.frame() if isinstance(found, protocol.WireFrame) else found
    except InputError as error:
        frame = error
    if isinstance(frame, InputError):
        assert "expected" in str(frame)
        assert len(str(frame)) < 600
    elif isinstance(frame, Frame):
        assert math.isfinite(frame.time)
        assert all(body.joints.shape == (15, 3) and not np.isinf(body.joints).any() for body in frame.bodies)


def test_an_event_survives_the_wire_even_with_numpy_numbers():
    event = Activity("hall", 1.5, "ann", np.int64(3), None, np.float32(0.5), np.True_, (1.0, 2.0, 3.0))
    message = protocol.decode_answer(protocol.encode_event(event, 7, "run"))
    assert (message["v"], message["seq"], message["instance"]) == (1, 7, "run")
    assert protocol.build_event(Activity, message | {"new": 1}) == event


@pytest.mark.parametrize("topic", protocol.TOPICS)
def test_the_manual_lists_each_topic_with_exactly_its_keys(topic):
    keys = re.search(rf"^\| `{topic}` \|.*\|(.*)\|$", DOC, re.MULTILINE)[1]
    assert re.findall(r"`(\w+)`", keys) == [
        field.name for field in fields(protocol.TOPICS[topic]) if field.name != "age"
    ]


def test_the_manual_lists_every_op_and_layout():
    assert re.findall(r"^\| `(\w+)`", DOC.split("| Op |")[1].split("\n\n")[0], re.MULTILINE) == list(OPS)
    assert [name for name in LAYOUTS if f"`{name}`" not in DOC] == []


def test_an_event_is_sent_even_if_its_sensor_is_named_by_a_file_name_that_is_not_text():
    event = Activity("caf\udce9", 1.5, 1, None, None, 0.5, False, None)
    assert protocol.decode_answer(protocol.encode_event(event, 1, "run"))["sensor"] == "caf\\udce9"
