"""What an episode says of its body: where it is, how it faces, which arm is up, and where that points."""

import math
from dataclasses import replace

import numpy as np
import pytest
from acting import about, arrays, clip, frames_of, turned
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.device import Body, Pose, synthesize, together
from posewords.device.skeleton import mirrored
from posewords.models import Clip, Model, Ray, Recognizer, Teacher

RIGHT_SHOULDER, RIGHT_ELBOW, RIGHT_WRIST = 6, 7, 8


@pytest.fixture(scope="module")
def model():
    model = Model()
    names = ("stand", "wave", "point")
    Teacher(model).teach_all([(name, clip(name, 4, seed)) for name in names for seed in range(2)])
    return model


def acted(activity, seconds=4, **options):
    return Clip(*arrays(synthesize([("stand", 2), (activity, seconds), ("stand", 3)], seed=7, **options)))


def watched(model, frames, **options):
    return list(Recognizer(model, frozen=True, **options).run(frames))


def episodes(events, name):
    return [event for event in about(events, "episode") if event.name == name]


def pointings(events):
    return [event for event in about(events, "pointing") if event.name == "point"]


def degrees(one, other):
    return math.degrees(math.acos(min(np.dot(one, other) / np.linalg.norm(one) / np.linalg.norm(other), 1)))


def test_a_sensor_without_a_pose_looks_along_x_with_y_to_its_left(model):
    events = watched(model, frames_of(*acted("point", at=(1, 3))[:2]))
    (start, end), [pointing] = episodes(events, "point"), pointings(events)
    assert start.world_position == pytest.approx((3, 1, 0.2), abs=0.1)
    assert abs(start.facing) == pytest.approx(math.pi, abs=0.1)
    assert (pointing.id, pointing.side) == (start.id, "right")
    assert degrees(pointing.pointing.direction, (-1, 0.225, 0.05)) < 5
    assert (end.side, end.pointing, end.released) == ("right", pointing.pointing, True)


@settings(max_examples=12)
@given(st.floats(-1e7, 1e7), st.floats(-5000, 5000), st.floats(-3.1, 3.1), st.floats(-30, 30), st.booleans())
def test_up_tilt_and_pose_are_applied_in_the_convention_of_the_pose(model, x, y, yaw, tilt, by_up):
    times, joints, _ = acted("point", at=(1, 3), facing=0.5)
    level = watched(model, frames_of(times, joints))
    up = tuple(turned(np.array([0.0, 1, 0]), 0, -tilt)) if by_up else None
    frames = frames_of(times, turned(joints, 0, -tilt), up=up, pose=Pose(x, y, yaw, 1.0))
    placed = watched(model, frames, tilt=0 if by_up else tilt)
    turn = np.array([[math.cos(yaw), -math.sin(yaw), 0], [math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])
    before, after = episodes(level, "point")[0], episodes(placed, "point")[0]
    assert after.world_position == pytest.approx(turn @ before.world_position + (x, y, 1), abs=0.03)
    assert math.remainder(after.facing - (math.pi + 0.5 + yaw), math.tau) == pytest.approx(0, abs=0.1)
    before, after = pointings(level)[0].pointing, pointings(placed)[0].pointing
    assert after.origin == pytest.approx(turn @ before.origin + (x, y, 1), abs=0.03)
    assert degrees(after.direction, turn @ before.direction) < 2
    assert about(placed, "activity")[0].position == pytest.approx(turned(joints, 0, -tilt)[0, 2], abs=0.1)


@pytest.mark.parametrize(("side", "other"), [("left", "right"), ("right", "left")])
def test_a_named_start_says_which_hand_this_body_used(model, side, other):
    times, joints, _ = acted("wave")
    events = watched(model, frames_of(times, mirrored(joints) if side == "left" else joints))
    start = episodes(events, "wave")[0]
    assert (start.side, start.pointing) == (side, None)
    assert f"{side} hand" in start.description
    assert other not in start.description
    assert episodes(events, "stand")[0].side is None
    assert not about(events, "pointing")


def test_pointing_is_told_once_it_has_settled_and_again_only_if_it_settles_elsewhere(model):
    times, joints, _ = acted("point", 7)
    for index, angle in enumerate(np.interp(times, [4, 4.3, 6, 6.6], [0, 6, 6, 25])):
        arm = joints[index, [RIGHT_ELBOW, RIGHT_WRIST]] - joints[index, RIGHT_SHOULDER]
        joints[index, [RIGHT_ELBOW, RIGHT_WRIST]] = joints[index, RIGHT_SHOULDER] + turned(arm, 1, angle)
    first, second = pointings(watched(model, frames_of(times, joints)))
    assert 2.5 < first.time < 3.5
    assert 6.6 <= second.time < 7
    assert math.remainder(second.pointing.yaw - first.pointing.yaw, math.tau) == pytest.approx(0.44, abs=0.07)


def test_a_start_has_the_pointing_if_the_arm_has_settled_by_then_and_its_event_follows():
    recognizer = Recognizer(Model(), frozen=True)
    frames = frames_of(*clip("point", 6, 7)[:2])
    for frame in frames[:60]:
        recognizer.update(frame)
    Teacher(recognizer.model).teach_all([(name, clip(name, 4)) for name in ("stand", "point")])
    events = list(recognizer.run(frames[60:]))
    start, [pointing] = episodes(events, "point")[0], pointings(events)
    assert (start.time, start.side, start.pointing) == (pointing.time, "right", pointing.pointing)


def test_an_unnamed_episode_is_placed_but_gives_no_pointing():
    events = list(Recognizer().run(frames_of(*acted("point")[:2])))
    assert all(event.world_position and event.pointing is None for event in about(events, "episode"))
    assert not about(events, "pointing")


def test_a_ray_meets_only_the_levels_ahead_of_it():
    ray = Ray((1, 1, 1.2), (0, 0.8, -0.6))
    assert ray.at_height(0) == pytest.approx((1, 2.6, 0))
    assert ray.at_height(2) is Ray((0, 0, 1), (1, 0, 0)).at_height(0) is None


def test_a_hidden_arm_is_no_release(model):
    times, joints, _ = acted("wave", 8)
    joints[times > 5, RIGHT_ELBOW : RIGHT_WRIST + 1] = np.nan
    ends = [each for each in episodes(watched(model, frames_of(times, joints)), "wave") if each.state == "ended"]
    assert ends
    assert not any(end.released for end in ends)


def renumbered(frames, since, gap=0.0, shift=0.0):
    """From `since` on, after a gap, each body has another id."""
    for frame in frames:
        moved = [Body(f"new {body.id}", body.joints + np.array([shift, 0, 0])) for body in frame.bodies]
        yield frame if frame.time < since else replace(frame, bodies=moved if frame.time >= since + gap else [])


@pytest.mark.parametrize(("gap", "shift", "starts"), [(0, 0, 1), (0.5, 0.1, 1), (0, 1, 2), (2, 0, 2)])
def test_a_new_id_in_mid_gesture_starts_nothing_if_it_comes_soon_and_near(model, gap, shift, starts):
    frames = frames_of(*acted("wave", 8)[:2], pose=Pose(5, 5, 1))
    events = watched(model, renumbered(frames, 5, gap, shift))
    assert sum(each.state == "started" for each in episodes(events, "wave")) == starts
    assert [each.body for each in about(events, "body") if each.state == "appeared"] == [1, "new 1"][:starts]
    last = about(events, "activity")[-1]
    assert (last.body, last.tracked_as) == [(1, "new 1"), ("new 1", None)][starts - 1]
    assert next(each for each in episodes(events, "wave") if each.state == "ended").body == 1


def test_two_people_who_change_ids_at_once_keep_their_own_episodes(model):
    people = [synthesize([("stand", 1), (name, 5)], body=name, at=(x, 3)) for name, x in (("wave", 0), ("point", 0.7))]
    recognizer = Recognizer(model, frozen=True)
    for frame in renumbered(together(*people), 4):
        recognizer.update(frame)
    held = {each.body: each for each in recognizer.open_episodes() if each.name == each.body}
    assert held.keys() == {"wave", "point"}
    assert all(each.start < 3 for each in held.values())
    assert held["point"].pointing
