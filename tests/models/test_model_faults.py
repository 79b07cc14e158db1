"""Disks that refuse, files that are not sound, and crashes."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from acting import about, stored

from posewords.device import InputError, synthesize
from posewords.models import Model, Recognizer, SaveError, Teacher, clips_of, state, transaction
from posewords.models.model import state_of
from posewords.models.storage import store

ROUTINE = synthesize([("stand", 4), ("wave", 4), ("sit", 4)])
[CLAP] = clips_of(synthesize([("clap", 3)])).values()


@pytest.fixture
def path():
    """Not in pytest's folder, which a test that gives up being root could not enter."""
    with tempfile.TemporaryDirectory() as folder:
        with Model(Path(folder, "home.posewords"), write=True) as model:
            list(Recognizer(model).run(ROUTINE))
        yield Path(folder, "home.posewords")


@contextmanager
def full_disk(path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def read_only(path):
    user = os.geteuid()
    for each in (*path.parent.iterdir(), path.parent):
        each.chmod(0o555)
    os.seteuid(user or 65534)  # root writes anywhere
    try:
        yield
    finally:
        os.seteuid(user)
        for each in (path.parent, *path.parent.iterdir()):
            each.chmod(0o755)


def names(path):
    with Model(path) as model:
        return [cluster.name for cluster in model.clusters() if cluster.name]


@pytest.mark.parametrize("refusing", [full_disk, read_only])
def test_a_disk_that_refuses_is_reported_and_nothing_is_lost_once_it_relents(path, refusing):
    with Model(path, write=True) as model:
        before = path.read_bytes()
        with refusing(path):
            with pytest.raises(SaveError, match="could not save") as refusal:
                Teacher(model).name(2, "waving")
            episodes = about(Recognizer(model).run(ROUTINE), "episode")
        assert (refusal.value.code, model.save_error) == ("not_saved", str(refusal.value))
        assert "waving" in [episode.name for episode in episodes]
        assert path.read_bytes() == before
        model.save()
        assert (model.save_error, names(path)) == (None, ["waving"])
        with Model(path) as reader:
            assert (
                state_of(reader).clips.read(stored(model)).keys()
                == stored(model).keys()
                >= {episode.id for episode in episodes}
            )


@pytest.mark.parametrize("refusing", [full_disk, read_only])
def test_a_model_opens_on_a_disk_that_refuses_and_takes_its_lock_later(path, refusing):
    Path(f"{path}.lock").unlink(missing_ok=True)
    with refusing(path):
        model = Model(path, write=True)
    with model:
        assert "could not save" in model.save_error
        Teacher(model).name(2, "waving")
        assert names(path) == ["waving"]
        with pytest.raises(InputError, match="another process is writing"):
            Model(path, write=True)


def test_a_writer_that_came_while_the_folder_was_read_only_never_overwrites_another(path):
    with read_only(path):
        late = Model(path, write=True)
    with Model(path, write=True) as other:
        Teacher(other).name(2, "waving")
    before = path.read_bytes()
    with pytest.raises(SaveError, match="another program has changed"):
        late.close()
    assert path.read_bytes() == before


def test_what_waits_for_a_full_disk_is_bounded(path, monkeypatch):
    monkeypatch.setattr(state, "MAX_UNSAVED", 3)
    monkeypatch.setattr(transaction, "MAX_UNSAVED", 3)
    with Model(path, write=True) as model:
        recognizer, waiting = Recognizer(model), []
        with full_disk(path):
            for _ in range(8):
                list(recognizer.run(ROUTINE))
                assert model.save(wait=False).exception()
                waiting.append(sum(table == "skeletons" for table, _ in state_of(model).store._flushing))
            for _ in range(3):
                with pytest.raises(SaveError):
                    Teacher(model).teach("clapping", CLAP)
            with pytest.raises(InputError, match="too many examples are waiting"):
                Teacher(model).teach("clapping", CLAP)
        assert waiting[-1] == waiting[2]
        model.save()
        assert len(Teacher(model).teach("clapping", CLAP)["episodes"]) == 1
        assert state_of(model).clips.read(stored(model)).keys() == stored(model).keys()


def test_a_save_that_hangs_is_reported(path, monkeypatch):
    monkeypatch.setattr(store, "STALLED", 0)
    with Model(path, write=True) as model:
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN EXCLUSIVE")
            list(Recognizer(model).run(ROUTINE))
            saving = model.save(wait=False)
            while not model.save_error:
                assert not saving.done()
            assert "the disk has taken over" in model.save_error
        saving.result()
        assert model.save_error is None


def test_a_second_process_may_not_write(path):
    with Model(path, write=True):
        before = path.read_bytes()
        command = [sys.executable, "-m", "posewords.app", "forget", "1", "--model", path]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert "another process is writing" in done.stderr
        assert path.read_bytes() == before


def spoil_a_page_of_skeletons(path):
    with closing(sqlite3.connect(path)) as db:
        [(blob,)] = db.execute("SELECT frames FROM skeletons WHERE id = 2")
    content = bytearray(path.read_bytes())
    page = content.index(blob[5000:5032]) // 4096 * 4096
    content[page : page + 4096] = b"\xff" * 4096
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 99", "format 99 is newer"),
        ("PRAGMA application_id = 7", "not a posewords model"),
        ("UPDATE descriptors SET descriptors = x'00'", "damaged"),
        ("UPDATE episodes SET utc = 'noon'", "damaged"),
        ("UPDATE skeletons SET frames = zeroblob(length(frames)) WHERE id = 2", "damaged"),
        ("DELETE FROM settings", "damaged"),
        ("DELETE FROM clusters WHERE id = 2", "damaged"),
        ("DELETE FROM skeletons WHERE id = 2", "damaged"),
        ("DROP TABLE undo", "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "damaged"),
        (lambda path: path.write_text("time,head_x\n" * 100), "not a posewords model"),
        (spoil_a_page_of_skeletons, "damaged"),
    ],
)
def test_a_file_that_we_cannot_read_is_refused_and_left_alone(path, damage, message):
    if callable(damage):
        damage(path)
    else:
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(damage)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Model(path, write=True)
    with pytest.raises(InputError, match=message), Model(path) as reader:
        state_of(reader).clips.read(stored(reader))
    assert path.read_bytes() == before


def test_a_crash_keeps_an_episode_that_is_still_open_and_its_cluster_can_be_rebuilt(tmp_path):
    frames = synthesize([("sit", 60)], fps=10)
    with Model(tmp_path / "model", write=True) as model:
        recognizer = Recognizer(model)
        for number, frame in enumerate(frames, 1):
            recognizer.update(frame)
            if number % 10 == 0:
                model.save()
                shutil.copy(tmp_path / "model", tmp_path / f"after {number // 10}")
        recognizer.end(frames[0].sensor)
        assert model.clusters()[0].episodes == 1
    for seconds in (1, 60):
        for _ in range(2):  # it is counted once
            with Model(tmp_path / f"after {seconds}", write=True, granularity=15) as model:
                [cluster] = model.clusters()
                assert (cluster.episodes, cluster.seconds) == (1, pytest.approx(seconds, abs=2.1))
                assert "sitting" in Teacher(model).episodes()["episodes"][0]["description"]
                assert "sitting" in cluster.description


def test_what_a_crash_left_of_a_first_creation_is_no_obstacle(tmp_path):
    (tmp_path / "model.creating").write_bytes(b"SQLite format 3\0" + bytes(100))
    Model(tmp_path / "model", write=True).close()
    assert Model(tmp_path / "model").clusters() == []
    assert not (tmp_path / "model.creating").exists()
