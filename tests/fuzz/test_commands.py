"""A real service answers every request, none with an `internal` error, and leaves a model that opens."""

import math
import shutil
from dataclasses import dataclass, replace
from itertools import count, cycle, islice

import msgpack
import numpy as np
import pytest
import zmq
from acting import stored
from hypothesis import event, given
from hypothesis import strategies as st

from posewords.device import synthesize
from posewords.models import Model, Recognizer
from posewords.models.model import state_of
from posewords.stream import Service, protocol
from posewords.stream.server.commands import OPS

from .mutations import ANYTHING, changed, damaged, examples


@dataclass(frozen=True)
class Nth:
    """Stands for the id of a cluster or an episode that the model has when the request is sent."""

    kind: str
    place: int


SCENE = synthesize([("stand", 3), ("wave", 3), ("squat", 3), ("sit", 3)], seed=1, fps=10)
JOINTS = np.array([frame.bodies[0].joints for frame in SCENE[30:34]], "<f4").tobytes()
NAME, UTC = st.sampled_from(["wave", "WAVE", "stand", "new", "Straße", None]), st.floats(0, 4e9)
CLUSTER = st.builds(Nth, st.just("cluster"), st.integers(0, 9))
EPISODE = st.builds(Nth, st.just("episode"), st.integers(0, 19))
EPISODES = st.lists(EPISODE, min_size=1, max_size=3)
EXAMPLE = st.fixed_dictionaries({
    "name": NAME, "times": st.lists(st.floats(0, 3), min_size=4, max_size=4, unique=True).map(sorted),
    "joints": st.just(JOINTS) | damaged(JOINTS), "moving": st.booleans(),
})  # fmt: skip

# A likely value for each argument. An op ignores those that are not its own, so any op may be given any.
NEEDED = {
    "cluster": CLUSTER, "into": CLUSTER, "episode": EPISODE, "name": NAME,
    "examples": st.lists(EXAMPLE, min_size=1, max_size=2), "pose": st.sampled_from([None, {"x": 1, "y": 2, "yaw": 3}]),
}  # fmt: skip
OPTIONAL = {
    "group": CLUSTER | NAME, "episodes": EPISODES, "ids": EPISODES, "like": EPISODE, "count": st.integers(0, 5),
    "offset": st.integers(0, 5), "confidence": st.floats(0, 1), "since": UTC, "until": UTC, "seconds": st.just(0.5),
    "words": st.sampled_from(["right hand raised", "not sitting"]) | st.text(max_size=9), "body": st.just(1),
    "state": st.sampled_from(["unsorted", "placed", "aside"]), "sensor": st.just(SCENE[0].sensor),
    "frozen": st.booleans(), "request_id": st.integers(0, 3), "keep_taught": st.booleans(), "after": st.integers(0, 9),
    "topics": st.just(["episode", "novel"]), "instance": st.just("0"), "published": st.just({"episode": 1}),
    "everything": st.sampled_from([False] * 9 + [True]),
}  # fmt: skip


@st.composite
def requests(draw, op):
    request = {"v": 1, "op": op, **draw(st.fixed_dictionaries(NEEDED, optional=OPTIONAL))}
    for key in draw(st.lists(st.sampled_from([*NEEDED, *OPTIONAL]), max_size=4)):
        request[key] = draw(changed(request[key]) if key in request else ANYTHING)
    return request


@pytest.fixture(scope="module")
def ask(taught, tmp_path_factory):
    """Sends a request while someone is in view, and returns the reply. The model lives on from test to test."""
    path = tmp_path_factory.mktemp("commands") / "model.posewords"
    shutil.copy(taught, path)
    frames = (replace(frame, time=number / 10) for number, frame in zip(count(), cycle(SCENE)))
    with (
        Model(path, write=True) as model,
        Service(Recognizer(model), port=0, lossless=True) as service,
        zmq.Context() as context,
        context.socket(zmq.DEALER) as commands,
        context.socket(zmq.PUSH) as sensor,
    ):
        commands.linger = sensor.linger = 0
        commands.connect(f"tcp://127.0.0.1:{service.port + protocol.COMMANDS}")
        sensor.connect(f"tcp://127.0.0.1:{service.port + protocol.FRAMES}")

        def id_of(nth):
            ids = list(stored(model) if nth.kind == "episode" else state_of(model).catalog.clusters) or [1]
            return ids[nth.place % len(ids)]

        def exchange(request):
            commands.send(request if isinstance(request, bytes) else msgpack.packb(request, default=id_of))
            for _ in range(1200):
                for frame in islice(frames, 6 if len(stored(model)) > 4 else 60):
                    sensor.send(protocol.encode_frame(frame))
                if commands.poll(50):
                    return msgpack.unpackb(commands.recv())
            pytest.fail("no reply came")

        yield exchange
        status = exchange({"v": 1, "op": "status"})
        assert status["frames"]
        assert status["save_error"] is None
    with Model(path) as model:
        assert all(len(model.clip(id).times) for id in stored(model))
        assert is_finite([cluster.features for cluster in model.clusters()])
        catalog = state_of(model).catalog
        for cluster in model.clusters():
            own = [e for e in catalog.ledger.select("NOT withdrawn") if catalog.resolve(e.cluster) == cluster.id]
            assert (cluster.episodes, cluster.seconds) == (
                len(own),
                pytest.approx(sum(e.seconds for e in own), abs=0.01),
            )


@pytest.fixture(autouse=True)
def nothing_fails_in_the_background(caplog):
    yield
    assert not [record.exc_info for record in caplog.get_records("call") if record.exc_info]


def is_finite(value):
    if isinstance(value, dict | list):
        return all(map(is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


def check(ask, request):
    reply = ask(request)
    assert reply["ok"] or (reply["code"] != "internal" and len(reply["error"]) < 1000), reply
    assert is_finite(reply)
    event(reply.get("code", "ok"))


@pytest.mark.parametrize("op", OPS)
@examples(4)
@given(st.data())
def test_a_command_with_any_arguments(ask, op, data):
    check(ask, data.draw(requests(op)))
    assert ask({"v": 1, "op": "freeze", "frozen": False})["ok"]


@examples(5)
@given(st.lists(st.sampled_from(list(OPS)).flatmap(requests), max_size=5))
def test_commands_in_any_order(ask, series):
    for request in series:
        check(ask, request)


@examples(20)
@given(damaged(msgpack.packb({"v": 1, "op": "clip", "episode": 1, "request_id": "a"})) | ANYTHING.map(msgpack.packb))
def test_a_damaged_request(ask, message):
    check(ask, message)
