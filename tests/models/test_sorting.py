import subprocess
import sys
from functools import cache

import msgpack
import numpy as np
import pytest
from acting import add_unsorted

from posewords.device import InputError, synthesize
from posewords.device.skeleton import mirrored
from posewords.models import Model, Teacher, clips_of
from posewords.models.catalog.records import EpisodeRecord
from posewords.models.postures.featurizer import Featurizer
from posewords.models.postures.summaries import summarize
from posewords.models.postures.vocabulary import VOCABULARY
from posewords.models.sorting import ranking, source
from posewords.models.sorting.sides import Mirror
from posewords.models.sorting.sorter import Sorter

# Episodes 1 to 4 are waves, and so on.
KINDS = [kind for kind in ("wave", "drink", "sit", "clap", "point", "left point") for _ in range(4)]


@cache
def clip_of(kind, seed):
    [clip] = clips_of(synthesize([(kind.removeprefix("left "), 3)], seed=seed)).values()
    return clip._replace(joints=mirrored(clip.joints)) if kind.startswith("left") else clip


def summary_of(clip):
    return summarize(clip.times, Featurizer().cumulative_relevances(clip))


def ids(cards):
    return [card["id"] for card in cards]


def found(teacher, *words, **filters):
    return ids(teacher.episodes(*words, **filters)["episodes"])


def suggested(teacher, group, count):
    return set(ids(teacher.suggest(group, count)["groups"][0]["episodes"]))


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def teacher(model):
    for index, kind in enumerate(KINDS):
        add_unsorted(model, clip_of(kind, index), 101.0 + index)
    return Teacher(model)


def test_suggestions_come_from_the_first_example_and_fit_the_wire(teacher):
    assert teacher.suggest() == {"groups": [], "sorted_by": None, "weights": {}}
    teacher.place(1, "waving")
    assert suggested(teacher, "waving", 3) == {2, 3, 4}
    assert teacher.suggest()["sorted_by"] is None
    for reply in (teacher.suggest(), teacher.episodes(like=2)):
        assert msgpack.unpackb(msgpack.packb(reply)) == reply


def test_what_was_rejected_or_put_aside_is_not_offered(teacher):
    teacher.place(1, "waving")
    teacher.reject(2, "waving")
    teacher.reject(3)
    assert suggested(teacher, "waving", 99) == set(range(4, 25))
    assert teacher.episodes(ids=2)["episodes"][0]["likely"] == []
    assert sorted(teacher.accept(confidence=0)["episodes"]) == list(range(4, 25))


def test_accepting_leaves_activities_that_have_no_group(teacher):
    teacher.place(1, "waving")
    assert teacher.accept()["episodes"] == [2, 3, 4]
    teacher.place(9, "sitting")
    teacher.place(13, "clapping")
    assert teacher.accept("clapping")["episodes"] == [14, 15, 16]


def test_two_groups_of_the_same_thing_leave_both_in_doubt(teacher):
    teacher.place(9, "resting")
    teacher.place(10, "waiting")
    for card in teacher.episodes(ids=[11, 12])["episodes"]:
        assert 0.9 < sum(group["confidence"] for group in card["likely"]) <= 1.001


def test_the_weights_are_said_in_words(teacher):
    teacher.place([1, 2, 3], "waving")
    teacher.place([13, 14, 15], "clapping")
    reply = teacher.suggest()
    assert reply["sorted_by"].startswith("you sort mostly by")
    assert "hands" in reply["sorted_by"]
    assert sum(share for name, share in reply["weights"].items() if "legs" in name) < 0.05


def test_the_other_hand_counts_until_the_sides_are_sorted_apart(teacher):
    teacher.place(17, "pointing")
    assert suggested(teacher, "pointing", 7) == set(range(18, 25))
    teacher.place(21, "pointing")
    assert sorted(teacher.accept()["episodes"]) == [18, 19, 20, 22, 23, 24]
    teacher.undo()
    teacher.place(21, "pointing left")
    teacher.accept()
    assert found(teacher, cluster="pointing") == [20, 19, 18, 17]
    assert found(teacher, cluster="pointing left") == [24, 23, 22, 21]


def test_rejecting_a_mirror_image_sorts_the_sides_apart(teacher):
    teacher.place(17, "pointing")
    teacher.reject(21, "pointing")
    assert teacher.accept()["episodes"] == [18, 19, 20]


def test_a_mirrored_summary_is_the_summary_of_the_mirrored_clip():
    clip = clip_of("wave", 0)
    joints = clip.joints.copy()
    joints[..., 0] += np.linspace(0, 0.4, len(joints))[:, None] * (joints[..., 1] - joints[:, 9:10, 1]).clip(0)
    own, other = (summary_of(clip._replace(joints=each)) for each in (joints, mirrored(joints)))
    assert np.abs(own - other).max() > 0.8
    assert np.abs(Mirror(VOCABULARY)(own) - other).max() < 0.2


@pytest.mark.parametrize(
    ("words", "kinds"),
    [
        ("hand at head", {"drink"}),
        ("Sitting", {"sit"}),
        ("standing, right hand raised overhead", {"wave"}),
        ("standing right hand overhead", {"wave"}),
        ("hands together and both hands moving", {"clap"}),
        ("sitting, left hand raised", set()),
    ],
)
def test_words_find_episodes(teacher, words, kinds):
    assert {KINDS[id - 1] for id in found(teacher, words)} == kinds


def test_every_feature_and_description_can_be_searched_for(teacher):
    for feature in VOCABULARY.features:
        teacher.episodes(feature, count=0)
    for card in teacher.episodes()["episodes"]:
        assert card["id"] in found(teacher, card["description"]), card["description"]


def test_a_name_finds_its_group_and_an_unknown_word_gets_a_hint(teacher):
    teacher.place([5, 9], "Tea and (cake)")
    assert found(teacher, "tea AND (cake)") == found(teacher, "tea") == [9, 5]
    assert found(teacher, "tea and (cake), sitting") == [9]
    with pytest.raises(InputError, match="Did you mean “sitting”"):
        teacher.episodes("siting")
    with pytest.raises(InputError, match="Nothing is called"):
        teacher.episodes("?")


def test_filters_likeness_and_paging(teacher):
    teacher.place(1, "waving")
    teacher.reject(2)
    assert found(teacher, since=103, until=106, offset=1, count=2) == [5, 4]
    assert teacher.episodes(state="unsorted", count=0) == {"total": 22, "episodes": []}
    assert [found(teacher, state=state) for state in ("placed", "aside")] == [[1], [2]]
    first, *rest = found(teacher, like=6, count=4)
    assert (first, sorted(rest)) == (6, [5, 7, 8])
    assert teacher.episodes(ids=3)["episodes"][0]["likely"][0]["name"] == "waving"


def test_a_split_takes_the_smaller_natural_half(teacher):
    teacher.place([1, 2, 3, 9, 10], "mixed")
    assert teacher.split("mixed", name="sitting")["episodes"] == [9, 10]
    teacher.place(5, "alone")
    with pytest.raises(InputError, match="two stored episodes"):
        teacher.split("alone")


def test_episodes_come_and_go_and_may_be_partly_unseen():
    summary = summary_of(clip_of("wave", 0)).astype("<f2")
    episodes = [EpisodeRecord(id, id, "s", 1, id, 0, 3, False, True, 7, id == 1) for id in (1, 2, 3)]
    blobs = {1: summary.tobytes(), 2: summary.tobytes(), 3: (summary * np.nan).tobytes()}
    sorter = Sorter(VOCABULARY, lambda ids: {id: blobs[id] for id in ids})
    sorter.update(episodes, [99], {7: "waving", 8: "empty"})
    assert [ids(group["episodes"]) for group in sorter.suggest(None, 5)["groups"]] == [[2, 3], []]
    assert sorter.confident(None, 0.8) == {2: 7}
    sorter.update([], [1], {7: "waving"})
    assert sorter.confident(None, 0) == {}
    assert ids(sorter.search({}, 0, 9)["episodes"]) == [3, 2]


def test_an_episode_that_came_after_the_learning_is_judged_like_its_twin(model, teacher):
    teacher.place([1, 2], "waving")
    teacher.place([5, 6], "drinking")
    [before] = teacher.episodes(ids=3)["episodes"]
    add_unsorted(model, clip_of("wave", 2), 200.0)
    later, twin = teacher.episodes(ids=[3, 25])["episodes"]
    assert later["likely"] == twin["likely"] == before["likely"]
    assert teacher.episodes(ids=3, likely=False)["episodes"] == [before | {"likely": []}]


def test_a_sample_of_the_episodes_ranks_them_all(teacher, monkeypatch):
    monkeypatch.setattr(ranking, "SAMPLE", 8)
    monkeypatch.setattr(source, "AT_A_TIME", 5)
    teacher.place(1, "waving")
    teacher.reject(2, "waving")
    assert suggested(teacher, "waving", 2) == {3, 4}
    assert sorted(found(teacher, like=6, count=4)) == [5, 6, 7, 8]


def test_importing_the_sorter_loads_nothing_slow():
    code = "import sys, posewords.models.sorting.sorter; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded
    assert not {"numba", "sklearn", "scipy"}.intersection(loaded)
