import math
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from posewords.device import Frame, InputError
from posewords.models.events import Activity, ClusterChange, Episode
from posewords.stream import Client, End, Gap, Restart, Sender, Service, ServiceError, ServiceTimeout, Status, protocol
from posewords.stream.server.publisher import Publisher

WAVING = Episode("hall", 1.0, 1, 5, "started", 3, "waving", "a hand is up", 0.5, 1e9, None)


@pytest.fixture
def scripted(unattended, monkeypatch):
    """A client, and a publisher through which the test tells it whatever it likes."""
    monkeypatch.setattr("posewords.stream.client.link._BRIEFLY", 0.02)  # nobody answers its own commands
    publisher = Publisher(unattended.events)
    publisher.published["episode"] = 40  # from before the client's time, so no gap
    with ThreadPoolExecutor() as pool:
        connecting = pool.submit(Client, unattended.port, timeout=1)
        while not connecting.done():
            if unattended.events.poll(10):
                publisher.read_subscription()
    with connecting.result() as client:
        yield client, publisher


def test_importing_the_client_does_not_load_numba():
    code = "import sys; from posewords.stream import Client, Sender; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_new_client_never_misses_the_next_event(service):
    with Sender(service.port) as sender:
        for index in range(30):
            with Client(service.port, topics=["end"]) as client:
                sender.end(f"s{index}")
                assert client.receive(10) == End(f"s{index}", 0)


def test_callbacks_fire_once_for_each_episode_of_their_activity(service, routine):
    with Client(service.port, topics=()) as client, Client(service.port, topics=["episode"]) as witness:
        service.feed(routine, math.inf)
        episodes = list(witness.events(until_end=True))
        chosen, calls = episodes[-1].cluster, []
        client.on_start(chosen, calls.append)
        client.on_end(chosen, calls.append)
        client.run(until_end=True)
    assert calls == [episode for episode in episodes if episode.cluster == chosen]
    assert 2 <= len(calls) < len(episodes)


def test_callbacks_match_names_and_follow_merges(scripted):
    client, publisher = scripted
    by_name, by_id = [], []
    client.on_start("waving", by_name.append)
    client.on_start(3, by_id.append)
    other = replace(WAVING, cluster=2, name=None)
    for event in (other, WAVING, replace(WAVING, state="ended"), ClusterChange(3, "merged", None, 2), other):
        publisher.publish(event)
    publisher.publish(End("hall", 0))
    client.run(until_end=True)
    assert (by_name, by_id) == ([WAVING], [WAVING, other])


def test_a_gap_is_noticed_by_the_next_event_or_the_next_status(scripted):
    client, publisher = scripted
    publisher.publish(WAVING)
    publisher.published["episode"] += 2
    publisher.publish(WAVING)
    publisher.published["novel"] += 1
    publisher.published["posture"] += 9  # not subscribed to
    status = Status(1.0, False, 0, 0, None, None, {}, dict(publisher.published))
    publisher.publish(status)
    assert [client.receive(10) for _ in range(5)] == [WAVING, Gap("episode", 2), WAVING, Gap("novel", 1), status]
    assert client.receive() is None


def test_the_state_is_current_whatever_is_unread(service, routine):
    with Client(service.port, topics=["activity"]) as client, Sender(service.port) as sender:
        for frame in routine:
            sender.send(frame)
        sender.end("another")
        with Client(service.port, topics=()) as witness:
            sender.end("another")
            witness.run(until_end=True)
        state = client.state()
        backlog = [client.receive(10) for _ in routine]
    assert isinstance(state[0], Activity)
    assert state == backlog[-1:]


def test_a_client_and_a_sender_outlive_a_restart_and_notice_it(wait_for):
    with Service(port=0) as first:
        client, sender = Client(first.port), Sender(first.port)
    with client, sender, Service(port=first.port) as second:
        assert wait_for(client, Restart) == Restart(second.instance) != Restart(first.instance)
        wait_for(client, Status)
        sender.stream([Frame("hall", 0.0, [])])
        assert wait_for(client, End) == End("hall", 1)
        assert (client.status().frames, sender.disconnects) == (1, 1)


def test_hundreds_of_senders_can_come_and_go(service):
    for n in range(400):
        with Sender(service.port) as sender:
            sender.send(Frame("hall", n / 30, []))
            assert sender.disconnects == 0


def test_a_refused_command_raises_with_its_code(service):
    with Client(service.port) as client, pytest.raises(ServiceError, match="op: expected one of status") as caught:
        client.command("dance")
    assert caught.value.code == "unknown_op"


def test_an_unknown_topic_is_refused(unattended):
    with pytest.raises(InputError, match=r"topics: expected any of activity.*'episodes'"):
        Client(unattended.port, topics=["episodes"])


def test_connecting_to_silence_times_out_clearly(unattended):
    with pytest.raises(ServiceTimeout, match=rf"no answer from a service at 127.0.0.1:{unattended.port} within 0.1 s"):
        Client(unattended.port, timeout=0.1)


def test_sending_to_nobody_times_out():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1] - protocol.FRAMES
        with Sender(port, timeout=0.1) as sender, pytest.raises(ServiceTimeout):
            sender.send(Frame("hall", 0.0, []))


def test_a_service_that_falls_silent_times_out_and_the_client_goes_on(scripted):
    client, publisher = scripted
    client.timeout = 0.1
    with pytest.raises(ServiceTimeout):
        client.run()
    publisher.publish(WAVING)
    assert client.receive(10) == WAVING


def test_a_late_reply_is_not_taken_for_the_next_one(scripted, unattended):
    client, _ = scripted
    client.timeout = 0.3
    with pytest.raises(ServiceTimeout):
        client.command("first")
    client.timeout = 10
    with ThreadPoolExecutor() as pool:
        second = pool.submit(client.command, "second")
        for _ in range(2):
            *envelope, request = unattended.commands.recv_multipart()
            unattended.commands.send_multipart([*envelope, protocol.encode({"ok": True} | protocol.decode(request))])
        assert second.result()["op"] == "second"


@pytest.mark.parametrize(("uptime", "outcome"), [(100, {"undone": "it"}), (0, "restarted"), (None, "no answer")])
def test_slow_teaching_is_awaited_for_as_long_as_the_same_service_is_there(scripted, unattended, uptime, outcome):
    client, _ = scripted
    client.timeout = 0.6
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(client.undo)
        *envelope, _ = unattended.commands.recv_multipart()
        for _ in range(4 if uptime else uptime == 0):  # a third of the timeout each
            *probe, _ = unattended.commands.recv_multipart()
            unattended.commands.send_multipart([*probe, protocol.encode({"ok": True, "uptime": uptime})])
        if uptime:
            unattended.commands.send_multipart([*envelope, protocol.encode({"ok": True, **outcome})])
            assert asked.result()["undone"] == outcome["undone"]
        else:
            assert outcome in str(asked.exception())


def test_a_callback_follows_merges_back_through_undo_and_forth_through_redo(scripted):
    client, publisher = scripted
    fired = []
    client.on_start(1, fired.append)

    def clusters_that_fire_after(cluster, change, into=None):
        fired.clear()
        starts = [replace(WAVING, cluster=each) for each in (1, 2, 3)]
        publisher.publish(ClusterChange(cluster, change, None, into), *starts, End("hall", 0))
        client.run(until_end=True)
        return [episode.cluster for episode in fired]

    assert clusters_that_fire_after(1, "merged", 2) == [1, 2]
    assert clusters_that_fire_after(2, "merged", 3) == [1, 2, 3]
    assert clusters_that_fire_after(2, "restored") == [1, 2]
    assert clusters_that_fire_after(1, "restored") == [1]
    assert clusters_that_fire_after(1, "merged", 2) == [1, 2]


def test_after_an_undone_combine_a_callback_fires_for_its_own_cluster_alone(service, routine):
    with Client(service.port, topics="episode") as client:
        service.feed(routine, math.inf)
        client.run(until_end=True)
        fired = []
        client.on_start(1, fired.append)
        client.combine(1, 2)
        client.undo()
        service.feed(routine, math.inf)
        starts = [episode for episode in client.events(until_end=True) if episode.state == "started"]
    assert {1, 2} <= {episode.cluster for episode in starts}
    assert fired == [episode for episode in starts if episode.cluster == 1]


def test_a_restart_ends_each_episode_that_was_open_once(scripted):
    client, publisher = scripted
    ends, over = [], replace(WAVING, id=4, cluster=2, name=None)
    client.on_end("waving", ends.append)
    seen = [Activity(name, time, 1, 3, "waving", 0.1, True, None) for name, time in (("hall", 7.0), ("yard", 9.0))]
    publisher.publish(over, replace(over, state="ended", reason="changed"), WAVING, *seen, End("yard", 0))
    client.run(until_end=True)
    for publisher.instance in ("second", "third"):  # as after a crash, which ends nothing
        publisher.published = dict.fromkeys(publisher.published, 0)
        publisher.publish(End("yard", 0))
    end, *rest = [client.receive(10) for _ in range(5)]
    assert ends == [end] == [replace(WAVING, state="ended", reason="restart", time=7.0, utc=end.utc)]
    assert end.utc > WAVING.utc
    assert rest == [Restart("second"), End("yard", 0), Restart("third"), End("yard", 0)]


@pytest.mark.parametrize("reason", ["end", "lost"])
def test_a_service_that_stops_or_loses_a_sensor_ends_its_episodes_and_no_restart_repeats_it(routine, wait_for, reason):
    ends = []
    with Service(port=0, silence=0.1 if reason == "lost" else math.inf) as first, Sender(first.port) as sender:
        client = Client(first.port)
        client.on_end(1, ends.append)
        for frame in routine[:100]:
            sender.send(frame)
        started = wait_for(client, Episode)
        if reason == "lost":
            wait_for(client, Episode)
    with client, Service(port=first.port):
        wait_for(client, Restart)
    assert [(end.id, end.reason) for end in ends] == [(started.id, reason)]
