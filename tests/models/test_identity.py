"""Ids that change or are traded, furniture that is taken for a person, and very slow trackers."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from posewords.device import Body, Frame, open_source, synthesize, together
from posewords.models import Recognizer
from posewords.models.model import state_of

FIELD = Path(__file__).parent / "field"


def read(name):
    return list(open_source(FIELD / f"{name}.csv"))


def about(events, topic, state=None):
    return [each for each in events if each.topic == topic and state in (None, getattr(each, "state", None))]


def run(frames, recognizer=None):
    return list((recognizer or Recognizer()).run(frames))


def rows(recognizer, kind):
    return list(state_of(recognizer.model).catalog.ledger.select("kind = ?", kind))


def changed(frames, change):
    return [replace(frame, bodies=[change(body) for body in frame.bodies]) for frame in frames]


def in_pixels(frames):
    return changed(frames, lambda body: Body(body.id, 500 + 900 * body.joints[:, :2] / body.joints[:, 2:]))


def without_ids(frames):
    ids = count()
    return changed(frames, lambda body: Body(next(ids), body.joints))


def after_gaps(frames):
    return [frame if frame.time % 2 < 1.6 else replace(frame, bodies=[]) for frame in frames]


def furniture(frames, pose="sit", jitter=0.001, id=2):
    joints, random = synthesize([(pose, 1)], at=(1.5, 4))[0].bodies[0].joints, np.random.default_rng(0)
    return [replace(frame, bodies=[Body(id, joints + random.normal(0, jitter, (15, 3)))]) for frame in frames]


@pytest.mark.parametrize("seen", [list, without_ids, after_gaps, in_pixels])
def test_an_id_that_keeps_changing_is_one_person(seen):
    recognizer, frames = Recognizer(), seen(read("new_id_every_2s"))
    events = run(frames, recognizer)
    assert [each.state for each in about(events, "body")] == ["appeared", "lost"]
    assert len(about(events, "episode", "started")) == len(rows(recognizer, "presence")) == 1
    assert len({each.body for each in events}) == 1
    given = [each.body if each.tracked_as is None else each.tracked_as for each in about(events, "activity")]
    assert given == [body.id for frame in frames for body in frame.bodies]


@pytest.mark.parametrize("seen", [list, without_ids, in_pixels])
def test_people_who_trade_ids_keep_their_episodes(seen):
    events = run(seen(read("order_swaps")))
    first, second = about(events, "episode", "started")
    assert (first.body, second.body, len(about(events, "body", "appeared"))) == (0, 1, 2)
    assert "right hand" in first.description
    assert "standing" not in second.description


@pytest.mark.parametrize("seen", [list, without_ids, in_pixels, lambda frames: in_pixels(without_ids(frames))])
@pytest.mark.parametrize("fps", [30, 5])
def test_people_who_pass_close_by_are_not_exchanged(seen, fps):
    def passing(id, way):
        frames = synthesize([("stand", 3)], body=id, seed=id, fps=fps, at=(0, 3 + 0.3 * id))
        shifts = [(way * (frame.time - 1.5), 0, 0) for frame in frames]
        return [replace(f, bodies=[Body(id, f.bodies[0].joints + by)]) for f, by in zip(frames, shifts, strict=True)]

    frames = together(passing(0, 1), passing(1, -1))
    assert [each.body for each in about(run(seen(frames)), "activity")] == [0, 1] * len(frames)


def test_whoever_is_given_the_id_of_one_who_left_stays_themselves_and_a_newcomer_gets_another():
    left, right = (synthesize([("stand", 1)], at=(x, 3))[0].bodies[0].joints for x in (-1, 1))
    seen = [[left, right]] * 5 + [[right]] * 30 + [[right, left]] * 5
    frames = [Frame("s", n / 10, [Body(*each) for each in enumerate(people)]) for n, people in enumerate(seen)]
    assert [each.body for each in about(run(frames), "activity")] == [0, 1] * 5 + [1] * 30 + [1, 2] * 5


@pytest.mark.parametrize(
    "other", [None, {"jitter": 0.0002}, {"jitter": 0.003, "id": "chair"}, {"pose": "stand", "jitter": 0.002, "id": 0}]
)
@pytest.mark.parametrize("seen", [list, in_pixels])
def test_furniture_is_flagged_and_changes_nothing(other, seen):
    frames = read("chair_as_person")
    alone = [replace(frame, bodies=frame.bodies[:1]) for frame in frames]
    recognizers = Recognizer(), Recognizer()
    events = run(seen(frames if other is None else together(furniture(alone, **other), alone)), recognizers[0])

    def answers(events):
        return [replace(each, utc=0) if each.topic == "episode" else each for each in events if each.body == 1]

    assert answers(events) == answers(run(seen(alone), recognizers[1]))
    others = [each for each in events if each.body != 1]
    assert {each.topic for each in others} <= {"body", "activity", "furniture"}
    assert all(each.furniture and each.cluster is None for each in about(others, "activity") if each.time > 3.5)
    assert [row.body for row in rows(recognizers[0], "presence")] == [1]
    assert recognizers[0].readiness() == recognizers[1].readiness()


def test_a_skeleton_that_a_script_repeats_exactly_is_a_person():
    events = list(Recognizer().run(furniture(synthesize([("stand", 5)]), jitter=0)))
    assert [event.cluster for event in events if event.topic == "novel"] == [1]
    assert not [event for event in events if event.topic == "furniture"]


def test_furniture_that_comes_alive_is_a_person_at_once_and_stays_one():
    moving = synthesize([("sit", 5), ("stand", 2), ("sit", 6)], at=(1.5, 4), body=2, fps=15)
    frames = [*furniture(moving[:75]), *moving[75:120], *furniture(moving[120:])]
    events = run(frames)
    assert 4.9 <= max(each.time for each in about(events, "activity") if each.furniture) < 5.3
    assert about(events, "episode")[0].start >= 5
    labels = Recognizer().label([frame.time for frame in frames], [frame.bodies[0].joints for frame in frames])
    assert labels.cluster.tolist() == [each.cluster or -1 for each in about(events, "activity")]


@pytest.mark.parametrize(("pose", "noise"), [("sit", 0), ("sit", 0.001), ("stand", 0.005), ("lie", None)])
def test_someone_who_keeps_still_is_a_person(pose, noise):
    frames = synthesize([(pose, 15)], noise=noise or 0, fps=10)
    events = run(furniture(frames, pose) if noise is None else frames)
    assert len(about(events, "episode", "started")) == 1
    assert not any(each.furniture for each in about(events, "activity"))


def slowly(steps):
    frames = synthesize([("stand", 30), ("sit", 30), ("point", 30)], fps=10)
    return [frames[at] for at in np.cumsum([0, *np.resize(steps, 90)]) if at < len(frames)]


@pytest.mark.parametrize("steps", [None, [10], [30], [10, 10, 30, 7, 25], [30, 2, 10, 10, 35]])
def test_a_very_slow_tracker_shows_one_person(steps):
    recognizer, frames = Recognizer(), slowly(steps) if steps else read("frame_every_2s")
    events = run(frames, recognizer)
    assert len(about(events, "body", "appeared")) == len(rows(recognizer, "presence")) == 1
    starts = about(events, "episode", "started")
    assert [(each.cluster, round(each.start / 30)) for each in starts] == [(1, 0), (2, 1), (3, 2)]
    labels = Recognizer().label([frame.time for frame in frames], [frame.bodies[0].joints for frame in frames])
    assert labels.cluster.tolist() == [each.cluster or -1 for each in about(events, "activity")]


def test_a_slow_tracker_may_miss_someone_once_and_give_new_ids():
    frames = [replace(frame, bodies=[]) if n == 5 else frame for n, frame in enumerate(without_ids(slowly([15])))]
    events = run(frames)
    assert (len(about(events, "body", "appeared")), len(about(events, "episode", "started"))) == (1, 3)


def test_a_fast_sensor_that_once_paused_loses_someone_as_soon_as_ever():
    recognizer = Recognizer()
    frames = [frame for frame in synthesize([("stand", 7)]) if not 1 < frame.time < 4]
    lost = [
        frame.time
        for frame in frames
        if about(recognizer.update(frame if frame.time < 4.1 else replace(frame, bodies=[])), "body", "lost")
    ]
    assert lost == pytest.approx([4, 5.6], abs=0.05)
