"""The decoder gives a sound frame or an InputError, and the recognizer takes whatever the decoder lets through."""

import math

import msgpack
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from posewords.device import Frame, InputError, synthesize
from posewords.models import Recognizer
from posewords.stream import protocol

from .mutations import changed, damaged, examples

# NumPy warns, once, of a signalling NaN. It is unseen like any other.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:invalid value encountered in cast")

JOINTS = synthesize([("stand", 1)])[0].bodies[0].joints
FRAME = {
    "v": 1, "sensor": "s", "time": 1.0, "layout": "body15", "end": False, "up": [0, 1, 0],
    "pose": {"x": 1, "y": 2, "yaw": 3, "z": 0},
    "bodies": [
        {"id": 1, "joints": JOINTS.tolist(), "confidence": [1] * 15},
        {"id": "b", "joints": JOINTS.tobytes(), "confidence": np.ones(15, "<f4").tobytes()},
    ],
}  # fmt: skip
AZURE = FRAME | {"layout": "azure32", "bodies": [{"id": 1, "joints": np.ones((32, 3)).tolist()}]}
MESSAGES = st.one_of(
    changed(FRAME).map(msgpack.packb),
    changed(AZURE).map(msgpack.packb),
    changed(FRAME).flatmap(changed).map(msgpack.packb),
    st.binary(min_size=180, max_size=180).map(
        lambda raw: msgpack.packb(FRAME | {"bodies": [{"id": 1, "joints": raw}]})
    ),
    damaged(msgpack.packb(FRAME)),
    st.binary(),
)


def check(data):
    try:
        found = protocol.decode_frame(data)
        frame = found.frame() if isinstance(found, protocol.WireFrame) else found
    except InputError as error:
        message = str(error)
    else:
        message = ""
        if isinstance(frame, Frame):
            check_frame(frame)
    assert len(message) < 1000
    return message


def check_frame(frame):
    assert all(map(math.isfinite, [frame.time, *(frame.up or ()), *(frame.pose or ())]))
    assert not any((abs(body.joints) > 1e5).any() for body in frame.bodies)
    assert [body.id for body in protocol.decode_frame(protocol.encode_frame(frame)).frame().bodies] == [
        body.id for body in frame.bodies
    ]
    if abs(frame.time) < 1e15:
        for event in Recognizer().run([frame]):
            body = protocol.encode_event(event, 1, "i")
            assert protocol.decode_answer(body)["sensor"] == frame.sensor


@pytest.mark.parametrize("message", [FRAME, AZURE])
def test_the_frames_that_are_spoiled_below_are_valid(message):
    assert not check(msgpack.packb(message))


@examples(150)
@given(MESSAGES)
@example(msgpack.packb(FRAME | {"bodies": FRAME["bodies"] * 33}))
def test_any_message(data):
    check(data)


def test_a_signalling_nan_is_unseen():
    body = {"id": 1, "joints": b"\x01\x00\x80\x7f" + JOINTS.tobytes()[4:]}
    joints = protocol.decode_frame(msgpack.packb(FRAME | {"bodies": [body]})).frame().bodies[0].joints
    assert np.isnan(joints[0]).all()
    assert (joints[1:] == JOINTS[1:]).all()


@pytest.mark.parametrize("depth", [30, 900, 100_000])
@pytest.mark.parametrize("field", ["sensor", "up", "bodies", "joints"])
def test_deep_nesting_is_refused(field, depth):
    message = FRAME | ({"bodies": [{"id": 1, "joints": "deep"}]} if field == "joints" else {field: "deep"})
    assert check(msgpack.packb(message).replace(msgpack.packb("deep"), b"\x91" * depth + b"\0"))
