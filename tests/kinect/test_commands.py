import re
import subprocess

import pytest

from posewords.stream import Client

LINKS = ["pyk4a", "libraries", "model", "device", "tracker", "frame"]


def doctor(rig, *arguments, **changes):
    done = subprocess.run(rig.command("doctor", *arguments, **changes), capture_output=True, text=True)
    assert not done.stderr
    return done.returncode, re.findall(r"^(ok|FAILED) +(\w+)", done.stdout, re.MULTILINE), done.stdout


def test_the_doctor_passes_a_sound_set_up(rig):
    status, rows, text = doctor(rig)
    assert (status, rows) == (0, [("ok", link) for link in LINKS])
    assert "1 person in view; the depth camera looks 6 degrees down" in text


@pytest.mark.parametrize(
    ("fault", "changes", "link", "words"),
    [
        (None, {"k4a_library": "absent.so"}, "pyk4a", "--k4a-library"),
        (None, {"k4abt_library": "script"}, "libraries", "--k4abt-library"),
        (None, {"tracker_model": "absent.onnx"}, "model", "not at absent.onnx"),
        (None, {"device": 1}, "device", "no --device 1"),
        ("busy", {}, "device", "libusb: the device is busy"),
        ("no_gpu", {}, "tracker", "libcudnn.so.8 is missing"),
        ("no_display", {}, "frame", "DISPLAY"),
    ],
)
def test_the_doctor_stops_at_the_first_broken_link(rig, fault, changes, link, words):
    if fault:
        rig.fault(fault)
    status, rows, text = doctor(rig, **changes)
    assert (status, rows) == (1, [*(("ok", each) for each in LINKS[: LINKS.index(link)]), ("FAILED", link)])
    assert words in text


def test_the_doctor_fails_a_negated_accelerometer(rig):
    rig.fault("negated")
    status, rows, text = doctor(rig)
    assert (status, rows[-1]) == (1, ("FAILED", "vertical"))
    assert "1.9.1" in text


def test_the_service_recognizes_a_live_camera_and_outlasts_an_unplugged_cable(rig):
    def health(client, state):
        statuses = (event for event in client if event.topic == "status")
        sensors = (status.sensors["kinect"] for status in statuses if "kinect" in status.sensors)
        return next(sensor for sensor in sensors if sensor["state"] == state)

    command = rig.command("serve", "--source", "kinect", "--port", 0)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            port = next(int(found[1]) for line in service.stderr if (found := re.match(r"Serving on \S+:(\d+)", line)))
            with Client(port, topics=["activity", "status"], timeout=30) as client:
                activity = next(event for event in client if event.topic == "activity" and event.cluster is not None)
                assert (activity.sensor, activity.body) == ("kinect", 7)
                rig.fault("unplugged")
                assert "camera" in health(client, "reconnecting")["error"]
                rig.fault("unplugged", on=False)
                assert health(client, "live")["reconnects"] == 1
                activity = next(event for event in client if event.topic == "activity")
                assert (activity.tracked_as or activity.body) == 8  # someone who is back within a second keeps their id
            service.terminate()
            assert service.wait() == 0
        finally:
            service.kill()
    rig.until(lambda: rig.log()[-1] == "exit images=0")
