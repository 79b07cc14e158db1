"""Links that fall silent or stall, programs that are busy, and senders that share a name."""

import math
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from proxy import Proxy

from posewords.app.commands import sending
from posewords.device import Frame, synthesize
from posewords.models.events import Activity, Episode, Unusual
from posewords.stream import Client, End, Gap, Sender, Service, protocol
from posewords.stream.clocks import PeerClock
from posewords.stream.server import senders
from posewords.stream.server.ages import FrameAge

FALL = synthesize([("stand", 4), ("fall", 4)], seed=1)
NAME = FALL[0].sensor


@pytest.fixture
def hasty(monkeypatch):
    """Shortens the time limits of links, and the heartbeat with them."""
    monkeypatch.setattr(protocol, "LINK_TIMEOUT", 0.6)
    monkeypatch.setattr(protocol, "PEER_TIMEOUT", 0.9)
    monkeypatch.setattr("posewords.stream.server.service.HEARTBEAT", 0.1)


def falls(events):
    return [event for event in events if isinstance(event, Unusual) and event.kind == "fall"]


def read_until(client, done):
    events, deadline = [], time.monotonic() + 20
    while not done(events):
        assert time.monotonic() < deadline
        events += filter(None, [client.receive(0.02)])
    return events


def await_hang_up(lines):
    for line in lines:
        line.settimeout(20)
        with suppress(ConnectionError):
            while line.recv(1 << 20):
                pass


@pytest.mark.parametrize("lossless", [False, True])
def test_a_client_that_is_cut_off_says_so_reconnects_and_gets_the_fall_and_the_ends(hasty, lossless):
    with Service(port=0, lossless=lossless) as running, Proxy(running.port) as proxy, Client(proxy.port) as client:
        link, ends = [], []
        client.on_link(lost=lambda: link.append("lost"), restored=lambda: link.append("restored"))
        client.on_end(1, ends.append)
        assert client.state() == []
        proxy.cut()
        with Client(running.port) as witness:
            running.feed(FALL, math.inf)
            told = [event for event in witness.events(until_end=True) if isinstance(event, Episode | Unusual)]
        events = read_until(client, lambda events: len(link) == 2 and all(each in events for each in told))
        assert link == ["lost", "restored"]
        assert falls(events) == falls(told) != []
        assert falls(events)[0].age > 0
        assert ends == [each for each in told if isinstance(each, Episode) and each.cluster == 1 and each.reason] != []
        assert client.missed() == []
        if sys.platform == "linux" and not lossless:
            await_hang_up(proxy.silenced)


def test_a_sender_that_is_cut_off_says_so_loses_nothing_and_is_no_second_sender(hasty):
    with Service(port=0) as running, Proxy(running.port) as proxy, Client(running.port) as client:
        link = []
        with Sender(proxy.port) as sender:
            sender.on_link(lost=lambda: link.append("lost"), restored=lambda: link.append("restored"))
            for frame in FALL[:60]:
                sender.send(frame)
            read_until(client, lambda events: sum(isinstance(each, Activity) for each in events) == 60)
            proxy.cut()
            sender.stream(FALL[60:])
        events = list(client.events(until_end=True))
        assert (link, sender.disconnects, sender.renamed) == (["lost", "restored"], 1, {})
        assert (events[-1], len(falls(events))) == (End(NAME, len(FALL)), 1)
        assert falls(events)[0].age > 0.3
        if sys.platform == "linux":
            await_hang_up(proxy.silenced)


def test_a_command_that_went_with_a_silent_link_is_sent_again(hasty):
    with Service(port=0) as running, Proxy(running.port) as proxy, Client(proxy.port) as client:
        for ask in (client.state, client.clusters):
            proxy.cut()
            assert ask() == []


def test_a_program_that_pauses_and_a_lossless_service_that_waits_lose_no_link(hasty, short_backlog, routine):
    with (
        Service(port=0, lossless=True) as running,
        Client(running.port, topics="posture") as busy,
        Sender(running.port) as idle,
        Sender(running.port, timeout=60) as kept_waiting,
        ThreadPoolExecutor() as pool,
    ):
        idle.send(Frame("idle", 0.0, []))
        sent = pool.submit(lambda: (kept_waiting.stream(routine), kept_waiting.flush()))
        time.sleep(2 * protocol.PEER_TIMEOUT)
        assert [event.time for event in busy.events(until_end=True)] == [frame.time for frame in routine]
        sent.result()
        assert idle.disconnects == kept_waiting.disconnects == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells when a connection last carried a byte")
def test_the_service_lets_go_of_peers_that_never_come_back(hasty):
    with Service(port=0) as running, Proxy(running.port) as proxy, Client(proxy.port) as client:
        with Sender(proxy.port) as sender:
            sender.send(FALL[0])
            sender.flush()
            assert client.state()
            proxy.stalled.set()
            proxy.cut()
            await_hang_up(proxy.silenced)
        assert len(proxy.silenced) == 4


def test_a_busy_client_gets_the_fall_that_its_queue_had_no_room_for(hasty, short_backlog, routine):
    with Service(port=0) as running, Client(running.port, topics=["posture", "unusual"]) as busy:
        with Client(running.port, topics=()) as witness:
            for frames in (routine, FALL):
                running.feed(frames, math.inf)
                witness.run(until_end=True)
        events = read_until(busy, falls)
        assert any(isinstance(event, Gap) and event.of == "unusual" for event in events)
        assert falls(events) == falls(busy.history("unusual"))


@pytest.mark.parametrize("stalled", [None, "sensor", "bare sensor", "client"])
def test_a_start_that_was_held_up_tells_its_age_and_calls_nothing(service, context, stalled):
    """The frames come at their own pace, in steps of a tenth of a second, until the first episode has started."""
    frames, starts = FALL[::3], []
    with (
        Proxy(service.port) as proxy,
        Client(service.port, topics="episode") as witness,
        Client(proxy.port if stalled == "client" else service.port, topics="episode", max_age=0.5) as client,
        Sender(proxy.port if stalled == "sensor" else service.port) as sender,
        context.socket(zmq.PUSH) as bare,
    ):
        bare.connect(f"tcp://127.0.0.1:{proxy.port + protocol.FRAMES}")
        send = (lambda frame: bare.send(protocol.encode_frame(frame))) if stalled == "bare sensor" else sender.send
        client.on_start(1, starts.append)
        for number, frame in enumerate(frames[:25]):
            if number == 3 and stalled:
                proxy.stalled.set()
            send(frame)
            time.sleep(0.1)
            if not stalled and client.receive():
                break
        proxy.stalled.clear()
        start = witness.receive(10)
        if stalled:
            late = client.receive(10)
            assert (late, starts) == (start, [])
            assert late.age > 0.5
        else:
            assert starts == [start]


@pytest.mark.parametrize("remote", [False, True])
def test_a_fast_replay_calls_back_however_late_it_is_read(service, routine, remote):
    with Client(service.port, topics="episode", max_age=1e-6) as client, Sender(service.port) as sender:
        starts = []
        client.on_start(2, starts.append)
        sender.stream(routine) if remote else service.feed(routine, math.inf)
        events = list(client.events(until_end=True))
    assert starts == [event for event in events if event.cluster == 2 and event.state == "started"] != []


@given(offset=st.floats(-1e9, 1e9), delay=st.floats(0, 100), suspended=st.floats(0, 1e5))
def test_a_delay_is_measured_whatever_the_other_clock_reads(offset, delay, suspended):
    clock = PeerClock()
    clock.note(offset, 0.0)
    clock.note(offset + 1, 1 + delay)
    assert clock.since(offset + 1, 1 + delay) == pytest.approx(delay, abs=0.11)
    now = 200 + suspended
    clock.note(offset + 200, now, after=now - 0.01)
    assert clock.since(offset + 200, now) < 0.011


@given(speed=st.floats(0.25, 1.1))
def test_a_slow_clock_is_neither_old_nor_a_replay(speed):
    freshness = FrameAge()
    for number in range(300):
        freshness.take(number / 30, number / 30 / speed, None)
        assert (freshness.age, freshness.replay) == (0, False)


@pytest.mark.parametrize("kind", ["python", "bare", "local"])
def test_a_second_sender_of_a_name_is_told_apart_and_its_fall_is_seen(service, raw, routine, kind):
    with Client(service.port) as client, Sender(service.port) as first, Sender(service.port) as second:
        sockets = [raw(zmq.PUSH), raw(zmq.PUSH)]
        kitchen, bed = first.send, second.send
        if kind == "bare":
            kitchen, bed = (lambda frame, push=push: push.send(protocol.encode_frame(frame)) for push in sockets)
        kitchen(replace(routine[0], time=-1 / 30))
        read_until(client, lambda events: any(isinstance(each, Activity) for each in events))
        if kind == "local":
            service.feed(FALL, math.inf)
        for standing, falling in zip(routine, FALL, strict=False):
            kitchen(standing)
            if kind != "local":
                bed(falling)
        events = read_until(client, lambda events: sum(isinstance(each, Activity) for each in events) == 2 * len(FALL))
        assert [fall.sensor for fall in falls(events)] == [f"{NAME}#2"]
        second.flush()
        assert second.renamed == ({NAME: f"{NAME}#2"} if kind == "python" else {})


@pytest.mark.parametrize("goodbye", [False, True])
def test_a_bare_sender_that_reconnects_keeps_its_name(service, raw, monkeypatch, goodbye):
    monkeypatch.setattr(senders, "RECONNECT", 600 if goodbye else 0)
    with Client(service.port, topics="activity") as client:
        for frame in FALL[:2]:
            push = raw(zmq.PUSH)
            push.send(protocol.encode_frame(frame))
            assert client.receive(10).sensor == NAME
            if goodbye:
                push.close()
                time.sleep(0.1)


def test_send_names_a_kinect_by_its_host_and_confirms_a_stream_that_was_told_apart(service, monkeypatch, capsys):
    def camera(_source, sensor, **_):
        return [replace(frame, sensor=sensor) for frame in FALL]

    monkeypatch.setattr(sending, "open_source", camera)
    name = f"kinect-1@{socket.gethostname()}"
    with Sender(service.port) as first:
        first.send(Frame(name, 0.0, []))
        first.flush()
        arguments = ["kinect", "--device", "1", "--speed", "inf", "--port", str(service.port)]
        sending.send.main(arguments, standalone_mode=False)
    assert f"took {len(FALL)} frames from {name}#2." in capsys.readouterr().err
