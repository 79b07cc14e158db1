import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from acting import arrays

from posewords.device import Body, Frame, synthesize, together
from posewords.device.skeleton import mirrored
from posewords.models import Activity, Clip, ClusterChange, Episode, Model, Recognizer
from posewords.models.teaching import worker
from posewords.stream import Client, Sender, Service, ServiceError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "home.posewords"


@pytest.fixture
def service(path):
    with Model(path, write=True) as model, Service(Recognizer(model), port=0) as running:
        yield running


def clip(activity, seconds=5):
    return Clip(*arrays(synthesize([(activity, seconds)])))


def names(path):
    with Model(path) as reader:
        return [cluster.name for cluster in reader.clusters() if cluster.name]


def test_a_name_is_on_disk_when_acknowledged_and_the_next_events_carry_it(service, path, wait_for):
    frames = synthesize([("wave", 8)])
    with Client(service.port) as client, Sender(service.port) as sender:
        for frame in frames[:120]:
            sender.send(frame)
        cluster = wait_for(client, Activity, lambda event: event.time == frames[119].time).cluster
        client.name(cluster, "waving")
        assert names(path) == ["waving"]
        assert wait_for(client, ClusterChange) == ClusterChange(cluster, "named", "waving", None)
        sender.stream(frames[120:])
        events = list(client.events(until_end=True))
    assert {event.name for event in events if isinstance(event, Activity | Episode)} == {"waving"}


def test_a_demonstration_is_learned_while_frames_go_on(service, path, wait_for):
    with Client(service.port) as client, Client(service.port, topics=()) as teacher:
        with pytest.raises(ServiceError, match="nobody is in view"):
            teacher.demonstrate("waving")
        service.feed(synthesize([("wave", 200)]), speed=8)
        wait_for(client, Activity)
        reply = teacher.demonstrate("waving", 4)
        assert names(path) == ["waving"]
        assert teacher.clip(reply["episodes"][0]).times[-1] == pytest.approx(4, abs=0.1)
        assert wait_for(client, Episode, lambda event: event.name == "waving").state == "started"


def test_a_demonstration_is_refused_with_two_in_view_and_fails_if_the_body_leaves(service, path, wait_for):
    pair = together(synthesize([("wave", 2)], body=1), synthesize([("sit", 2)], body=2, at=(1.0, 3.0)))
    with Client(service.port) as client, Sender(service.port) as sender, ThreadPoolExecutor() as pool:
        sender.send(pair[0])
        wait_for(client, Activity)
        with pytest.raises(ServiceError, match="say which body"):
            client.demonstrate("waving")
        asked = pool.submit(client.demonstrate, "waving", body=1)  # the sensor now falls silent
        with pytest.raises(ServiceError, match="lost before"):
            asked.result()
    assert names(path) == []


def test_the_learned_distance_reaches_the_live_recognizer(service, wait_for):
    """Only the lesson knows the other hand: the cluster's own descriptors do not."""
    frames = synthesize([("point", 200)], seed=1)
    other_hand = [Frame(f.sensor, f.time, [Body(1, mirrored(f.bodies[0].joints))]) for f in frames]
    with Client(service.port) as client:
        client.freeze()
        assert len(client.teach_all([("pointing", clip("point")), ("sitting", clip("sit", 25))])["episodes"]) == 3
        service.feed(other_hand, speed=10)
        assert wait_for(client, Episode).name == "pointing"


def test_a_retried_command_runs_once_and_a_dead_worker_is_replaced(service):
    with Client(service.port, timeout=30) as client:
        service.feed(synthesize([("stand", 4), ("wave", 4), ("sit", 4), ("wave", 4)]), math.inf)
        client.run(until_end=True)
        for _ in range(2):
            client.command("place", episodes=[2], group="waving", request_id="once")
        assert client.suggest("waving", 1)["groups"][0]["episodes"][0]["id"] == 4
        service.runner._sorter._process.kill()
        with pytest.raises(ServiceError, match="ended"):
            client.suggest()
        assert client.episodes()["total"] == 4
        assert client.undo()["undone"].startswith("placing episode 2 in “")
        with pytest.raises(ServiceError, match="nothing to undo"):
            client.undo()


def test_an_idle_worker_is_let_go_and_its_successor_knows_everything(service, routine, wait_for, monkeypatch):
    with Client(service.port, timeout=30) as client:
        service.feed(routine, math.inf)
        client.run(until_end=True)
        before, process = client.episodes(), service.runner._sorter._process
        with monkeypatch.context() as patch:
            patch.setattr(worker, "IDLE", 0)
            process.wait(30)
        assert client.episodes()["episodes"] == before["episodes"] != []


def test_many_messages_of_examples_are_one_step_or_none(service, path):
    long, ghost = clip("sit", 45), Clip(clip("wave").times, clip("wave").joints * math.nan)
    with Client(service.port) as client:
        with pytest.raises(ServiceError, match="too little of the body"):
            client.teach_all([("sitting", long), ("resting", long), ("ghost", ghost)])
        assert client.clusters() == client.steps() == []
        reply = client.teach_all([("sitting", long), ("resting", long)])
        assert (len(reply["episodes"]), [step["id"] for step in client.steps()]) == (6, [reply["step"]])
        client.undo(reply["step"])
        assert names(path) == []
        assert client.redo()["redone"] == "teaching sitting, resting"
        with pytest.raises(ServiceError, match="keeptaught: no such argument"):
            client.command("erase", everything=True, keeptaught=True)
    assert names(path) == ["sitting", "resting"]


def test_a_demonstration_is_cancelled_by_another_client_and_a_take_is_kept_later(service, path, wait_for):
    with Client(service.port) as client, Client(service.port, topics=()) as other, ThreadPoolExecutor() as pool:
        service.feed(synthesize([("wave", 200)]), speed=4)
        wait_for(client, Activity)
        asked = pool.submit(other.demonstrate, "waving", 15)
        wait_for(client, Activity, lambda _: client.cancel()["cancelled"])
        with pytest.raises(ServiceError, match="cancelled") as refusal:
            asked.result()
        take = client.demonstrate("waving", 2, body="moving", keep=False)
        assert (refusal.value.code, names(path)) == ("cancelled", [])
        assert take.keep()["name"] == "waving"
        assert names(path) == ["waving"]


def test_a_frozen_service_takes_corrections(service, wait_for):
    with Client(service.port) as client:
        client.freeze()
        client.teach("sitting", clip("sit"))
        assert len(client.nothing([clip("stand", 45), clip("clap", 45)])["episodes"]) == 6
        service.feed(synthesize([("sit", 200)], seed=1), speed=8)
        start = wait_for(client, Episode, lambda event: event.name == "sitting")
        client.wrong(start.id)
        assert wait_for(client, Episode, lambda event: event.id == start.id).reason == "taught"
        assert client.episodes(ids=start.id)["episodes"][0]["rejected"] == [start.cluster]
