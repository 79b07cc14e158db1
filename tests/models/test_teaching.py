import copy
import itertools
import sqlite3

import numpy as np
import pytest
from acting import LEGS, about, arrays, clip, heard, stored, usual
from hypothesis import given, settings
from hypothesis import strategies as st

from posewords.device import InputError, synthesize, together
from posewords.device.skeleton import mirrored
from posewords.models import Clip, Model, Recognizer, Teacher, state
from posewords.models.model import state_of
from posewords.models.teaching.operations import OPERATIONS

ROUTINE = [("stand", 4), ("wave", 5), ("sit", 5), ("wave", 5), ("clap", 5), ("sit", 4)]


def flipped(shown):
    return Clip(shown.times, mirrored(shown.joints))


def seated(shown):
    joints, legs = shown.joints.copy(), clip("sit", len(shown.times) / 30 + 1).joints[-len(shown.times) :]
    joints[:, LEGS] = legs[:, LEGS] + (joints[:, [9]] - legs[:, [9]])
    return Clip(shown.times, joints)


def taught(**examples):
    model = Model()
    Teacher(model).teach_all((name, each) for name, clips in examples.items() for each in clips)
    return model


def watched(model=None):
    """A model that has found the activities of the routine, and the cluster of each."""
    model = model or Model()
    events = list(Recognizer(model).run(synthesize(ROUTINE)))
    return model, {name: usual(events, at, at + 2) for name, at in (("stand", 1.5), ("wave", 6.5), ("sit", 11.5))}


def knowledge(model):
    clusters = [(c.id, c.name, c.description, round(c.seconds, 2), c.episodes, c.examples) for c in model.clusters()]
    return clusters, {id: episode.marks for id, episode in stored(model).items()}


def test_one_example_each_is_enough_to_tell_activities_apart():
    names = ["wave", "clap", "drink", "squat", "sit"]
    model = taught(**{name: [clip(name)] for name in names})
    answers = [model.classify(clip(name, 4, seed=1)) for name in names]
    assert [answer.name for answer in answers] == names
    assert max(answer.novelty for answer in answers) < 1
    assert [heard(model, clip(name, seed=2)) for name in names] == names
    assert model.classify(clip("walk")).novelty > 1


def test_the_other_hand_counts_unless_the_sides_were_taught_apart():
    point = clip("point")
    model = taught(point=[point], clap=[clip("clap")])
    other_hand = flipped(clip("point", seed=1))
    assert model.classify(other_hand).name == heard(model, other_hand) == "point"
    Teacher(model).teach("point the other way", flipped(clip("point", seed=2)))
    assert model.classify(other_hand).name == heard(model, other_hand) == "point the other way"
    assert heard(model, clip("point", seed=1)) == "point"


def test_an_activity_of_the_arms_is_known_seated_once_the_legs_are_shown_not_to_matter():
    model, seated_wave = taught(wave=[clip("wave")], clap=[clip("clap")]), seated(clip("wave", seed=1))
    before = model.classify(seated_wave).novelty
    Teacher(model).teach("clap", seated(clip("clap", seed=2)))
    assert model.classify(seated_wave).novelty < min(1, before)
    assert heard(model, seated_wave) == "wave"


def test_discovery_goes_on_beside_a_taught_activity_which_stays_as_it_is():
    model = taught(waving=[clip("wave")])
    state_of(model).classifier.train()
    before = state_of(model).table.rows(1).descriptors
    events = list(Recognizer(model).run(synthesize(ROUTINE * 2, seed=1)))
    assert [e.name for e in about(events, "episode") if e.state == "started" and e.name] == ["waving"] * 4
    assert len(about(events, "novel")) >= 3
    assert usual(events, 21, 24, "name") is None
    np.testing.assert_array_equal(state_of(model).table.rows(1).descriptors, before)


def test_a_frozen_guess_starts_no_named_episode():
    events = list(Recognizer(taught(waving=[clip("wave")]), frozen=True).run(synthesize([("squat", 6)])))
    assert (usual(events, 1, 6, "name"), usual(events, 1, 6, "familiar")) == ("waving", False)
    assert not about(events, "episode")


def test_one_call_gives_the_taught_labels_of_frame_by_frame():
    frames, model = synthesize(ROUTINE, seed=1), taught(wave=[clip("wave")], sit=[clip("sit")])
    said = [e.cluster for e in about(list(Recognizer(model, frozen=True).run(frames)), "activity")]
    assert Recognizer(model, frozen=True).label(*arrays(frames)).cluster.tolist() == said
    assert set(said) == {1, 2}


def test_naming_a_cluster_restarts_its_open_episode_under_the_name():
    recognizer, frames = Recognizer(), iter(synthesize([("stand", 4), ("wave", 8)]))
    events = [event for frame in itertools.islice(frames, 240) for event in recognizer.update(frame)]
    teacher = Teacher(recognizer)
    reply = teacher.name(events[-1].cluster, "  Waving\tto  us ")
    assert [(e.topic, getattr(e, "reason", None)) for e in teacher.events] == [("episode", "taught"), ("cluster", None)]
    later = list(recognizer.run(frames))
    assert {(e.cluster, e.name) for e in about(later, "activity")} == {(reply["cluster"], "Waving to us")}
    assert [(e.state, e.name) for e in about(later, "episode")] == [
        ("started", "Waving to us"),
        ("ended", "Waving to us"),
    ]


def test_a_demonstration_wins_over_the_unnamed_cluster_of_the_same_thing():
    model, _ = watched()
    recognizer, frames = Recognizer(model), iter(synthesize([("wave", 6), ("sit", 5), ("wave", 6)], seed=5))
    Teacher(recognizer, frames).demonstrate("waving", 4)
    events = list(recognizer.run(frames))
    assert (usual(events, 8, 11, "name"), usual(events, 13, 17, "name")) == (None, "waving")


def test_a_demonstration_needs_one_person_who_stays():
    pair = together(synthesize([("wave", 9)], body=1), synthesize([("sit", 9)], body=2, at=(1.0, 3.0)))
    teacher = Teacher(Model(), pair)
    with pytest.raises(InputError, match="2 people are in view"):
        teacher.demonstrate("sitting")
    with pytest.raises(InputError, match="no such person"):
        teacher.demonstrate("sitting", body=3)
    teacher.demonstrate("sitting", body=2)
    assert "sitting" in next(c["description"] for c in teacher.clusters() if c["name"] == "sitting")
    with pytest.raises(InputError, match="ran out"):
        teacher.demonstrate("waving", body=1)


def test_a_name_in_use_joins_the_clusters_in_any_letter_case():
    model, found = watched()
    teacher = Teacher(model)
    teacher.name(found["sit"], "Resting")
    assert teacher.name(found["stand"], "resting") == {
        "message": f"Merged Activity {found['stand']} into “Resting”.",
        "cluster": found["sit"],
        "name": "Resting",
        "episodes": [],
        "step": 2,
    }
    assert heard(model, clip("stand", seed=3)) == heard(model, clip("sit", seed=3)) == "Resting"


def test_a_rejected_look_alike_is_no_longer_recognized():
    model = taught(hello=[clip("wave"), clip("clap", seed=1)], sit=[clip("sit")])
    assert heard(model, clip("clap", seed=2)) == "hello"
    Teacher(model).reject(2, "hello")
    assert heard(model, clip("clap", seed=2)) is None
    assert heard(model, clip("wave", seed=2)) == "hello"


def test_a_split_undoes_a_wrong_merge_for_good():
    model, found = watched()
    teacher = Teacher(model)
    sitting = [e.id for e in stored(model).values() if e.cluster == found["sit"]]
    teacher.combine(found["sit"], found["wave"])
    reply = teacher.split(found["wave"], sitting)
    assert reply["cluster"] not in found.values()
    events = list(Recognizer(model).run(synthesize(ROUTINE, seed=1)))
    assert (usual(events, 6.5, 8.5), usual(events, 11.5, 13.5)) == (found["wave"], reply["cluster"])


CHANGES = {
    "name": lambda t, f: t.name(f["sit"], "sitting"),
    "rename": lambda t, f: t.name("waving", "hello"),
    "unname": lambda t, f: t.name("waving", None),
    "join": lambda t, f: t.name(f["sit"], "waving"),
    "teach": lambda t, f: t.teach("drinking", clip("drink", 2)),
    "place": lambda t, f: t.place([1, 2], "mixed"),
    "unplace": lambda t, f: t.unplace(2),
    "reject": lambda t, f: t.reject([1, 2], "waving"),
    "aside": lambda t, f: t.reject(1),
    "combine": lambda t, f: t.combine("waving", f["sit"]),
    "split": lambda t, f: t.split("waving", 2, "slow waving"),
    "forget": lambda t, f: t.forget("waving"),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("taught") / "home.posewords"
    with Model(path, write=True) as model:
        _, found = watched(model)
        Teacher(model).name(found["wave"], "waving")
    return path, found


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_on_disk_when_it_returns_and_is_undone_after_a_restart(change, saved, tmp_path):
    path = tmp_path / "copy.posewords"
    path.write_bytes(saved[0].read_bytes())
    with Model(path, write=True) as model:
        before = knowledge(model)
        CHANGES[change](Teacher(model), saved[1])
        with Model(path) as reader:
            assert knowledge(reader) == knowledge(model) != before
    with Model(path, write=True) as model:
        Teacher(model).undo()
        state_of(model).classifier.train()
        assert knowledge(model) == before
        assert heard(model, clip("wave", seed=4)) == "waving"


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 6)
    | st.floats()
    | st.sampled_from(["waving", "", "\x1b", b"x", "placed"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "times", "joints"]), inner),
    max_leaves=4,
)
FIELDS = "cluster name examples episodes group into confidence count words like since state ids offset episode seconds"


@pytest.fixture(scope="module")
def untouched():
    """Holds an open model for as long as every command on it is refused, since opening takes most of the time."""
    models = []
    yield models
    for model in models:
        model.close()


@settings(max_examples=300)
@given(st.sampled_from(sorted(OPERATIONS)), st.dictionaries(st.sampled_from(FIELDS.split()), VALUES, max_size=5))
def test_any_arguments_are_carried_out_or_refused_in_a_line(saved, untouched, op, arguments):
    model = untouched.pop() if untouched else Model(saved[0])
    before, reply = copy.deepcopy(stored(model)), {}
    try:
        Teacher(model).command(op, **arguments)
        model.close()
    except InputError as error:
        reply = {"error": str(error)}
        assert stored(model) == before
        untouched.append(model)
    assert "\n" not in reply.get("error", "")


def test_a_stored_classifier_is_used_as_it_is_and_a_lost_one_is_learned_again(saved, tmp_path):
    path, asked = tmp_path / "copy.posewords", clip("wave", seed=6)
    path.write_bytes(saved[0].read_bytes())
    with Model(path) as model:
        assert not state_of(model).classifier.due
        answer = model.classify(asked)
    with sqlite3.connect(path) as db:
        db.execute("DELETE FROM lessons")
    db.close()
    with Model(path) as model:
        assert state_of(model).classifier.due
        assert model.classify(asked) == pytest.approx(answer)
    with Model(path, granularity=15) as model:
        assert model.classify(asked).name == "waving"


def test_examples_outlast_the_episodes_that_make_room(monkeypatch):
    monkeypatch.setattr(state, "MAX_CLIPS", 20)
    model, _ = watched(taught(drinking=[clip("drink")]))
    assert [episode.placed for episode in stored(model).values()] == [True] + [False] * (len(model.clusters()) - 1)


def test_a_long_clip_is_kept_whole_and_an_unseen_one_is_refused():
    model, long = Model(), clip("wave", 45)
    ids = Teacher(model).teach("waving", long)["episodes"]
    np.testing.assert_allclose(np.concatenate([Teacher(model).clip(id).joints for id in ids]), long.joints, atol=2e-3)
    with pytest.raises(InputError, match="too little of the body"):
        Teacher(model).teach_all([("good", clip("sit")), ("ghost", Clip(long.times, long.joints * np.nan))])
    assert [cluster.name for cluster in model.clusters()] == ["waving"]


def test_undoing_a_group_keeps_the_episode_that_was_open_in_it():
    recognizer = Recognizer(taught(waving=[clip("wave")]))
    events = [event for frame in synthesize([("wave", 4)], seed=1) for event in recognizer.update(frame)]
    [episode] = [event for event in events if event.topic == "episode"]
    Teacher(recognizer).undo()
    assert (episode.name, stored(recognizer.model)[episode.id].cluster) == ("waving", None)
