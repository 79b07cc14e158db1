"""Demonstrations: whose they are, keeping them later, and how they stop."""

import json
from dataclasses import replace
from itertools import repeat

import pytest
from acting import clip, stored

from posewords.device import InputError, synthesize, together
from posewords.models import Model, Recognizer, Teacher, clips_of
from posewords.models.teaching import watching


def test_a_take_is_described_and_taught_only_when_it_is_kept():
    teacher = Teacher(model := Model(), synthesize([("wave", 7)]))
    take, dropped = (teacher.demonstrate("wave", 3, keep=False) for _ in range(2))
    assert "right" in take.description
    assert (take.conflicts, json.loads(json.dumps(take))["episodes"], teacher.steps()) == ([], [], [])
    assert teacher.cancel(dropped["take"]) == {"cancelled": True}
    with pytest.raises(InputError, match="take: there is none"):
        dropped.keep()
    assert take.keep().keep()["step"] == 1
    assert [id for id, episode in stored(model).items() if episode.placed] == take["episodes"]
    assert teacher.cancel() == {"cancelled": False}


def test_each_taught_clip_is_described():
    reply = Teacher(Model()).teach_all([("sit", clip("sit", 2)), ("point", clip("point", 2))])
    assert [review["description"].split(",")[0] for review in reply["reviews"]] == ["sitting", "standing"]
    assert reply["description"] == reply["reviews"][-1]["description"]


def crowd(waving, standing):
    idle = synthesize([("stand", standing)], body=1, at=(-1.0, 3.0), noise=0.02)
    return together(idle, synthesize([("wave", waving)], body=2), synthesize([("sit", 7)], body=3, at=(1.0, 3.0)))


def test_whoever_moves_most_demonstrates_though_a_bystander_jitters_and_leaves():
    assert Teacher(Model(), crowd(waving=7, standing=2)).demonstrate("wave", 5, body="moving")["body"] == 2


def test_a_bystander_is_not_taught_in_place_of_a_mover_who_leaves():
    with pytest.raises(InputError, match="person 2 was lost"):
        Teacher(Model(), crowd(waving=2.5, standing=7)).demonstrate("wave", 5, body="moving")


def test_a_clock_that_stands_still_ends_a_demonstration(monkeypatch):
    monkeypatch.setattr(watching, "CHECK_SECONDS", 0.01)
    teacher = Teacher(Model(), repeat(replace(synthesize([("wave", 1)])[0], time=7.0)))
    with pytest.raises(InputError, match="stands still at 7 s"):
        teacher.demonstrate("wave")


def test_a_take_that_waits_is_listed_with_its_review_and_can_be_replayed():
    teacher = Teacher(Model(), synthesize([("wave", 4)]))
    take = teacher.demonstrate("wave", 3, keep=False)
    [listed] = teacher.takes()
    assert all(listed[key] == take[key] for key in ("take", "name", "body", "kept", "warnings", "description"))
    assert teacher.clip(take=take["take"]).times[-1] == pytest.approx(listed["seconds"], abs=0.001)
    take.keep()
    assert teacher.takes() == []


def after(script, seconds):
    """A teacher whose recognizer has watched the first seconds of a script."""
    recognizer, frames = Recognizer(), iter(synthesize(script))
    while (frame := next(frames)).time < seconds:
        recognizer.update(frame)
    return Teacher(recognizer, frames)


@pytest.mark.parametrize("thrown_away", [0, 2])
def test_starting_during_the_countdown_leaves_no_twin_without_a_name(thrown_away):
    teacher = after([("stand", 4), ("wave", 20)], 7)
    assert len(teacher.clusters()) == 2
    for _ in range(thrown_away):
        teacher.cancel(teacher.demonstrate("waving", 4, keep=False)["take"])
    teacher.demonstrate("waving", 4)
    assert [cluster["name"] for cluster in teacher.clusters()] == [None, "waving"]


def test_what_was_done_during_the_countdown_is_not_taken_for_the_demonstration():
    teacher = after([("stand", 4), ("wave", 4), ("stand", 2)], 3)
    teacher.demonstrate("waving", 6)
    assert {cluster["id"]: cluster["name"] for cluster in teacher.clusters()}[1] is None


def test_a_take_that_begins_and_ends_in_its_gesture_is_warned_of():
    [shown] = clips_of(synthesize([("point", 0.7), ("stand", 2.6)] * 3 + [("point", 0.7)])).values()
    [warning] = Teacher(Model()).teach("pointing", shown)["warnings"]
    assert "Only the pauses" in warning
