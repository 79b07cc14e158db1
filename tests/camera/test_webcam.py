"""The live path, with a video in the camera's place."""

import re
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from posewords.device import open_source


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_stale_frames_are_dropped_and_an_unplugged_camera_is_reopened(film, pictures, tmp_path):
    plug, video = tmp_path / "plug.mp4", film("camera.mp4", pictures * 2)
    plug.symlink_to(video)
    with closing(open_source(f"webcam:{plug}")) as camera:
        frames = iter(camera)
        first = next(frames)
        plug.unlink()
        until(lambda: "is not connected" in (camera.health()["error"] or ""))
        last = next(frames)
        assert last.time - first.time > 0.5
        assert camera.health()["dropped"] > 10
        plug.symlink_to(video)
        again = next(frames)
        assert (camera.health()["state"], camera.health()["reconnects"]) == ("live", 1)
    assert again.time > last.time
    assert [(frame.sensor, frame.bodies[0].id) for frame in (first, again)] == [("webcam-plug", 1), ("webcam-plug", 2)]


def test_a_camera_on_its_side_is_recorded_upright_and_no_picture_is_kept(film, pictures, tmp_path, data_folder):
    video = film("side.mp4", [np.rot90(picture) for picture in pictures * 4])
    words = ["record", "me.mcap", "--source", f"webcam:{video}", "--roll", "90", "--seconds", "0.5"]
    done = subprocess.run([sys.executable, "-m", "posewords.app", *words], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, [line.split()[0] for line in done.stderr.splitlines()]) == (0, ["Recording", "Wrote"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["me.mcap", "side.mp4"]
    assert not data_folder.exists()
    assert (tmp_path / "me.mcap").stat().st_size < 30_000
    joints = next(iter(open_source(tmp_path / "me.mcap"))).bodies[0].joints
    assert joints[0, 1] - joints[11, 1] > 1.2


@pytest.mark.parametrize(
    ("device", "status", "last"), [("a.mp4", 0, "ok device ok tracker ok frame"), ("absent", 1, "FAILED device")]
)
def test_the_doctor_checks_each_link(film, pictures, tmp_path, device, status, last):
    film("a.mp4", pictures)
    command = [sys.executable, "-m", "posewords.app", "doctor", f"webcam:{tmp_path / device}"]
    done = subprocess.run(command, capture_output=True, text=True)
    rows = " ".join(map(" ".join, re.findall(r"^(ok|FAILED) +(\w+)", done.stdout, re.MULTILINE)))
    assert (done.returncode, done.stderr, rows) == (status, "", f"ok mediapipe ok model {last}")
    assert ("Plug it in" if status else "1 person in view") in done.stdout
