import itertools
import math
import socket
from collections import Counter
from dataclasses import replace

import msgpack
import pytest
import zmq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from posewords.device import Frame, InputError, open_source
from posewords.models import Model, Recognizer
from posewords.models.events import Activity, Episode, Novel, Posture, Presence
from posewords.stream import Client, End, Sender, Service, Skeleton, Status, protocol


def played(service, frames, **options):
    with Client(service.port, **options) as client:
        service.feed(frames, math.inf)
        return list(client.events(until_end=True))


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def ask(socket, **request):
    socket.send(msgpack.packb({"v": 1, **request}))
    return msgpack.unpackb(socket.recv())


def test_a_local_source_and_the_network_are_served_together_without_loss(service, routine):
    with Client(service.port) as client, Sender(service.port) as sender:
        service.feed(routine, math.inf)
        sender.stream(replace(frame, sensor="far") for frame in routine)
        events = [*client.events(until_end=True), *client.events(until_end=True)]
    for sensor in (routine[0].sensor, "far"):
        assert [event.time for event in only(Activity, events) if event.sensor == sensor] == [f.time for f in routine]
        assert End(sensor, len(routine)) in events


def test_a_bare_subscriber_sees_numbered_events(raw, service, routine):
    subscriber = raw(zmq.SUB)
    for prefix in (b"e", b"activity", b"welcome/me"):
        subscriber.subscribe(prefix)
    assert subscriber.recv_multipart()[0] == b"welcome/me"
    service.feed(routine, math.inf)
    counts = Counter()
    while not counts[b"end"]:
        topic, body = subscriber.recv_multipart()
        counts[topic] += 1
        message = msgpack.unpackb(body)
        assert (message["v"], message["seq"], message["instance"]) == (1, counts[topic], service.instance)
    assert set(counts) == {b"activity", b"episode", b"end"}


def test_postures_and_skeletons_are_built_only_while_subscribed(raw, service, routine):
    frames = routine[:10]
    played(service, frames)
    assert (service.status().published["posture"], service.status().published["skeleton"]) == (0, 0)
    with Client(service.port, topics=["posture", "skeleton"]) as stays:
        played(service, frames, topics=["posture", "skeleton"])
        list(stays.events(until_end=True))
        service.feed(frames, math.inf)
        events = list(stays.events(until_end=True))
    assert len(only(Posture, events)) == 10
    assert [event.joints for event in only(Skeleton, events)] == [f.bodies[0].joints.tolist() for f in frames]

    subscriber = raw(zmq.SUB)
    for prefix in (b"pos", b"welcome/1"):
        subscriber.subscribe(prefix)
    subscriber.recv_multipart()
    assert service.recognizer.postures
    subscriber.unsubscribe(b"pos")
    subscriber.subscribe(b"welcome/2")
    subscriber.recv_multipart()
    assert not service.recognizer.postures


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(junk=st.lists(st.binary(max_size=40), min_size=1, max_size=5), cut=st.integers(0, 200))
def test_malformed_messages_are_counted_reported_and_dropped(raw, service, routine, junk, cut):
    good = protocol.encode_frame(routine[0])
    bad = [*junk, good[:cut], good + b"\0", b"\x91" * 5000, bytes(protocol.MAX_MESSAGE + 1)]
    bad.append(msgpack.packb({"v": 1, "sensor": "hall", "time": "noon", "layout": "body15", "bodies": []}))
    with Client(service.port, topics="activity") as client:
        before, push = client.status(), raw(zmq.PUSH)
        for data in [*bad, good, protocol.encode_end(routine[0].sensor)]:
            push.send(data)
        assert len(list(client.events(until_end=True))) == 1
        after = client.status()
    assert (after.rejected - before.rejected, after.frames - before.frames) == (len(bad), 1)
    assert after.last_error == "sensor hall: time: expected a number, got 'noon'"


def test_a_flood_of_bad_messages_is_logged_in_a_few_lines(caplog):
    with Service(port=0) as service, Client(service.port) as client, Sender(service.port) as sender:
        sender.stream([Frame("hall", math.nan, [])] * 500)
        assert list(client.events(until_end=True))[-1] == End("hall", 0)
    counts = [record.args[0] for record in caplog.records if "dropped" in record.message]
    assert sum(counts) == 500
    assert len(counts) < 10


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "bad_request"),
        (b"\xc1", "bad_request"),
        (msgpack.packb([1]), "bad_request"),
        (msgpack.packb({"op": "status"}), "bad_version"),
        (msgpack.packb({"v": 1, "op": ["status"]}), "bad_request"),
        (msgpack.packb({"v": 1, "op": "dance"}), "unknown_op"),
        (msgpack.packb({"v": 1, "op": "freeze", "frozen": "no"}), "bad_request"),
    ],
)
def test_a_bad_command_is_answered_and_is_no_fault_of_the_service(raw, data, code):
    requester = raw(zmq.REQ)
    requester.send(data)
    reply = msgpack.unpackb(requester.recv())
    assert (reply["v"], reply["ok"], reply["code"]) == (1, False, code)
    status = ask(requester, op="status")
    assert (status["rejected"], status["last_error"], status["frozen"]) == (0, None, False)


def test_a_retried_command_runs_once_even_from_a_new_socket(raw):
    first, second = raw(zmq.REQ), raw(zmq.DEALER)
    reply = ask(first, op="freeze", request_id="a")
    assert (reply["request_id"], reply["frozen"]) == ("a", True)
    assert ask(first, op="status", request_id="s")["frozen"]
    ask(first, op="freeze", frozen=False, request_id="b")
    assert ask(second, op="freeze", request_id="a") == reply
    assert not ask(first, op="status", request_id="s")["frozen"]


def test_a_frozen_service_learns_nothing_until_thawed(service, routine):
    with Client(service.port, topics=()) as client:
        client.freeze()
        assert only(Novel, played(service, routine)) == client.clusters() == []
        client.freeze(False)
        assert only(Novel, played(service, routine))


def test_a_silent_sensor_loses_its_bodies_and_can_return(routine, wait_for):
    with Service(port=0, silence=0.1) as service, Client(service.port) as client, Sender(service.port) as sender:
        sender.send(routine[0])
        wait_for(client, Presence, lambda event: event.state == "lost")
        health = wait_for(client, Status).sensors[routine[0].sensor]
        assert (health["state"], health["frames"], client.state()) == ("silent", 1, [])
        assert health["age"] >= 0.1
        sender.send(routine[1])
        assert wait_for(client, Presence).state == "appeared"


def test_sensors_past_the_limit_wait_for_one_to_end():
    with Service(port=0, silence=600) as service, Client(service.port) as client, Sender(service.port) as sender:
        for index in range(protocol.MAX_SENSORS + 1):
            sender.send(Frame(f"s{index}", 0.0, []))
        sender.end("s7")
        client.run(until_end=True)
        assert f"at most {protocol.MAX_SENSORS} live sensors" in client.status().last_error
        sender.stream([Frame("late", 0.0, [])])
        client.run(until_end=True)
        sensors = client.status().sensors
    assert (len(sensors), "late" in sensors, "s7" in sensors) == (protocol.MAX_SENSORS, True, False)


def test_a_source_that_breaks_ends_its_stream_and_the_service_goes_on(service, routine):
    def broken():
        yield from routine[:5]
        raise InputError("line 7: expected a number")

    assert played(service, broken())[-1] == End(routine[0].sensor, 5, "the source failed: line 7: expected a number")
    assert played(service, routine[:3])[-1] == End(routine[0].sensor, 3)


def test_stopping_closes_the_open_episodes_of_an_endless_source(routine, wait_for):
    endless = (replace(routine[index % 100], time=index / 30) for index in itertools.count())
    with Service(port=0) as service, Client(service.port, topics=["episode", "status", "end"]) as client:
        service.feed(endless, 30)
        started = wait_for(client, Episode)
        service.stop()
        events = list(client.events(until_end=True))
    assert [(event.id, event.state, event.reason) for event in only(Episode, events)] == [(started.id, "ended", "end")]
    assert events[-1].error == "the service stopped"


def test_a_restart_keeps_ids_and_descriptions(tmp_path, routine):
    runs = []
    for frozen in (False, True):
        with (
            Model(tmp_path / "home.db", write=True) as model,
            Service(Recognizer(model, frozen=frozen), port=0) as service,
            Client(service.port, topics=()) as client,
        ):
            last = only(Activity, played(service, routine))[-1].cluster
            runs.append((last, [(cluster["id"], cluster["description"]) for cluster in client.clusters()]))
    assert len(runs[0][1]) >= 2
    assert runs[0][0] is not None
    assert runs[1] == runs[0]


def test_port_zero_leaves_room_for_a_console_and_a_taken_port_is_refused(service):
    with socket.socket() as console:
        console.bind(("127.0.0.1", service.port + protocol.CONSOLE))
    with pytest.raises(InputError, match=f"ports {service.port} to {service.port + 2}: one is in use"):
        Service(port=service.port)


def test_a_real_person_gets_steady_labels_novel_events_and_descriptions(service, data):
    folder = data / "samples" / "cad60"
    still, drinking = (list(open_source(folder / name, sensor="den")) for name in ("0510160858.txt", "0510161658.txt"))
    frames = [replace(frame, time=index / 30) for index, frame in enumerate(still + drinking)]
    with Client(service.port) as client, Sender(service.port) as sender:
        sender.stream(frames)
        events = list(client.events(until_end=True))
        clusters = client.clusters()
    labels = [event.cluster for event in only(Activity, events)]
    known = [label for label in labels if label is not None]
    assert len(labels) == len(frames)
    assert len(known) > 0.8 * len(frames)
    assert len(list(itertools.groupby(known))) <= 8
    assert Counter(labels[: len(still)]).most_common(1)[0][1] > 0.8 * len(still)
    assert any(event.time > len(still) / 30 and event.difference for event in only(Novel, events))
    assert len({cluster["description"] for cluster in clusters}) >= 2
    assert any("hand" in cluster["description"] for cluster in clusters)
