import math

import numpy as np
import pytest

from posewords.device import InputError


def test_every_capture_of_a_recording_is_tracked_however_slowly(rig):
    source = rig.open(rig.record(8), k4a_library=None)
    rig.fault("slow")
    frames = list(source)
    assert np.diff([frame.time for frame in frames]) == pytest.approx([0.033333] * 7)
    np.testing.assert_allclose([frame.bodies[0].joints for frame in frames], rig.acted[:8], atol=1e-6)
    assert frames[0].up == pytest.approx((0, math.cos(math.radians(6)), -math.sin(math.radians(6))), abs=1e-5)
    assert rig.log()[-1] == "destroy frames=0"
    assert next(iter(source)).time == frames[0].time


def test_captures_without_depth_are_passed_over(rig):
    rig.fault("gappy")
    assert len(list(rig.open(rig.record(8)))) == 4


def test_a_real_cameras_recording_plays(rig, data):
    (frame,) = rig.open(data / "samples/pyk4a/recording.mkv", k4a_library=None)
    assert [body.id for body in frame.bodies] == [7]


def test_a_crash_in_a_recording_is_an_error_and_no_early_end(rig):
    source = rig.open(rig.record(2))
    rig.fault("crash")
    with pytest.raises(InputError, match="crashed"):
        list(source)


@pytest.mark.parametrize("content", [b"", b"junk" * 100])
def test_what_is_no_recording_is_refused_at_once(rig, content):
    (rig.folder / "bad.mkv").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.mkv: not an Azure Kinect recording"):
        rig.open("bad.mkv")
