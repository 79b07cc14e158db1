"""Opens the live camera, or a recording of its depth images."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ..formats.reader import FileSource
from ..skeleton import Frame, InputError
from ..supervised.child import check
from ..supervised.framing import recorded_frames
from ..supervised.job import Job
from ..supervised.live import LiveCamera
from .sdk import environment
from .settings import KinectSettings
from .worker import run

# In the order in which they are tried. "recording" takes the place of "device" for a file.
_ADVICE = {
    "pyk4a": "Install the Azure Kinect Sensor SDK 1.4 with its headers, then `pip install 'posewords[kinect]'`. "
    "If libk4a is in an unusual place, give --k4a-library.",
    "libraries": "Install the Azure Kinect Body Tracking SDK 1.1, or give its library as --k4abt-library.",
    "model": "Give the Body Tracking SDK's dnn_model_2_0_op11.onnx as --tracker-model.",
    "device": "Check the power supply and the USB 3 cable, and close any other program that uses the camera. "
    "Linux needs the SDK's 99-k4a.rules in /etc/udev/rules.d.",
    "recording": "Give a whole .mkv file with depth and infrared tracks, as k4arecorder writes.",
    "tracker": "Try --tracker cpu. For the GPU, Linux needs CUDA 11.4 and cuDNN 8.2, and every mode needs the "
    "SDK's own onnxruntime library.",
    "frame": "Unplug the camera's power and plug it in again. The depth engine needs OpenGL 4.4 and a logged-in "
    "display: run as the user of that session, and over SSH set DISPLAY.",
}


def open_kinect(name: str | Path, sensor: str, settings: KinectSettings) -> Iterable[Frame]:
    """The frames of the live camera if `name` is "kinect", or else of that .mkv file.

    Missing software or an unreadable file raises InputError at once. A missing camera does not: it is waited for.
    """
    recording = None if is_kinect(name) else Path(name)
    if recording is not None and not recording.is_file():
        raise InputError(f"{recording}: no such file")
    check(job := kinect_job(recording, settings))
    if recording is None:
        return LiveCamera(sensor, job)
    return FileSource("mkv", "azure32", partial(recorded_frames, job, sensor))


def is_kinect(name: str | Path) -> bool:
    """Whether a source's name stands for the live camera."""
    return isinstance(name, str) and name.lower() == "kinect"


def is_kinect_recording(opening: bytes) -> bool:
    """Whether a file that begins so is Matroska from the Kinect's SDK, which names itself and its tags there."""
    return opening.startswith(b"\x1a\x45\xdf\xa3") and (b"k4arecord" in opening or b"K4A_DEPTH_MODE" in opening)


def kinect_job(recording: Path | None, settings: KinectSettings) -> Job:
    """Tracking the recording, or else the live camera."""
    links = {link: advice for link, advice in _ADVICE.items() if link != ("device" if recording else "recording")}
    return Job("Kinect", partial(run, settings, recording and str(recording)), links, environment(settings))
