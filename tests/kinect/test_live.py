import math
import os
import subprocess
import sys
import threading
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pytest

from posewords.device import JOINTS, InputError
from posewords.device.supervised import child, live

LEVEL_HOUSING = (0, math.cos(math.radians(6)), -math.sin(math.radians(6)))


def number(frame):
    """Which capture this was."""
    return round((frame.time - 1) / 0.033333)


def test_skeletons_ids_times_and_settings_arrive_intact(rig):
    rig.script["id"][:, 1] = 4_000_000_000
    rig.script["joints"]["confidence"][:, 0, [7, 14]] = [1, 0]  # the left wrist is hidden, the right out of range
    frames = list(islice(rig.open(tracker="tensorrt"), 20))
    for frame in frames:
        first, second = frame.bodies
        expected = rig.acted[number(frame)]
        assert (frame.sensor, first.id, second.id) == ("eye", 7, 4_000_000_000)
        assert frame.time == (1_000_000 + 33333 * number(frame)) / 1e6
        assert frame.up == pytest.approx(LEVEL_HOUSING, abs=1e-5)
        assert second.native.layout == "azure32"
        assert np.array_equal(second.native.joints, rig.script["joints"]["position"][number(frame), 1])
        np.testing.assert_allclose(first.joints, expected, atol=1e-6)
        assert first.confidence.tolist() == [{"left_wrist": 0.5, "right_wrist": 0}.get(name, 1) for name in JOINTS]
    assert f"create size=640x576 orientation=0 mode=3 gpu=0 model={rig.settings.tracker_model}" in rig.log()


def test_a_negated_accelerometer_is_put_right(rig, caplog):
    rig.fault("negated")
    assert [frame.up for frame in islice(rig.open(), 5)] == [pytest.approx(LEVEL_HOUSING, abs=1e-5)] * 5
    assert caplog.text.count("its vertical is negated") == 1


def test_the_sdks_log_tells_why_a_camera_is_retried(rig, caplog):
    rig.fault("busy")
    source = rig.open()
    reader = threading.Thread(target=list, args=(source,))
    reader.start()
    rig.until(lambda: "Trying again" in caplog.text)
    source.close()
    reader.join()
    assert "libusb: the device is busy" in caplog.text


def test_a_person_whose_id_changes_stays_the_same_body(rig):
    rig.script["id"][10:15, 0], rig.script["id"][15:, 0] = 0, 8
    frames = list(islice(rig.open(), 30))
    assert {body.id for frame in frames for body in frame.bodies} == {7}
    assert frames[-1].bodies[0].native is not None


def test_a_long_run_leaks_no_handle_and_no_reference_to_none(rig):
    rig.fault("flat_out")
    rig.fault("gappy")  # each capture costs pyk4a a reference: for its absent depth, or for the IMU's empty queue
    source = rig.open()
    for frame in source:
        assert source.health()["reconnects"] == 0
        if number(frame) > 30_000:
            source.close()
    destroyed, closed, left = rig.log()[-3:]
    assert (destroyed, left) == ("destroy frames=0", "exit images=0")
    assert int(closed.removeprefix("close most_images=")) <= 8


@pytest.mark.parametrize("laggard", ["tracker", "reader"])
def test_stale_frames_are_dropped_and_counted(rig, laggard):
    if laggard == "tracker":
        rig.fault("slow")
    source = rig.open()
    frames = iter(source)
    first = next(frames)
    rig.until(lambda: source.health()["dropped"] >= 40)
    later = list(islice(frames, 3))
    assert number(later[-1]) - number(first) > 20
    assert source.health()["dropped"] >= number(later[-1]) - 4


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("unplugged", "camera"),
        ("silent", "the camera sent nothing for 3 s"),
        ("crash", "crashed (Segmentation fault)"),
        ("hang", "hung for 1 s"),
        ("fail", "the body tracker failed"),
    ],
)
def test_a_failure_is_reported_and_survived(rig, monkeypatch, fault, error):
    monkeypatch.setattr(child, "FRAME_SECONDS", 1.0)
    source = rig.open()
    assert source.health() == {"sensor": "eye", "state": "starting", "error": None, "dropped": 0, "reconnects": 0}
    frames = iter(source)
    before = list(islice(frames, 10))
    rig.fault(fault)
    rig.until(lambda: source.health()["state"] == "reconnecting")
    assert error in source.health()["error"]
    rig.fault(fault, on=False)
    after = list(islice(frames, 5))
    assert source.health() | {"dropped": 0} == {
        "sensor": "eye", "state": "live", "error": None, "dropped": 0, "reconnects": 1
    }  # fmt: skip
    assert all(a.time < b.time for a, b in pairwise(before + after))
    assert (before[0].bodies[0].id, after[-1].bodies[0].id) == (7, 8)  # the new tracker's 7 may be anyone
    frames.close()
    for line in rig.log():
        if line.startswith("open"):
            with pytest.raises(ProcessLookupError):
                os.kill(int(line.removeprefix("open pid=")), 0)


@pytest.mark.parametrize("fault", ["stutter", "no_clock"])
def test_odd_timeouts_or_missing_timestamps_do_not_interrupt(rig, fault):
    rig.fault(fault)
    source = rig.open()
    assert all(a.time < b.time for a, b in pairwise(islice(source, 10)))
    assert source.health()["reconnects"] == 0


def test_an_absent_camera_is_waited_for_and_another_thread_can_end_the_wait(rig):
    rig.fault("unplugged")
    source = rig.open()
    reader = threading.Thread(target=list, args=(source,))
    reader.start()
    assert rig.until(lambda: source.health()["error"]).startswith("no camera is connected")
    with pytest.raises(InputError, match="being read already"):
        next(iter(source))
    source.close()
    reader.join()
    assert list(source) == []


def test_an_old_worker_is_replaced_once_nobody_is_in_view(rig, monkeypatch):
    monkeypatch.setattr(live, "RENEW_SECONDS", 0)
    rig.script["id"][20:] = 0
    source = rig.open()
    seen = [body.id for frame in islice(source, 30) for body in frame.bodies]
    assert seen.count(7) > 5
    assert 8 in seen
    assert source.health()["reconnects"] == 0


def test_even_a_hung_worker_ends_when_its_parent_is_killed(rig):
    rig.fault("hang")
    code = (
        f"from pathlib import *; from posewords.device.kinect import *; list(open_kinect('kinect', '', {rig.settings}))"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as parent:
        try:
            rig.until(lambda: "hung" in rig.log())
        finally:
            parent.kill()
    program = Path("/proc", rig.log()[0].removeprefix("open pid="), "exe")  # which a zombie lacks too
    rig.until(lambda: not program.exists())
