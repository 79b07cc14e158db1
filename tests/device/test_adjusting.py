import numpy as np
import pytest

from posewords.device import Body, Frame, open_source, save, synthesize, together
from posewords.device.adjusting import Adjusted, rolled
from posewords.device.formats.plain_csv import write_csv


def test_range_leaves_out_people_but_no_frames(tmp_path):
    near, far = synthesize([("stand", 0.1)], at=(0, 2)), synthesize([("stand", 0.2)], body=2, at=(3, 3))
    write_csv(together(near, far), tmp_path / "hall.csv")
    source = open_source(tmp_path / "hall.csv", range=4)
    assert [[body.id for body in frame.bodies] for frame in source] == [[1]] * 3 + [[]] * 3
    assert (source.format, source.layout) == ("csv", "body15")


def test_a_mirror_turns_confidence_and_the_vertical_too():
    body = Body(1, np.ones((15, 3)), np.arange(15) == 5)
    (frame,) = Adjusted([Frame("s", 0, [body], up=(0.6, 0.8, 0))], mirror=True, range=None)
    assert np.flatnonzero(frame.bodies[0].confidence).tolist() == [8]
    assert frame.up == (-0.6, 0.8, 0)


def test_a_live_source_stays_reachable():
    class Camera(list):
        live = True

        def close(self):
            self.live = False

    source = Adjusted(Camera(), mirror=False, range=3)
    assert source.live
    source.close()
    assert not source.live
    assert not hasattr(source, "health")


@pytest.mark.parametrize("suffix", [".csv", ".mcap"])
@pytest.mark.parametrize("roll", [90, -90, 180, 30])
def test_roll_undoes_a_turned_sensor(tmp_path, roll, suffix):
    frames = list(synthesize([("wave", 0.5)]))
    save(rolled(frames, -roll), tmp_path / f"turned{suffix}")
    for got, frame in zip(open_source(tmp_path / f"turned{suffix}", roll=roll), frames, strict=True):
        np.testing.assert_allclose(got.bodies[0].joints, frame.bodies[0].joints, atol=1e-3)


def test_roll_turns_the_picture_clockwise_with_its_vertical():
    (frame,) = Adjusted([Frame("s", 0, [Body(1, [[0, 1, 0]] * 15)], up=(1, 0, 0))], False, None, roll=90)
    assert (frame.bodies[0].joints[0].tolist(), frame.up) == ([-1, 0, 0], (0, 1, 0))


def test_a_roll_in_the_wrong_direction_stands_and_names_the_right_one(tmp_path, caplog):
    save(rolled(synthesize([("stand", 0.5)]), 90), tmp_path / "side.csv")
    joints = next(iter(open_source(tmp_path / "side.csv", roll=90))).bodies[0].joints
    assert joints[0, 1] < joints[11, 1]
    assert "try --roll -90" in caplog.text


def test_range_keeps_2d_skeletons_and_says_so_once(caplog):
    frames = [Frame("s", time, [Body(1, [[300, 200, 0]] * 15)]) for time in range(2)]
    assert [len(frame.bodies) for frame in Adjusted(frames, False, range=3)] == [1, 1]
    assert len(caplog.messages) == 1
