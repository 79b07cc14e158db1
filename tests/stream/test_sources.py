"""Live sources, poses given by command, and recording, all as the service handles them."""

import math
import queue
import threading
from dataclasses import replace

import pytest

from posewords.device import Pose, Recorder, open_source
from posewords.models import Recognizer
from posewords.models.events import Activity
from posewords.stream import Client, End, Sender, Service, ServiceError, Status
from posewords.stream.server import recording


class Camera:
    """A live source that the test drives."""

    live = True

    def __init__(self):
        self.frames, self.closed, self.asked = queue.Queue(), False, lambda: None
        self.said = {"sensor": "cam", "state": "starting", "error": None, "dropped": 0, "reconnects": 0}

    def __iter__(self):
        while frame := self.frames.get():
            if isinstance(frame, Exception):
                raise frame
            yield replace(frame, sensor="cam")
            self.asked()

    def health(self):
        return dict(self.said)

    def close(self):
        self.closed = True
        self.frames.put(None)


def test_a_live_source_tells_of_its_health_at_once_and_is_closed(monkeypatch, routine, wait_for):
    monkeypatch.setattr("posewords.stream.server.service.HEARTBEAT", math.inf)
    camera = Camera()
    with Service(port=0) as service, Client(service.port) as client:
        service.feed(camera)
        assert wait_for(client, Status).sensors["cam"]["state"] == "starting"
        camera.said = camera.said | {"state": "live"}
        assert wait_for(client, Status).sensors["cam"]["state"] == "live"
        camera.frames.put(routine[0])
        wait_for(client, Activity)
        camera.said = camera.said | {"state": "reconnecting", "error": "unplugged", "dropped": 3, "reconnects": 1}
        health = wait_for(client, Status).sensors["cam"]
        assert health.items() >= {"state": "reconnecting", "error": "unplugged", "dropped": 3, "frames": 1}.items()
    assert camera.closed


def test_a_live_source_is_neither_paced_nor_read_ahead(service, routine):
    camera, recognized = Camera(), []
    camera.asked = lambda: recognized.append(service.recognizer.bodies()[0].time)
    times = [3600.0 * index for index in range(50)]
    for frame in [*(replace(routine[0], time=time) for time in times), None]:
        camera.frames.put(frame)
    with Client(service.port, topics="end") as client:
        service.feed(camera)
        assert list(client.events(until_end=True)) == [End("cam", 50)]
    assert recognized == times


def test_a_live_source_that_fails_before_any_frame_ends_its_stream(service):
    camera = Camera()
    camera.frames.put(RuntimeError("no luck"))
    with Client(service.port, topics="end") as client:
        service.feed(camera)
        assert list(client.events(until_end=True)) == [End("cam", 0, "the source failed: no luck")]
    assert camera.closed


def test_a_commanded_pose_serves_frames_without_one_and_replay_matches_live(tmp_path, routine):
    path, own, here, there = tmp_path / "live.mcap", Pose(9, 9, 0), Pose(1, 2, 0.5), Pose(1, 2.2, 0.6, 0.1)
    steps = [(None, None, None), (here, None, None), (there, routine[0].sensor, None), (there, None, own)]
    live = []
    with Service(port=0, recorder=Recorder(path)) as service, Client(service.port, topics="activity") as client:
        with Sender(service.port) as sender:
            for index, (pose, sensor, carried) in enumerate(steps):
                client.pose(pose, sensor)
                for frame in routine[100 * index :][:100]:
                    sender.send(replace(frame, pose=carried))
                live += [client.receive(wait=10) for _ in range(100)]
        for bad in ({}, {"pose": {"x": 1}}, {"pose": {"x": 1e30, "y": 0, "yaw": 0}}):
            with pytest.raises(ServiceError, match="pose"):
                client.command("pose", **bad)
    replayed = list(open_source(path))
    assert [frame.pose for frame in replayed[::100]] == [None, here, there, own]
    assert [event for event in Recognizer().run(replayed) if event.topic == "activity"] == live


@pytest.mark.parametrize("lossless", [False, True])
def test_a_stuck_disk_costs_recorded_frames_unless_lossless(tmp_path, routine, monkeypatch, wait_for, lossless):
    monkeypatch.setattr(recording, "MAX_UNWRITTEN", 200)
    recorder, moving = Recorder(tmp_path / "live.mcap"), threading.Event()
    monkeypatch.setattr(recorder, "write", lambda *taken: moving.wait() and Recorder.write(recorder, *taken))
    with Service(port=0, recorder=recorder, lossless=lossless) as service, Client(service.port) as client:
        service.feed(routine, math.inf)
        wait_for(client, Status if lossless else End)
        moving.set()
        if lossless:
            wait_for(client, End)
    report = service.status().recording
    assert (report["dropped"] == 0, report["frames"] + report["dropped"]) == (lossless, len(routine))
