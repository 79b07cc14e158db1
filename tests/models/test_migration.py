"""Files of every released format open whole. make_fixture.py tells what they hold."""

import multiprocessing
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from acting import clip, heard, stored, totals

from posewords.models import Model, Teacher, merge
from posewords.models.model import state_of
from posewords.models.storage import database

HERE = Path(__file__).parent


def copy_of(name, path):
    return Path(shutil.copy(HERE / f"{name}.posewords", path))


def version(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def contents(path):
    with Model(path) as model:
        steps = [step["description"] for step in Teacher(model).steps()]
        return totals(model), stored(model), [len(model.clip(id).times) for id in stored(model)], steps


@pytest.mark.parametrize("granularity", [None, 15])
@pytest.mark.parametrize("format", [1, 2])
def test_a_stored_file_opens_whole(format, granularity, tmp_path):
    """At another granularity, nothing rests on its caches."""
    path = copy_of(f"format-{format}", tmp_path / "model")
    assert version(path) == format
    Model(path, write=True, granularity=granularity).close()
    with Model(path) as model:
        state = state_of(model)
        known = [(cluster.id, cluster.name, cluster.episodes, cluster.examples) for cluster in model.clusters()]
        assert known[-3:] == [(2, "waving", 2, 2), (3, None, 2, 0), (4, "clapping", 1, 1)]
        assert [stored(model)[id].marks[1:3] for id in (1, 3)] == [(True, ()), (False, (2,))]
        assert [len(model.clip(episode).times) > 20 for episode in stored(model)] == [True] * 6
        assert "hand far" in state.featurizer.vocabulary.groups[-1].features[-1]
        assert [heard(model, clip(act), frozen=True) for act in ("wave", "clap")] == ["waving", "clapping"]
        history = state.log.read(state.log.find())
        assert [event["topic"] for event in history[:3]] == ["restart", "novel", "episode"]
        assert (len(history), history[-1]["reason"]) == (12, "end")
        undone = [Teacher(model).undo()["undone"] for _ in range(4)]
        assert undone == ["rejecting episode 1", "rejecting episode 3", "teaching clapping", "naming cluster 2"]
        assert not state.catalog.taught


def test_format_1_keeps_the_totals_of_episodes_that_had_gone_through_every_undo():
    """The release of format 1 made this file from synthetic motion, and gave these totals after each of its undos."""
    with Model(HERE / "format-1-edited.posewords") as model:
        found = [totals(model)]
        for _ in Teacher(model).steps():
            Teacher(model).undo()
            found.append(totals(model))
    assert found == [
        {1: (20.8, 7), 2: (11.9, 4), 5: (2.7, 1)},
        {1: (23.5, 8), 2: (11.9, 4)},
        {1: (23.5, 8), 2: (11.9, 4), 4: (12.5, 4)},
        {1: (11.4, 4), 2: (11.9, 4), 3: (12.1, 4), 4: (12.5, 4)},
    ]


def test_a_reader_leaves_format_1_as_it_is_and_two_copies_merge_as_one(tmp_path):
    a, b = copy_of("format-1", tmp_path / "a"), copy_of("format-1", tmp_path / "b")
    before = contents(a)
    assert a.read_bytes() == (HERE / "format-1.posewords").read_bytes()
    with Model(b, write=True) as model:
        Teacher(model).name("waving", "hello")
    merge([a, b], tmp_path / "out")
    assert list(contents(tmp_path / "out")[0].values()) == list(before[0].values())
    assert "hello" in contents(tmp_path / "out")[0]


def die_after(statements, path):
    connect, seen = sqlite3.connect, []

    def trace(statement):
        seen.append(statement.startswith(("DROP", "CREATE", "INSERT", "COMMIT")))
        if sum(seen) == statements:
            os._exit(9)

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        if options.get("uri"):
            db.set_trace_callback(trace)
        return db

    database._CACHE_KIB, sqlite3.connect = 1, traced  # so small a cache that half a transaction reaches the file
    Model(path, write=True)
    os._exit(0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_statement_of_the_migration_loses_nothing(tmp_path):
    before, versions = contents(HERE / "format-1.posewords"), []
    for statements in range(1, 100):
        path = copy_of("format-1", tmp_path / f"{statements}")
        child = multiprocessing.get_context("fork").Process(target=die_after, args=(statements, path))
        child.start()
        child.join()
        assert contents(path) == before
        versions.append(version(path))
        if child.exitcode == 0:
            break
    assert versions[:10] == [1] * 10
    assert versions[-1] == 2
