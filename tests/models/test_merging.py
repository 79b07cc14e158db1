"""Merging copies of one model."""

import shutil
import time
from collections import Counter
from dataclasses import replace
from itertools import islice

import pytest
from acting import clip, stored, totals

from posewords.device import open_source, save, synthesize
from posewords.models import Model, Recognizer, Teacher, merge
from posewords.models.model import state_of
from posewords.stream import Service


@pytest.fixture
def copies(tmp_path):
    with Model(tmp_path / "a", write=True) as model:
        Teacher(model).teach_all([("wave", clip("wave", 2)), ("wave", clip("clap", 2)), ("point", clip("point", 2))])
        with Service(Recognizer(model), port=0):
            pass
        watch(model, "sit")
    return tmp_path / "a", shutil.copy(tmp_path / "a", tmp_path / "b"), tmp_path / "out"


def watch(model, act):
    list(Recognizer(model).run(synthesize([(act, 4)], fps=15)))


@pytest.mark.parametrize("order", [1, -1])
def test_each_example_is_there_once_with_the_corrections_of_both(copies, order):
    a, b, out = copies
    with Model(a, write=True) as model:
        Teacher(model).teach("wave", clip("wave", 2, seed=1))
        watch(model, "sit")
        sitting = totals(model)[3]
    with Model(b, write=True) as model:
        teacher = Teacher(model)
        teacher.unplace(2)
        teacher.forget("point")
        teacher.name("wave", "come")
        teacher.teach("drink", clip("drink", 2))
    merge([a, b][::order], out)
    with Model(out) as model:
        assert totals(model) == {"come": (3.93, 2), 3: sitting, "drink": (1.97, 1)}
        assert [cluster.examples for cluster in model.clusters()] == [2, 0, 1]
        assert len(stored(model)) == len(state_of(model).clips.read(stored(model))) == 7
        assert len(state_of(model).log.find(["restart"])) == 1
        expected = totals(model)
    merge([out, a, b], again := out.with_name("again"))
    assert totals(Model(again)) == expected


def test_the_later_of_two_corrections_wins(copies):
    a, b, out = copies
    for path, name in ((b, "hello"), (a, "hi"), (b, "bye")):
        with Model(path, write=True) as model:
            Teacher(model).name(1, name)
    merge([a, b], out)
    assert list(totals(Model(out))) == ["bye", "point", 3]


def test_a_group_stays_if_it_was_taught_after_the_other_side_forgot_it(copies):
    a, b, out = copies
    with Model(a, write=True) as one, Model(b, write=True) as other:
        Teacher(one).forget("point")
        Teacher(other).teach("point", clip("point", 2, seed=1))
    merge([a, b], out)
    assert [cluster.examples for cluster in Model(out).clusters() if cluster.name == "point"] == [1]


@pytest.mark.parametrize("order", [1, -1])
def test_an_episode_that_has_expired_on_one_side_is_counted_once(copies, order, monkeypatch):
    a, b, out = copies
    later = time.time() + 3 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    Model(a, write=True, keep_days=1).close()
    merge([a, b][::order], out)
    assert totals(Model(out)) == totals(Model(a)) == totals(Model(b))


def read(path, file, frames=None, named=None):
    """A new model reads a file or its first frames, and a name is given to what it found second."""
    with Model(path, write=True) as model:
        list(Recognizer(model).run(islice(open_source(file), frames)))
        if named:
            Teacher(model).name(2, named)
        state_of(model).classifier.due = False
    return path


def seconds(path):
    kinds = Counter()
    with Model(path) as model:
        for row in state_of(model).catalog.ledger.select():
            kinds[row.kind] += row.seconds
    return kinds


@pytest.fixture(params=[0, 1_700_000_000], ids=["undated", "dated"])
def file(request, tmp_path):
    frames = synthesize([("stand", 4), ("wave", 4), ("sit", 4)], fps=15)
    save((replace(frame, time=frame.time + request.param) for frame in frames), path := tmp_path / "day.csv")
    return path


@pytest.mark.parametrize(("first", "second"), [(None, None), (90, None), (None, 90)])
def test_a_file_that_two_models_have_each_read_counts_once(file, tmp_path, first, second):
    a, b = read(tmp_path / "a", file, first), read(tmp_path / "b", file, second)
    merge([a, b], out := tmp_path / "out")
    assert seconds(out) == pytest.approx(seconds(b if first else a), abs=0.1)
    merge([out, b, a], again := tmp_path / "again")
    assert seconds(again) == pytest.approx(seconds(out))


def counted(path):
    with Model(path) as model:
        return [sum(own) for own in zip(*totals(model).values(), strict=True)]


@pytest.mark.parametrize(("expired", "copied"), [("a", True), ("ab", False)])
def test_a_file_that_both_have_read_counts_once_when_its_rows_have_expired(
    file, tmp_path, expired, copied, monkeypatch
):
    with Model(a := tmp_path / "a", write=True) as model:
        watch(model, "clap")
    live, b = counted(a), shutil.copy(a, tmp_path / "b") if copied else tmp_path / "b"
    read(a, file)
    read(b, file, named="wave")  # whose example does not expire
    whole, later = counted(a), time.time() + 3 * 86_400
    assert whole[0] == pytest.approx(live[0] + 12, abs=0.3)
    monkeypatch.setattr(time, "time", lambda: later)
    for name in expired:
        Model(tmp_path / name, write=True, keep_days=1).close()
    merge([a, b], out := tmp_path / "out")
    merge([b, out, a], again := tmp_path / "again")
    for merged in (out, again):
        assert counted(merged) == pytest.approx(whole, abs=0.3)


@pytest.mark.parametrize("names", [("wave", None), (None, "wave"), ("wave", "wave")])
def test_an_example_from_a_file_that_both_have_read_is_kept_once(file, tmp_path, names):
    a, b = (read(tmp_path / own, file, named=name) for own, name in zip("ab", names, strict=True))
    merge([a, b], out := tmp_path / "out")
    merge([out, a, b], again := tmp_path / "again")
    for merged in (out, again):
        assert seconds(merged) == pytest.approx(seconds(a))
        assert [cluster.examples for cluster in Model(merged).clusters() if cluster.name] == [1]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("undone", [False, True])
def test_an_imported_example_merges_with_its_original(copies, order, undone):
    a, _, out = copies
    with Model(a, write=True) as giver, Model(c := a.with_name("c"), write=True) as taker:
        Teacher(giver).name(3, "sitting")
        Teacher(taker).import_names(Teacher(giver).export_names())
        if undone:
            Teacher(taker).undo()
        state_of(giver).classifier.due = state_of(taker).classifier.due = False
    merge([a, c][::order], out)
    merged, original = ({(e.uid, e.sensor, e.utc, e.placed) for e in stored(Model(path)).values()} for path in (out, a))
    assert (merged, totals(Model(out))) == (original, totals(Model(a)))
