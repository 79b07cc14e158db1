"""Frames pass in the middle of a long job, which still applies whole or not at all."""

import itertools
import tracemalloc
from concurrent.futures import wait

import pytest
from acting import add_unsorted, clip, stored, totals

from posewords.device import InputError, synthesize
from posewords.models import Model, Recognizer, Teacher, transaction
from posewords.models.catalog import ledger
from posewords.models.catalog.records import EpisodeRecord
from posewords.models.model import state_of
from posewords.models.sorting import ranking, source
from posewords.models.sorting.sorter import Sorter
from posewords.models.teaching import runner as running
from posewords.models.teaching.operations import operate

ACTS = "wave", "sit", "clap"
EPISODES = 30


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """It pauses wherever it may, as a service's would on a slow machine. Two episodes in three are misplaced."""
    monkeypatch.setattr(running, "SLICE", 0)
    monkeypatch.setattr(ledger, "_PAGE", 4)
    with Model(tmp_path / "model", write=True) as model:
        recognizer = Recognizer(model)
        list(recognizer.run(synthesize([(act, 4) for act in ACTS], fps=10)))
        clusters = list(state_of(model).catalog.clusters)
        for n in range(EPISODES):
            add_unsorted(model, clip(ACTS[n % 3], 2, fps=10), 1e9 + 10 * n, clusters[n // 10], "old")
        model.save()
        runner = running.OperationRunner(recognizer)
        runner._wake = lambda: None
        yield runner
        runner.state.classifier.due = False


def examples(count=12):
    own = [(act, clip(act, 2, fps=10)) for act in itertools.islice(itertools.cycle(ACTS), count)]
    return [{"name": act, "times": c.times.tolist(), "joints": c.joints.astype("<f4").tobytes()} for act, c in own]


def exported():
    teacher = Teacher(Model())
    teacher.command("teach", examples=examples())
    return {key: value for key, value in teacher.export_names().items() if key in ("names", "episodes")}


def pauses(runner, outcome):
    while not outcome.done():
        yield
        wait([awaited for awaited, _ in runner.waiting.values()], return_when="FIRST_COMPLETED")
        runner.advance()


def start(runner, op, **arguments):
    return runner.start(operate(runner, op, arguments))


def marks(model):
    return {id: row.marks for id, row in stored(model).items() if row.sensor in ("old", "")}


JOBS = {
    "erase": lambda: {"sensor": "old"}, "recluster": dict, "teach": lambda: {"examples": examples()},
    "import_names": exported,
}  # fmt: skip


@pytest.mark.parametrize("op", JOBS)
def test_frames_pass_after_each_episode_and_no_save_holds_half_of_the_job(runner, op, tmp_path):
    model, frames = runner.recognizer.model, iter(synthesize([("walk", 3), ("squat", 3)] * 20, fps=5))
    seen, saved, saves = [marks(model)], [], []
    for _ in pauses(runner, outcome := start(runner, op, **JOBS[op]())):
        runner.state.classifier.due = False  # as in a service
        assert not runner.state.normal.due
        if frame := next(frames, None):
            runner.recognizer.update(frame)
        if (now := marks(model)) != seen[-1]:
            assert len(dict(now.items() ^ seen[-1].items())) == 1
            seen.append(now)
            saves.append(model.save(wait=False))
            runner.state.store.later(tuple).result()
            saved.append(len(runner.state.store.load("episodes")["episodes"]))
    assert len(seen) - 1 == len(outcome.result()["episodes"]) >= 10
    assert len(set(saved[:-1])) == 1
    assert not wait(saves, timeout=20).not_done
    with Model(tmp_path / "model") as reopened:
        assert marks(reopened) == seen[-1]


def test_another_command_waits_for_the_end_of_an_edit(runner):
    for _ in pauses(runner, start(runner, "erase", sensor="old")):
        if len(marks(runner.recognizer.model)) == EPISODES // 2:
            listing = start(runner, "episodes", until=1.1e9)
    list(pauses(runner, listing))
    assert listing.result()["total"] == 0


def test_a_service_that_stops_in_the_middle_saves_the_whole_edit(runner, tmp_path):
    model = runner.recognizer.model
    next(_ for _ in pauses(runner, start(runner, "erase", sensor="old")) if len(marks(model)) < EPISODES)
    model.save()
    with Model(tmp_path / "model") as reopened:
        assert not marks(reopened)


def test_an_edit_that_is_refused_after_its_pauses_leaves_nothing(runner, monkeypatch):
    monkeypatch.setattr(transaction, "MAX_TAUGHT", 5)
    model = runner.recognizer.model
    before = marks(model), totals(model), runner.state.store.load(skeletons="id")
    list(pauses(runner, outcome := start(runner, "teach", examples=examples())))
    with pytest.raises(InputError, match="at most 5"):
        outcome.result()
    model.save()
    assert (marks(model), totals(model), runner.state.store.load(skeletons="id")) == before


def test_no_save_holds_an_erasure_without_that_of_its_events(runner):
    runner.log.add({"topic": "unusual", "sensor": "old", "kept": 1e9, "instance": "run", "seq": 1})
    runner.state.save().result()
    for _ in pauses(runner, start(runner, "erase", sensor="old")):
        runner.state.save(thorough=False)
        saved = runner.state.store.later(lambda: runner.state.store.load("episodes", "history")).result()
        assert len(saved["history"]) == any("old" in row for row in saved["episodes"])


def test_undo_lets_frames_pass_too(runner):
    model = runner.recognizer.model
    before = marks(model)
    list(pauses(runner, outcome := start(runner, "recluster")))
    seen = [marks(model) for _ in pauses(runner, start(runner, "undo"))]
    assert len({tuple(sorted(each.items())) for each in seen}) >= len(outcome.result()["episodes"])
    assert marks(model) == before


def test_frames_pass_while_the_examples_come_to_count_as_normal(runner):
    normal, learned = runner.state.normal, set()
    for _ in pauses(runner, start(runner, "import_names", **exported())):
        normal.catch_up()  # as each frame does
        learned.add(normal.clock)
    for _ in pauses(runner, runner.caught_up):
        normal.catch_up()
        learned.add(normal.clock)
    learned.add(normal.clock)
    assert (len(learned), normal.due) == (len(examples()) + 1, False)


@pytest.mark.parametrize("query", [{}, {"words": "sitting"}, {"like": 7}])
def test_a_search_holds_no_more_summaries_than_it_works_on(runner, query, monkeypatch):
    monkeypatch.setattr(ranking, "SAMPLE", 20)
    monkeypatch.setattr(source, "AT_A_TIME", 20)
    summaries, count = list(runner.state.clips.summaries(stored(runner.recognizer.model)).values()), 1500
    fetched = []

    def fetch(ids):
        fetched.append(len(ids))
        return {id: bytes(bytearray(summaries[id % len(summaries)])) for id in ids if id != count - 1}

    sorter = Sorter(runner.state.featurizer.vocabulary, fetch)
    sorter.update([EpisodeRecord(n, n, "", 1, n, 0, 2, False, True, 1, n < 2) for n in range(count)], [], {1: "wave"})
    sorter.search({"ids": [1], "words": "sitting"}, 0, 1)  # tables that are made once
    tracemalloc.start()
    found = [card["id"] for card in sorter.search(query, 0, 10)["episodes"]]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) >= 9
    assert count - 1 not in found  # it has gone since the update
    assert peak < count * len(summaries[0]) / 2
    assert query or sum(fetched) < count / 20
