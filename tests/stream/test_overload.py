import math
from dataclasses import replace
from itertools import pairwise

import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from posewords.device import Frame
from posewords.models import Recognizer
from posewords.stream import Client, Gap, Sender, Service, Status, protocol
from posewords.stream.server.sensors import MAX_BEHIND, Lateness


def queue(arrivals, times, cost, pause=(math.inf, 0)):
    """A simulated service. Returns how long each frame waited, or None if it was shed."""
    lateness, now, clear, waits = Lateness(), 0.0, 0.0, []
    for arrival, stamp in zip(arrivals, times, strict=True):
        if arrival >= now:
            now = clear = arrival
        if now >= pause[0]:
            now, pause = now + pause[1], (math.inf, 0)
        shed = lateness.sheds(stamp, now, clear)
        waits.append(None if shed else now - arrival)
        now += cost / 20 if shed else cost
    return waits


LIVE = [n / 30 for n in range(1800)]


@given(factor=st.floats(1.1, 6), epoch=st.floats(-1e9, 1e9))
def test_under_overload_frames_are_thinned_evenly_and_none_waits_long(factor, epoch):
    waits = queue(LIVE, [epoch + t for t in LIVE], cost=factor / 30)
    served = [n for n, wait in enumerate(waits) if wait is not None]
    assert max(waits[n] for n in served) < 3 * MAX_BEHIND
    assert len(served) > 0.7 * len(LIVE) / factor
    assert max(b - a for a, b in pairwise(served) if a > 300) <= 2 * factor + 1


def test_waits_stay_bounded_when_even_four_frames_a_second_are_too_many():
    lateness, now, waits = Lateness(), 0.0, []
    for arrival in LIVE:
        now = max(now, arrival)
        if not lateness.sheds(arrival, now, clear=0.0):
            waits.append(now - arrival)
            now += 0.4
    assert max(waits) < 3 * MAX_BEHIND
    assert len(waits) > 100


@given(pause=st.floats(0, 30), flat_out=st.booleans())
def test_a_pause_of_the_service_costs_no_frame(pause, flat_out):
    assert None not in queue([0.0] * len(LIVE) if flat_out else LIVE, LIVE, cost=1e-4, pause=(0.05, pause))


@pytest.mark.parametrize("clock", [lambda t: 7.0, lambda t: -t, lambda t: t / 10, lambda t: t % 2])
def test_a_strange_clock_alone_costs_no_frame(clock):
    assert None not in queue(LIVE, map(clock, LIVE), cost=1e-4)


def test_a_flood_whose_clock_stands_still_is_served_now_and_then():
    waits = queue([0.0] * 5000, [7.0] * 5000, cost=0.02)
    assert 0 < sum(wait is not None for wait in waits[-1000:]) < 10


class Slow(Recognizer):
    """Keeps the service's clock, which moves only by 5 ms for each frame of the flood that is recognized."""

    now = 0.0

    def update(self, frame):
        self.now += 0.005 * (frame.sensor == "flood")
        return super().update(frame)


@pytest.fixture
def flooded(monkeypatch, routine):
    """The last status of a service that finds two streams waiting: the routine, and 900 frames at 1000 a second."""

    def serve(**options):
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

    return serve


def test_a_flooding_sensor_loses_stale_frames_and_its_neighbour_none(flooded, routine):
    status = flooded()
    theirs, ours = status.sensors["flood"], status.sensors[routine[0].sensor]
    assert (ours["frames"], ours["dropped"], ours["error"]) == (len(routine), 0, None)
    assert 0 < theirs["dropped"] == status.dropped == 900 - theirs["frames"]
    assert "stale" in theirs["error"]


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
