"""Saying that a start was wrong, or that something is nothing."""

import time
from itertools import islice

import numpy as np
import pytest
from acting import about, clip, stored

from posewords.device import InputError, synthesize
from posewords.models import Clip, Model, Recognizer, Teacher, recent
from posewords.models.model import state_of


def starts(events):
    return [event for event in about(events, "episode") if event.state == "started" and event.name]


def watching(script, frozen=True, **options):
    """A recognizer that knows two names, its teacher, and the frames that it has yet to take."""
    recognizer, frames = Recognizer(Model(**options), frozen=frozen), iter(synthesize(script, seed=3))
    teacher = Teacher(recognizer, frames)
    teacher.teach_all([(name, clip(name, 4)) for name in ("point", "sit")])
    return recognizer, teacher, frames


@pytest.mark.parametrize("frozen", [True, False])
def test_an_open_start_is_ended_and_stored_as_rejected(frozen):
    recognizer, teacher, frames = watching([("point", 8)], frozen)
    with pytest.raises(InputError, match="no start of a name lately"):
        teacher.wrong()
    [start] = starts([event for frame in islice(frames, 90) for event in recognizer.update(frame)])
    reply = teacher.wrong()
    assert (reply["episodes"], reply["name"]) == ([start.id], "point")
    assert (teacher.events[-1].id, teacher.events[-1].reason) == (start.id, "taught")
    assert stored(recognizer.model)[start.id].marks[:3] == (None, False, (start.cluster,))
    assert teacher.clip(start.id).times[-1] > 1
    assert teacher.wrong()["step"] is None
    assert not starts([event for frame in islice(frames, 10) for event in recognizer.update(frame)])
    teacher.undo()
    assert stored(recognizer.model)[start.id].marks[:3] == (start.cluster, False, ())


def test_a_frozen_recognizer_holds_only_its_latest_starts(monkeypatch):
    monkeypatch.setattr(recent, "MOST_STARTS", 2)
    recognizer, teacher, frames = watching([("sit", 4), ("point", 4), ("sit", 4)])
    first, pointing, last = starts(recognizer.run(frames))
    assert len(stored(recognizer.model)) == 2
    with pytest.raises(InputError, match="skeletons were not stored"):
        teacher.wrong(first.id)
    with pytest.raises(InputError, match="no start of point with this id"):
        teacher.wrong(last.id, group="point")
    assert teacher.wrong(group="Point")["episodes"] == [pointing.id]
    assert teacher.wrong(last.id)["name"] == "sit"


@pytest.mark.parametrize("how", ["erase", "expire"])
def test_what_is_held_in_memory_is_erased_and_expires(how, monkeypatch):
    recognizer, teacher, frames = watching([("point", 4)], keep_days=1)
    take = teacher.demonstrate("aim", 2, keep=False)
    list(recognizer.run(frames))
    held = state_of(recognizer.model).recent
    assert held.starts
    if how == "erase":
        teacher.erase(everything=True, keep_taught=True)
    else:
        monkeypatch.setattr(time, "time", lambda now=time.time(): now + 2 * 86_400)  # noqa: B008
        for module in ("time", "posewords.models.recent"):
            monkeypatch.setattr(f"{module}.monotonic", lambda now=time.monotonic(): now + 2 * 86_400)  # noqa: B008
        recognizer.model.save()
    assert not held.starts
    with pytest.raises(InputError, match="take: there is none"):
        take.keep()


def test_a_long_recording_with_breaks_and_unseen_stretches_is_one_step_of_odds_and_ends():
    teacher, (times, joints, _) = Teacher(model := Model()), clip("stand", 30)
    broken = Clip(np.concatenate([times, times + 7200, [9000]]), np.concatenate([joints, joints * np.nan, joints[:1]]))
    reply = teacher.nothing(broken)
    assert reply["seconds"] == pytest.approx(30, abs=0.2)
    assert [stored(model)[id].marks[:2] for id in reply["episodes"]] == [(None, True)] * 2
    teacher.undo()
    assert not stored(model)
    for empty in ([], Clip(times, joints * np.nan)):
        with pytest.raises(InputError, match="too little of anyone"):
            teacher.nothing(empty)
    with pytest.raises(InputError, match="either clips"):
        teacher.nothing(broken, seconds=2)


def test_the_next_seconds_can_be_nothing():
    recognizer, teacher, _ = watching([("drink", 4)])
    [id] = teacher.nothing(seconds=2)["episodes"]
    assert stored(recognizer.model)[id].marks[:2] == (None, True)
    assert teacher.clip(id).times[-1] == pytest.approx(2, abs=0.1)
