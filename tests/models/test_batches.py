"""Frames that share a compiled call, and the limits on how many bodies are followed."""

from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.device import Body, Frame, Pose, synthesize
from posewords.models import Model, Recognizer, Teacher, clips_of
from posewords.models.online import newcomers
from posewords.models.online import recognizer as limits
from posewords.models.online.event_builder import EventBuilder

STANDING = next(iter(synthesize([("stand", 1)]))).bodies[0].joints


def seen_by(sensor, *people):
    """Each person is a script, and the frames that lack them."""
    walks = [synthesize(script, seed=id, at=(1.5 * id, 3)) for id, (script, _) in enumerate(people)]
    for n, frames in enumerate(zip(*walks, strict=False)):
        bodies = [Body(id, frame.bodies[0].joints) for id, frame in enumerate(frames) if n not in people[id][1]]
        yield Frame(sensor, frames[0].time, bodies)


@pytest.fixture(scope="module")
def site():
    """Three sensors' frames in turn, with gestures, a fall, short and long absences, a pose and a clock set back."""
    hall = seen_by(
        "hall", ([("stand", 2), ("wave", 3), ("squat", 4)], range(100, 110)), ([("walk", 9)], range(30, 120))
    )
    yard = seen_by("yard", ([("stand", 3), ("fall", 6)], range(200, 260)))
    robot = seen_by("robot", ([("squat", 3), ("stand", 2), ("wave", 4)], ()))
    robot = (replace(each, time=each.time % 6, pose=Pose(0, 0, each.time / 50)) for each in robot)
    return [frame for frame in chain.from_iterable(zip_longest(hall, yard, robot)) if frame]


@pytest.fixture(scope="module")
def answers(site, tmp_path_factory):
    """What becomes of the site's frames if they are answered after each of some places."""
    path = tmp_path_factory.mktemp("batches") / "taught.posewords"
    with Model(path, write=True) as model:
        Teacher(model).teach("wave", *clips_of(synthesize([("wave", 3)], seed=7)).values())

    def answered(ends):
        recognizer, taken = Recognizer(Model(path)), []
        for n, frame in enumerate(site):
            taken.append(recognizer.take(frame))
            if n in ends:
                recognizer.flush()
        recognizer.flush()
        return [[replace(each, utc=0) if hasattr(each, "utc") else each for each in a + b] for a, b, _ in taken]

    return answered, answered(range(len(site)))


@settings(max_examples=8, deadline=None)
@given(st.sets(st.integers(0, 800), max_size=200))
def test_no_answer_depends_on_what_its_frame_was_batched_with(answers, ends):
    answered, alone = answers
    assert {"novel", "episode", "anomaly", "body"} <= {event.topic for events in alone for event in events}
    assert any(event.name == "wave" for events in alone for event in events if event.topic == "episode")
    assert answered(ends) == alone


def crowd(sensor, time, ids):
    return Frame(sensor, time, [Body(id, STANDING + np.float32([2 * id, 0, 0])) for id in ids])


def test_a_crowd_larger_than_a_batch_is_answered_whole():
    recognizer = Recognizer()
    *_, activities = (recognizer.update(crowd("hall", n / 30, range(300))) for n in range(3))
    assert [round(each.position[0] / 2) for each in activities] == list(range(300))


def test_one_frames_failure_leaves_the_others_their_answers(monkeypatch):
    recognizer, posture = Recognizer(), EventBuilder.posture
    for sensor in "abc":
        recognizer.update(crowd(sensor, 0, [1]))
    recognizer.postures = True
    monkeypatch.setattr(EventBuilder, "posture", lambda *given: 1 / (given[1].sensor != "b") and posture(*given))
    taken = [recognizer.take(crowd(sensor, 0.03, [1])) for sensor in "abc"]
    with pytest.raises(ZeroDivisionError):
        recognizer.flush()
    assert [[event.topic for event in events] for events, *_ in taken] == [["posture"], [], ["posture"]]


def presences(events):
    return [(event.sensor, event.body, event.state) for event in events if event.topic == "body"]


def test_past_the_limit_of_bodies_newcomers_wait_and_nobody_is_put_out(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BODIES", 3)
    recognizer, events = Recognizer(), []
    for n in range(30):
        events += recognizer.update(crowd("hall", n / 30, [1, 2])) + recognizer.update(crowd("yard", n / 30, [1, 2]))
    assert presences(events) == [("hall", 1, "appeared"), ("hall", 2, "appeared"), ("yard", 1, "appeared")]
    assert (events[-1].body, events[-1].cluster, events[-1].familiar) == (2, None, False)
    recognizer.end("hall")
    assert presences(recognizer.update(crowd("yard", 1, [1, 2]))) == [("yard", 2, "appeared")]


def test_ids_that_change_in_every_frame_do_not_pile_up_or_cost_a_person_their_place(monkeypatch):
    monkeypatch.setattr(limits, "MOST_ABSENT", 8)
    recognizer, events = Recognizer(), []
    for n in range(40):
        person = [] if 20 <= n < 30 else [0]
        events += recognizer.update(crowd("hall", n / 30, [*person, *range(5 * n + 1, 5 * n + 6)]))
        assert len(recognizer.bodies()) <= 6 + 8
    assert [state for _, body, state in presences(events) if body == 0] == ["appeared"]


def test_among_a_crowd_of_ids_that_never_return_only_those_that_stay_are_followed():
    recognizer, events = Recognizer(), []
    for n in range(60):
        latecomer = [0] if n >= 30 else []
        answers = recognizer.update(crowd("hall", n / 30, [*range(64 * n + 1, 64 * n + 64), *latecomer]))
        assert sum(event.topic == "activity" for event in answers) == 63 + len(latecomer)
        events += [event for event in answers if event.topic == "body" and event.state == "appeared"]
    assert len(events) <= newcomers.AT_ONCE + 2 * newcomers.EACH_SECOND + 1
    assert [event.time for event in events if event.body == 0] == [31 / 30]
