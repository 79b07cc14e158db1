"""What makes room, what expires, and what a person erases."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from acting import add_unsorted, clip, stored, totals

from posewords.device import InputError, clock, synthesize
from posewords.models import Clip, Model, Recognizer, Teacher, state
from posewords.models.model import state_of

DAY = 86_400
STILL = Clip(np.arange(2.0), np.zeros((2, 15, 3), np.float32))


def watch(model, sensor, acts, days_ago=0.0):
    then = time.time() - days_ago * DAY
    frames = synthesize([(act, 4) for act in acts], seed=len(sensor), fps=15)
    with patch("time.time", lambda: then):
        list(Recognizer(model).run(replace(frame, sensor=sensor) for frame in frames))
    state_of(model).log.add({"topic": "unusual", "sensor": sensor, "kept": then, "instance": "run", "seq": 1})


@pytest.fixture
def path(tmp_path):
    """Episodes 1 to 3 are ten days old, and 4 and 5 are new. Waving is taught by episode 2 alone."""
    with Model(tmp_path / "home", write=True) as model:
        watch(model, "bedroom", ["stand", "wave", "sit"], days_ago=10)
        watch(model, "hall", ["stand", "walk"])
        Teacher(model).name(2, "waving")
        assert [episode.cluster for episode in stored(model).values()] == [1, 2, 3, 1, 4]
        state_of(model).classifier.due = False
    return tmp_path / "home"


def traces(path, query):
    """Pieces of each blob or text that a query finds, by which to tell whether any of it is still on the disk."""
    with closing(sqlite3.connect(path)) as db:
        values = [value.encode() if isinstance(value, str) else value for (value,) in db.execute(query)]
    pieces = [value[at : at + 48] for value in values for at in range(0, len(value) - 48, 48)]
    found = [piece for piece in pieces if len(set(piece)) > 16]
    found = found[:: len(found) // 50 + 1]
    assert on_disk(path, found)
    return found


def on_disk(path, pieces):
    content = b"".join(each.read_bytes() for each in path.parent.iterdir())
    return [piece for piece in pieces if piece in content]


def test_untaught_episodes_and_events_expire_on_opening_and_leave_no_trace(path):
    inner = "substr(frames, 107, length(frames) - 212)"  # two episodes share the frame at which they meet
    old = traces(path, f"SELECT {inner} FROM skeletons WHERE id IN (1, 3)")
    before = totals(Model(path))
    with Model(path, write=True, keep_days=7) as model:
        assert (list(stored(model)), len(model.clusters())) == ([2, 4, 5], 4)
    assert not on_disk(path, [*old, b'"sensor": "bedroom"'])
    assert on_disk(path, [b'"sensor": "hall"'])
    with Model(path, granularity=15) as model:
        assert totals(model) == before
        assert model.classify(clip("sit")).cluster == 3  # although no skeletons are left from which to rebuild it


def test_episodes_expire_in_the_saves_of_a_running_service(path, monkeypatch):
    with Model(path, write=True, keep_days=30) as model:
        assert len(stored(model)) == 5
        later = time.time() + 25 * DAY
        monkeypatch.setattr(time, "time", lambda: later)
        monkeypatch.setattr(clock, "PATIENCE", 0)
        model.save()
        model.save(wait=False).result()
        assert list(stored(Model(path))) == [2, 4, 5]


@pytest.mark.parametrize("days", [0, -1, float("nan")])
def test_keep_days_must_be_above_zero(days):
    with pytest.raises(InputError, match="keep_days"):
        Model(keep_days=days)


def test_erasing_a_sensor_leaves_no_trace_of_it_and_spares_the_rest(path):
    seen = traces(path, "SELECT frames FROM skeletons WHERE id <= 3") + traces(path, "SELECT step FROM undo")
    seen += traces(path, "SELECT descriptors FROM descriptors WHERE id <= 3")
    with Model(path, write=True) as model:
        state_of(model).classifier.train()
        model.save()
        seen += traces(path, "SELECT substr(arrays, 20000) FROM lessons")
        teacher = Teacher(model)
        reply = teacher.erase(sensor="bedroom")
        assert (reply["episodes"], reply["forgotten"], reply["events"]) == ([1, 2, 3], [2, 3], 1)
        assert not on_disk(path, [*seen, b"bedroom", b"waving"])
        with pytest.raises(InputError, match="nothing to undo"):
            teacher.undo()
        assert [(each["id"], each["episodes"]) for each in teacher.clusters()] == [(1, 1), (4, 1)]
        assert [model.classify(model.clip(id)).cluster for id in (4, 5)] == [1, 4]


@pytest.mark.parametrize(
    ("choice", "left", "clusters"),
    [
        ({"until": time.time() - DAY}, [4, 5], [1, 4]),
        ({"since": time.time() - DAY}, [1, 2, 3], [1, 2, 3]),
        ({"since": time.time() - DAY, "sensor": "bedroom"}, [1, 2, 3, 4, 5], [1, 2, 3, 4]),
        ({"episodes": [1, 5]}, [2, 3, 4], [1, 2, 3]),
        ({"everything": True, "keep_taught": True}, [2], [2]),
        ({"everything": True}, [], []),
    ],
)
def test_erasing_takes_what_fits_all_that_is_given(path, choice, left, clusters):
    with Model(path, write=True) as model:
        Teacher(model).erase(**choice)
        with Model(path) as reader:
            assert (list(stored(reader)), list(state_of(reader).catalog.clusters)) == (left, clusters)
        assert np.isnan(state_of(model).table.overall).all() == ("everything" in choice)
        state_of(model).classifier.due = False


@pytest.mark.parametrize(
    "choice", [{}, {"keep_taught": True}, {"everything": True, "since": 0}, {"since": 2, "until": 1}]
)
def test_erasing_must_be_told_what(choice):
    with pytest.raises(InputError, match="expected"):
        Teacher(Model()).erase(**choice)


def test_skeletons_and_then_rows_make_room_and_the_totals_stay(monkeypatch):
    monkeypatch.setattr(state, "MAX_CLIPS", 30)
    monkeypatch.setattr(state, "MAX_ROWS", 60)
    model = Model()
    rare, common = (state_of(model).spawn(slot) for slot in range(2))
    ids = [add_unsorted(model, STILL, cluster=cluster) for cluster in [rare, *[common] * 19]]
    assert (
        list(stored(model)) == list(state_of(model).clips.read(ids)) == [1, 19, 20]
    )  # the first is its cluster's last
    assert list(state_of(model).catalog.ledger.ids("TRUE")) == [1, 16, 17, 18, 19, 20]
    assert totals(model) == {rare: (1, 1), common: (19, 19)}
