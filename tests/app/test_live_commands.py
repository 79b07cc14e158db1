import json
import signal
import sys
from dataclasses import replace

import pytest
import zmq
from rich.console import Console

from posewords.app.output.dashboard import Dashboard
from posewords.device import open_source, synthesize
from posewords.models import Model, Recognizer
from posewords.models.events import Activity, Episode, Novel
from posewords.stream import Client, Sender, Service
from posewords.stream.connection import listen
from posewords.stream.protocol import MAX_SENSORS, event_fields

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these to a child")


def test_the_library_recognize_and_the_wire_give_identical_labels(run, start, serve, recording, tmp_path):
    events = [event for event in Recognizer().run(open_source(recording)) if isinstance(event, Activity)]
    library = [json.loads(json.dumps(event_fields(event))) for event in events]
    assert len({event.cluster for event in events} - {None}) >= 3

    assert [json.loads(line) for line in run("recognize", recording, "--json").stdout.splitlines()] == library

    _, port = serve(cwd=tmp_path)
    watch = start("watch", "--port", port, "--topic", "activity", "--until-end", "--json")
    assert watch.stderr.readline().startswith("Watching")
    assert "took 450 frames from kitchen" in run("send", recording, "--port", port, "--speed", "inf").stderr
    watched = [json.loads(line) for line in watch.stdout]
    assert all(row.pop("age") >= 0 for row in watched)
    assert watched == [{"topic": "activity"} | row for row in library]
    assert (watch.wait(), list(tmp_path.iterdir())) == (0, [])


@needs_signals
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_stops_the_service_with_everything_saved(serve, recording, tmp_path, name):
    process, port = serve("--model", tmp_path / "home.db")
    with Client(port) as client, Sender(port) as sender:
        for frame in open_source(recording):
            sender.send(frame)
        sender.end("marker")
        events = list(client.events(until_end=True))
        known = client.clusters()
        process.send_signal(getattr(signal, name))
        events += client.events(until_end=True)
    assert process.wait() == 0
    assert "Traceback" not in process.stderr.read()
    started, ended = ({e.id for e in events if isinstance(e, Episode) and e.state == s} for s in ("started", "ended"))
    assert started == ended
    with Model(tmp_path / "home.db", write=True) as model:
        assert [cluster.id for cluster in model.clusters()] == [cluster["id"] for cluster in known]
        assert sum(cluster.episodes for cluster in model.clusters()) == len(started) > 0


@needs_signals
def test_an_interrupted_recognize_saves_what_it_learned(start, recording, tmp_path):
    process = start("recognize", recording, "--model", tmp_path / "home.db", "--save", "--json")
    cluster = next(row["cluster"] for row in map(json.loads, process.stdout) if row["cluster"] is not None)
    process.terminate()  # its output does not fit in the pipe, so it cannot have finished
    process.stdout.read()
    assert process.wait() == 130
    with Model(tmp_path / "home.db") as model:
        assert cluster in [known.id for known in model.clusters()]


def test_serve_replays_a_source_and_keeps_its_model_to_itself(run, serve, recording, tmp_path):
    model = tmp_path / "home.db"
    process, port = serve("--source", recording, "--speed", "inf", "--model", model)
    assert any("kitchen ended after 450 frames" in line for line in process.stderr)
    with Client(port) as client:
        descriptions = [cluster["description"] for cluster in client.clusters()]
    table = run("clusters", "--port", port).stdout.splitlines()[1:]
    assert len(table) >= 3
    assert all(line.endswith(description) for line, description in zip(table, descriptions, strict=True))
    assert "home.db" in run("recognize", recording, "--model", model, "--save", status=2).stderr


def test_send_says_when_its_frames_were_refused(run, recording):
    with Service(port=0, silence=600) as service, Client(service.port) as client, Sender(service.port) as sender:
        frame = next(iter(open_source(recording)))
        for index in range(MAX_SENSORS):
            sender.send(replace(frame, sensor=f"s{index}", bodies=[]))
        sender.end("marker")
        client.run(until_end=True)
        done = run("send", recording, "--port", service.port, "--speed", "inf", status=2)
    assert f"took 0 of 450 frames from kitchen: sensor kitchen: expected at most {MAX_SENSORS}" in done.stderr


def test_a_service_that_does_not_answer_gets_one_line(run):
    context = zmq.Context()
    silent = listen(context, "127.0.0.1", 0)
    (line,) = run("clusters", "--port", silent.port, "--timeout", 0.1, status=2).stderr.splitlines()
    context.destroy()
    assert f"no answer from a service at 127.0.0.1:{silent.port}" in line


def test_the_live_view_shows_people_and_keeps_their_names_as_text():
    def picture():
        console = Console(width=200, color_system=None)
        with console.capture() as captured:
            console.print(dashboard.picture(40))
        return captured.get()

    with Service(port=0, silence=600) as service, Client(service.port, topics=["novel"]) as witness:
        client = Client(service.port)
        dashboard = Dashboard(client)
        assert "Nobody is in view." in picture()
        with Sender(service.port) as sender:
            for frame in synthesize([("sit", 4)], body="[bold]ann\x1b[2J"):
                sender.send(frame)
            sender.end("marker")
        (novel,) = witness.events(until_end=True)
        dashboard.update()
        shown = picture()
    assert isinstance(novel, Novel)
    (row,) = [line for line in shown.splitlines() if r"[bold]ann\x1b[2J" in line and " s  body " not in line]
    assert f"activity {novel.cluster}" in row
    assert "NEW activity" in shown
    assert "\x1b" not in shown
    with client:
        client.timeout = 0.1
        dashboard.update()
    assert "not answering" in picture()


@pytest.mark.skipif(sys.platform != "linux", reason="reads another process's limits")
def test_a_service_asks_for_enough_open_files_for_all_its_sensors(serve):
    resource = pytest.importorskip("resource")
    process, _ = serve("--in-memory", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 4096)))
    assert resource.prlimit(process.pid, resource.RLIMIT_NOFILE) == (4096, 4096)
