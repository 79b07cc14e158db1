import numpy as np
import pytest
from acting import LEGS, arrays, frames_of, turned
from hypothesis import given
from hypothesis import strategies as st

from posewords.device import Body, Frame, InputError, Pose, synthesize
from posewords.device.skeleton import mirrored
from posewords.models import Recognizer
from posewords.models.postures.featurizer import Featurizer, view_of, words
from posewords.models.postures.vocabulary import VOCABULARY

SCRIPT = [("wave", 2), ("squat", 3), ("walk", 3), ("drink", 2), ("sit", 2)]
TIMES, JOINTS = arrays(synthesize(SCRIPT, noise=0))
PLAIN = Featurizer()(TIMES, JOINTS)


def relevance(postures, feature):
    return VOCABULARY.relevances(postures.cumulative_relevances)[:, VOCABULARY.features.index(feature)]


def live_relevances(frames, **options):
    recognizer = Recognizer(**options)
    recognizer.postures = True
    return [event.relevances for event in recognizer.run(frames) if event.topic == "posture"]


@given(st.integers(0, 2**32 - 1), st.integers(3, 127))
def test_each_group_sums_to_one_or_is_wholly_unseen(seed, granularity):
    rng = np.random.default_rng(seed)
    joints = JOINTS[:8] + rng.normal(0, 0.2, (8, 15, 3))
    joints[rng.random((8, 15)) < 0.05] = rng.choice([np.nan, np.inf, 1e30])
    relevances = VOCABULARY.relevances(Featurizer(granularity)(TIMES[:8], joints).cumulative_relevances)
    for index in range(len(VOCABULARY.groups)):
        own = relevances[:, VOCABULARY.group_of_feature == index]
        assert (np.isnan(own).all(axis=1) | np.isclose(own.sum(axis=1), 1, atol=1e-5)).all()


def test_shares_and_relevances_convert_both_ways():
    assert VOCABULARY.cumulative(VOCABULARY.relevances(PLAIN.cumulative_relevances)) == pytest.approx(
        PLAIN.cumulative_relevances, abs=1e-5
    )


def test_coarse_cells_make_features_ambiguous():
    def crispness(granularity):
        return abs(Featurizer(granularity)(TIMES, JOINTS).cumulative_relevances - 0.5).mean()

    assert crispness(3) < crispness(9) < crispness(21)


@given(st.floats(-180, 180), st.floats(0.5, 1.3), st.tuples(*[st.floats(-20, 20)] * 3))
def test_place_facing_and_size_do_not_matter(degrees, size, place):
    moved = Featurizer()(TIMES, turned(JOINTS, 1, degrees) * size + place)
    assert (moved.cells == PLAIN.cells).mean() > 0.999
    assert abs(moved.cumulative_relevances - PLAIN.cumulative_relevances).mean() < 1e-3


@pytest.mark.parametrize("step", [2, 3])
def test_frame_rate_hardly_matters(step):
    slower = Featurizer()(TIMES[::step], JOINTS[::step])
    assert abs(slower.cumulative_relevances - PLAIN.cumulative_relevances[::step]).mean() < 0.005


def test_a_mirror_swaps_left_and_right():
    waving = (TIMES > 0.7) & (TIMES < 2)
    reflected = Featurizer()(TIMES, mirrored(JOINTS))
    assert relevance(PLAIN, "left hand down")[waving].min() > 0.5
    assert relevance(PLAIN, "right hand down")[waving].max() == 0
    assert relevance(reflected, "left hand down")[waving].max() == 0


def test_hidden_legs_are_unseen_and_leave_the_arms_alone():
    joints = JOINTS.copy()
    joints[:, LEGS] = np.nan
    hidden = Featurizer()(TIMES, joints)
    part = VOCABULARY.per_cut(group.measure.part for group in VOCABULARY.groups)
    assert np.isnan(hidden.cumulative_relevances[:, part == "legs"]).all()
    assert (hidden.cumulative_relevances[:, part == "arms"] == PLAIN.cumulative_relevances[:, part == "arms"]).all()
    assert words(hidden.cells[0]) == words(PLAIN.cells[0]) | {"body": None, "left_leg": None, "right_leg": None}


def test_tilt_or_up_levels_a_sensor_that_looks_down():
    seen = turned(JOINTS, 0, -25)
    assert seen[0, 0, 1] > JOINTS[0, 0, 1]  # looking down, it sees people higher in its picture
    up = tuple(turned(np.array([0.0, 1, 0]), 0, -25))
    assert abs(Featurizer()(TIMES, seen).cumulative_relevances - PLAIN.cumulative_relevances).mean() > 0.02
    for view in (view_of(tilt=25), view_of(up=up)):
        assert abs(Featurizer()(TIMES, seen, view).cumulative_relevances - PLAIN.cumulative_relevances).mean() < 1e-3


def test_a_robots_own_driving_is_taken_out_by_its_pose_or_ignored():
    times, joints = arrays(synthesize([("stand", 3)], noise=0))
    poses = [Pose(x=0.7 * t, y=0.2 * t, yaw=0.4 * t) for t in times]
    seen = [turned(j - [p.y, 0, p.x], 1, -np.degrees(p.yaw)) for j, p in zip(joints, poses, strict=True)]
    posed = [Frame("robot", t, [Body(1, j)], pose=p) for t, j, p in zip(times, seen, poses, strict=True)]
    assert live_relevances(frames_of(times, seen))[-1]["staying in place"] == 0
    assert live_relevances(posed)[-1] == pytest.approx(live_relevances(frames_of(times, joints))[-1], abs=0.01)
    assert "walking" not in live_relevances(frames_of(times, seen), moving=True)[-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Featurizer(2), "granularity: expected 3 to 127, got 2"),
        (lambda: Featurizer()(TIMES, JOINTS[:, :14]), "joints"),
        (lambda: view_of(up=(0, 0, 0)), "up: expected a direction"),
        (lambda: view_of(pose=Pose(np.nan, 0, 0)), "pose: expected finite"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
