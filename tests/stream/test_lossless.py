import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from posewords.device.playback import Excerpt
from posewords.stream import Client, End, Gap, Sender, Service

pytestmark = pytest.mark.usefixtures("short_backlog")


def until(client, condition):
    while not condition(status := client.status()):
        client.receive(wait=0.02)
    return status


def test_without_it_a_subscriber_that_does_not_read_misses_events(routine, wait_for):
    with Service(port=0) as service, Client(service.port, topics="posture") as slow:
        service.feed(routine, math.inf)
        with Client(service.port, topics=()) as asking:
            until(asking, lambda status: status.frames == len(routine))
        assert wait_for(slow, Gap).missed


@pytest.mark.parametrize("remote", [False, True])
def test_frames_wait_for_a_slow_subscriber_while_commands_are_answered(routine, remote):
    with (
        Service(port=0, lossless=True) as service,
        Client(service.port, topics="posture") as slow,
        Client(service.port, topics=()) as asking,  # now, since a service that holds events welcomes nobody
        Sender(service.port, timeout=60) as sender,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(sender.stream, routine) if remote else service.feed(routine, math.inf)
        assert until(asking, lambda status: status.held).frames < len(routine)
        assert slow.clusters()
        assert [event.time for event in slow.events(until_end=True)] == [frame.time for frame in routine]


def stalled(client):
    """Waits until events are held and ten looks in a row find no progress."""
    seen = []
    until(client, lambda status: seen.append(status.frames) or (status.held and seen[-10:] == [status.frames] * 10))


def test_a_subscriber_that_leaves_lets_the_others_go_on_and_nobody_was_silent(routine):
    with (
        Service(port=0, lossless=True, silence=0.5) as service,
        Client(service.port, topics=["body", "end"]) as stays,
        Client(service.port, topics=()) as asking,
    ):
        with Client(service.port, topics="posture"):
            service.feed(routine, math.inf)
            stalled(asking)
            until(asking, lambda status: status.sensors[routine[0].sensor]["age"] > 1.6)
        events = list(stays.events(until_end=True))
    assert events[-1] == End(routine[0].sensor, len(routine))
    assert [event.time for event in events[:-1] if event.state == "appeared"] == [0]


def test_a_stalled_service_stops(routine):
    with Service(port=0, lossless=True) as service, Client(service.port, topics="posture"):
        with Client(service.port, topics=()) as asking:
            service.feed(Excerpt(routine, loop=True), math.inf)
            stalled(asking)
        service.__exit__()
        assert service.status().sensors[routine[0].sensor]["state"] == "ended"
