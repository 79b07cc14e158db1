"""Exporting the taught names of one model, and importing them into another."""

import numpy as np
import pytest
from acting import about, add_unsorted, arrays, clip, frames_of
from make_fixture import REACH

from posewords.device import InputError, synthesize
from posewords.models import Clip, Model, Recognizer, Teacher
from posewords.models.teaching import exporting
from posewords.stream import Client, Service

PAUSE = ("stand", 2)


def acted(*script, seed=9):
    return Clip(*arrays(synthesize(script, seed=seed, fps=15)))


def shown(act, seed=0):
    return acted(("stand", 1), (act, 1.5), ("stand", 1.5), seed=seed)


def flat(shown):
    return Clip(shown.times, shown.joints * [200, 200, 0])


def starts(model, stream):
    events = about(Recognizer(model, frozen=True).run(frames_of(stream.times, stream.joints)), "episode")
    return [(event.name, event.time) for event in events if event.name and event.state == "started"]


def examples(teacher):
    return {each["name"]: each["examples"] for each in teacher.clusters() if each["name"]}


def settings(teacher, name):
    return teacher.configure(name)["settings"]


def first_robot(model):
    """Two names with two examples each, a wrong start, one of the odds and ends, and an episode that nobody sorted."""
    teacher = Teacher(model)
    teacher.teach_all([(act, shown(act, seed)) for act in ("wave", "clap") for seed in range(2)])
    teacher.configure("wave", cooldown=5)
    teacher.reject(add_unsorted(model, shown("drink"), 1e9, sensor="bedroom"), "wave")
    teacher.nothing(clip("sit", 2))
    add_unsorted(model, clip("walk", 2), 1e9, sensor="bedroom")
    return teacher


@pytest.fixture(scope="module")
def giver():
    return first_robot(Model())


@pytest.fixture
def exported(giver):
    return giver.export_names()


@pytest.fixture
def taker():
    return Teacher(Model())


def test_a_running_service_given_the_names_starts_them_as_the_first_did(tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_MOST_IN_A_PAGE", 2)
    first_robot(first := Model())
    stream = acted(PAUSE, *[("wave", 1.5), PAUSE] * 3, ("drink", 2), PAUSE, ("clap", 1.5), PAUSE)
    expected = starts(first, stream)
    assert [name for name, _ in expected] == ["wave", "wave", "clap"]  # the second wave is within the cooldown
    with Service(Recognizer(first), port=0) as service, Client(service.port) as client:
        exported = client.export_names(odds_and_ends=True)
    path = tmp_path / "second"
    with Model(path, write=True) as second, Service(Recognizer(second), port=0) as service, Client(service.port) as to:
        assert to.import_names(exported)["added"] == ["wave", "clap"]
        assert examples(Teacher(Model(path))) == {"wave": 2, "clap": 2}
        many = [exported["episodes"][0] | {"uid": uid} for uid in range(100)]  # for several messages
        assert len(to.import_names(exported | {"episodes": many}, "wave")["episodes"]) == 100
        to.undo()
    assert starts(Model(path), stream) == expected


@pytest.mark.parametrize("view", [flat, lambda shown: shown])
def test_names_start_with_another_granularity_and_other_features_in_3d_and_2d(view):
    Teacher(first := Model()).teach_all([(act, view(shown(act))) for act in ("wave", "clap")])
    second = Model(granularity=3, features={"reach": REACH})
    Teacher(second).import_names(Teacher(first).export_names())
    np.testing.assert_allclose(second.clip(1).joints, first.clip(1).joints, atol=1e-6)
    stream = view(acted(PAUSE, ("clap", 1.5), PAUSE, ("wave", 1.5), PAUSE))
    assert [name for name, _ in starts(second, stream)] == ["clap", "wave"]


def test_nothing_but_the_names_leaves(exported, giver):
    said = [(each["name"], each["placed"], each["rejected"]) for each in exported["episodes"]]
    assert said == [("wave", True, [])] * 2 + [("clap", True, [])] * 2 + [(None, False, ["wave"])]
    assert set(exported["episodes"][0]) == {"uid", "skeletons", "moving", "name", "placed", "rejected"}
    assert exported["withheld"] == 1
    assert len(giver.export_names(odds_and_ends=True)["episodes"]) == 6
    assert [each["name"] for each in giver.export_names("CLAP")["episodes"]] == ["clap"] * 2
    with pytest.raises(InputError, match="no such argument"):
        giver.command("export_names", names=["clap"])


def test_an_import_is_one_step_and_a_second_changes_nothing(exported, taker):
    assert len(taker.import_names(exported)["episodes"]) == 5
    for existing in ("join", "replace", "skip"):
        again = taker.import_names(exported, existing=existing)
        assert (again["step"], again["episodes"]) == (None, [])
    assert taker.undo()["undone"] == "importing wave, clap"
    assert (examples(taker), taker.episodes()["total"]) == ({}, 0)
    taker.import_names(exported)
    assert taker.export_names() == exported | {"withheld": 0}
    taker.forget("wave")
    assert taker.import_names(exported)["added"] == ["wave"]
    assert (examples(taker), taker.episodes()["total"]) == ({"wave": 2, "clap": 2}, 5)


@pytest.mark.parametrize(("existing", "count", "cooldown"), [("join", 3, 1), ("replace", 2, 5), ("skip", 1, 1)])
def test_a_name_that_both_have(exported, taker, existing, count, cooldown):
    taker.teach("Wave", shown("wave", 5))
    taker.configure("Wave", cooldown=1)
    reply = taker.import_names(exported, existing=existing)
    assert (examples(taker), settings(taker, "wave")["cooldown"]) == ({"Wave": count, "clap": 2}, cooldown)
    assert reply["own_settings"] == ["wave"] * (existing == "join")
    taker.undo()
    assert (examples(taker), settings(taker, "wave")["cooldown"]) == ({"Wave": 1}, 1)


def test_what_was_said_here_of_an_imported_example_stays(exported, taker):
    first, *_ = taker.import_names(exported)["episodes"]
    taker.reject(first, "wave")
    taker.name("clap", "applause")
    reply = taker.import_names(exported)
    assert (reply["step"], reply["skipped"], examples(taker)) == (None, ["clap"], {"wave": 1, "applause": 2})


def test_some_names_can_be_chosen(exported, taker):
    assert len(taker.import_names(exported, "Clap.")["episodes"]) == 2
    assert examples(taker) == {"clap": 2}
    with pytest.raises(InputError, match="'point' is not among"):
        taker.import_names(exported, ["wave", "point"])


def test_a_name_without_examples_is_left_out_and_a_change_stops_an_export(taker):
    taker.teach_all([("wave", shown("wave")), ("clap", shown("clap"))])
    edition = taker.command("export_names")["edition"]
    taker.unplace(2)
    assert taker.export_names()["without_examples"] == ["clap"]
    with pytest.raises(InputError, match="clap: it has no examples"):
        taker.export_names("clap")
    with pytest.raises(InputError, match="changed during the export"):
        taker.command("export_names", after=1, edition=edition)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("episodes", {"skeletons": b"short"}, "frames of 106 bytes"),
        ("episodes", {"skeletons": b"\xff" * 212}, "times that rise"),
        ("episodes", {"uid": 2**63}, "uid"),
        ("episodes", {"sensor": "hall"}, "unknown field"),
        ("names", {"hold": -1}, "clap: hold"),
        ("names", {"name": "WAVE"}, "the same name"),
        ("names", {"name": "point"}, "at least one example"),
    ],
)
def test_a_faulty_export_changes_nothing(exported, taker, key, change, message):
    exported[key][-1] |= change
    with pytest.raises(InputError, match=message):
        taker.import_names(exported)
    assert taker.clusters() == taker.steps() == []


@pytest.mark.parametrize("limit", ["transaction.MAX_TAUGHT", "teaching.importing.MOST_IMPORTED"])
def test_an_import_past_a_limit_changes_nothing(exported, taker, limit, monkeypatch):
    monkeypatch.setattr(f"posewords.models.{limit}", 4)
    with pytest.raises(InputError, match="at most 4"):
        taker.import_names(exported)
    assert (taker.clusters(), taker.episodes()["total"]) == ([], 0)
