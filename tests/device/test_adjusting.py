import numpy as np

from posewords.device import Body, Frame, open_source, synthesize, together
from posewords.device.adjusting import Adjusted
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
