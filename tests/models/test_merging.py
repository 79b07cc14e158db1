"""Merging copies of one model."""

import shutil
import time

import pytest
from acting import clip, stored, totals

from posewords.device import synthesize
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
