"""A brief error of the host's clock erases nothing, and time that has really passed does."""

import time

import pytest
from acting import stored

from posewords.device import clock, synthesize
from posewords.models import Model, Recognizer, Teacher
from posewords.models.model import state_of

DAY, YEAR = 86_400, 365 * 86_400


class Host:
    """`error` moves its clock alone, and `passed` the monotonic one too."""

    def __init__(self, monkeypatch):
        self.error = self.passed = 0
        wall, steady = time.time, time.monotonic
        monkeypatch.setattr(time, "time", lambda: wall() + self.error + self.passed)
        monkeypatch.setattr(time, "monotonic", lambda: steady() + self.passed)


@pytest.fixture
def host(monkeypatch):
    return Host(monkeypatch)


def watch(model):
    list(Recognizer(model).run(synthesize([("stand", 4), ("sit", 4)], fps=15)))


@pytest.fixture
def path(tmp_path):
    with Model(tmp_path / "home", write=True) as model:
        watch(model)
    return tmp_path / "home"


def left_after_a_run(path):
    with Model(path, write=True, keep_days=30) as model:
        return len(stored(model))


def test_a_brief_leap_while_running_erases_nothing_and_is_logged(path, host, caplog):
    with Model(path, write=True, keep_days=30) as model:
        for host.error, host.passed in ((YEAR, 0), (YEAR, 8), (0, 9), (0, DAY), (YEAR, DAY + 1), (0, DAY + 2)):
            model.save()
        assert len(stored(model)) == 2
    assert "365 days" in caplog.text
    assert "gone back" in caplog.text


def test_a_brief_leap_at_a_start_erases_nothing_and_is_logged(path, host, caplog):
    for host.error, host.passed in ((YEAR, 0), (YEAR, 8), (0, 9), (YEAR, DAY), (0, 2 * DAY)):
        assert left_after_a_run(path) == 2
    assert "365 days" in caplog.text


def test_what_is_seen_while_the_clock_is_briefly_behind_lasts_its_days(path, host, caplog):
    host.error = -YEAR
    with Model(path, write=True, keep_days=30) as model:
        watch(model)
    host.error = 0
    for host.passed, left in ((0, 4), (DAY, 4), (2 * DAY, 4), (31 * DAY, 4), (32 * DAY, 0)):
        assert left_after_a_run(path) == left
    assert "set back by 365 days" in caplog.text


def test_a_clock_that_was_set_back_for_good_does_not_hold_up_expiry(path, host):
    host.error = -YEAR
    with Model(path, write=True, keep_days=30) as model:
        watch(model)
        host.passed = 31 * DAY
        model.save()
        assert list(stored(model)) == [1, 2]


def test_days_that_passed_while_it_was_off_count_once_the_clock_has_held(path, host):
    host.error = 40 * DAY
    with Model(path, write=True, keep_days=30) as model:
        assert len(stored(model)) == 2
        host.passed = clock.PATIENCE
        model.save()
        assert not stored(model)


def test_they_count_in_short_runs_too_and_a_forgotten_name_goes_with_them(path, host):
    with Model(path, write=True) as model:
        Teacher(model).name(2, "slouching")
        Teacher(model).forget(2)
        state_of(model).classifier.due = False
    assert b"slouching" in path.read_bytes()
    for host.error, left in ((40 * DAY, 2), (41 * DAY, 0)):
        assert left_after_a_run(path) == left
    assert b"slouching" not in path.read_bytes()
