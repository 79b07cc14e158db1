"""A robot's questions over real sockets: is it still held, why did it end, and is the service there?"""

import signal
import subprocess
import sys
import time
import warnings
from dataclasses import replace

import pytest
from acting import clip

from posewords.device import Body, InputError, synthesize
from posewords.models import Episode, Model, Pointing, Ray, Recognizer, Teacher
from posewords.stream import Client, End, Gap, Sender, Service, protocol
from posewords.stream.client import state

FRAMES = synthesize([("stand", 2), ("point", 8), ("stand", 4)], seed=7)
SERVE = """
import sys
from posewords.models import Model, Recognizer
from posewords.stream import Service
service = Service(Recognizer(Model(sys.argv[1])), port=0, silence=600, lossless=True)
print(service.port, flush=True)
service.run()
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("held") / "robot.posewords"
    with Model(path, write=True) as model:
        shown = {"stand": "stand", "stop": "point"}
        Teacher(model).teach_all([(name, clip(act, 4, seed)) for name, act in shown.items() for seed in range(2)])
    return path


@pytest.fixture
def service(model):
    with Service(Recognizer(Model(model)), port=0, silence=600, lossless=True) as running:
        yield running


def play(port, start, end, change=lambda frame: frame):
    """Returns once the service has taken these seconds of the recording."""
    with Client(port, topics=["end"]) as witness, Sender(port) as sender:
        for frame in FRAMES[30 * start : 30 * end]:
            sender.send(change(frame))
        sender.end("marker")
        witness.run(until_end=True)


def after(client, port, *stretch):
    """Whether "stop" is held after a stretch, whose callbacks have then run."""
    play(port, *stretch)
    client.run(until_end=True)
    return client.held("stop")


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_gesture_is_held_until_its_release_and_its_pointing_is_told(service):
    with Client(service.port, topics=()) as client:
        heard = []
        for register in (client.on_start, client.on_point, client.on_end):
            register("Stop", heard.append)
        assert [after(client, service.port, *stretch) for stretch in ((0, 2), (2, 6), (6, 14))] == [False, True, False]
        start, pointing, end = heard
        assert isinstance(pointing, Pointing)
        assert isinstance(pointing.pointing, Ray)
        assert (pointing.id, end.id, end.released, end.pointing) == (start.id, start.id, True, pointing.pointing)
        assert [each for each in client.history("episode") if each.name == "stop"] == [start, end]


@pytest.mark.parametrize("body", [1, 2])
@pytest.mark.parametrize(("back", "outcome"), [((7, 10), True), ((11, 14), False)])
def test_a_hidden_person_is_unknown_until_seen_again(service, body, back, outcome):
    def as_body(id, shift=0):
        return lambda frame: replace(frame, bodies=[Body(id, frame.bodies[0].joints + shift)])

    with Client(service.port, topics=()) as client:
        ends = []
        client.on_end("stop", ends.append)
        assert after(client, service.port, 0, 5) is True
        assert after(client, service.port, 5, 7, lambda frame: replace(frame, bodies=[])) is None
        assert after(client, service.port, 0, 2, lambda frame: replace(as_body(9, 1)(frame), sensor="hall")) is None
        assert after(client, service.port, *back, as_body(body)) is outcome
        assert [(end.reason, end.released) for end in ends] == [("lost", False)]


def test_a_client_that_connects_during_a_gesture_learns_of_it_without_a_start(service):
    play(service.port, 0, 6)
    with Client(service.port, topics=()) as client:
        heard = []
        client.on_start("stop", heard.append)
        client.on_end("stop", heard.append)
        assert client.held("stop") is True
        [start] = [each for each in client.open_episodes() if each.name == "stop"]
        assert 1 < start.start < 4
        assert isinstance(start.pointing, Ray)
        assert after(client, service.port, 6, 14) is False
        assert [(each.id, each.state) for each in heard] == [(start.id, "ended")]


def test_a_program_may_ask_only_whether_it_is_held_and_its_unread_events_stay_bounded(service, monkeypatch, wait_for):
    monkeypatch.setattr(state, "MAX_BACKLOG", 20)
    with Client(service.port) as client:
        play(service.port, 0, 6)
        until(lambda: client.held("stop"))
        play(service.port, 6, 14)
        until(lambda: client.held("stop") is False)
        assert len(client._ready) == 20
        wait_for(client, Gap, lambda gap: gap.of == "episode")
        until(lambda: client.held("stop") is False)
        assert [each.state for each in client.missed() if isinstance(each, Episode) and each.name == "stop"] == [
            "started", "ended",
        ]  # fmt: skip


@pytest.mark.skipif(sys.platform == "win32", reason="stops a process with a signal")
def test_a_service_that_falls_silent_or_is_killed_ends_the_gesture_and_the_link(model, monkeypatch):
    monkeypatch.setattr(protocol, "LINK_TIMEOUT", 2.0)
    heard = []

    def hear(count):
        until(lambda: client.receive(0.05) or len(heard) >= count)

    with subprocess.Popen([sys.executable, "-c", SERVE, model], stdout=subprocess.PIPE) as process:
        try:
            port = int(process.stdout.readline())
            client, idle = Client(port, topics=(), timeout=2), Client(port, topics=())
            assert after(client, port, 0, 6) is after(idle, port, 6, 6) is True
            client.on_end("stop", lambda end: heard.append(end.reason))
            client.on_link(lost=lambda: heard.append("lost"), restored=lambda: heard.append("restored"))
            process.send_signal(signal.SIGSTOP)
            hear(2)
            assert client.held("stop") is None
            assert idle.held("stop") is None  # though it was not reading when the silence began
            process.send_signal(signal.SIGCONT)
            hear(3)
            assert client.held("stop") is True
        finally:
            process.kill()
    hear(4)
    assert client.receive(3.5) is None  # with on_link, silence raises nothing
    with client, idle, Service(Recognizer(Model(model)), port=port, lossless=True):
        until(lambda: client.receive(0.05) is None and len(heard) >= 5)
        assert heard == ["lost", "disconnected", "restored", "lost", "restored"]
        assert client.held("stop") is None
        assert after(client, port, 11, 14) is False


def test_an_unknown_name_is_warned_of_and_works_once_taught(service):
    with Client(service.port, topics=["end"]) as client:
        with pytest.warns(UserWarning, match="No activity is named 'stpo'.* Did you mean 'stop'") as caught:
            client.on_start("stpo", print)
        assert caught[0].filename == __file__
        with pytest.raises(InputError, match="name: expected text"):
            client.held(3)
        heard = []
        with pytest.warns(UserWarning, match="'halt'"):
            client.on_end("halt", heard.append)
        client.name("stop", "halt")
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            client.on_start("stand", lambda episode: None)
            client.on_start(99, print)
        play(service.port, 0, 14)
        assert list(client.events(until_end=True)) == [End("marker", 0)]
        assert [each.name for each in heard] == ["halt"]
