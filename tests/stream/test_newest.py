"""A subscriber that asks for the newest state instead of a backlog."""

import asyncio
import math
from dataclasses import replace

import pytest

from posewords.device import Body, synthesize
from posewords.models import Activity, Anomaly, Episode, Unusual
from posewords.stream import AsyncClient, Client, Gap, Sender, Service

FALL = synthesize([("stand", 4), ("fall", 4)], seed=1)
RARE = ["episode", "anomaly", "unusual", "body", "end"]


def crowd(frames, sensor, ids):
    return [replace(f, sensor=sensor, bodies=[Body(id, f.bodies[0].joints + 2 * id) for id in ids]) for f in frames]


def play(service, frames):
    """The rare events of frames whose streams go on."""
    with Client(service.port, topics=RARE) as witness, Sender(service.port) as sender:
        for frame in frames:
            sender.send(frame)
        sender.end("marker")
        return list(witness.events(until_end=True))


def unread(client):
    return list(iter(lambda: client.receive(0.1), None))


@pytest.fixture
def service():
    with Service(port=0, silence=math.inf) as running:
        yield running


@pytest.mark.parametrize("kind", ["blocking", "asyncio"])
def test_every_rare_event_comes_and_then_the_newest_state_of_each_who_is_still_there(service, kind):
    frames = crowd(FALL, "hall", [1, 2]) + crowd(FALL[:30], "yard", [1, 2]) + crowd(FALL[30:120], "yard", [1])
    options = {"topics": [*RARE, "activity", "skeleton"], "newest": True}

    async def in_a_loop():
        async with AsyncClient(service.port, **options) as client:
            told, events = play(service, frames), []
            while event := await client.receive(0.1):
                events.append(event)
            return told, events

    if kind == "asyncio":
        told, events = asyncio.run(in_a_loop())
    else:
        with Client(service.port, **options) as client:
            told, events = play(service, frames), unread(client)
    assert {Episode, Anomaly, Unusual} <= set(map(type, told))
    assert events[: len(told)] == told
    last = [("hall", 1, FALL[-1].time), ("hall", 2, FALL[-1].time), ("yard", 1, FALL[119].time)]
    states = sorted((each.topic, each.sensor, each.body, each.time) for each in events[len(told) :])
    assert states == [(topic, *each) for topic in ("activity", "skeleton") for each in last]


def test_people_take_turns_and_an_ended_stream_leaves_no_state(service):
    frames, read = crowd(FALL[:6], "hall", [1, 2, 3]), []
    with Client(service.port, topics="activity", newest=True) as client:
        for frame in frames:
            play(service, [frame])
            read.append(client.receive(10))
        assert [(each.body, each.time) for each in read] == [(n % 3 + 1, f.time) for n, f in enumerate(frames)]
        service.feed(crowd(FALL[:6], "yard", [1]), math.inf)
        with Client(service.port, topics="status") as witness:
            while witness.status().sensors.get("yard", {}).get("state") != "ended":
                pass
        assert {each.sensor for each in unread(client)} == {"hall"}


def test_a_queue_that_was_full_but_lost_nothing_still_gives_the_newest_state(service, monkeypatch):
    monkeypatch.setattr("posewords.stream.connection.MAX_BACKLOG", 10)  # the client's alone
    with Client(service.port, topics="activity", newest=True) as client:
        play(service, FALL[:60])
        assert client.receive(10).time == FALL[59].time


def test_after_an_overflow_the_fall_comes_and_no_outdated_state_does(short_backlog, monkeypatch, routine):
    monkeypatch.setattr("posewords.stream.server.service.HEARTBEAT", 0.2)
    topics = ["posture", "activity", "anomaly"]
    with Service(port=0, silence=math.inf) as service, Client(service.port, topics=topics, newest=True) as client:
        alarms, events = [], []
        client.on_alarm(alarms.append, kind="fall")
        play(service, crowd(routine, "hall", [1]) + crowd(FALL[:-1], "yard", [1]))
        assert client.status().stalls
        while not alarms or client._behind:
            events += unread(client)
        assert {each.topic for each in events} == {"gap", "anomaly"}
        assert {each.of for each in events if isinstance(each, Gap)} == {"anomaly"}
        play(service, crowd(FALL[-1:], "yard", [1]))
        assert [each.time for each in unread(client) if isinstance(each, Activity)] == [FALL[-1].time]
