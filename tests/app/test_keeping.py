"""What is kept with no option given, who may read it, and backups."""

import json
import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from posewords.app import cli
from posewords.app.options.default_model import default_model, open_default
from posewords.device import InputError, Pose, open_source, synthesize
from posewords.models import Model, Recognizer, Teacher, backup
from posewords.stream import Client, Rehearsal, Sender, Service

FRAMES = synthesize([("wave", 4), ("sit", 4)])


def posewords(*arguments):
    result = CliRunner().invoke(cli.posewords, list(map(str, arguments)), catch_exceptions=False)
    if result.exit_code:
        raise click.UsageError(result.output)
    return result.stdout


def play(client, frames):
    with Sender(client.port) as sender:
        sender.stream(frames)
    client.run(until_end=True)


@pytest.fixture
def model(tmp_path):
    with Model(path := tmp_path / "home.posewords", write=True) as made:
        list(Recognizer(made).run(FRAMES))
    return path


def test_a_killed_service_comes_back_with_its_names_freeze_and_pose_and_records_on(serve, data_folder, tmp_path):
    process, port = serve("--record", tmp_path / "live.mcap")
    assert str(data_folder / "port-0.posewords") in next(line for line in process.stderr if line.startswith("Model"))
    with Client(port, timeout=60) as client:
        play(client, FRAMES)
        client.name(1, "wave")
        client.pose(Pose(1, 2, 3), FRAMES[0].sensor)
        client.freeze()
    process.kill()
    process.wait()
    first = (tmp_path / "live.mcap").read_bytes()

    process, port = serve("--record", tmp_path / "live.mcap")
    with Client(port, timeout=60) as client:
        assert (client.status().frozen, client.clusters()[0]["name"]) == (True, "wave")
        play(client, FRAMES[:5])
        while client.status().recording["frames"] < 5:
            pass
    process.terminate()
    process.wait()
    assert (tmp_path / "live.mcap").read_bytes() == first
    assert [frame.pose for frame in open_source(tmp_path / "live.0002.mcap")] == [Pose(1, 2, 3)] * 5
    with Rehearsal(data_folder / "port-0.posewords") as rehearsal:
        assert not rehearsal.client().status().frozen


def test_options_that_keep_nothing_or_overrule_what_was_kept(model, data_folder, monkeypatch):
    def frozen(*options):
        seen = []
        monkeypatch.setattr(Service, "run", lambda own, _: (seen.append(own.recognizer.frozen), own.stop(), run(own)))
        posewords("serve", "--port", 0, *options)
        return seen[0]

    with Model(model, write=True) as kept, Service(Recognizer(kept), port=0) as service, Client(service.port) as client:
        client.freeze()
    run = Service.run
    for name in ("log_as_service", "gc.freeze", "sys.setswitchinterval"):
        monkeypatch.setattr(f"posewords.app.commands.serving.{name}", lambda *_: None)
    monkeypatch.setattr("posewords.models.teaching.runner.OperationRunner.warm_up", lambda _: None)
    assert [frozen("--model", model, *flags) for flags in ([], ["--no-frozen"], [])] == [True, False, False]
    assert (frozen("--in-memory"), data_folder.exists()) == (False, False)
    assert (frozen("--frozen"), frozen()) == (True, False)
    with pytest.raises(click.UsageError, match="cannot go with --model"):
        frozen("--in-memory", "--model", model)


def test_each_service_on_a_machine_has_a_model_of_its_own(data_folder, monkeypatch):
    with ExitStack() as stack:
        opened = [open_default(port, partial(Model, write=True)) for port in (6000, 5577, 0, 0)]
        for _, each in opened:
            stack.enter_context(each)
        assert [path.stem for path, _ in opened] == ["port-6000", "default", "port-0", "port-0.2"]
        with pytest.raises(InputError, match="the model of port 5577, is in use"):
            open_default(5577, partial(Model, write=True))
    monkeypatch.delenv("POSEWORDS_HOME")
    assert "posewords" in default_model(5577).parent.name
    assert data_folder not in default_model(5577).parents


WRITER = """
import itertools, sys
from pathlib import Path
from posewords.models.storage.database import Database
file = Database(Path(sys.argv[1]), writable=True)
for n in itertools.count():
    file.write({("summaries", id): (n.to_bytes(4, "big") * 2000,) for id in range(100, 200)})
    if not n:
        print(flush=True)
"""


def test_each_backup_of_a_model_that_is_being_written_is_one_state_of_it(model, tmp_path):
    states, copy = set(), tmp_path / "copy"
    with subprocess.Popen([sys.executable, "-c", WRITER, model], stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            while len(states) < 3:
                posewords("backup", copy, "--model", model, "--overwrite")
                with closing(sqlite3.connect(copy)) as db:
                    (state,) = db.execute("SELECT DISTINCT summary FROM summaries WHERE id >= 100")
                states.add(state)
            with pytest.raises(InputError, match="another process is writing"):
                backup(copy, model, overwrite=True)
        finally:
            writer.kill()


def test_a_damaged_model_replaces_no_backup_and_says_how_to_go_on(model, tmp_path):
    backup(model, copy := tmp_path / "copy")
    sound, known = copy.read_bytes(), posewords("clusters", "--model", model, "--json")
    for out, overwrite, cause in ((copy, False, "the file exists"), (model, True, "the model itself")):
        with pytest.raises(InputError, match=cause):
            backup(model, out, overwrite=overwrite)
    with closing(sqlite3.connect(model)) as db, db:
        db.execute("UPDATE skeletons SET frames = zeroblob(length(frames))")
    for attempt in (lambda: backup(model, copy, overwrite=True), lambda: Model(model, write=True)):
        with pytest.raises(InputError, match=r"home\.posewords: damaged.*a copy from `posewords backup`"):
            attempt()
    assert copy.read_bytes() == sound
    backup(copy, model, overwrite=True)
    with Model(model, write=True) as restored:
        assert Teacher(restored).episodes()["episodes"]
    assert posewords("clusters", "--model", model, "--json") == known


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")
def test_what_tells_of_people_is_for_its_owner_alone(recording, tmp_path, monkeypatch, request):
    request.addfinalizer(partial(os.umask, os.umask(0)))
    monkeypatch.chdir(tmp_path)
    posewords("recognize", recording, "--model", "a", "--save")
    episode = json.loads(posewords("episodes", "--model", "a", "--json").splitlines()[0])["id"]
    for line in (
        "backup b --model a",
        "merge a b --model c",
        "report r.html --model a",
        f"export {episode} e.csv --model a",
    ):
        posewords(*line.split())
    posewords("record", "r.mcap", "--source", "e.csv", "--speed", "inf")
    posewords("convert", "e.csv", "e.mcap")
    Path("old").write_bytes((Path(__file__).parents[1] / "models/format-1.posewords").read_bytes())
    Model("old", write=True).close()
    with closing(sqlite3.connect("a")) as db:
        db.execute("DELETE FROM skeletons")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert {"a", "a-journal", "b", "c", "old", "r.html", "e.csv", "e.mcap", "r.mcap"} <= modes.keys()
    assert set(modes.values()) == {0o600}
