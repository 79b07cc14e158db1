"""When alarms sound, and what a model holds to be normal."""

import math
import time
from dataclasses import replace

import numpy as np
import pytest
from acting import LEGS, about, arrays, clip, frames_of
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.device import Frame, InputError, synthesize
from posewords.device.skeleton import mirrored
from posewords.models import Model, Recognizer, Teacher, merge
from posewords.models.detectors import anomalies, normality
from posewords.models.model import state_of
from posewords.models.postures.featurizer import Featurizer

ROUTINE = [("stand", 8), ("wave", 8), ("sit", 8), ("walk", 8)]


def act(*script, seed=2):
    return synthesize(script, seed=seed, fps=15)


def watch(model, frames, **options):
    return about(list(Recognizer(model, **options).run(frames)), "anomaly")


def alarms(model, frames, **options):
    return [event for event in watch(model, frames, frozen=True, **options) if event.state == "started"]


def trained(path=None, script=ROUTINE * 2):
    model = Model(path, write=path is not None)
    watch(model, act(*script, seed=1))
    return model


@pytest.fixture
def model():
    return trained()


@pytest.mark.parametrize("frozen", [True, False])
def test_one_stretch_of_something_unseen_is_one_alarm(model, frozen):
    started, ended = watch(model, act(("stand", 4), ("reach", 7), ("stand", 4)), frozen=frozen)
    assert (started.state, started.kind, ended.state, ended.id) == ("started", "unfamiliar", "ended", started.id)
    assert 4 < started.start < started.time < 5.5
    assert ended.time == pytest.approx(11.5, abs=1)
    assert started.novelty > 1
    assert "hands raised" in started.description


def test_what_is_normal_raises_nothing_in_another_order_or_with_the_other_hand(model):
    times, joints = arrays(act(*reversed(ROUTINE)))
    assert not alarms(model, frames_of(times, joints))
    assert not alarms(model, frames_of(times, mirrored(joints)))


def test_only_a_model_that_learns_gets_used_to_something(model):
    for frozen, expected in ((True, 2), (True, 2), (False, 2), (True, 0)):
        assert len(watch(model, act(("stand", 2), ("reach", 12)), frozen=frozen)) == expected


def test_a_model_says_when_it_has_seen_too_little():
    model = trained(script=[("stand", 10)])
    assert Recognizer(model).readiness().state == "not ready"
    assert not alarms(model, act(("reach", 5)))
    assert [alarm.kind for alarm in alarms(model, act(("stand", 2), ("fall", 3)))] == ["fall"]
    watch(model, act(("stand", 15)))
    assert Recognizer(model, frozen=True).readiness()[:3] == ("provisional", 10, pytest.approx(24, abs=1))
    assert alarms(model, act(("reach", 5)))


@pytest.mark.parametrize("trouble", ["shaking", "flickering", "no legs", "stretched"])
def test_poor_tracking_is_no_anomaly(model, trouble):
    rng, (times, joints) = np.random.default_rng(0), arrays(act(*ROUTINE))
    if trouble == "shaking":
        joints += rng.normal(0, 0.06, joints.shape)
    elif trouble == "flickering":
        joints[rng.random(joints.shape[:2]) < 0.15] = np.nan
    elif trouble == "no legs":
        joints[:, LEGS] = np.nan
    else:
        joints[30:90, 5] += (0, 2, 0)
    assert not alarms(model, frames_of(times, joints))


def test_entering_and_leaving_are_no_anomalies(model):
    rng, (times, joints) = np.random.default_rng(0), arrays(act(("walk", 30)))
    edges = (times % 6 < 0.5) | (times % 6 > 3.5)  # where a tracker sees only a part of someone
    joints[edges] += rng.normal(0, 0.15, joints[edges].shape)
    assert not alarms(model, [replace(f, bodies=[] if f.time % 6 > 4 else f.bodies) for f in frames_of(times, joints)])


def test_staying_down_is_an_alarm_with_reminders_and_is_never_learned(model):
    frames = act(("stand", 3), ("fall", 150), ("stand", 5))
    for _ in range(2):
        events = list(Recognizer(model).run(frames))
        changes = [(each.kind, each.state) for each in about(events, "anomaly") if each.kind != "unfamiliar"]
        assert changes == [("fall", "started"), ("fall", "ended"), ("down", "started"), ("down", "ended")]
        reminders = [each.time for each in about(events, "unusual") if each.kind == "down"]
        assert reminders == pytest.approx([78, 138], abs=1)
    assert alarms(model, act(("lie", 8)))


def test_getting_up_at_once_ends_the_alarm_of_a_fall(model):
    started, ended = watch(model, act(("stand", 3), ("fall", 4), ("stand", 20)), frozen=True)[-2:]
    assert (started.kind, ended.id, ended.time) == ("fall", started.id, pytest.approx(7.5, abs=1))


@pytest.mark.parametrize("name", [None, "reaching"])
def test_calling_an_alarm_normal_teaches_a_frozen_model_that_one_thing(tmp_path, name):
    reach, clap = act(("stand", 3), ("reach", 6), ("stand", 3)), act(("stand", 3), ("squat", 6))
    with trained(tmp_path / "model") as model:
        [alarm] = alarms(model, reach)
        Teacher(model).normal(alarm.id, name)
    with Model(tmp_path / "model", write=True) as model:
        assert not alarms(model, act(("stand", 3), ("reach", 6), seed=5))
        assert alarms(model, clap)
        Teacher(model).undo()
        assert alarms(model, act(("stand", 3), ("reach", 6), seed=6))


def test_taught_examples_are_normal():
    model = Model()
    Teacher(model).teach_all((name, clip(name, 8, seed)) for name in ("stand", "wave") for seed in range(2))
    assert [round(alarm.start) for alarm in alarms(model, act(("stand", 4), ("wave", 4), ("squat", 4)))] == [8]


def test_erasing_a_span_forgets_what_was_normal_in_it_alone():
    model, began = Model(), time.time() - 3600
    frames = act(("stand", 20), ("reach", 10), ("stand", 10), ("squat", 10), seed=1)
    watch(model, [Frame(each.sensor, each.time, each.bodies, utc=began + each.time, recording=1) for each in frames])
    Teacher(model).erase(since=began + 19, until=began + 32)
    assert alarms(model, act(("reach", 5)))
    assert not alarms(model, act(("squat", 5)))
    Teacher(model).erase(everything=True)
    assert Recognizer(model).readiness().seconds == 0


def test_what_a_replay_showed_can_be_erased_after_its_dates_have_moved_back(tmp_path):
    with Model(tmp_path / "model", write=True) as model:
        recognizer = Recognizer(model)
        for frame in act(("stand", 30), ("reach", 10), seed=1):
            recognizer.update(frame)
        state_of(model).normal.stage(thorough=True)  # as a save between two moves does
        recognizer.end("synthetic")
    with Model(tmp_path / "model", write=True) as model:
        Teacher(model).erase(since=time.time() - 20)
        assert alarms(model, act(("reach", 5)))


def test_a_merged_model_holds_normal_what_either_did(tmp_path):
    for name in ("reach", "squat"):
        trained(tmp_path / name, [("stand", 15), (name, 15)]).close()
    merge([tmp_path / "reach", tmp_path / "squat"], tmp_path / "both")
    both = Model(tmp_path / "both")
    assert [len(alarms(both, act((name, 5)))) for name in ("reach", "squat", "lie")] == [0, 0, 1]


def test_a_model_without_exemplars_makes_them_from_its_episodes(model):
    state_of(model).normal.clear()
    assert Recognizer(model).readiness().state == "provisional"
    assert alarms(model, act(("reach", 5)))
    assert not alarms(model, act(("wave", 5)))


def test_the_level_rises_until_it_keeps_to_the_false_alarms_allowed():
    calibration = anomalies.Calibration.one(seconds=anomalies.DAY, alarms=1000 / 2.0 ** np.arange(24))
    assert [anomalies.level_for(allowed, calibration) for allowed in (100, 10, 1)] == [(4, True), (7, True), (10, True)]
    calibration["seconds"] = 3600
    assert anomalies.level_for(10, calibration) == (anomalies.USUAL_LEVEL, False)


def test_a_model_that_has_watched_long_enough_is_calibrated(model):
    Recognizer(model).label(*arrays(act(*ROUTINE * 12)))
    state, _, _, expected = Recognizer(model, false_alarms=1000).readiness()
    assert state == "calibrated"
    assert expected <= 1000


@pytest.mark.parametrize("allowed", [0, -1, math.nan, 1e9])
def test_a_senseless_rate_of_false_alarms_is_refused(allowed):
    with pytest.raises(InputError, match="false_alarms"):
        Recognizer(false_alarms=allowed)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from(["reach", "squat", "clap", "lie", "point"]), st.booleans(), st.booleans())
def test_the_pruned_search_finds_what_a_plain_one_does(activity, other_side, legless):
    normal = state_of(trained(script=ROUTINE)).normal.arrays
    times, joints, _ = clip(activity, 2, fps=15)
    joints = mirrored(joints) if other_side else joints.copy()
    joints[:, LEGS] += np.nan if legless else 0
    features, state = Featurizer()(times, joints).cumulative_relevances[-1], normality.NormalityState.one()
    state["averages"], moment = features, normality.Moment.one()
    normality.judge(features, 0.1, normality.Learning(normality.NOT_LEARNED, 0, 0.0, False), moment, normal, state)
    count = normal.experience["count"][0]
    squared = (moment["weights"][:, None] * (moment["values"][:, None] - normal.values[:count]) ** 2).sum(axis=2)
    squared *= normal.exemplars["leniency"][:count]
    assert squared[:, state["index"]].min() == pytest.approx(squared.min(), rel=1e-4)
    assert (moment["bounds"][:count] * normal.exemplars["leniency"][:count] <= squared.min(axis=0) + 0.01).all()


def test_restored_exemplars_have_the_sketches_and_norms_with_which_they_were_kept():
    kept, restored = state_of(trained(script=ROUTINE)).normal.arrays, normality.nothing_seen()
    normality.set_values(kept.values[: kept.experience["count"][0]], restored)
    assert kept.sketches.any()
    np.testing.assert_allclose(restored.sketches, kept.sketches.astype(float), atol=1)
    np.testing.assert_allclose(restored.norms, kept.norms, rtol=1e-5)


def test_a_full_memory_gives_up_what_it_watched_before_what_it_was_taught():
    normal, rng = state_of(Model()).normal.arrays, np.random.default_rng(0)
    for source, count in ((normality.CALLED_NORMAL, 50), (normality.WATCHED, normality.CAPACITY + 50)):
        features = rng.random((count, normality.CUTS), np.float32).round()
        normality.learn_clip(np.arange(count) * 5.0, features, normality.Learning(source, 0, 0.0, True), normal)
    assert normal.experience["count"] == normality.CAPACITY
    taught = normal.exemplars["source"] == normality.CALLED_NORMAL
    assert taught.sum() == 49  # the first frame took no time
