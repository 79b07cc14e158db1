"""What can be tested of the Kinect's code without pyk4a. tests/kinect has the rest."""

import ctypes
import threading
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from posewords.device import Body, KinectSettings, synthesize
from posewords.device.kinect import sdk, worker
from posewords.device.supervised.upright import Upright

STANDING, SITTING, LYING = (synthesize([(doing, 3)])[-1].bodies[0] for doing in ("stand", "sit", "lie"))
HANGING = Body(1, STANDING.joints * [-1, -1, 1])
UP, DOWN = (0, 0.96, -0.28), (0, -0.96, 0.28)


class Simulation:
    """Ten seconds of a camera at 30 a second, and a tracker that answers after `delay` and at most every `period`."""

    def __init__(self, delay, period):
        self.delay, self.period, self.now, self.last = delay, period, 0, 0
        self.inside, self.ages = deque(), []

    def __iter__(self):
        for index in range(300):
            self.now = max(self.now, index / 30)
            yield index / 30, None

    def put(self, capture, milliseconds):
        self.last = max(self.now + self.delay, self.last + self.period)
        self.inside.append((self.last, capture))
        return True

    def take(self, milliseconds):
        ready = self.inside[0][0]
        self.now = min(max(ready, self.now), self.now + milliseconds / 1000)
        return (self.inside.popleft()[1], []) if ready <= self.now else None

    def send(self, tracked):
        self.ages.append(self.now - tracked.time)


@pytest.mark.parametrize(
    ("delay", "period", "rate", "age"),
    [
        (0.015, 0.015, 30, 0.02),
        (0.09, 0.03, 30, 0.11),
        (0.11, 0.03, 30, 0.12),
        (0.06, 0.06, 16.5, 0.14),
        (0.5, 0.5, 2, 1.02),
    ],
)
def test_a_tracker_is_kept_busy_with_fresh_captures(monkeypatch, delay, period, rate, age):
    simulation = Simulation(delay, period)
    monkeypatch.setattr(worker, "monotonic", lambda: simulation.now)
    worker._track_newest(simulation, simulation, SimpleNamespace(gone=threading.Event(), send=simulation.send))
    assert len(simulation.ages) / 10 == pytest.approx(rate, abs=0.5)
    assert max(simulation.ages[10:]) <= age


@pytest.mark.parametrize(
    ("up", "bodies", "expected"),
    [
        (UP, [HANGING], UP),
        (DOWN, [HANGING], DOWN),
        (DOWN, [STANDING], UP),
        (DOWN, [SITTING], UP),
        (DOWN, [LYING], None),
        (DOWN, [Body(1, STANDING.joints * np.nan)], None),
    ],
)
def test_people_tell_a_negated_accelerometer_from_a_hanging_camera(up, bodies, expected):
    assert Upright().mended(up, bodies) == expected


def test_the_verdict_outlasts_an_empty_room_and_a_moment_of_doubt():
    upright = Upright()
    assert {upright.mended(DOWN, bodies) for bodies in [[STANDING]] * 30 + [[HANGING]] * 9 + [[]]} == {UP}


def test_the_trackers_own_companions_are_loaded_before_it(tmp_path, monkeypatch):
    """With the names that Windows has. No library is really loaded."""
    files = [tmp_path / name for name in ("tools/directml.dll", "bin/onnxruntime.dll", "bin/k4abt.dll")]
    for file in (*files, tmp_path / "tools/onnxruntime.dll"):
        file.parent.mkdir(exist_ok=True)
        file.touch()
    loaded = []
    monkeypatch.setattr(sdk, "_COMPANIONS", ["directml.dll", "onnxruntime.dll"])
    monkeypatch.setattr(sdk, "_FOLDERS", [tmp_path / "tools"])
    monkeypatch.setattr(ctypes, "CDLL", lambda name, *_, **__: loaded.append(name))
    sdk.load_tracker(KinectSettings(k4abt_library=files[2]))
    assert loaded == list(map(str, files))
