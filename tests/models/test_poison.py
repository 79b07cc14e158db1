"""Whatever a sensor does for a while, what is stored and published stays sound, and recognition is as before."""

import math
import shutil
from dataclasses import astuple, replace

import numpy as np
import pytest
from acting import about, arrays, stored, usual
from hypothesis import example, given, settings
from hypothesis import strategies as st

from posewords.device import Body, Frame, InputError, Pose, synthesize
from posewords.models import Clip, Model, Recognizer, Teacher, clips_of
from posewords.models.model import state_of
from posewords.stream import protocol

ROUTINE = [("stand", 4), ("wave", 4), ("sit", 4), ("clap", 4)]
DURING, AFTER = synthesize(ROUTINE, seed=1), synthesize(ROUTINE, seed=2)
ABSURD = [math.nan, math.inf, -math.inf, 0.0, 5e-324, 1e-30, 9e3, -9e4, 1e7, 9.9e14, 3e38, -1e308]


def body_with(frame, joints):
    with np.errstate(over="ignore"):
        return replace(frame, bodies=[Body(1, joints)])


def spoiled(joints, value, rng):
    return np.where(rng.random(joints.shape) < 0.1, value, joints.astype(float))


def someone_else(frame, rng):
    return body_with(frame, AFTER[rng.integers(len(AFTER))].bodies[0].joints + np.array([1.5, 0, 0]))


# Each makes the nth frame of a bad spell from a sound one `f`, its joints `j`, an absurd `value` and a generator.
MISHAPS = {
    "the clock stops": lambda f, j, n, value, rng: replace(f, time=f.time - n / 30),
    "the clock runs backwards": lambda f, j, n, value, rng: replace(f, time=f.time - 2 * n / 30),
    "the clock races back": lambda f, j, n, value, rng: replace(f, time=f.time - 1.4 * n),
    "the clock races on": lambda f, j, n, value, rng: replace(f, time=f.time + 1.4 * n),
    "the clock crawls": lambda f, j, n, value, rng: replace(f, time=n * 5e-324),
    "the clock jitters": lambda f, j, n, value, rng: replace(f, time=f.time + rng.normal(0, 0.5)),
    "the clock jumps": lambda f, j, n, value, rng: replace(f, time=f.time + value),
    "the clock flickers": lambda f, j, n, value, rng: replace(f, time=value if n % 2 else f.time),
    "an id passes on": lambda f, j, n, value, rng: someone_else(f, rng) if n // 10 % 2 else f,
    "an id is doubled": lambda f, j, n, value, rng: replace(f, bodies=[*f.bodies, *someone_else(f, rng).bodies]),
    "ids keep changing": lambda f, j, n, value, rng: replace(f, bodies=[Body([1, "1", 2**63 - 1][n % 3], j)]),
    "some coordinates are absurd": lambda f, j, n, value, rng: body_with(f, spoiled(j, value, rng)),
    "all are": lambda f, j, n, value, rng: body_with(f, np.full((15, 3), value)),
    "the body is far": lambda f, j, n, value, rng: body_with(f, j.astype(float) + value),
    "the unit is wrong": lambda f, j, n, value, rng: body_with(f, j * rng.choice([1e-3, 1e2, 1e3])),
    "the body is flat": lambda f, j, n, value, rng: body_with(f, j * (np.arange(3) != n // 20 % 3)),
    "the body is a line": lambda f, j, n, value, rng: body_with(f, j * (np.arange(3) == n // 20 % 3)),
    "joints are noise": lambda f, j, n, value, rng: body_with(f, rng.normal(0, 0.5, (15, 3))),
    "up is absurd": lambda f, j, n, value, rng: replace(f, up=tuple(rng.choice([value, 0, 1], 3).tolist())),
    "up tumbles": lambda f, j, n, value, rng: replace(f, up=tuple(rng.normal(size=3).tolist())),
    "the pose is absurd": lambda f, j, n, value, rng: replace(f, pose=Pose(*rng.choice([value, 0], 4).tolist())),
    "the pose is far": lambda f, j, n, value, rng: replace(f, pose=Pose(value, value, 1.0)),
}
SPELLS = st.lists(
    st.tuples(st.sampled_from(list(MISHAPS)), st.integers(0, 400), st.integers(1, 80), st.sampled_from(ABSURD)),
    min_size=1,
    max_size=3,
)


def troubled(spells):
    rng, frames = np.random.default_rng(0), list(DURING)
    for mishap, start, length, value in spells:
        for n, frame in enumerate(DURING[start : start + length]):
            frames[start + n] = MISHAPS[mishap](frame, frame.bodies[0].joints, n, value, rng)
    return frames


def taken(recognizer, frames, wire=False):
    """The events. A frame may be refused, but only as bad input."""
    events = []
    for frame in frames:
        try:
            events += recognizer.update(protocol.decode_frame(protocol.encode_frame(frame)).frame() if wire else frame)
        except InputError:
            continue
    return events


def answers(events, start=0.0):
    return [usual(events, start + at + 2, start + at + 4) for at in (0, 4, 8, 12)]


def numbers(value):
    if isinstance(value, dict | tuple | list):
        return [n for item in (value.values() if isinstance(value, dict) else value) for n in numbers(item)]
    return [value] if isinstance(value, float) else []


def assert_shares(values):
    assert not ((values < -1e-3) | (values > 1.001)).any()  # NaN is unseen


def assert_sound(model):
    table = state_of(model).table
    assert_shares(table.overall)
    assert 0 < table.radius() < 20
    for entry in table.slots:
        descriptors, masses = table.rows(entry)
        assert_shares(descriptors)
        assert ((masses > 0) & (masses < 1000)).all()
    assert np.isfinite(
        numbers([*map(astuple, model.clusters()), *(each.row() for each in stored(model).values())])
    ).all()
    for id, summary in state_of(model).clips.summaries(stored(model)).items():
        times, joints, _ = model.clip(id)
        assert (np.diff(times) >= 0).all()
        assert not np.isinf(joints).any()
        assert not (abs(np.frombuffer(summary, "<f2")) > 2).any()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A model that has found four activities and was taught two of their names, and its answers for them."""
    path = tmp_path_factory.mktemp("poison") / "home.posewords"
    with Model(path, write=True) as model:
        _, wave, _, clap = known = answers(list(Recognizer(model).run(synthesize(ROUTINE * 2))), 16)
        Teacher(model).name(wave, "wave")
        Teacher(model).name(clap, "clap")
    assert len(set(known) - {None}) == 4
    return path, known


@settings(max_examples=settings().max_examples // 2)
@given(SPELLS, st.booleans())
def test_a_bad_spell_leaves_the_model_sound_and_its_answers_as_they_were(home, spells, wire):
    path = shutil.copy(home[0], home[0].with_stem("copy"))
    with Model(path, write=True) as model:
        recognizer = Recognizer(model)
        events = taken(recognizer, troubled(spells), wire) + recognizer.end(DURING[0].sensor)
    assert np.isfinite(numbers([tuple(protocol.event_fields(event).values()) for event in events])).all()
    assert all(0 <= event.novelty <= 100 for event in about(events, "activity"))
    with Model(path) as model:
        assert_sound(model)
        assert answers(list(Recognizer(model).run(AFTER))) == home[1]


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_body_is_recognized_again_as_soon_as_the_trouble_is_over(home, mishap):
    """The clock goes on from wherever it was left."""
    bad = troubled([(mishap, 0, 60, 1e7)])[:60]
    start = bad[-1].time + 1 / 30
    with Model(home[0]) as model:
        recognizer = Recognizer(model)
        taken(recognizer, bad)
        assert answers(taken(recognizer, [replace(f, time=start + f.time) for f in AFTER]), start) == home[1]
        assert_sound(model)


@settings(max_examples=settings().max_examples // 5)
@given(SPELLS)
@example([("some coordinates are absurd", 0, 1, math.inf)])
@example([("the clock races back", 100, 60, 0)])
def test_a_whole_troubled_recording_is_refused_or_gets_sound_answers(home, spells):
    frames = troubled(spells)
    with Model(home[0]) as model:
        calls = [
            lambda: Recognizer(model).label(*arrays(frames)).novelty,
            lambda: model.classify(Clip(*arrays(frames))).novelty,
            lambda: [model.classify(clip).novelty for clip in clips_of(frames).values()],
            lambda: Teacher(model).teach("odd", Clip(*arrays(frames))) and 0,
        ]
        for call in calls:
            try:
                novelty = np.array(call())
            except InputError:
                continue
            assert ((novelty >= 0) & (novelty <= 100)).all()
        assert_sound(model)


def test_a_whole_recording_whose_clock_ran_backwards_is_labelled_as_it_was_live(home):
    frames = troubled([("the clock runs backwards", 100, 80, 0), ("the clock jitters", 300, 60, 0)])
    live = about(Recognizer(Model(home[0])).run(frames), "activity")
    assert Recognizer(Model(home[0])).label(*arrays(frames)).novelty.tolist() == [event.novelty for event in live]


def test_a_clip_goes_on_after_its_clock_is_set_back():
    frames = [replace(DURING[0], time=time) for time in (100.0, 100.5, 100.4, 0.0, 0.5)]
    assert [clip.times.tolist() for clip in clips_of(frames).values()] == [[100.0, 100.5, 100.5, 103.5, 104.0]]


def test_a_pose_on_a_map_grid_keeps_episodes_fit_to_learn_from():
    frames = [replace(frame, pose=Pose(448_251.8, 5_411_932.7, 1.0, 35.0)) for frame in DURING]
    model = Model()
    Teacher(model).name(answers(list(Recognizer(model).run(frames)))[1], "wave")
    assert usual(list(Recognizer(model).run(AFTER)), 6, 8, "name") == "wave"
    [clip] = clips_of(frames[130:240]).values()
    assert model.classify(clip).name == "wave"


@pytest.mark.parametrize(("sensor", "id"), [("caf\udce9", 1), ("s", np.int64(7)), ("s", "\ud800"), ("s", 2**64 - 1)])
def test_no_name_or_id_keeps_the_model_from_being_saved(sensor, id, tmp_path):
    """A file's name, and so a sensor's, holds surrogates if it is not UTF-8."""
    with Model(tmp_path / "m", write=True) as model:
        list(Recognizer(model).run(Frame(sensor, f.time, [Body(id, f.bodies[0].joints)]) for f in DURING[:100]))
    with Model(tmp_path / "m") as model:
        assert [episode.body for episode in stored(model).values()] == [id]
