"""The op `people`: what each person is doing now, and did lately."""

from dataclasses import replace

import pytest

from posewords.device import synthesize, together
from posewords.models import Recognizer, Teacher
from posewords.models.online.people import LATELY, MOST_PEOPLE, people


def finished(steps):
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value


def shown(recognizer, frames=()):
    for frame in frames:
        recognizer.update(frame)
    return finished(people(recognizer))


def test_the_timeline_and_the_duration_go_back_to_before_the_asking():
    [person] = shown(Recognizer(), synthesize([("stand", 5), ("wave", 5), ("sit", 93)], fps=10))["people"]
    assert [each["cluster"] for each in person["timeline"]] == [1, 2, 3]
    assert [each["began"] for each in person["timeline"]] == pytest.approx([103, 98, 93], abs=1)
    assert (person["cluster"], person["seconds"]) == (3, pytest.approx(93, abs=1))
    assert person["description"].startswith("sitting")


def test_what_is_long_past_leaves_the_timeline():
    [person] = shown(Recognizer(), synthesize([("wave", 5), ("sit", LATELY + 5)], fps=10))["people"]
    assert [each["cluster"] for each in person["timeline"]] == [person["cluster"]]
    assert person["seconds"] > LATELY


def test_naming_an_activity_does_not_restart_its_duration():
    recognizer, frames = Recognizer(), synthesize([("stand", 5), ("sit", 20)], fps=10)
    shown(recognizer, frames[:150])
    Teacher(recognizer).name(2, "sitting")
    [person] = shown(recognizer, frames[150:])["people"]
    assert (person["name"], person["seconds"]) == ("sitting", pytest.approx(20, abs=1))


def test_two_people_in_one_activity_each_have_their_own_words():
    frames = together(synthesize([("stand", 6)], fps=10), synthesize([("stand", 3), ("walk", 3)], fps=10, body=2))
    stander, walker = shown(Recognizer(threshold=50), frames)["people"]
    assert stander["cluster"] == walker["cluster"] == 1
    assert stander["description"] == "standing, barely moving"
    assert walker["description"].startswith("walking")


def test_the_nearest_activity_of_a_frozen_recognizer_is_only_a_guess():
    recognizer, frames = Recognizer(), synthesize([("stand", 5), ("squat", 5)], fps=10)
    shown(recognizer, frames[:50])
    recognizer.frozen = True
    [person] = shown(recognizer, frames[50:])["people"]
    assert (person["cluster"], person["seconds"], person["guess"]) == (None, None, 1)
    assert person["novelty"] > 1


def test_sensors_are_kept_apart_and_a_crowd_is_counted():
    recognizer = Recognizer()
    shown(recognizer, synthesize([("stand", 4), ("wave", 4)], fps=10))
    [frame] = synthesize([("sit", 0.1)], fps=10)
    bodies = [replace(frame.bodies[0], id=id) for id in range(MOST_PEOPLE + 5)]
    reply = shown(recognizer, [replace(frame, sensor="hall", time=time, bodies=bodies) for time in (0.0, 0.1)])
    assert (reply["total"], len(reply["people"])) == (MOST_PEOPLE + 6, MOST_PEOPLE)
    assert [person["sensor"] for person in reply["people"] if len(person["timeline"]) > 1] == ["synthetic"]


def test_whoever_is_lost_while_the_reply_is_being_made_is_left_out():
    recognizer = Recognizer()
    shown(recognizer, together(*(synthesize([("stand", 1)], fps=10, body=id, at=(id, 3)) for id in range(9))))
    next(steps := people(recognizer))
    recognizer.lose("synthetic")
    reply = finished(steps)
    assert 0 < reply["total"] == len(reply["people"]) < 9
