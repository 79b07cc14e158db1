import math
import sys
import threading
from types import SimpleNamespace

import pytest

from posewords.device import Frame, InputError, replay


class Clock:
    """Stands in for both the host's clock and the stop event, so that waiting takes no time."""

    now = 100.0

    def wait(self, seconds):
        self.now += seconds
        return False

    def is_set(self):
        return False


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(sys.modules[replay.__module__], "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def frames(*times):
    return [Frame("test", time, []) for time in times]


@pytest.mark.parametrize(("speed", "due"), [(1, [0, 1, 3]), (4, [0, 0.25, 0.75]), (math.inf, [0, 0, 0])])
def test_frames_come_when_due_and_keep_their_times(clock, speed, due):
    seen = {frame.time: clock.now - 100 for frame in replay(frames(50, 51, 53), speed, stop=clock)}
    assert list(seen) == [50, 51, 53]
    assert list(seen.values()) == pytest.approx(due)


def test_a_slow_consumer_catches_up(clock):
    seen = []
    for frame in replay(frames(0, 1, 2, 3), stop=clock):
        seen.append(clock.now - 100)
        clock.now += 2.5 if frame.time == 0 else 0
    assert seen == pytest.approx([0, 2.5, 2.5, 3])


def test_stop_ends_a_long_wait():
    stop = threading.Event()
    playing = replay(frames(0, 1e6), stop=stop)
    next(playing)
    threading.Timer(0.01, stop.set).start()
    assert list(playing) == []


@pytest.mark.parametrize("speed", [0, -1, math.nan])
def test_a_bad_speed_is_refused_at_once(speed):
    with pytest.raises(InputError, match="speed: expected a number above 0"):
        replay([], speed)
