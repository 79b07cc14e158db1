"""What webcams and videos need beside MediaPipe. tests/camera has the tests with it."""

import hashlib
import math
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from posewords.device import InputError, KinectSettings, open_source
from posewords.device.camera import pose_model
from posewords.device.camera.people import Landmarks, People
from posewords.device.camera.placing import Placer, confidence
from posewords.device.source import camera_name, tracker_of

WORLD = np.random.default_rng(0).uniform(-1, 1, (33, 3)) * [0.25, 0.8, 0.1]
SEEN = np.ones(33)


def projected(points, aspect=4 / 3):
    return 0.5 + points[:, :2] / points[:, 2:] / (2 * math.tan(math.pi / 6)) * max(aspect, 1) / [aspect, 1]


@pytest.mark.parametrize("aspect", [16 / 9, 1, 9 / 16])
def test_any_place_in_the_room_is_restored(aspect):
    for shift in np.random.default_rng(1).uniform([-1, -1, 1], [1, 1, 8], (20, 3)):
        placed = Placer().place(0, WORLD, projected(WORLD + shift, aspect), SEEN, aspect)
        np.testing.assert_allclose(placed, WORLD + shift, atol=1e-9)


def test_jitter_in_size_is_calmed_but_a_drop_is_not_delayed():
    placer, random, room = Placer(), np.random.default_rng(2), WORLD + np.array([0, 0, 3])
    sizes = 1 + 0.1 * random.normal(size=150)
    sizes[100] = 3
    depths = [placer.place(n / 30, WORLD * size, projected(room), SEEN, 4 / 3)[23, 2] for n, size in enumerate(sizes)]
    assert np.ptp(depths[30:]) < 0.3 < np.ptp(3 * sizes[30:100]) / 4
    fallen = room + np.array([0, 0.7, 0])
    assert placer.place(5, WORLD, projected(fallen), SEEN, 4 / 3)[23, 1] == pytest.approx(fallen[23, 1], abs=0.04)


def test_landmarks_outside_the_picture_are_guesses_and_a_point_has_no_place():
    assert confidence(np.array([[0.5, 0.9], [0.5, 1.1], [-0.1, 0.5]]), np.full(3, 0.8)).tolist() == [0.8, 0, 0]
    assert np.isnan(Placer().place(0, WORLD, np.zeros((33, 2)), SEEN, 1)).all()


class SpotFinder:
    """Stands in for MediaPipe. A person is a white spot: it keeps to the nearest, or else takes the first."""

    x = None

    def __call__(self, picture, time):
        spots = np.flatnonzero(picture[len(picture) // 2, :, 0] == 255).tolist()
        near = spots if self.x is None else sorted(x for x in spots if abs(x - self.x) < 8)
        self.x = near[0] if near else None
        if self.x is None:
            return None
        return Landmarks(WORLD, projected(WORLD + np.array([0, 0, 5])) + np.array([self.x / 160 - 0.5, 0]), SEEN)


def ids_of(*scenes):
    """The ids from the picture's left to its right, after each second in which these spots are shown."""
    people, found = People(SpotFinder), []
    for second, spots in enumerate(scenes):
        picture = np.zeros((120, 160, 3), np.uint8)
        picture[60, spots] = 255
        bodies = [people.find(picture, second + tenth / 10) for tenth in range(10)][-1]
        found.append(sorted(bodies, key=lambda id: -bodies[id].joints[2, 0]))
    return found


def test_people_keep_their_ids_as_others_come_and_go():
    assert ids_of([100], [30, 103], [33], [33, 105], [105]) == [[1], [2, 1], [2], [2, 1], [1]]
    assert ids_of([100], [], [], [], [], [100]) == [[1], [], [], [], [], [2]]


def test_someone_who_passes_behind_another_is_not_seen_twice():
    scenes = [[x, 80] for x in (50, 57, 64, 71, 78)] + [[80, 96]]
    assert ids_of(*scenes)[-3:] == [[1, 2], [2], [2, 1]]


def test_a_second_person_who_is_gone_at_once_is_never_reported():
    people, pictures = People(SpotFinder), np.zeros((20, 120, 160, 3), np.uint8)
    pictures[:, 60, 30] = pictures[:4, 60, 120] = 255
    assert [list(people.find(picture, n / 10)) for n, picture in enumerate(pictures)] == [[1]] * 20


def test_names_of_cameras():
    names = ["webcam", "Webcam:0", "webcam:1", "webcam:/dev/video2", "kinect", "webcam.mp4"]
    assert [camera_name(name) for name in names] == ["webcam", "webcam", "webcam-1", "webcam-video2", "kinect", None]
    for name in ("webcam:", "webcam:-1", "webcam:99999999999"):
        with pytest.raises(InputError, match="as in webcam:1"):
            open_source(name)
    with pytest.raises(InputError, match="write webcam:1"):
        open_source("webcam", kinect=KinectSettings(device=1))


@pytest.mark.parametrize(
    ("name", "content", "tracker"),
    [
        ("a.mkv", b"\x1a\x45\xdf\xa3 k4arecord", "kinect"),
        ("a.mkv", b"\x1a\x45\xdf\xa3 Lavf", "video"),
        ("clip", b"\0\0\0\x20ftypisom", "video"),
        ("a.MOV", b"cut short", "video"),
        ("a.csv", b"time,head_x", None),
    ],
)
def test_a_file_goes_to_its_tracker(tmp_path, name, content, tracker):
    (tmp_path / name).write_bytes(content)
    assert tracker_of(tmp_path / name) == tracker


def test_a_missing_extra_is_one_line(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mediapipe", None)
    (tmp_path / "a.mp4").write_bytes(b"video")
    for name in ("webcam", tmp_path / "a.mp4"):
        with pytest.raises(InputError, match=r"\A.*needs mediapipe.*pip install 'posewords\[camera\]'.*\Z"):
            open_source(name)


@pytest.fixture
def maker(tmp_path, monkeypatch):
    """A local server in the place of the model's maker."""
    (tmp_path / "model").write_bytes(b"weights")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        monkeypatch.setattr(pose_model, "URL", f"http://127.0.0.1:{server.server_port}/model")
        monkeypatch.setattr(pose_model, "SHA256", hashlib.sha256(b"weights").hexdigest())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv(pose_model.VARIABLE)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_model_is_downloaded_once_with_a_word(maker, tmp_path, data_folder, caplog):
    path = pose_model.find_pose_model(None)
    (tmp_path / "model").unlink()
    assert pose_model.find_pose_model(None) == path
    assert (list(data_folder.iterdir()), path.read_bytes()) == ([path], b"weights")
    assert [pose_model.URL in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("fault", ["offline", "gone", "cut short"])
def test_a_failed_download_keeps_nothing_and_says_what_to_fetch(maker, tmp_path, data_folder, fault):
    (tmp_path / "model").write_bytes(b"wei") if fault == "cut short" else (tmp_path / "model").unlink()
    if fault == "offline":
        maker.shutdown()
        maker.server_close()
    with pytest.raises(InputError) as raised:
        pose_model.find_pose_model(None)
    assert str(raised.value).endswith(f"Fetch {pose_model.URL} and save it as {data_folder / pose_model.NAME}")
    assert not list(data_folder.iterdir())


def test_a_named_model_is_never_replaced_by_a_download(maker, tmp_path, monkeypatch):
    monkeypatch.setenv(pose_model.VARIABLE, "typo.task")
    assert pose_model.find_pose_model(tmp_path / "model") == tmp_path / "model"
    with pytest.raises(InputError, match=r"not at typo\.task"):
        pose_model.find_pose_model(None)
