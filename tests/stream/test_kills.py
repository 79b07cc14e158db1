"""A small part of benchmarks/kills.py, and that its checks can fail. Nothing here depends on when a kill lands."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from acting import clip

from posewords.models import Model, Recognizer, Teacher
from posewords.models.model import state_of
from posewords.stream import Client, Service
from posewords.stream.server.commands import CHANGES

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_killed_service_leaves_a_model_with_every_kind_of_edit_that_it_acknowledged():
    kills, seed, edits = 3, 0, len(CHANGES) // 2 + 1
    done = subprocess.run(
        [sys.executable, BENCHMARKS / "kills.py", *map(str, (kills, seed, edits))], capture_output=True, text=True
    )
    assert (done.returncode, "0 faults in 3 kills" in done.stdout) == (0, True), done.stdout + done.stderr
    acknowledged = {line.split()[0]: line.split()[1] for line in done.stdout.splitlines()}
    assert [op for op in (*CHANGES, "pose") if acknowledged[op] == "0"] == []


def test_the_check_notices_a_lost_edit_and_half_of_one(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    checks = importlib.import_module("kill_checks")
    with Model(path := tmp_path / "home", write=True) as model:
        state = state_of(model)
        moments = [checks.Moment.of(state)]
        before = shutil.copy(path, tmp_path / "before")
        Teacher(model).teach("wave", clip("wave", 1))
        state.classifier.due = False
        moments += [saved := checks.Moment.of(state), checks.Moment.of(state, "teach")]
        moments.insert(0, moments[0])
        after = shutil.copy(path, tmp_path / "after")
    with Model(before) as old, Model(after) as new:
        assert checks.judge(moments, state_of(new)) is saved
        assert checks.judge(moments[:-1], state_of(old)) is moments[0]
        with pytest.raises(AssertionError, match="`teach` was acknowledged, and is lost"):
            checks.judge(moments, state_of(old))
        with pytest.raises(AssertionError, match="no state that the service ever had"):
            checks.judge([*moments[:2], saved._replace(steps={})], state_of(new))


def test_a_pose_waits_for_the_disk_unless_its_sensor_is_moving(tmp_path, monkeypatch):
    monkeypatch.setattr("posewords.stream.server.commands._MOVING", 3600)
    monkeypatch.setattr("posewords.stream.server.service.HEARTBEAT", 3600)
    with Model(path := tmp_path / "home", write=True) as model:
        with Service(Recognizer(model), port=0) as service, Client(service.port, topics=()) as client:
            for sensor, x in (("hall", 1), ("base", 2), ("base", 3)):
                client.pose((x, 0, 0), sensor)
            with Model(path) as saved:
                assert {name: pose.x for name, pose in state_of(saved).remembered.poses.items()} == {
                    "hall": 1,
                    "base": 2,
                }
        assert state_of(model).remembered.poses["base"].x == 3
