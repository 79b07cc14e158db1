import math
import statistics
from dataclasses import replace
from itertools import count, pairwise
from typing import NamedTuple

import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.device import Body, Frame
from posewords.models import Recognizer
from posewords.stream import Client, Gap, Sender, Service, Status, protocol
from posewords.stream.server.overload import MAX_BEHIND, Demand, Rationing


class Feed(NamedTuple):
    """One sensor's frames: when each arrives, its own time, and the seconds that it takes to recognize."""

    arrivals: list
    times: list
    cost: float
    replay: bool = False


def serve(*feeds, pause=(math.inf, 0)):
    """A simulated service with one queue. Returns for each feed how long its frames waited, or None if one was shed."""
    demands, waits = [Demand(replay=feed.replay) for feed in feeds], [[] for _ in feeds]
    rationing, now, clear, idle = Rationing(0.0), 0.0, 0.0, 0.0
    frames = [(at, n, time) for n, feed in enumerate(feeds) for at, time in zip(feed.arrivals, feed.times, strict=True)]
    for arrival, n, time in sorted(frames, key=lambda frame: frame[0]):
        if arrival >= now:
            idle += arrival - now
            now = clear = arrival
        if now >= pause[0]:
            now, pause = now + pause[1], (math.inf, 0)
        rationing.adjust(demands, now, idle)
        shed = demands[n].sheds(time, now, clear)
        waits[n].append(None if shed else now - arrival)
        if not shed:
            demands[n].charge(feeds[n].cost)
        now += feeds[n].cost / 50 if shed else feeds[n].cost
    return waits


def served(waits):
    return [n for n, wait in enumerate(waits) if wait is not None]


LIVE = [n / 30 for n in range(900)]


@settings(max_examples=10)
@given(
    epoch=st.floats(-1e9, 1e9),
    case=st.tuples(st.just(1), st.floats(1.1, 6)) | st.tuples(st.just(10), st.floats(1.1, 1.4)),
)
def test_under_overload_frames_are_thinned_evenly_and_none_waits_long(epoch, case):
    sensors, factor = case
    for waits in serve(*[Feed(LIVE, [epoch + t for t in LIVE], factor / 30 / sensors)] * sensors):
        assert max(waits[n] for n in served(waits)) < 3 * MAX_BEHIND
        assert len(served(waits)) > 0.7 * len(LIVE) / factor
        assert max(b - a for a, b in pairwise(served(waits)) if a > 450) <= 2 * factor + 1


@pytest.mark.parametrize("factor", [1.5, 1.8, 2.1, 2.5, 4, 6])
def test_whether_sensors_are_thinned_or_suspended_no_frame_waits_long_and_throughput_holds(factor):
    waited = [own[n] for own in serve(*[Feed(LIVE, LIVE, factor / 30 / 10)] * 10) for n in served(own)]
    assert max(waited) < 3 * MAX_BEHIND
    assert len(waited) > 0.7 * 10 * len(LIVE) / factor


@pytest.mark.parametrize("factor", [2.5, 4, 8])
def test_far_past_capacity_some_sensors_are_served_well_and_the_rest_not_at_all(factor):
    late = [served(waits[450:]) for waits in serve(*[Feed(LIVE, LIVE, factor / 30 / 40)] * 40)]
    assert sum(map(len, late)) > 0.7 * 40 * 450 / factor
    assert not all(late)
    assert all(b - a <= 2 for own in late for a, b in pairwise(own))


def test_suspended_sensors_are_resumed_when_the_others_leave():
    brief, lasting = Feed(LIVE[:300], LIVE[:300], 0.003), Feed(LIVE, LIVE, 0.004)
    for waits in serve(*[lasting] * 5, *[brief] * 30)[:5]:
        assert not served(waits[200:300])
        assert None not in waits[450:]


def test_of_two_sensors_that_are_each_too_costly_one_is_served_and_their_neighbour_loses_nothing():
    healthy, *costly = serve(Feed(LIVE, LIVE, 1e-3), *[Feed(LIVE, LIVE, 0.1)] * 2)
    assert None not in healthy
    assert sorted(bool(served(waits[450:])) for waits in costly) == [False, True]


def test_waits_stay_bounded_when_even_four_frames_a_second_are_too_many():
    [waits] = serve(Feed(LIVE, LIVE, 0.4))
    assert max(waits[n] for n in served(waits)) < 4 * MAX_BEHIND
    assert len(served(waits)) > 50


@pytest.mark.parametrize("cost", [0.02, 0.05, 0.3])
def test_a_costly_sensor_is_thinned_and_its_neighbours_lose_nothing_even_in_one_queue(cost):
    *healthy, costly = serve(*[Feed(LIVE, LIVE, 1e-3)] * 15, Feed(LIVE, LIVE, cost))
    assert not any(None in waits for waits in healthy)
    assert 0 < len(served(costly)) < len(LIVE)
    assert all(statistics.median(waits[600:]) < cost + 0.1 for waits in healthy)


def test_the_ration_is_lifted_when_the_overload_is_over():
    steady, _ = serve(Feed(LIVE, LIVE, 0.025), Feed(LIVE[:300], LIVE[:300], 0.025))
    assert None in steady[:300]
    assert None not in steady[450:]


@settings(max_examples=20)
@given(pause=st.floats(0, 20), flat_out=st.booleans(), load=st.floats(0.003, 0.6))
def test_a_pause_of_the_service_costs_no_frame(pause, flat_out, load):
    feed = Feed([0.0] * len(LIVE) if flat_out else LIVE, LIVE, load / 30)
    assert None not in serve(feed, pause=(0.05, pause))[0]


def test_a_fast_replay_loses_nothing_while_live_sensors_are_thinned():
    replay = Feed([t / 4 for t in LIVE], LIVE, 0.002, replay=True)
    live, replayed = serve(Feed(LIVE, LIVE, 0.04), replay)
    assert None in live
    assert None not in replayed


@pytest.mark.parametrize("clock", [lambda t: 7.0, lambda t: -t, lambda t: t / 10, lambda t: t % 2])
def test_a_strange_clock_alone_costs_no_frame(clock):
    assert None not in serve(Feed(LIVE, [*map(clock, LIVE)], 1e-4))[0]


class Slow(Recognizer):
    """Keeps the service's clock, which moves only by 5 ms for each frame of the flood that is recognized."""

    now = 0.0

    def take(self, frame):
        self.now += 0.005 * (frame.sensor == "flood")
        return super().take(frame)


@pytest.fixture
def flooded(monkeypatch, routine):
    """The last status of a service that finds two streams waiting: the routine, and 900 frames at 1000 a second."""

    def last_status(**options):
        slow = Slow()
        for module in ("service", "intake"):
            monkeypatch.setattr(f"posewords.stream.server.{module}.monotonic", lambda: slow.now)
        flood = [replace(routine[n % len(routine)], sensor="flood", time=n / 1000) for n in range(900)]
        service = Service(slow, port=0, silence=math.inf, **options)
        inbox = service._sockets.frames
        inbox.bind("inproc://frames")  # unlike TCP, it has delivered a frame when `send` returns
        for frames in (flood, routine):
            with inbox.context.socket(zmq.PUSH) as push:
                push.connect("inproc://frames")
                for data in [*map(protocol.encode_frame, frames), protocol.encode_end(frames[0].sensor)]:
                    push.send(data)
        with service, Client(service.port, topics=()) as client:
            while (status := client.status()).published["end"] < 2:
                client.receive(wait=0.02)
        return status

    return last_status


def test_a_flooding_sensor_loses_stale_frames_and_its_neighbour_none(flooded, routine):
    status = flooded()
    theirs, ours = status.sensors["flood"], status.sensors[routine[0].sensor]
    assert (ours["frames"], ours["dropped"], ours["error"]) == (len(routine), 0, None)
    assert 0 < theirs["dropped"] == status.dropped == 900 - theirs["frames"]
    assert "stale" in theirs["error"]


def test_a_suspended_sensor_loses_its_bodies_and_finds_them_again(monkeypatch, routine):
    overloaded = False

    def decide(heard, budget):
        for each in heard:
            each.suspended = overloaded

    monkeypatch.setattr("posewords.stream.server.overload._suspend_or_resume", decide)
    frames = (replace(routine[0], time=n / 30) for n in count())
    with Service(port=0) as service, Client(service.port, topics="body") as client, Sender(service.port) as sender:
        told = []
        for overloaded in (False, True, False):  # noqa: B007  (`decide` reads it)
            while not (event := client.receive(wait=0.02)):
                sender.send(next(frames))
            sensor = client.status().sensors[routine[0].sensor]
            told.append((event.state, sensor["state"], sensor["bodies"]))
    assert told == [("appeared", "live", 1), ("lost", "suspended", 0), ("appeared", "live", 1)]


def test_a_lossless_service_sheds_nothing(flooded, routine):
    status = flooded(lossless=True)
    assert (status.frames, status.dropped) == (900 + len(routine), 0)


@pytest.mark.usefixtures("short_backlog")
def test_a_stalled_subscriber_is_counted_and_its_neighbour_misses_nothing(routine, wait_for):
    with (
        Service(port=0) as service,
        Client(service.port, topics=["posture", "activity"]) as stalled,
        Client(service.port, topics="activity") as reading,
        Sender(service.port) as sender,
    ):
        for frame in routine:
            sender.send(frame)
            assert next(iter(reading)).time == frame.time
        assert reading.status().stalls > 0
        assert wait_for(stalled, Gap).missed


def test_the_status_has_each_sensors_rejections_and_latency(service, raw, routine, wait_for):
    with Client(service.port, topics=["status"]) as client:
        push = raw(zmq.PUSH)
        push.send(protocol.encode({"sensor": "broken", "time": "noon", "layout": "body15", "bodies": []}))
        push.send(protocol.encode_frame(Frame("broken", 1e300, [])))
        for frame in routine:
            push.send(protocol.encode_frame(frame))
        name = routine[0].sensor
        status = wait_for(client, Status, lambda status: status.sensors.get(name, {}).get("rate"))
    broken, sound = status.sensors["broken"], status.sensors[name]
    assert (broken["rejected"], broken["frames"], sound["rejected"], sound["error"]) == (2, 0, 0, None)
    assert broken["error"].startswith("time: expected")
    assert 0 < sound["latency"] <= sound["worst_latency"]
    assert 0 < status.load <= 1


def test_a_sensor_whose_clock_stands_still_falls_silent_until_it_moves(routine):
    with (
        Service(port=0, silence=0.2) as service,
        Client(service.port, topics="body") as client,
        Sender(service.port) as sender,
    ):

        def told_after_sending(frame):
            while not (told := client.receive(wait=0.02)):
                sender.send(frame)
            return told.state

        assert [told_after_sending(routine[0]) for _ in range(2)] == ["appeared", "lost"]
        sender.send(routine[0])
        sender.flush()
        stuck = client.status().sensors[routine[0].sensor]
        assert (stuck["state"], "stands still" in stuck["error"]) == ("silent", True)
        assert told_after_sending(routine[1]) == "appeared"


def test_nothing_is_encoded_for_a_topic_without_subscribers(monkeypatch, routine):
    encoded = []
    spy = lambda event, *rest: encoded.append(event.topic) or protocol.encode_event(event, *rest)  # noqa: E731
    monkeypatch.setattr("posewords.stream.server.publisher.encode_event", spy)
    with Service(port=0) as service, Client(service.port, topics=["episode", "end"]) as client:
        service.feed(routine, math.inf)
        client.run(until_end=True)
        assert client.status().published["activity"] == len(routine)
    assert "episode" in encoded
    assert not {"activity", "novel"} & set(encoded)


def test_a_body_that_is_not_followed_is_not_published_and_the_status_says_why(routine):
    joints = routine[0].bodies[0].joints
    frames = [Frame("ghosts", n / 30, [Body(id, joints + id) for id in range(64 * n, 64 * n + 64)]) for n in range(5)]
    with Service(port=0) as service, Client(service.port, topics=["activity", "skeleton", "body", "end"]) as client:
        service.feed(frames, math.inf)
        events = [event for event in client.events(until_end=True) if event.topic != "end"]
        assert "ids keep changing" in client.status().sensors["ghosts"]["error"]
    lost = {event.body for event in events if event.topic == "body" and event.state == "lost"}
    assert {event.body for event in events} == lost
    assert 64 <= len(lost) < 128
