import json
import signal

import pytest

from posewords.app.commands import files, sending
from posewords.device import Frame, open_source
from posewords.stream import Client, End, Service


def rows(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_converted_file_is_summarised_and_recognized_alike(run, recording, tmp_path):
    mcap, part = tmp_path / "a.mcap", tmp_path / "part.csv"
    run("convert", recording, mcap)
    assert "--overwrite" in run("convert", recording, mcap, status=2).stderr
    run("convert", mcap, part, "--start", 2, "--end", 5)
    whole, cut = rows(run("info", mcap, part, "--json"))
    assert (whole["format"], whole["sensor"], whole["frames"], whole["most_at_once"]) == ("mcap", "kitchen", 450, 2)
    assert (cut["start"], cut["frames"], cut["rate"], cut["gaps"]) == (2, 90, 30, 0)
    assert "2 ids (1, 2), at most 2 at once" in run("info", mcap).stdout
    assert run("recognize", mcap, "--json").stdout == run("recognize", recording, "--json").stdout


def test_record_stops_after_its_seconds_or_at_ctrl_c(run, start, recording, tmp_path):
    run("record", tmp_path / "a.mcap", "--source", recording, "--seconds", 2, "--speed", "inf")
    assert len(list(open_source(tmp_path / "a.mcap"))) == 60
    process = start("record", tmp_path / "b.mcap", "--source", recording, "--speed", 0.01)
    assert process.stderr.readline().startswith("Recording")
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 130
    assert all(path.read_bytes().endswith(b"MCAP0\r\n") for path in tmp_path.iterdir())


def test_a_looping_service_records_and_its_episodes_can_be_exported(run, serve, recording, tmp_path):
    model, live = tmp_path / "home.posewords", tmp_path / "live.mcap"
    playing = "--source", recording, "--loop", "--end", 5, "--speed", 40
    process, port = serve(*playing, "--model", model, "--record", live, "--lossless")
    with Client(port, topics="activity") as client:
        next(event for event in client if event.time > 16)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert list(open_source(live))[-1].time > 16

    episode = rows(run("episodes", "--model", model, "--json"))[0]
    run("export", episode["id"], tmp_path / "one.mcap", "--model", model)
    labels = rows(run("recognize", tmp_path / "one.mcap", "--model", model, "--frozen", "--json"))
    assert (labels[-1]["cluster"], labels[-1]["body"]) == (episode["cluster"], episode["body"])
    assert "posewords episodes" in run("export", 9999, tmp_path / "no.mcap", "--model", model, status=2).stderr


class Camera:
    """A live source whose clock leaps by hours, and whose user presses Ctrl-C after three frames."""

    live, closed = True, False

    def __iter__(self):
        yield from (Frame("cam", 3600.0 * hour, []) for hour in range(3))
        signal.raise_signal(signal.SIGINT)

    def close(self):
        self.closed = True


@pytest.fixture
def camera(monkeypatch):
    camera = Camera()
    for module in (files, sending):
        monkeypatch.setattr(module, "open_source", lambda *_, **__: camera)
    yield
    assert camera.closed


def test_a_live_source_is_recorded_unpaced_until_ctrl_c(camera, tmp_path):
    files.record.main([str(tmp_path / "a.mcap")], standalone_mode=False)
    assert len(list(open_source(tmp_path / "a.mcap"))) == 3


def test_a_live_source_is_sent_unpaced_until_ctrl_c(camera):
    with Service(port=0) as service, Client(service.port, topics="end") as client:
        sending.send.main(["kinect", "--port", str(service.port)], standalone_mode=False)
        assert next(iter(client)) == End("cam", 3)
