"""Taught names in uncut streams of synthetic motion, by the events that a robot acts on."""

import numpy as np
import pytest
from acting import LEGS, about, arrays, clip, frames_of

from posewords.device import synthesize
from posewords.device.skeleton import mirrored
from posewords.models import Clip, Model, Recognizer, Teacher
from posewords.models.detectors.spotting import learning
from posewords.models.model import state_of
from posewords.models.postures.featurizer import Featurizer

PAUSE = ("stand", 2)


def acted(*script, seed=9):
    return Clip(*arrays(synthesize(script, seed=seed)))


def shown(act, seed=0, seconds=1.5):
    return acted(("stand", 1), (act, seconds), ("stand", 1.5), seed=seed)


def taught(*gestures, **lasting):
    teacher = Teacher(model := Model())
    examples = [(act, shown(act, seed)) for act in gestures for seed in range(3)]
    teacher.teach_all(examples + [(name, clip(act)) for name, act in lasting.items()])
    return model, teacher


def episodes(model, stream, **options):
    events = Recognizer(model, **options).run(frames_of(stream.times, stream.joints))
    return [event for event in about(events, "episode") if event.name]


def starts(model, stream, **options):
    return [event.name for event in episodes(model, stream, **options) if event.state == "started"]


def with_legs_of(act, stream):
    joints, other = stream.joints.copy(), acted((act, stream.times[-1] + 1)).joints[: len(stream.times)]
    across = other[:, 12] - other[:, 9]  # a walker turns, so the legs are turned back
    yaw = np.arctan2(across[:, 2], across[:, 0])[:, None]
    x, y, z = np.moveaxis(other[:, LEGS] - other[:, [9]], 2, 0)
    joints[:, LEGS] = np.stack([x * np.cos(yaw) + z * np.sin(yaw), y, z * np.cos(yaw) - x * np.sin(yaw)], 2)
    joints[:, LEGS] += joints[:, [9]]
    return Clip(stream.times, joints)


@pytest.fixture(scope="module")
def gestures():
    return taught("wave", "point", "clap")[0]


@pytest.mark.parametrize("frozen", [False, True])
def test_a_gesture_done_three_times_is_three_starts_and_nothing_else_is(gestures, frozen):
    stream = acted(
        ("stand", 9), *[("wave", 1.5), PAUSE] * 3, ("drink", 3), ("sit", 4), ("walk", 5), ("point", 2), PAUSE
    )
    found = episodes(gestures, stream, frozen=frozen)
    assert [(e.name, e.state) for e in found] == [
        (n, s) for n in ["wave"] * 3 + ["point"] for s in ("started", "ended")
    ]
    assert 9 < found[0].time < 10.8
    assert all(0.5 < event.confidence <= 1 for event in found)


def test_someone_who_stands_is_not_waving():
    model, _ = taught("wave")
    stream = acted(("stand", 10))
    assert min(e.novelty for e in about(Recognizer(model, frozen=True).run(frames_of(*stream[:2])), "activity")) > 1
    assert {e.name for e in about(Recognizer(model).run(frames_of(*stream[:2])), "activity")} == {None}


def test_a_gesture_lasts_while_it_is_held_and_spawns_nothing(gestures):
    stream = acted(("stand", 4), ("point", 12), ("stand", 4))
    events = list(Recognizer(model := taught("point")[0]).run(frames_of(*stream[:2])))
    started, ended = (event for event in about(events, "episode") if event.name)
    assert (started.start, ended.time, ended.released) == (pytest.approx(4, abs=0.6), pytest.approx(16, abs=0.6), True)
    assert len(about(events, "novel")) == 1
    assert sum(cluster.seconds for cluster in model.clusters()) < 20 + 3 * 4


@pytest.mark.parametrize("legs", ["sit", "walk"])
def test_what_is_done_with_the_arms_counts_whatever_the_legs_do(gestures, legs):
    stream = with_legs_of(legs, acted(PAUSE, ("wave", 2), PAUSE, ("clap", 2), PAUSE))
    assert starts(gestures, stream) == ["wave", "clap"]
    assert starts(taught(waving="wave", clapping="clap", standing="stand")[0], stream).count("waving") == 1


def test_a_lasting_activity_is_one_start_even_with_a_gesture_in_it():
    model, teacher = taught("wave", sitting="sit")
    seated = with_legs_of("sit", acted(("sit", 10), ("wave", 2), ("sit", 10)))
    assert starts(model, seated) == ["sitting", "wave"]
    assert [(each["kind"], each["parts"]) for each in teacher.clusters() if each["name"] == "wave"] == [
        ("gesture", ["the right arm"])
    ]


def test_a_lasting_name_does_not_go_to_look_alikes():
    model, _ = taught(drinking="drink")
    assert starts(model, acted(PAUSE, ("wave", 4), ("point", 4), ("clap", 4), ("reach", 4), ("drink", 4))) == [
        "drinking"
    ]


def test_one_demonstration_with_idle_time_and_repetitions_is_enough():
    teacher = Teacher(model := Model())
    reply = teacher.teach("wave", acted(("stand", 3), *[("wave", 1.5), ("stand", 2)] * 3, seed=1))
    assert (reply["kind"], reply["warnings"]) == ("gesture", [])
    assert [first for first, _ in reply["kept"]] == pytest.approx([3, 6.5, 10], abs=0.4)
    assert "right hand" in reply["description"]
    assert starts(model, acted(PAUSE, ("wave", 2), PAUSE, ("drink", 2), PAUSE)) == ["wave"]


@pytest.mark.parametrize(
    ("name", "take", "warnings", "conflicts"),
    [
        ("wave", shown("wave", 5), [], []),
        ("point", shown("wave", 5), ["disagrees", "resembles"], ["wave"]),
        ("waving", shown("wave", 5), ["resembles"], ["wave"]),
        ("bow", clip("stand"), ["no movement"], []),
        ("wave", clip("stand"), ["no movement", "disagrees"], []),
    ],
)
def test_a_bad_take_is_warned_of_at_once(name, take, warnings, conflicts):
    reply = taught("wave", "point")[1].teach(name, take)
    assert [part in said for part, said in zip(warnings, reply["warnings"], strict=True)] == [True] * len(warnings)
    assert reply["conflicts"] == conflicts


@pytest.mark.parametrize("kind", ["gesture", "lasting"])
def test_each_setting_of_a_name_takes_effect(kind):
    model, teacher = taught("wave")
    teacher.configure("wave", kind=kind)
    stream = acted(PAUSE, ("wave", 1.8), ("stand", 3), ("wave", 6), ("stand", 3))
    assert len(starts(model, stream)) == len(starts(model, Clip(stream.times, mirrored(stream.joints)))) == 2
    assert teacher.clusters()[0]["kind"] == kind
    for setting, count in ({"hold": 2.5}, 1), ({"cooldown": 20}, 1), ({"sensitivity": 0.25}, 0):
        teacher.configure("wave", **setting)
        assert len(starts(model, stream)) == count, setting
        teacher.undo()
    teacher.configure("wave", other_hand=False)
    assert (len(starts(model, stream)), starts(model, Clip(stream.times, mirrored(stream.joints)))) == (2, [])


@pytest.mark.parametrize("kind", ["gesture", "lasting"])
@pytest.mark.parametrize("correct", [lambda t: t.wrong(), lambda t: t.nothing(shown("drink", 4, 3))])
def test_a_correction_stops_the_like_from_firing(kind, correct):
    model, teacher = taught("wave")
    teacher.configure("wave", kind=kind, sensitivity=3)
    assert starts(model, shown("drink", 5, 3), frozen=True) == ["wave"]
    correct(teacher)
    assert (starts(model, shown("drink", 6, 3), frozen=True), starts(model, shown("wave", 6), frozen=True)) == (
        [],
        ["wave"],
    )


def test_look_alikes_among_what_was_watched_lower_a_threshold_and_the_real_thing_does_not():
    def features(shown):
        return learning.demonstration_of(Featurizer(), shown)

    material = [learning.Material([features(shown("wave", seed)) for seed in range(3)])]
    known, standing = learning.learn(material), features(clip("stand")).features
    wave, drink = shown("wave", 7), shown("drink", 7)
    blends = [
        features(wave._replace(joints=wave.joints + share * (drink.joints - wave.joints)))
        for share in np.arange(0, 1, 0.02)
    ]
    marginal = next(each.features for each in blends if learning.distances_to(known, each)[0] > 0.9)
    thresholds = [
        learning.learn(material, [watched]).names["threshold"][0]
        for watched in ([standing, standing, blends[0].features], [marginal] * 3, [standing, standing, marginal])
    ]
    assert thresholds[:2] == [1, 1]
    assert thresholds[2] < 0.98


def test_a_gesture_starts_nothing_after_a_restart_until_it_has_been_learned(tmp_path):
    with Model(tmp_path / "model", write=True) as model:
        Teacher(model).teach("wave", shown("wave"))
        model.save()
        restarted = Model(tmp_path / "model")  # as after a crash, before a classifier was stored
    state_of(restarted).classifier.delegate()
    assert not starts(restarted, acted(("stand", 6)))
