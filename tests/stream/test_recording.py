"""A service's recording: its events, through a full disk, and under `keep_days`."""

import errno
import itertools
import json
import math
import os
import time

import pytest
from mcap.reader import make_reader

from posewords.device import Recorder, open_source, save
from posewords.device.formats import mcap_file
from posewords.models import Model, Recognizer
from posewords.stream import Client, End, Service
from posewords.stream.server import recording

DAY = 86_400


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr(recording, "RETRY", 0.02)
    monkeypatch.setattr(recording, "EXPIRY_INTERVAL", 0.02)
    monkeypatch.setattr(mcap_file, "_INTERVAL", 0.05)


def until(condition):
    while not (found := condition()):
        time.sleep(0.01)
    return found


def test_a_recording_holds_the_events_that_subscribers_heard(tmp_path, routine):
    recorder, topics = Recorder(tmp_path / "a.mcap"), ["episode", "end"]
    with Service(port=0, recorder=recorder) as service, Client(service.port, topics=topics) as client:
        service.feed(routine, math.inf)
        heard = [event for event in client.events(until_end=True) if event.topic == "episode"]
        client.name(heard[0].cluster, "standing")
    with recorder.path.open("rb") as file:
        messages = [(channel.topic, each) for _, channel, each in make_reader(file).iter_messages()]
    episodes, changes, frames = (
        [(each.log_time / 1e9, json.loads(each.data)) for topic, each in messages if topic == wanted]
        for wanted in ("/events/episode", "/events/cluster", f"/posewords/{routine[0].sensor}")
    )
    assert [(each["id"], each["state"]) for _, each in episodes] == [(event.id, event.state) for event in heard]
    starts = {(logged, each["time"]) for logged, each in episodes if each["state"] == "started"}  # ends are backdated
    assert starts <= {(logged, each["time"]) for logged, each in frames}
    assert [each["name"] for _, each in changes] == ["standing"]


def test_recognition_goes_on_through_a_full_disk_and_recording_resumes(tmp_path, routine, monkeypatch, wait_for):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def play(total):
        service.feed(routine, math.inf)
        assert wait_for(client, End).frames == len(routine)
        until(lambda: sum(client.status().recording[key] for key in ("frames", "dropped")) == total)

    recorder = Recorder(tmp_path / "live.mcap", max_bytes=50_000)
    with Service(port=0, recorder=recorder) as service, Client(service.port) as client:
        with monkeypatch.context() as disk:
            disk.setattr(os, "fsync", full)
            play(len(routine))
            assert client.status().recording["error"].endswith(".mcap: No space left on device")
            time.sleep(0.2)
        play(2 * len(routine))
        until(lambda: client.status().recording["error"] is None)
    report = service.status().recording
    recorded = list(itertools.chain(*map(open_source, sorted(tmp_path.iterdir(), key=lambda p: (len(p.name), p)))))
    assert len(recorded) == report["frames"] == 2 * len(routine) - report["dropped"] < 2 * len(routine)
    assert [frame.time for frame in recorded[-400:]] == [frame.time for frame in routine[-400:]]


def test_a_service_starts_without_its_recordings_folder_and_records_once_it_is_there(tmp_path, routine, wait_for):
    recorder = Recorder(tmp_path / "usb" / "live.mcap", resume=True)
    with Service(port=0, recorder=recorder) as service, Client(service.port) as client:
        assert "live.mcap" in client.status().recording["error"]
        (tmp_path / "usb").mkdir()
        service.feed(routine, math.inf)
        wait_for(client, End)
    assert len(list(open_source(tmp_path / "usb" / "live.mcap"))) == len(routine)
    assert service.status().recording["error"] is None


def test_old_recordings_expire_but_not_by_a_leap_of_the_clock(tmp_path, routine, monkeypatch):
    now = time.time()
    old, recent, notes, other = (tmp_path / name for name in ("a.mcap", "a.0002.mcap", "a.0003.mcap", "b.mcap"))
    notes.write_text("notes")
    for path, days in ((old, 31), (recent, 29), (notes, 99), (other, 99)):
        if not path.exists():
            save(routine[:5], path)
        os.utime(path, (now, now - days * DAY))
    with (
        Model(keep_days=30) as model,
        Service(Recognizer(model), port=0, recorder=Recorder(old, resume=True)) as service,
    ):
        until(lambda: not old.exists())
        monkeypatch.setattr(time, "time", lambda: now + 365 * DAY)
        with Client(service.port) as client:
            client.freeze()  # which saves, and so reads the clock
        time.sleep(0.2)
    assert set(tmp_path.iterdir()) == {recent, notes, other}


def test_a_file_that_was_written_while_the_clock_was_behind_lasts_its_days(tmp_path, routine):
    with Recorder(tmp_path / "a.mcap", max_bytes=10_000) as recorder:
        for frame in routine[:30]:
            recorder.write(frame)
        os.utime(tmp_path / "a.mcap", (0, 0))
        recorder.expire(time.time(), DAY)
        assert recorder.path != tmp_path / "a.mcap"
    assert (tmp_path / "a.mcap").exists()


def test_the_file_that_is_being_written_expires_too(tmp_path, routine):
    recorder = Recorder(tmp_path / "a.mcap")
    with Service(Recognizer(Model(keep_days=0.3 / DAY)), port=0, recorder=recorder) as service:
        service.feed(routine[:30], math.inf)
        until(lambda: recorder.frames == 30)
        until(lambda: not list(tmp_path.iterdir()))
    assert service.status().recording["dropped"] == 0
