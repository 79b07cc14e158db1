"""What cards and messages say is true, and search finds it."""

import re
import time
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from acting import add_unsorted, clip

from posewords.device import InputError, synthesize
from posewords.models import Clip, Model, Recognizer, Teacher
from posewords.models.catalog.retention import strip
from posewords.models.model import state_of
from posewords.models.offline.fitting import fit
from posewords.models.postures.describe import contrast, describe, telling
from posewords.models.postures.featurizer import Featurizer
from posewords.models.postures.vocabulary import VOCABULARY
from posewords.models.sorting.searching import MATCH, EpisodeSearch, activities_saying

THEN = 1_700_000_000.0


def descriptors(count, seed=0):
    """Someone idle, but for a few measures. Some are flat, and some have limbs that are unseen."""
    rng, idle, found = np.random.default_rng(seed), VOCABULARY.relevances(VOCABULARY.idle()), []
    for _ in range(count):
        relevances = idle.copy()
        for group in rng.choice(len(VOCABULARY.groups), rng.integers(0, 25)):
            own = VOCABULARY.group_of_feature == group
            relevances[own] = rng.dirichlet(np.full(own.sum(), 0.5))
        cumulative = VOCABULARY.cumulative(relevances).astype(np.float32)
        for part in ("arms", "legs", "trunk"):
            if rng.random() < 0.15:
                cumulative[VOCABULARY.per_cut(group.measure.part == part for group in VOCABULARY.groups)] = np.nan
        found.append(VOCABULARY.flattened(cumulative) if rng.random() < 0.2 else cumulative)
    return found


def groups_said(phrases):
    """The wording that some phrases give to each measure, but for those of the stance."""
    wordings = {name: g.measure.name for g in VOCABULARY.groups for name in g.features if not g.measure.stance}
    wordings |= {group.measure.swing: group.measure.name for group in VOCABULARY.groups}
    sided = (
        re.sub(r"^both (\w+?)s\b", rf"{side} \1", phrase.replace("both feet", "both foots"))
        for phrase in phrases
        for side in ("left", "right")
    )
    return {wordings[phrase]: phrase for phrase in sided if phrase in wordings}


@cache
def frames():
    script = [("sit", 8), ("wave", 5), ("stand", 4), ("wave", 5), ("walk", 5), ("wave", 5)]
    return [replace(frame, utc=THEN + frame.time) for frame in synthesize(script)]


@pytest.fixture
def teacher():
    model = Model()
    list(Recognizer(model).run(frames()))
    return Teacher(model)


def titles(teacher, *words, **options):
    return [card["title"] for card in teacher.clusters(*words, **options)]


def test_no_card_contradicts_itself():
    for own, other, background in zip(*(descriptors(200, seed) for seed in range(3)), strict=True):
        description = describe(VOCABULARY, own, background)
        said = groups_said(description.split(", "))
        unlike = [phrase.split(" instead of ")[0] for phrase in contrast(VOCABULARY, own, other).split(", ")]
        assert all(said.get(measure, words) == words for measure, words in groups_said(unlike).items())
        for measure, words in groups_said(telling(VOCABULARY, own, background)).items():
            assert said.get(measure, words) == words or re.search(" and |side to side", said[measure])
        stances = {"sitting", "lying", "walking"} & {*unlike, *telling(VOCABULARY, own, background)}
        assert stances <= {description.split(", ")[0].replace("bent double", "lying").replace("upright", "walking")}
        assert "barely moving" not in description or not re.search("fast|slowly|turning|going", description)


def test_every_description_finds_its_episode_and_its_activity():
    for own in descriptors(200):
        words = describe(VOCABULARY, own)
        assert EpisodeSearch(VOCABULARY, words, {}).fit(own[None], np.zeros(1))[0] >= MATCH, words
        assert activities_saying(VOCABULARY, words, {1: ("Activity 1", words)}) == {1}, words


CARDS = {
    1: ("Téléphoner", "standing, right hand raised, left hand at the head, barely moving"),
    2: ("tea and cake", "sitting, both hands raised overhead, left hand moving up and down"),
    7: ("Activity 7", "walking, leaning forward, both feet moving"),
    107: ("Activity 107", "standing, left hand raised, going up and down"),
    108: ("👋", "standing, right hand moving"),
}


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("telephoner", {1}), ("TÉLÉ", {1}), ("Activity 7", {7}), ("activity 1", {1}), ("tea and cake", {2}),
        ("👋", {108}), ("hand down", set()),
        ("left hand raised", {2, 107}), ("both hands raised", {2}), ("standing hand up", {1, 107}),
        ("not moving", {1}), ("moving", {2, 7, 108}), ("standing, left hand not raised", {1, 108}),
        ("not leaning", {1, 2, 107, 108}), ("up and down", {2, 107}), ("sitting and hand overh", {2}), ("xyz", set()),
    ],
)  # fmt: skip
def test_words_find_the_activities_that_say_them(words, found):
    assert activities_saying(VOCABULARY, words, CARDS) == found


def test_episodes_are_found_by_title_and_by_what_they_are_not(teacher):
    def found(words):
        return {card["id"] for card in teacher.episodes(words)["episodes"]}

    [waving], cards = teacher.clusters("right hand raised"), teacher.episodes()["episodes"]
    own = {card["id"] for card in cards if card["cluster"] == waving["id"]}
    assert len(own) == 3
    assert found(waving["title"]) == own
    teacher.name(waving["id"], "Téléphoner")
    assert found("TELEPHONER") == own
    assert found("not telephoner") == {card["id"] for card in cards} - own
    assert found("not moving") == {card["id"] for card in cards if "barely moving" in card["description"]} != set()


def test_activities_are_ordered(teacher):
    teacher.name(teacher.clusters("right hand raised")[0]["id"], "waving")
    teacher.name(teacher.clusters("sitting")[0]["id"], "Être assis")
    assert titles(teacher, order="name")[:2] == ["Être assis", "waving"]
    assert [titles(teacher, order=order)[0] for order in ("often", "time", "recent")] == ["waving"] * 3
    assert titles(teacher, order="newest") == titles(teacher)[::-1]
    with pytest.raises(InputError, match="order"):
        teacher.clusters(order="best")


def test_a_card_counts_the_episode_that_is_going_on_and_follows_it():
    recognizer = Recognizer(Model())
    for frame in synthesize([("stand", 3), ("sit", 23)]):
        recognizer.update(frame)
    card = Teacher(recognizer).clusters(order="time")[0]
    assert re.fullmatch("sitting.*barely moving", card["description"])
    assert (card["episodes"], card["stored"], card["example"]) == (1, 0, None)
    assert card["seconds"] == pytest.approx(22, abs=1.5)


def test_last_seen_is_when_its_last_episode_ended_also_after_a_split_and_its_undo(teacher):
    def last_seen():
        return {card["id"]: round(card["last_seen"] - THEN) for card in teacher.clusters("right hand raised")}

    [(waving, end)] = last_seen().items()
    assert end == 32
    new = teacher.split(waving, teacher.episodes(cluster=waving)["episodes"][0]["id"])["cluster"]
    assert last_seen() == {waving: pytest.approx(22, abs=1), new: 32}
    teacher.undo()
    assert last_seen() == {waving: 32}


def test_a_fitted_card_counts_all_its_episodes_and_a_split_divides_them():
    model = Model()
    teacher, clips = Teacher(model), [clip("sit", 100, fps=10), clip("wave", 50, fps=10)]
    fitted = fit(model, [{(f"file {n}", 1): each} for n, each in enumerate(clips)], clusters=1)
    [card] = teacher.clusters()
    assert card["episodes"] == len(fitted.stretches) > card["stored"]
    assert card["last_seen"] <= time.time()
    teacher.split(1)
    assert [each["seconds"] for each in teacher.clusters()] == pytest.approx([100, 50], abs=3)
    teacher.undo()
    assert teacher.clusters()[0]["seconds"] == pytest.approx(card["seconds"])


def test_old_episodes_without_skeletons_are_divided_in_proportion():
    model = Model()
    teacher, short = Teacher(model), {kind: Clip(*(each[:61] for each in clip(kind)[:2])) for kind in ("sit", "wave")}
    id = teacher.place(add_unsorted(model, short["sit"], THEN), "mixed")["cluster"]
    for n in range(12):
        strip(state_of(model).catalog, add_unsorted(model, short["sit"], THEN - 1000 - n, id))
    for kind in ("sit", "sit", "wave"):
        add_unsorted(model, short[kind], THEN, id)
    assert teacher.split(id)["message"] == "Split “mixed”: 4 episodes are now Activity 2."
    assert [(each["episodes"], each["stored"]) for each in teacher.clusters()] == [(12, 3), (4, 1)]


def test_messages_and_steps_use_the_titles_of_cards(teacher):
    changes = [
        (lambda: teacher.name(1, "rest"), "Named Activity 1 “rest”.", "naming Activity 1 “rest”"),
        (lambda: teacher.place([1, 2], "rest"), "Placed episode 2 in “rest”.", "placing episode 2 in “rest”"),
        (lambda: teacher.unplace([2, 3]), "Made episode 2 unsorted.", "making episode 2 unsorted"),
        (lambda: teacher.name(2, "REST"), "Merged Activity 2 into “rest”.", "merging Activity 2 into “rest”"),
        (lambda: teacher.forget(3), "Forgot Activity 3.", "forgetting Activity 3"),
    ]
    for change, message, step in changes:
        assert (change()["message"], teacher.steps()[-1]["description"]) == (message, step)
    with pytest.raises(InputError, match=r"^there is no Activity 3; it may have been"):
        teacher.forget(3)


def test_a_change_that_changes_nothing_says_so(teacher):
    teacher.name(1, "rest")
    teacher.reject(2)
    steps = teacher.steps()
    replies = {
        "it is already called “rest”": teacher.name(1, "rest"),
        "Activity 2 has no name": teacher.name(2, None),
        "episode 1 is already in “rest”": teacher.place(1, "Rest"),
        "2 episodes are already unsorted": teacher.unplace([3, 4]),
        "episode 2 is already set aside": teacher.reject(2),
        "no suggestion is that confident": teacher.accept(confidence=1),
        "those are already the settings of “rest”": teacher.configure("rest", hold=0),
    }
    for why, reply in replies.items():
        assert (reply["message"], reply["step"]) == (f"Nothing changed: {why}.", None)
    assert teacher.steps() == steps


def test_both_hands_keep_their_height():
    still = Featurizer().cumulative_relevances(clip("stand", 2))[-1]
    rising = still.copy()
    rising[VOCABULARY.per_cut(any("hand rising fast" in name for name in g.features) for g in VOCABULARY.groups)] = 1
    assert "both hands keeping their height instead of" in contrast(VOCABULARY, still, rising)
