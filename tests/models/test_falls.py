import os
from pathlib import Path

import numpy as np
import pytest
from acting import about, arrays, frames_of

from posewords.device import Body, Frame, open_source, synthesize
from posewords.models import Model, Recognizer


def run(frames, model=None, **options):
    return list(Recognizer(model, **options).run(frames))


def fall_times(frames):
    return [event.time for event in about(run(frames), "unusual") if event.kind == "fall"]


def learned(*activities):
    model = Model()
    run(synthesize([(activity, 8) for activity in activities], seed=9), model)
    return model


@pytest.mark.parametrize("frozen", [False, True])
def test_every_fall_is_unusual_and_spawns_nothing(frozen):
    script = [("stand", 6), ("fall", 1.2), ("stand", 6)] * 3
    events = run(synthesize(script, seed=3), learned("stand"), frozen=frozen)
    falls = [event.time for event in about(events, "unusual") if event.kind == "fall"]
    assert falls == pytest.approx([6.68, 19.88, 33.08], abs=0.1)  # before the body reaches the floor, at 0.8 s
    assert not about(events, "novel")


@pytest.mark.parametrize("then", ["nobody", "no joints", "end"])
def test_a_fall_during_which_tracking_is_lost_is_unusual(then):
    frames = [frame for frame in synthesize([("stand", 3), ("fall", 1)]) if frame.time < 3.51]
    bodies = [] if then == "nobody" else [Body(1, np.full((15, 3), np.nan))]
    frames += [] if then == "end" else [Frame(frames[0].sensor, 3.5 + i / 30, bodies) for i in range(1, 90)]
    [fall] = about(run(frames), "unusual")
    assert fall.kind == "fall"
    assert fall.time < 4


def test_sitting_squatting_and_lying_down_are_not_falls():
    script = [(activity, 4) for activity in ("stand", "sit", "stand", "squat", "stand", "lie")]
    assert not fall_times(synthesize(script))


@pytest.mark.parametrize("how", ["fall", "trip", "topple"])
@pytest.mark.parametrize("before", ["stand", "walk", "sit"])
@pytest.mark.parametrize(("slowed", "fps"), [(0.75, 10), (1, 15), (2, 10), (2, 30)])
def test_a_fall_in_any_direction_is_reported_once_as_it_reaches_the_floor(how, before, slowed, fps):
    frames = synthesize([(before, 2), (how, 4)], fps=fps * slowed, facing=1)
    times = fall_times(Frame(frame.sensor, frame.time * slowed, frame.bodies) for frame in frames)
    assert times == pytest.approx([2.8 * slowed], abs=0.4)


def test_quick_squats_of_a_real_person_are_not_falls():
    path = Path(os.environ.get("POSEWORDS_DATA", "")) / "samples" / "azure" / "bodyweight_squat_side_view.csv"
    if not path.is_file():
        pytest.skip("POSEWORDS_DATA does not hold the real samples")
    assert not fall_times(open_source(path, fps=30))


@pytest.mark.parametrize("how", ["fall", "trip", "topple"])
def test_a_fall_during_a_gap_in_tracking_is_reported_when_the_person_is_seen_again(how):
    frames = synthesize([("stand", 3), (how, 4)])
    seen = [Frame(each.sensor, each.time, [] if 3.1 < each.time < 4.0 else each.bodies) for each in frames]
    assert fall_times(seen) == pytest.approx([4.0], abs=0.3)


def test_a_gap_in_tracking_while_someone_sits_down_or_squats_is_no_fall():
    frames = synthesize([("stand", 3), ("sit", 3), ("stand", 3), ("squat", 3)])
    assert not fall_times(Frame(each.sensor, each.time, [] if each.time % 3 < 1.2 else each.bodies) for each in frames)


def upper_body(script, torso):
    times, joints = arrays(synthesize(script))
    joints[:, 9:] = np.nan
    joints[:, 2] += 0 if torso else np.nan
    return frames_of(times, joints)


@pytest.mark.parametrize("torso", [True, False])
@pytest.mark.parametrize("how", ["fall", "trip", "topple"])
def test_a_fall_of_which_only_the_upper_body_is_seen_is_reported(how, torso):
    assert fall_times(upper_body([("stand", 3), (how, 3)], torso)) == pytest.approx([3.7], abs=0.2)


def test_the_upper_body_of_someone_who_sits_squats_and_lies_down_does_not_fall():
    assert not fall_times(upper_body([(each, 4) for each in ("stand", "sit", "stand", "squat", "stand", "lie")], True))


def test_someone_who_drops_out_of_a_view_of_the_upper_body_has_fallen():
    frames = upper_body([("stand", 3), ("fall", 3)], True)
    seen = [Frame(each.sensor, each.time, each.bodies * int(each.bodies[0].joints[0, 1] > -0.3)) for each in frames]
    assert fall_times(seen) == pytest.approx([3.8], abs=0.2)


def test_a_slow_collapse_to_the_floor_is_a_fall():
    frames = synthesize([("stand", 1), ("fall", 2)], fps=90)
    assert fall_times(Frame(each.sensor, each.time * 3, each.bodies) for each in frames) == pytest.approx(
        [5.3], abs=0.4
    )


def test_walking_quickly_down_stairs_is_no_fall():
    times, joints = arrays(synthesize([("walk", 6)]))
    joints[..., 1] -= 0.8 * times[:, None]
    assert not fall_times(frames_of(times, joints))
