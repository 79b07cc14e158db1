"""What every edit must get right: undo, totals, limits, live recognizers and failures."""

import itertools
import math
import time
from dataclasses import replace

import pytest
from acting import about, clip, heard, stored, totals

from posewords.device import InputError, synthesize
from posewords.models import Model, Recognizer, Teacher, state, transaction
from posewords.models.teaching import teacher as teacher_module
from posewords.models.teaching.operations import operate
from posewords.models.teaching.runner import OperationRunner

DAY = 86_400


def taught(*names, model=None):
    teacher = Teacher(model := model or Model())
    for name in names:
        teacher.teach(name, clip(name, 3))
    return model, teacher


def watch(model, *acts, seed=1):
    return list(Recognizer(model).run(synthesize([(act, 4) for act in acts], seed=seed, fps=15)))


def in_the_middle_of(act, model):
    """A recognizer with an open episode, the frames that remain, and the episode's start."""
    recognizer, frames = Recognizer(model), iter(synthesize([(act, 8)], seed=1))
    [started] = about([e for frame in itertools.islice(frames, 120) for e in recognizer.update(frame)], "episode")
    return recognizer, frames, started


@pytest.mark.parametrize("join", [lambda t: t.combine("wave", "clap"), lambda t: t.name("wave", "clap")])
def test_after_a_join_and_an_undo_each_name_is_recognized_again(join):
    model, teacher = taught("wave", "clap")
    assert model.classify(clip("wave", seed=1)).name == "wave"
    join(teacher)
    teacher.undo()
    assert model.classify(clip("wave", seed=1)).name == heard(model, clip("wave", seed=1)) == "wave"
    teacher.redo()
    assert model.classify(clip("wave", seed=1)).name == "clap"


def test_an_undo_leaves_what_was_watched_after_the_edit():
    watch(model := Model(), "wave", "sit")
    teacher = Teacher(model)
    teacher.name(1, "wave")
    watch(model, "wave", "sit", "wave", seed=2)
    before = totals(model)["wave"]
    teacher.undo()
    assert totals(model)[1] == before
    assert before[1] == 3


def test_undoing_a_combine_gives_each_its_own_and_the_target_what_came_later():
    model, teacher = taught("wave", "clap")
    before = totals(model)
    teacher.combine("wave", "clap")
    later = [e for e in about(watch(model, "clap", "sit", "clap"), "episode") if e.reason and e.name]
    teacher.undo()
    assert (totals(model)["wave"], totals(model)["clap"][1]) == (before["wave"], 1 + len(later))
    teacher.reject([id for id, episode in stored(model).items() if episode.cluster == 2], "clap")
    assert totals(model)["clap"] == (0, 0)


def test_undoing_a_split_gives_the_new_halfs_later_episodes_back_too():
    watch(model := Model(), "wave", "sit")
    teacher = Teacher(model)
    teacher.combine(2, 1)
    new = teacher.split(1, 2)["cluster"]
    assert (teacher.events[-1].cluster, teacher.events[-1].change) == (new, "created")
    [later] = {event.id for event in about(watch(model, "sit"), "episode") if event.cluster == new}
    teacher.undo()
    assert (teacher.events[-1].change, teacher.events[-1].into) == ("merged", 1)
    assert (stored(model)[later].cluster, totals(model)[1][1]) == (1, 3)


@pytest.mark.parametrize("edit", [lambda t: t.forget("wave"), lambda t: t.unplace(1), lambda t: t.name("wave", None)])
def test_an_example_that_an_undo_can_bring_back_neither_expires_nor_makes_room(edit, tmp_path, monkeypatch):
    monkeypatch.setattr("posewords.device.clock.TOLERANCE", 365 * 86_400)
    monkeypatch.setattr(state, "MAX_CLIPS", 1)
    monkeypatch.setattr(state, "KEPT_OF_EACH", 0)
    with Model(tmp_path / "model", write=True, keep_days=7) as model:
        _, teacher = taught("wave", model=model)
        now = time.time()
        monkeypatch.setattr(time, "time", lambda: now + 30 * DAY)
        edit(teacher)
        watch(model, "sit", "stand", "sit")
        model.save()
        teacher.undo()
        assert [cluster.examples for cluster in model.clusters() if cluster.name] == [1]
        edit(teacher)
        monkeypatch.setattr(time, "time", lambda: now + 60 * DAY)
        model.save()
        assert (teacher.steps(), stored(model)) == ([], {})


def test_steps_have_ids_and_an_undo_of_one_that_is_not_the_latest_is_refused():
    model, teacher = taught("wave")
    first, second = teacher.steps()[0]["id"], teacher.name("wave", "hello")["step"]
    with pytest.raises(InputError, match="is now renaming “wave” to “hello”"):
        teacher.undo(first)
    assert teacher.undo(second) == {"undone": "renaming “wave” to “hello”", "step": second}
    assert [(s["description"], s["undone"]) for s in teacher.steps()] == [
        ("teaching wave", False),
        ("renaming “wave” to “hello”", True),
    ]
    assert (teacher.redo()["step"], list(totals(model))) == (second, ["hello"])
    teacher.undo()
    teacher.name("wave", "hi")
    with pytest.raises(InputError, match="nothing to redo"):
        teacher.redo()


def test_an_edit_ends_the_open_episode_in_every_recognizer():
    model, teacher = taught("wave")
    live = [in_the_middle_of("wave", model) for _ in range(2)]
    teacher.forget("wave")
    for recognizer, frames, started in live:
        ended = about(recognizer.run(frames), "episode")[0]
        assert (ended.id, ended.state, ended.name, ended.reason) == (started.id, "ended", "wave", "taught")


def test_an_episode_ends_when_its_source_fails():
    def failing():
        yield from synthesize([("wave", 4)])
        raise OSError("unplugged")

    events = []
    with pytest.raises(OSError, match="unplugged"):
        events.extend(Recognizer().run(failing()))
    assert [event.state for event in about(events, "episode")] == ["started", "ended"]


def test_what_was_seen_before_an_erasure_is_not_stored_after_it():
    recognizer, frames, started = in_the_middle_of("wave", model := Model())
    Teacher(model).erase(sensor=started.sensor)
    list(recognizer.run(frames))
    assert started.id not in stored(model)
    assert min(episode.start for episode in stored(model).values()) >= 119 / 30


def test_an_erasure_stops_another_persons_demonstration():
    recognizer, frames, _ = in_the_middle_of("wave", model := Model())
    runner = OperationRunner(recognizer)
    outcome = runner.start(operate(runner, "demonstrate", {"name": "wave", "seconds": 1}))
    for frame in itertools.islice(frames, 40):
        recognizer.update(frame)
    Teacher(model).erase(everything=True)
    runner.advance()
    assert "erased" in str(outcome.exception())
    assert not stored(model)


def test_a_change_that_could_not_be_saved_is_refused(tmp_path):
    with Model(tmp_path / "model", write=True) as model:
        _, teacher = taught("wave", model=model)
    with pytest.raises(InputError, match="closed"):
        teacher.teach("clap", clip("clap"))
    with Model(tmp_path / "model") as reader, pytest.raises(InputError, match="open for reading"):
        Teacher(reader).erase(everything=True)


def test_a_change_refuses_a_mistyped_argument():
    model, teacher = taught("wave")
    with pytest.raises(InputError, match="keeptaught: no such argument; did you mean keep_taught"):
        teacher.command("erase", everything=True, keeptaught=True)
    assert list(totals(model)) == ["wave"]


def test_no_second_is_counted_twice():
    recognizer, frames = Recognizer(), iter(synthesize([("stand", 4), ("wave", 7), ("sit", 3)]))
    events = [event for frame in itertools.islice(frames, 150) for event in recognizer.update(frame)]
    teacher = Teacher(recognizer, frames)
    teacher.demonstrate("wave", 5)
    events += [*teacher.events, *recognizer.run(frames)]
    ended = [event.time - event.start for event in about(events, "episode") if event.reason]
    assert 12 < sum(ended) <= 14
    assert 12 < sum(cluster.seconds for cluster in recognizer.model.clusters()) <= 14
    teacher.undo()
    assert sum(episode.seconds for episode in stored(recognizer.model).values()) == pytest.approx(sum(ended))


def test_every_edit_keeps_to_the_limits_and_an_undo_that_stays_within_them_is_allowed(monkeypatch):
    model, teacher = taught("wave")
    watch(model, "sit", "stand")
    before = totals(model)
    monkeypatch.setattr(transaction, "MAX_PINNED", 1)
    for edit in (lambda: teacher.name(2, "sit"), lambda: teacher.place(2, "sit"), lambda: teacher.combine(2, 3)):
        with pytest.raises(InputError, match="full: forget an activity"):
            edit()
    teacher.forget(2)
    teacher.undo()
    monkeypatch.setattr(transaction, "MAX_TAUGHT", 1)
    for edit in (lambda: teacher.name(2, "wave"), lambda: teacher.place(2, "wave"), lambda: teacher.reject(2)):
        with pytest.raises(InputError, match="at most 1 taught"):
            edit()
    assert totals(model) == before


def test_rejections_follow_their_group():
    model, teacher = taught("wave", "clap", "sit")
    teacher.reject(1, "clap")
    teacher.reject(3, "wave")
    teacher.combine("wave", "clap")
    assert [stored(model)[id].marks[:3] for id in (1, 3)] == [(2, True, ()), (3, True, (2,))]
    teacher.name("clap", None)
    assert stored(model)[3].rejected == ()
    teacher.undo()
    teacher.undo()
    assert [stored(model)[id].marks[:3] for id in (1, 3)] == [(1, True, (2,)), (3, True, (1,))]


def test_a_demonstration_that_failed_can_be_tried_again():
    frames = synthesize([("wave", 8)])
    frames[30] = replace(frames[30], time=math.nan)
    teacher = Teacher(Model(), frames)
    with pytest.raises(InputError, match="time"):
        teacher.demonstrate("wave", 3)
    assert teacher.demonstrate("wave", 3)["name"] == "wave"


def test_a_full_stop_makes_no_second_name():
    model, teacher = taught("wave")
    assert teacher.teach("Wave.", clip("wave", 3, seed=1))["name"] == "wave"
    assert len(model.clusters()) == 1


def test_a_teacher_keeps_only_its_latest_events(monkeypatch):
    monkeypatch.setattr(teacher_module, "MOST_EVENTS", 2)
    _, teacher = taught("wave", "clap", "sit")
    assert [event.name for event in teacher.events] == ["clap", "sit"]
