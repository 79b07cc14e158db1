import re

import numpy as np
import pytest

from posewords.device import synthesize
from posewords.models import Clip, Model, Recognizer, Teacher
from posewords.models.postures.featurizer import Featurizer
from posewords.models.postures.flat import in_metres
from posewords.models.postures.vocabulary import VOCABULARY

from . import naive
from .acting import about, arrays, clip, frames_of, heard, turned

DEPTH = re.compile(r"forward|back|behind|before|ahead|turn|bent|\bbow|reach|stride|to and fro|at the head|together")


def seen(joints, focal=525):
    return (focal * joints / joints[..., 2:] * [1, 1, 0] - [320, 240, 0]).astype(np.float32)


def flat(activity, seed=0):
    shown = clip(activity, seed=seed)
    return Clip(shown.times, seen(shown.joints))


def trunks(joints):
    return np.linalg.norm(joints[:, [3, 6]].mean(axis=1) - joints[:, [9, 12]].mean(axis=1), axis=1)


def test_the_scale_agrees_with_its_twin():
    times, joints = arrays(synthesize([("wave", 1), ("sit", 2), ("walk", 2)]))
    pixels = seen(joints)
    np.testing.assert_allclose(
        trunks(pixels) / trunks(in_metres(times, pixels)), naive.flat_scales(times, pixels), 1e-4
    )


def test_the_scale_holds_through_sitting_and_follows_an_approach():
    times, joints = arrays(synthesize([("stand", 2), ("sit", 5)]))
    joints[..., 2] += (2 - 0.4 * times)[:, None]
    lengths = trunks(in_metres(times, seen(joints)))
    assert lengths.max() < 1.25 * lengths.min()


def test_unit_origin_and_tilt_do_not_matter():
    times, joints, _ = flat("wave")
    said = [
        [event.novelty for event in about(Recognizer(tilt=tilt).run(frames_of(times, own)), "activity")]
        for own, tilt in ((joints, 0), (joints / 512, 40), (8 * joints + [9000, 9000, 0], 0))
    ]
    np.testing.assert_allclose(said[1:], [said[0]] * 2, atol=0.02)


def test_turning_round_makes_no_jump_and_no_alarm():
    times, joints, _ = clip("stand")
    middle = joints[0, 2]
    pixels = seen(np.array([turned(each - middle, 1, 72 * t) + middle for t, each in zip(times, joints, strict=True)]))
    pixels[33:42, [3, 9]] = np.nan  # the far shoulder and hip are hidden
    shares = Featurizer()(times, pixels).cumulative_relevances
    relevances = dict(zip(VOCABULARY.features, VOCABULARY.relevances(shares).T, strict=True))
    assert min(relevances[name].min() for name in ("upright", "right hand down")) > 0.5
    assert np.isnan(relevances["right hand in line"][[0, 40, 78]]).tolist() == [False, True, False]
    assert not about(Recognizer().run(frames_of(times, pixels)), "anomaly")


@pytest.mark.parametrize("degrees", [-90, 90])
def test_side_on_the_way_someone_faces_is_found(degrees):
    times, joints, _ = clip("sit")
    pixels = seen(turned(joints - joints[0, 2], 1, degrees) + joints[0, 2])
    relevances = VOCABULARY.relevances(Featurizer()(times, pixels).cumulative_relevances[-1])
    assert relevances[VOCABULARY.features.index("left thigh level")] > 0.9


def test_activities_are_discovered_and_no_event_claims_depth():
    script = [("stand", 4), ("wave", 4), ("sit", 4), ("drink", 4), ("walk", 4)]
    times, joints = arrays(synthesize(script))
    model = Model()
    list(Recognizer(model).run(frames_of(times, joints)))
    for recognizer in (Recognizer(), Recognizer(model)):
        recognizer.postures = True
        events = list(recognizer.run(frames_of(times, seen(joints))))
        words = {getattr(event, key, None) or "" for event in events for key in ("description", "difference")}
        words |= {name for event in about(events, "posture") for name in event.relevances if "forward" in name}
        assert [each for each in words if DEPTH.search(each)] == []
        assert any("right hand raised" in each for each in words)
        assert any(each.startswith("sitting") for each in words)
        assert len({event.cluster for event in about(events, "episode")}) >= 4
        keys = "position", "world_position", "facing", "pointing"
        assert {getattr(event, key, None) for event in events for key in keys} == {None}


@pytest.mark.parametrize("shown", [flat, clip])
def test_what_is_taught_in_2d_or_3d_is_named_in_2d(shown):
    model, names = Model(), ("wave", "sit", "stand")
    Teacher(model).teach_all((name, shown(name)) for name in names)
    assert [heard(model, flat(name, seed=1)) for name in names] == list(names)
    assert abs(trunks(model.clip(1).joints) - 0.48).max() < 0.1


def test_a_fall_across_the_picture_is_one():
    times, joints = arrays(synthesize([("stand", 3), ("fall", 3)]))
    middle = joints[0, 2]
    events = Recognizer().run(frames_of(times, seen(turned(joints - middle, 1, 70) + middle)))
    assert [event.kind for event in about(events, "unusual")].count("fall") == 1
