"""A service's learning: in a worker that may fail, and never in the way of a start."""

import math
import signal
import sqlite3
import time
from contextlib import closing
from functools import partial

import pytest
from acting import arrays
from troubled import Spinner, Troubled

from posewords.device import synthesize
from posewords.models import Activity, Clip, Model, Recognizer, Teacher
from posewords.models.detectors.training import Trainer
from posewords.models.model import state_of
from posewords.models.teaching import learner, runner, worker
from posewords.stream import Client, Rehearsal, Service


def clip(activity):
    return Clip(*arrays(synthesize([(activity, 3)])))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def learned(model):
    cache = state_of(model).classifier
    return len(cache.learned.groups) if cache.learned.effort == learner.THOROUGH else 0


@pytest.fixture
def unlearned(tmp_path):
    """A model with two names and no classifier, as after a crash or an upgrade."""
    with Model(path := tmp_path / "home.posewords", write=True) as model:
        Teacher(model).teach_all([("waving", clip("wave")), ("sitting", clip("sit"))])
    with closing(sqlite3.connect(path)) as database, database:
        assert database.execute("DELETE FROM lessons WHERE id < 3").rowcount == 2
    return path


@pytest.fixture
def no_learning_here(monkeypatch):
    def starve(*_):
        raise MemoryError

    return lambda: monkeypatch.setattr(Trainer, "train", starve)


def test_a_service_starts_without_memory_to_learn_says_so_and_catches_up(
    unlearned, tmp_path, monkeypatch, no_learning_here, wait_for, caplog
):
    (flag := tmp_path / "starved").touch()
    no_learning_here()
    monkeypatch.setattr(runner, "Trainer", partial(Troubled, tmp_path))
    with Model(unlearned, write=True) as model, Service(Recognizer(model), port=0) as service:
        with Client(service.port) as client:
            service.feed(synthesize([("wave", 3)]), math.inf)
            wait_for(client, Activity, lambda event: event.name == "waving")
            assert client.status().learn_error == "there is not enough memory"
            until(lambda: "the next attempt is in 1 s" in caplog.text)
            flag.unlink()
            until(lambda: client.status().learn_error is None)
        assert learned(model) == 2


def test_a_worker_that_is_killed_busy_or_idle_is_replaced(tmp_path, monkeypatch, caplog):
    (stuck := tmp_path / "stuck").touch()
    monkeypatch.setattr(runner, "Trainer", partial(Troubled, tmp_path))
    with Service(port=0) as service, Client(service.port, topics=()) as client:
        model, trainer = service.recognizer.model, service.runner._trainer
        client.teach("waving", clip("wave"))
        until(lambda: not stuck.exists())
        trainer._process.kill()
        until(lambda: learned(model) == 1)
        assert "could not be learned: the process" in caplog.text
        trainer._process.kill()
        trainer._process.wait()
        client.teach("sitting", clip("sit"))
        until(lambda: learned(model) == 2)
        assert "has ended, so another is started" in caplog.text
        assert client.status().learn_error is None


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs SIGSTOP")
def test_a_worker_that_hangs_is_replaced_by_one_that_gets_longer(monkeypatch, caplog):
    monkeypatch.setattr(learner, "RETRY_SECONDS", (3600,))
    with Service(port=0) as service, Client(service.port, topics=()) as client:
        model, trainer = service.recognizer.model, service.runner._trainer
        assert trainer.patience == learner.PATIENCE
        client.teach("waving", clip("wave"))
        until(lambda: learned(model) == 1)
        trainer._process.send_signal(signal.SIGSTOP)
        trainer.patience = 0.1
        client.teach_all([("sitting", clip("sit"))] * 5)  # more than a pipe holds
        until(lambda: "could not be learned: the process" in caplog.text)
        assert "hung for 0.1 s" in caplog.text
        assert trainer.patience == 0.2
        trainer.patience = 60
        client.forget("waving")
        until(lambda: learned(model) == 1 and client.status().learn_error is None)


def test_a_replay_is_the_same_whether_or_not_the_classifier_was_stored(unlearned, routine):
    def transcript():
        with Rehearsal(unlearned, topics=["activity"]) as rehearsal:
            return [(e.time, e.name, e.novelty) for e in rehearsal.play(routine).of("activity")]

    first = transcript()
    Model(unlearned, write=True).close()
    assert state_of(Model(unlearned)).classifier.current
    times, names, novelties = zip(*transcript(), strict=True)
    assert [row[:2] for row in first] == list(zip(times, names, strict=True))
    assert [row[2] for row in first] == pytest.approx(novelties, abs=0.01)
    assert "waving" in names


def test_closing_saves_although_learning_fails(tmp_path, no_learning_here, caplog):
    no_learning_here()
    with Model(tmp_path / "home", write=True) as model:
        recognizer = Recognizer(model)
        list(recognizer.run(synthesize([("sit", 3)])))
        Teacher(model).teach("waving", clip("wave"))
        state_of(model).spawn(5)  # which only closing saves
        expected = [(cluster.id, cluster.name) for cluster in model.clusters()]
    assert "could not be learned" in caplog.text
    with Model(tmp_path / "home") as model:
        assert [(cluster.id, cluster.name) for cluster in model.clusters()] == expected


def test_a_long_call_gives_way_to_the_next_in_the_same_process(tmp_path):
    with closing(worker.Worker(Spinner)) as host:
        queued = host.call("spin", lambda: (tmp_path / "queued",), interruptible=True)
        running = host.call("spin", lambda: (tmp_path / "running",), interruptible=True)
        until((tmp_path / "running").exists)
        process = host._process
        assert host.call("double", lambda: (21,)).result() == 42
        assert [type(call.exception()) for call in (queued, running)] == [worker.Interrupted] * 2
        assert host._process is process
