"""`names export` and `names import`."""

import json
import shlex
import sqlite3
import stat
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from acting import clip
from click.testing import CliRunner

from posewords.app.cli import posewords
from posewords.device import InputError, synthesize
from posewords.models import Model, Recognizer, Teacher
from posewords.stream import Service

SEEN = 1_600_000_000


def command(line):
    result = CliRunner().invoke(posewords, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Waving is named from what a sensor saw, beside two activities without a name and a fall."""
    path = tmp_path_factory.mktemp("first") / "home"
    with Model(path, write=True) as model:
        frames = synthesize([("stand", 4), ("wave", 4), ("sit", 4), ("stand", 2), ("fall", 5)], body="margaret", fps=15)
        list(Recognizer(model).run(replace(frame, sensor="bedroom", utc=SEEN + frame.time) for frame in frames))
        teacher = Teacher(model)
        teacher.name(2, "waving")
        teacher.teach("secret sign", clip("clap", 2))
        teacher.nothing(clip("drink", 2))
        assert teacher.alarms()["total"]
    return path


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_an_export_is_private_and_holds_nothing_but_the_names(home):
    began = time.time()
    said = command(f"names export out waving --model {home}")
    assert "Wrote waving to out, with 1 example." in said
    assert "Kept back 1 episode set aside" in said
    assert [path.name for path in Path().iterdir()] == ["out"]
    assert stat.S_IMODE(Path("out").stat().st_mode) == 0o600
    assert not any(word in Path("out").read_bytes() for word in (b"bedroom", b"margaret", b"secret"))
    with closing(sqlite3.connect("out")) as db:
        assert db.execute("SELECT name, last_seen >= ? FROM clusters", (began,)).fetchall() == [("waving", 1)]
        rows = db.execute("SELECT kind, sensor, body, start, utc >= ? FROM episodes", (began,)).fetchall()
        assert rows == [("episode", "", "0", 0, 1)]
        counts = (f"SELECT count(*) FROM {table}" for table in ("skeletons", "history"))
        assert [db.execute(query).fetchone()[0] for query in counts] == [1, 0]
        assert db.execute("SELECT value FROM settings WHERE id = 'watched'").fetchall() == [(0,)]


def test_names_go_from_one_service_to_another(home):
    with Service(Recognizer(Model(home)), port=0) as first, Service(port=0) as second:
        summary = json.loads(command(f"names export out --odds-and-ends --json --port {first.port}"))
        assert (summary["names"], summary["odds_and_ends"]) == (["waving", "secret sign"], 1)
        assert "Added secret sign.\nTook 2 episodes." in command(f"names import out 'Secret Sign' --port {second.port}")
        assert json.loads(command(f"names import out --json --port {second.port}"))["added"] == ["waving"]
        assert "Nothing changed" in command(f"names import out --port {second.port}")


@pytest.mark.parametrize("name", ["format-1.posewords", "format-2.posewords"])
def test_names_are_imported_from_a_model_file_of_any_format(name):
    path = Path(__file__).parents[1] / "models" / name
    command(f"names import {path} --model new")
    given, taken = ({c.name: c.examples for c in Model(each).clusters() if c.examples} for each in (path, "new"))
    assert taken == given != {}


def test_an_export_replaces_a_file_only_if_asked_and_never_a_model(home):
    Path("out").write_text("notes")
    with pytest.raises(InputError, match="--overwrite"):
        command(f"names export out --model {home}")
    with pytest.raises(InputError, match="no activity called 'typo'"):
        command(f"names export out typo --overwrite --model {home}")
    assert Path("out").read_text() == "notes"
    Model("served", write=True).close()
    for out in (home, "served"):
        with pytest.raises(InputError, match="a model has been kept under this name"):
            command(f"names export {out} --overwrite --model {home}")


@pytest.mark.parametrize("damage", ["cut", "skeletons", "text"])
def test_a_damaged_file_is_refused_in_one_line(home, damage):
    data = home.read_bytes()
    Path("out").write_bytes({"cut": data[: len(data) // 2], "skeletons": data, "text": b"waving\n"}[damage])
    if damage == "skeletons":
        with closing(sqlite3.connect("out")) as db, db:
            db.execute("UPDATE skeletons SET frames = zeroblob(length(frames))")
    with pytest.raises(InputError, match=r"^out: damaged[^\n]*$"):
        command("names import out --model new")
    assert not Path("new").exists()
