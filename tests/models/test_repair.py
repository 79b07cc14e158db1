"""Swapped sides, guessed limbs and an unknown vertical. The files in field/ are synthetic."""

import csv
from pathlib import Path

import numpy as np
import pytest

from posewords.device import JOINTS, Body, Frame, InputError, Pose, open_source, synthesize
from posewords.device.skeleton import OTHER_SIDE
from posewords.models import Clip, Model, Recognizer, Teacher, clips_of

FIELD = Path(__file__).with_name("field")
LEGS, LEFT_ARM, HIPS = [10, 11, 13, 14], [4, 5], [9, 12]


def acted(*script, **options):
    frames = synthesize(script, **options)
    return np.array([frame.time for frame in frames]), np.array([frame.bodies[0].joints for frame in frames])


def framed(times, joints, confidence=None, sensor="s", body=1, **fields):
    rows = [None] * len(times) if confidence is None else np.broadcast_to(confidence, joints.shape[:2])
    return [Frame(sensor, t, [Body(body, j, c)], **fields) for t, j, c in zip(times, joints, rows, strict=True)]


def mended(times, joints, confidence=None, **options):
    [clip] = clips_of(framed(times, joints, confidence), **options).values()
    return clip.joints


def swapped(joints, when):
    return np.where(when[:, None, None], joints[:, OTHER_SIDE], joints)


def turned(joints, degrees, axes, about=(0, 0, 0)):
    """In the plane of two axes. Each frame may have its own angle."""
    (a, b), angle, out = axes, np.radians(np.reshape(degrees, (-1, 1))), joints - np.float32(about)
    u, v = out[..., a].copy(), out[..., b].copy()
    out[..., a], out[..., b] = u * np.cos(angle) + v * np.sin(angle), v * np.cos(angle) - u * np.sin(angle)
    return out + np.float32(about)


def tilted(joints, degrees):
    return turned(joints, degrees, (1, 2))


def drifting(times, joints, which, seed=0):
    random, shape, out = np.random.default_rng(seed), (3, 1, len(which), 3), joints.copy()
    phases = random.uniform(0.05, 0.4, shape) * times[:, None, None] + random.random(shape)
    out[:, which] += 0.16 * np.sin(2 * np.pi * phases).sum(axis=0)
    return out


def rated(which, value):
    return np.where(np.isin(range(len(JOINTS)), which), value, 1.0)


def slants(joints):
    """Degrees by which each trunk leans towards the sensor."""
    _, y, z = (joints[:, [3, 6]].mean(axis=1) - joints[:, HIPS].mean(axis=1)).T
    return np.degrees(np.arctan2(-z, y))


def topics(events, topic):
    return [event for event in events if event.topic == topic]


def started(events):
    return [event for event in topics(events, "episode") if event.state == "started"]


@pytest.mark.parametrize("name", ["flip_3s", "guessed_legs"])
def test_someone_who_waves_throughout_has_one_episode(name):
    events = list(Recognizer().run(open_source(FIELD / f"{name}.csv")))
    assert len(topics(events, "novel")) == len(started(events)) == 1


def test_someone_seated_does_what_someone_standing_taught_with_the_upper_body():
    [lesson], model = clips_of(open_source(FIELD / "seated_lesson.csv")).values(), Model()
    rows = list(csv.DictReader((FIELD / "seated_labels.csv").read_text().splitlines()))
    spans = [(lesson.times >= float(row["start"])) & (lesson.times <= float(row["end"])) for row in rows]
    clips = [Clip(lesson.times[span], lesson.joints[span]) for span in spans]
    Teacher(model).teach_all(zip([row["activity"] for row in rows], clips, strict=True))
    episodes = started(Recognizer(model).run(open_source(FIELD / "seated.csv")))
    assert [episode.name for episode in episodes] == ["wave", "drink", "clap"]


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("facing", [0, 0.6, np.pi])
@pytest.mark.parametrize("act", ["stand", "wave", "sit", "lie", "walk"])
def test_sides_that_are_swapped_for_seconds_are_put_back(act, facing, fps):
    times, joints = acted((act, 12), facing=facing, fps=fps)
    assert np.array_equal(mended(times, swapped(joints, (times > 5) & (times < 8))), joints)


def test_sides_are_put_back_in_a_picture():
    times, joints = acted(("wave", 8))
    picture = joints * np.float32([300, 300, 0])
    assert np.array_equal(mended(times, swapped(picture, (times > 3) & (times < 6))), mended(times, picture))


def test_a_swap_through_which_the_tracker_smooths_is_put_back():
    times, joints = acted(("wave", 8))
    share = np.interp(times, [3, 3.15, 6, 6.15], [0, 1, 1, 0])[:, None, None]
    whole = share.ravel() % 1 == 0
    assert np.allclose(
        mended(times, joints + share * (joints[:, OTHER_SIDE] - joints))[whole], joints[whole], atol=1e-5
    )


def test_knees_tell_that_a_stream_began_swapped():
    times, joints = acted(("sit", 4))
    assert np.array_equal(mended(times, joints[:, OTHER_SIDE])[times > 0.4], joints[times > 0.4])


@pytest.mark.parametrize(("seconds", "right_from"), [(3, 5), (20, 27)])
def test_a_wrong_decision_does_not_last(seconds, right_from):
    times, joints = acted(("wave", 30), fps=10)
    assert np.array_equal(
        mended(times, swapped(joints, times < seconds))[times > right_from], joints[times > right_from]
    )


@pytest.mark.parametrize("fps", [3, 10, 30])
@pytest.mark.parametrize("depth", [0, 1])
def test_someone_who_turns_round_is_left_alone(fps, depth):
    times, joints = acted(("stand", 6), fps=fps)
    joints = turned(joints, np.interp(times, [2, 2.6], [0, 180]), (0, 2), (0, 0, 3)) * np.float32([1, 1, depth])
    out = mended(times, joints)
    assert np.array_equal(out[:, 3, 0] < out[:, 6, 0], joints[:, 3, 0] < joints[:, 6, 0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("confidence", "within"), [(0.02, 0), (0.5, 3), (None, 4)])
@pytest.mark.parametrize("which", [LEGS, LEFT_ARM])
def test_limbs_that_wander_are_blanked_for_good(which, confidence, within, seed):
    times, joints = acted(("wave", 15), fps=15)
    out = mended(times, drifting(times, joints, which, seed), confidence and rated(which, confidence))
    assert np.isnan(out[times >= within][:, which]).all()
    assert np.array_equal(np.delete(out, which, axis=1), np.delete(joints, which, axis=1))


def test_a_steady_guess_at_an_arm_is_kept_and_a_moment_of_doubt_blanks_nothing():
    times, joints = acted(("wave", 6))
    confidence = np.where(times[:, None] > 1, rated(LEFT_ARM, 0), 1)
    confidence[(times % 1 > 0.8)[:, None] & (rated(LEGS, 0) == 0)] = 0
    assert np.array_equal(mended(times, joints, confidence), joints)


def test_a_limb_returns_when_the_tracker_sees_it_again():
    times, joints = acted(("stand", 8))
    hidden = ((times > 2) & (times < 5))[:, None]
    given = np.where(hidden[..., None], drifting(times, joints, LEGS), joints)
    blank = np.isnan(mended(times, given, np.where(hidden, rated(LEGS, 0.1), 1))[:, LEGS, 0]).all(axis=1)
    assert times[1:][np.diff(blank)] == pytest.approx([2.4, 5.4], abs=0.1)


def test_a_view_of_the_upper_body_keeps_its_shoulders():
    times, joints = acted(("wave", 5))
    out = mended(times, drifting(times, joints, HIPS + LEGS), rated(HIPS + LEGS, 0.02))
    assert np.isnan(out[:, HIPS + LEGS]).all()
    assert np.array_equal(out[:, :9], joints[:, :9])


def test_label_takes_confidence_as_update_does():
    times, joints = acted(("stand", 3), ("wave", 3))
    joints, confidence = tilted(drifting(times, joints, LEFT_ARM), 30), np.tile(rated(LEFT_ARM, 0), (len(times), 1))
    live = topics(Recognizer().run(framed(times, swapped(joints, times > 4), confidence)), "activity")
    said = Recognizer().label(times, swapped(joints, times > 4), confidence)
    assert said.novelty.tolist() == [event.novelty for event in live]
    with pytest.raises(InputError, match="confidence: expected shape"):
        Recognizer().label(times, joints, confidence[1:])


@pytest.mark.parametrize("degrees", [18, 30, 50])
@pytest.mark.parametrize("act", ["stand", "walk"])
def test_a_clip_is_levelled_from_its_start(act, degrees):
    times, joints = acted(("sit", 2), (act, 5), ("lie", 4))
    assert abs(slants(mended(times, tilted(joints, degrees))) - slants(joints)).max() < 5


def test_a_small_tilt_and_a_stated_one_are_left_alone():
    times, joints = acted(("stand", 4))
    assert np.array_equal(mended(times, tilted(joints, 8)), tilted(joints, 8))
    joints = tilted(joints, 30)
    assert np.array_equal(mended(times, joints, tilt=0), joints)
    assert np.array_equal(clips_of(framed(times, joints, up=(0, 1, 0)))["s", 1].joints, joints)


@pytest.mark.parametrize("tilt", [0, 30])
@pytest.mark.parametrize("lean", [-70, -30, 25, 45, 85])
def test_someone_who_leans_for_long_is_not_stood_up(lean, tilt):
    times, joints = acted(("stand", 40), fps=10)
    joints = turned(joints, np.interp(times, [3, 5], [0, lean]), (1, 2), (0, -0.92, 3))
    assert slants(mended(times, tilted(joints, tilt)))[-20:].mean() == pytest.approx(lean, abs=5)


@pytest.mark.parametrize("lean", [-90, -50, -28, 90])
def test_nor_is_someone_who_lies_or_reclines_from_the_start(lean):
    times, joints = acted(("stand", 10), fps=10)
    joints = turned(joints, lean, (1, 2), (0, -0.92, 3))
    assert np.array_equal(mended(times, joints), joints)


@pytest.mark.parametrize("fall", ["fall", "trip", "topple"])
def test_a_fall_before_a_tilted_sensor_is_one_fall(fall):
    times, joints = acted(("sit", 2), ("stand", 3), (fall, 15), fps=15)
    events = Recognizer().run(framed(times, tilted(joints, 35)))
    [alarm] = [event for event in topics(events, "anomaly") if (event.state, event.kind) == ("started", "fall")]
    assert 5 < alarm.time < 6.5


def test_a_sensor_that_is_turned_is_followed():
    times, joints = acted(("stand", 10))
    out = mended(times, tilted(joints, np.interp(times, [4, 4.5], [30, 0])))
    assert abs(slants(out)[((times > 1.5) & (times < 4)) | (times > 6.5)]).max() < 5


def test_a_walk_overrules_someone_who_leaned_at_first():
    times, joints = acted(("stand", 6), ("walk", 5))
    joints = turned(joints, np.interp(times, [4, 5], [28, 0]), (1, 2), (0, -0.92, 3))
    assert np.allclose(mended(times, joints), joints, atol=1e-5)


def test_finding_the_tilt_does_not_move_someone_else():
    times, sitter = acted(("sit", 8), at=(1, 4))
    _, walker = acted(("stand", 8))
    frames = framed(times, tilted(sitter, 30))
    for frame, joints in zip(frames[120:], tilted(walker, 30), strict=False):
        frame.bodies = [*frame.bodies, Body(2, joints)]
    recognizer = Recognizer()
    assert not topics([event for frame in frames for event in recognizer.update(frame)], "anomaly")
    _, seen = next(track for track in recognizer.bookkeeper.tracks() if track.body == 1).skeletons(0, 8)
    assert slants(seen)[[0, -1]] == pytest.approx([27, -3], abs=5)
    assert abs(np.diff(seen[:, [3, 6]].mean(axis=1), axis=0)).max() < 0.03


def test_each_sensor_keeps_its_vertical_while_people_come_and_go():
    (times, standing), (_, sitting), recognizer = acted(("stand", 1)), acted(("sit", 1)), Recognizer()
    for start, body, joints in ((0, 1, standing), (60, 2, sitting)):
        high = framed(times + start, tilted(joints, 30), sensor="high", body=body, pose=Pose(0, 0, 0))
        for pair in zip(high, framed(times + start, joints, sensor="low", body=body), strict=True):
            for frame in pair:
                recognizer.update(frame)
        found = [slants(track.latest_joints(0))[0] for track in recognizer.bookkeeper.tracks()]
        assert found == pytest.approx([slants(joints)[-1]] * 2, abs=3)
        recognizer.lose("high")
