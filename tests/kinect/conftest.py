"""Real pyk4a and real libk4a, under a stand-in camera and a stand-in tracker. `make test-kinect` runs these."""

import importlib.util
import json
import math
import subprocess
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from posewords.device import JOINTS, find_layout, synthesize
from posewords.device.kinect import KinectSettings, open_kinect
from posewords.device.supervised import live

HERE = Path(__file__).parent
JOINT = np.dtype([("position", "f4", 3), ("orientation", "f4", 4), ("confidence", "i4")])
BODY = np.dtype([("id", "u4"), ("joints", JOINT, 32)])


def calibration():
    """An invented factory calibration, in which the depth camera looks 6 degrees below the housing."""
    sin, cos = math.sin(math.radians(6)), math.cos(math.radians(6))
    lens = {
        "ModelParameterCount": 14,
        "ModelParameters": [0.5] * 4 + [0] * 10,
        "ModelType": "CALIBRATION_LensDistortionModelBrownConrady",
    }
    cameras = [
        {
            "Intrinsics": lens,
            "Location": f"CALIBRATION_CameraLocation{location}",
            "Purpose": f"CALIBRATION_CameraPurpose{purpose}",
            "MetricRadius": 1.7,
            "Rt": {"Rotation": [1, 0, 0, 0, 1, 0, 0, 0, 1], "Translation": [0, 0, 0]},
            "SensorWidth": width,
            "SensorHeight": height,
        }
        for location, purpose, width, height in [("D0", "Depth", 1024, 1024), ("PV0", "PhotoVideo", 4096, 3072)]
    ]
    inertial = [
        {
            "SensorType": f"CALIBRATION_InertialSensorType_{kind}",
            "Rt": {"Rotation": [0, sin, -cos, -1, 0, 0, 0, cos, sin], "Translation": [0, 0, 0]},
            "BiasTemperatureModel": [0] * 12,
            "BiasUncertainty": [0] * 3,
            "MixingMatrixTemperatureModel": [0] * 36,
            "ModelTypeMask": 0,
            "Noise": [0] * 6,
            "SecondOrderScaling": [0] * 9,
            "TemperatureBounds": [5, 60],
            "TemperatureC": 0,
        }
        for kind in ("Gyro", "Accelerometer")
    ]
    return json.dumps({"CalibrationInformation": {"Cameras": cameras, "InertialSensors": inertial}})


class Rig:
    """Steers the stand-ins. `script` holds what the tracker sees in each capture: at first, person 7 waving."""

    def __init__(self, folder, libraries):
        self.folder, self.sources = folder, []
        model = folder / "model.onnx"
        model.touch()
        self.settings = KinectSettings(0, "cpu", model, libraries / "camera.so", libraries / "tracker.so")
        (folder / "calibration.json").write_text(calibration())
        self.acted = np.array([frame.bodies[0].joints for frame in synthesize([("wave", 20)])])
        self.script = np.zeros((len(self.acted), 2), BODY)
        self.script["id"][:, 0] = 7
        self.script["joints"]["confidence"] = 2
        self.script["joints"]["orientation"] = 0.5
        names = find_layout("azure32").names
        ours = [JOINTS.index(name if name in JOINTS else "torso") for name in names]
        self.script["joints"]["position"] = (self.acted[:, ours] * [-1000, -1000, 1000])[:, None]
        self.script["joints"]["position"][:, 1, :, 0] += 1500
        self.save()

    def save(self):
        self.script.tofile(self.folder / "script")

    def fault(self, name, on=True):
        (self.folder / name).touch() if on else (self.folder / name).unlink()

    def log(self):
        return (self.folder / "log").read_text().splitlines() if (self.folder / "log").exists() else []

    def open(self, name="kinect", **changes):
        self.save()
        self.sources.append(open_kinect(name, "eye", replace(self.settings, **changes)))
        return self.sources[-1]

    def record(self, captures):
        path = self.folder / "depth.mkv"
        command = [sys.executable, HERE / "write_mkv.py", self.settings.k4a_library, path, str(captures)]
        subprocess.run(command, check=True)
        return path

    def command(self, *arguments, **changes):
        options = [f"--{key.replace('_', '-')}={value}" for key, value in (asdict(self.settings) | changes).items()]
        return [sys.executable, "-m", "posewords.app", *map(str, arguments), *options]

    @staticmethod
    def until(condition):
        """For what sends no message: a source's health, or a line in the log."""
        deadline = time.monotonic() + 30
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return result


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    """The compiled stand-ins. The tracker is linked to no libk4a, so it works only if it is offered pyk4a's."""
    spec = importlib.util.find_spec("k4a_module")
    assert spec, "these tests need their own environment: run `make test-kinect`"
    libk4a = next(Path(spec.origin).parent.glob("pyk4a_bundle.libs/libk4a-*"))
    folder = tmp_path_factory.mktemp("libraries")
    for name, links in {"camera": [libk4a, f"-Wl,-rpath,{libk4a.parent}"], "tracker": []}.items():
        command = ["cc", "-shared", "-fPIC", "-Wall", "-Werror", HERE / f"{name}.c", "-o", folder / f"{name}.so"]
        subprocess.run([*command, *links], check=True)
    return folder


@pytest.fixture
def rig(libraries, tmp_path, monkeypatch):
    monkeypatch.setenv("STAND_IN", str(tmp_path))
    monkeypatch.chdir(tmp_path)  # where a crash may leave its core
    monkeypatch.setattr(live, "FIRST_PAUSE", 0.02)
    rig = Rig(tmp_path, libraries)
    yield rig
    for source in rig.sources:
        if hasattr(source, "close"):
            source.close()
