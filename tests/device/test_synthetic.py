import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posewords.device import JOINTS, InputError, open_source, synthesize
from posewords.device.synthetic import ACTIVITIES, FLOOR, demo_recording

HEAD, TORSO, LEFT_WRIST, RIGHT_WRIST = map(JOINTS.index, ("head", "torso", "left_wrist", "right_wrist"))
BONES = np.array([(0, 1), (1, 2), (3, 6), (3, 4), (4, 5), (6, 7), (7, 8), (9, 10), (10, 11), (12, 13), (13, 14)])
SCRIPTS = st.lists(st.tuples(st.sampled_from(list(ACTIVITIES)), st.floats(0.1, 2)), min_size=1, max_size=5)


def joints(script, **options):
    return np.array([frame.bodies[0].joints for frame in synthesize(script, **{"noise": 0} | options)])


@given(SCRIPTS, st.integers(0, 99), st.floats(-4, 4))
def test_bones_keep_their_length_and_the_body_rests_on_the_floor(script, seed, facing):
    figure = joints(script, seed=seed, facing=facing)
    lengths = np.linalg.norm(figure[:, BONES[:, 0]] - figure[:, BONES[:, 1]], axis=2)
    assert np.ptp(lengths, axis=0).max() < 1e-4
    np.testing.assert_allclose(figure[..., 1].min(axis=1), FLOOR + 0.08, atol=0.01)


def test_the_seed_decides_the_motion_and_the_frame_rate_does_not():
    script = [("stand", 1), ("wave", 2)]
    np.testing.assert_array_equal(joints(script, noise=0.01), joints(script, noise=0.01))
    np.testing.assert_allclose(joints(script, fps=60)[::4], joints(script, fps=15), atol=1e-5)
    assert np.abs(joints(script) - joints(script, seed=1)).max() > 0.02


@pytest.mark.parametrize("activity", ["wave", "drink", "point"])
def test_one_handed_activities_use_the_right_hand(activity):
    figure = joints([(activity, 2)])
    assert (figure[:, RIGHT_WRIST, 1] > figure[:, LEFT_WRIST, 1] + 0.4).all()
    assert (figure[:, RIGHT_WRIST, 0] > figure[:, LEFT_WRIST, 0]).all()
    assert (figure[:, RIGHT_WRIST, 2] < figure[:, TORSO, 2]).all()


@pytest.mark.parametrize("facing", [0, 1, 4])
def test_a_walker_travels_the_way_that_they_face(facing):
    figure = joints([("walk", 4)], facing=facing)
    forward = np.cross([0, 1, 0], figure[:, JOINTS.index("right_hip")] - figure[:, JOINTS.index("left_hip")]) / 0.2
    speed = (np.diff(figure[:, TORSO], axis=0) * 30 * forward[1:]).sum(axis=1)
    np.testing.assert_allclose(speed, 1, atol=0.1)


def test_a_fall_reaches_the_floor_within_a_second_and_lying_down_does_not():
    fall, lie = (joints([("stand", 1), (how, 4)])[:, HEAD, 1] - FLOOR for how in ("fall", "lie"))
    assert fall[30] > 1.6
    assert fall[54:].max() < 0.2
    assert lie[54] > 1
    assert lie[-1] < 0.2


def test_the_demo_is_a_minute_of_two_people():
    frames = demo_recording()
    assert [frame.time for frame in frames] == [index / 30 for index in range(1800)]
    assert {tuple(body.id for body in frame.bodies) for frame in frames} == {(1, 2)}


def test_an_unknown_activity_lists_the_known_ones():
    with pytest.raises(InputError, match=r"expected one of stand, .* got 'juggle'"):
        synthesize([("juggle", 1)])


def test_the_committed_recordings_are_what_their_script_makes():
    folder = Path(__file__).parents[2] / "replay_data"
    recordings = runpy.run_path(str(folder / "make.py"))["RECORDINGS"]
    assert set(recordings) == {path.name for path in folder.glob("*.csv")}
    for name, frames in recordings.items():
        read, made = ([[b.joints for b in f.bodies] for f in each] for each in (open_source(folder / name), frames))
        np.testing.assert_allclose(read, made, atol=1e-4)
