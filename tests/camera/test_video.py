import subprocess
import sys
import threading
from socketserver import TCPServer

import numpy as np
import pytest

from posewords.device import InputError, open_source
from posewords.device.camera.landmarker import environment
from posewords.device.camera.pictures import Video
from posewords.device.supervised import child


def command(*words):
    return subprocess.run([sys.executable, "-m", "posewords.app", *map(str, words)], capture_output=True, text=True)


def joints(frames):
    return np.array([frame.bodies[0].joints for frame in frames])


def test_an_ordinary_mkv_gives_a_person_at_its_own_times_and_is_tracked_once(film, pictures, monkeypatch):
    source = open_source(film("uneven.mkv", pictures[:5], [500, 530, 600, 620, 900]))
    frames = list(source)
    assert [frame.time for frame in frames] == pytest.approx([0, 0.03, 0.1, 0.12, 0.4])
    assert (source.format, frames[0].sensor, {frame.bodies[0].id for frame in frames}) == ("video", "uneven", {1})
    head, left_hip, left_ankle, right_hip = joints(frames)[-1, [0, 9, 11, 12]]
    assert 1.2 < head[1] - left_ankle[1] < 1.8
    assert left_hip[0] < right_hip[0]
    assert 1 < left_hip[2] < 3
    monkeypatch.delattr(child, "Child")
    np.testing.assert_array_equal(joints(source), joints(frames))


def test_a_phones_rotation_and_roll_both_give_the_upright_person(film, pictures):
    upright = joints(open_source(film("upright.mp4", pictures[:3])))
    turned = [np.rot90(picture) for picture in pictures[:3]]
    np.testing.assert_allclose(joints(open_source(film("phone.mp4", turned, rotation=-90))), upright, atol=0.1)
    np.testing.assert_allclose(joints(open_source(film("side.mp4", turned), roll=90)), upright, atol=0.1)


def test_two_people_keep_their_ids(film, pictures):
    pairs = [np.hstack([picture, picture[:, ::-1]]) for picture in pictures]
    frames = list(open_source(film("two.mp4", pairs)))
    assert [body.id for body in frames[-1].bodies] == [1, 2]
    sides = {(body.id, bool(body.joints[2, 0] > 0)) for frame in frames for body in frame.bodies}
    assert sides in ({(1, True), (2, False)}, {(1, False), (2, True)})


def test_someone_who_falls_is_followed_to_the_floor(data):
    frames = list(open_source(data / "video/falls/s3_fall_20.mp4"))
    assert {body.id for frame in frames for body in frame.bodies} == {1}
    first, last = joints([frames[0], frames[-1]])
    assert first[2, 1] - last[2, 1] > 0.6


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_video_that_is_cut_short_is_told_from_a_whole_one(film, pictures, name, options):
    path = film(name, pictures * 3, **options)
    assert len(list(Video(path))) == 90
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        list(Video(path))


def test_bad_videos_get_one_line_and_none_of_mediapipes(film, pictures):
    cut, empty = film("cut.mp4", pictures, movflags="faststart"), film("empty.mp4", [0 * pictures[0]] * 3)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    for path, status, words in (cut, 2, "cut.mp4: cut short or damaged after 0."), (empty, 0, "nobody was found"):
        done = command("info", path)
        (line,) = done.stderr.splitlines()
        assert (done.returncode, words in line) == (status, True)


def test_a_title_that_is_not_utf8_does_no_harm(film, pictures):
    path = film("kitchen.mkv", pictures)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert len(list(Video(path))) == len(pictures)


def test_doctor_shows_no_traceback_for_a_camera_that_is_absent(tmp_path):
    done = command("doctor", f"webcam:{tmp_path / 'video0'}")
    assert "is not connected" in done.stdout
    assert "Traceback" not in done.stdout + done.stderr


def test_a_file_that_is_no_pose_model_is_named(data):
    with pytest.raises(InputError, match=r"squat\.mp4: not a pose model"):
        open_source("webcam", pose_model=data / "video/squat.mp4")


# MediaPipe reports its use when it is closed, at the latest.
USE = """
import pathlib, sys, numpy
from posewords.device.camera.landmarker import PoseLandmarker
landmarker = PoseLandmarker(pathlib.Path(sys.argv[1]))
landmarker(numpy.zeros((64, 64, 3), "uint8"), 0)
landmarker._task.close()
"""
# Refuses every look-up of a name, and tells of it.
GUARD = b'#include <stdio.h>\nint getaddrinfo(void) { fputs("LOOKUP", stderr); return -2; }'


def test_mediapipe_sends_its_usage_figures_nowhere(model, tmp_path, monkeypatch):
    """Given a proxy on this machine, it does call there. With the child's settings it calls nowhere."""
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "guard.so"], input=GUARD, check=True)
    calls = []

    def use(**changes):
        variables = environment() | {"LD_PRELOAD": str(tmp_path / "guard.so")} | changes
        done = subprocess.run([sys.executable, "-c", USE, model], env=variables, capture_output=True, check=True)
        assert b"LOOKUP" not in done.stderr

    with TCPServer(("127.0.0.1", 0), lambda link, *_: calls.append(link.recv(100))) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv("https_proxy", address := f"http://127.0.0.1:{proxy.server_address[1]}")
        monkeypatch.setenv("no_proxy", "*")
        use()
        assert not calls
        use(https_proxy=address)
        proxy.shutdown()
    assert calls[0].startswith(b"CONNECT play.googleapis.com")
