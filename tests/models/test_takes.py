"""Demonstrations: whose they are, keeping them later, and how they stop."""

import json
from dataclasses import replace
from itertools import repeat

import pytest
from acting import clip, stored

from posewords.device import InputError, synthesize, together
from posewords.models import Model, Teacher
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
    with pytest.raises(InputError, match="body 2 was lost"):
        Teacher(Model(), crowd(waving=2.5, standing=7)).demonstrate("wave", 5, body="moving")


def test_a_clock_that_stands_still_ends_a_demonstration(monkeypatch):
    monkeypatch.setattr(watching, "CHECK_SECONDS", 0.01)
    teacher = Teacher(Model(), repeat(replace(synthesize([("wave", 1)])[0], time=7.0)))
    with pytest.raises(InputError, match="stands still at 7 s"):
        teacher.demonstrate("wave")
