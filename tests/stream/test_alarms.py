"""Alarms and the diary, over real sockets."""

import math
import sqlite3
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date

import pytest

from posewords.device import Pose, open_source, save, synthesize
from posewords.models import Anomaly, Model, Recognizer, Teacher
from posewords.models.catalog.records import EpisodeRecord, Findings
from posewords.models.model import state_of
from posewords.stream import Client, End, Gap, Rehearsal, Sender, Service, ServiceError, Status, protocol

FALL = synthesize([("stand", 4), ("fall", 4)], seed=1)
NAME = FALL[0].sensor


@contextmanager
def serving(path, silence=600, **options):
    with (
        Model(path, write=True) as model,
        Service(Recognizer(model, **options), port=0, silence=silence) as service,
        Client(service.port) as client,
    ):
        yield service, client


def play(service, client, frames=FALL):
    service.feed(frames, math.inf)
    return [event for event in client.events(until_end=True) if isinstance(event, Anomaly)]


def around_now(client, **options):
    return client.diary(time.time() - 3600, time.time() + 3600, **options)


def test_an_alarm_is_heard_listed_replayed_and_acknowledged_and_outlasts_a_restart(tmp_path):
    with serving(tmp_path / "model", frozen=True) as (service, client), Client(service.port, topics=()) as deaf:
        calls, others = [], []
        deaf.on_alarm(calls.append, kind="fall", ended=calls.append)
        deaf.on_alarm(others.append, kind="down")
        heard = play(service, client)
        deaf.run(until_end=True)
        start, end = calls
        assert [event for event in heard if event.kind == "fall"] == calls
        assert (start.state, end.state, end.id, type(start.position), others) == (
            "started",
            "ended",
            start.id,
            tuple,
            [],
        )
        assert client.history("anomaly") == heard == [each for each in client.history() if each.topic == "anomaly"]
        assert "anomaly" not in {each["topic"] for each in client.command("history")["events"]}  # as it was released
    with serving(tmp_path / "model", frozen=True) as (service, client):
        total = client.status().unacknowledged
        assert total == client.alarms(unacknowledged=True)["total"] == len(heard) / 2
        [alarm] = client.alarms(ids=start.id)["alarms"]
        assert (alarm["kind"], alarm["sensor"], alarm["open"], alarm["acknowledged"]) == ("fall", NAME, False, None)
        assert alarm in around_now(client)["alarms"]
        assert client.alarms(sensor="porch")["total"] == client.alarms(until=alarm["utc"] - 60)["total"] == 0
        heads = client.clip(start.id).joints[:, 0]
        assert abs(heads[0] - heads[-1]).max() > 1
        assert client.acknowledge(start.id)["episodes"] == [start.id]
        assert (client.acknowledge(start.id)["step"], client.status().unacknowledged) == (None, total - 1)
        client.undo()
        assert len(client.acknowledge(everything=True)["episodes"]) == total
        assert client.alarms(unacknowledged=True)["total"] == 0
        client.erase(sensor=NAME)
        assert (client.alarms()["total"], client.history("anomaly")) == (0, [])
        assert [around_now(client)[key] for key in ("in_view", "people", "empty", "silent")] == [0, [], [], []]


def test_an_open_alarm_is_in_the_state_can_be_named_without_thawing_and_ends_after_a_crash(tmp_path, wait_for):
    with serving(tmp_path / "model", frozen=True) as (service, client), Sender(service.port) as sender:
        for frame in FALL:
            sender.send(frame)
        sender.end("another")
        wait_for(client, End)
        [start] = client.open_alarms()
        assert start in client.history("anomaly")
        assert len(client.clip(start.id).times) > 30
        assert client.normal(start.id, "floor exercise")["name"] == "floor exercise"
        [alarm] = client.alarms(ids=start.id)["alarms"]
        assert (alarm["normal"], alarm["named"], client.status().frozen) == (True, "floor exercise", True)
        assert "floor exercise" in [each["name"] for each in around_now(client)["activities"]]
        with closing(sqlite3.connect(tmp_path / "model")) as db:
            db.execute("VACUUM INTO ?", (str(tmp_path / "crashed"),))
        client.undo()
        [alarm] = client.alarms(ids=start.id)["alarms"]
        assert (alarm["normal"], alarm["named"], alarm["acknowledged"]) == (False, None, None)
    for _ in range(2):
        with serving(tmp_path / "crashed") as (service, client):
            found = [(event.state, event.reason) for event in client.history("anomaly") if event.id == start.id]
            assert found == [("started", None), ("ended", "restart")]
            assert (client.open_alarms(), client.alarms(ids=start.id)["alarms"][0]["open"]) == ([], False)


@pytest.mark.parametrize(
    ("op", "arguments", "cause"),
    [
        ("acknowledge", {}, "expected either"), ("acknowledge", {"ids": [9]}, "alarm 9: there is no"),
        ("acknowledge", {"ids": [9], "everything": True}, "expected either"), ("normal", {"id": 9}, "alarm 9: "),
        ("alarms", {"count": 501}, "count: "), ("alarms", {"since": 2, "until": 1}, "since: "),
        ("diary", {"zone": "Mars/Olympus"}, "zone: "),
    ],
)  # fmt: skip
def test_a_bad_request_names_its_cause(service, op, arguments, cause):
    with Client(service.port) as client, pytest.raises(ServiceError, match=f"^{cause}"):
        client.command(op, **arguments)


def test_a_busy_client_gets_the_alarm_and_its_callback_late(short_backlog, routine):
    with Service(port=0) as service, Client(service.port, topics=["posture", "anomaly"], max_age=1e-6) as busy:
        calls, events = [], []
        busy.on_alarm(calls.append, ended=calls.append)
        with Client(service.port, topics=()) as witness:
            for frames in (routine, FALL):
                play(service, witness, frames)
        published, deadline = busy.history("anomaly"), time.monotonic() + 20
        while len(calls) < len(published) and time.monotonic() < deadline:
            events.append(busy.receive(0.1))
        assert any(isinstance(event, Gap) and event.of == "anomaly" for event in events)
        assert calls == [event for event in events if isinstance(event, Anomaly)] == published != []


def test_falls_can_be_listed_before_newer_alarms():
    model = Model()
    for id, kind in enumerate(["fall", "unfamiliar", "down", "unfamiliar"], 1):
        row = EpisodeRecord(id, id, NAME, 1, 1e9 + id, 0.0, 1.0, False, False, None, kind=kind, alarm=Findings(2.0, ""))
        state_of(model).record_alarm(row, None)
    listed = Teacher(model).command("alarms", falls_first=True, count=3)["alarms"]
    assert [alarm["id"] for alarm in listed] == [3, 1, 4]


def test_a_rehearsal_tells_its_alarms():
    with Rehearsal() as rehearsal:
        heard = rehearsal.play(FALL)
    assert [each.state for each in heard.alarms if each.kind == "fall"] == ["ended"]
    assert "alarm (fall)" in repr(heard)


def test_the_diary_adds_up_and_a_sensor_that_falls_silent_is_no_empty_room(monkeypatch, routine, wait_for):
    monkeypatch.setattr("posewords.stream.server.service.HEARTBEAT", 0.25)
    frames = [replace(frame, time=frame.time / 40) for frame in routine]  # so that it is over when it has been sent
    with serving(None, silence=0.5) as (service, client), Sender(service.port) as sender:
        for frame in frames:
            sender.send(frame)
        wait_for(client, Status, lambda status: status.frames and status.sensors[NAME]["state"] == "silent")
        found = around_now(client)
        before, after = found["silent"]
        assert after["start"] - before["end"] == pytest.approx(found["in_view"], abs=0.05)
        assert (found["in_view"], found["empty"]) == (pytest.approx(frames[-1].time, abs=0.05), [])


def test_a_timeline_longer_than_the_limit_of_a_request_arrives_whole():
    model, count = Model(), 4000
    list(Recognizer(model).run(FALL))
    for id in range(100, 100 + count):
        state_of(model).catalog.put(EpisodeRecord(id, id, "hall", 1, 1e9 + 10 * id, 0.0, 5.0, False, False, 1))
    expected = Teacher(model).diary(1e9, 1e9 + 86_400)
    with Service(Recognizer(model), port=0) as service, Client(service.port) as client:
        found = client.diary(1e9, 1e9 + 86_400)
    assert expected.items() <= found.items()
    assert (len(found["timeline"]), len(protocol.encode(found)) > protocol.MAX_MESSAGE) == (count, True)


def test_a_file_that_is_sent_keeps_its_dates_and_counts_once(service, tmp_path):
    save([replace(frame, time=frame.time + 1.7e9) for frame in FALL], tmp_path / "old.csv")
    with Client(service.port) as client, Sender(service.port) as sender:
        client.pose(Pose(1, 2, 0))
        for _ in range(2):
            sender.stream(open_source(tmp_path / "old.csv"))
            client.run(until_end=True)
            found = client.diary(date(2023, 11, 14), zone="UTC")
            assert found["in_view"] == pytest.approx(FALL[-1].time, abs=0.1)
            assert [each["kind"] for each in found["alarms"]].count("fall") == client.alarms()["total"] == 1
