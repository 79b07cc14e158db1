"""Where skeletons come from. Files, sensors and the synthetic generator all yield the same frames."""

from .kinect import KinectSettings
from .layouts import find_layout
from .mcap_file import Recorder
from .plain_csv import write_csv
from .replay import replay
from .skeleton import JOINTS, Body, Frame, InputError, Pose
from .source import Source, open_source
from .synthetic import demo_recording, synthesize, together

__all__ = [
    "JOINTS",
    "Body",
    "Frame",
    "InputError",
    "KinectSettings",
    "Pose",
    "Recorder",
    "Source",
    "demo_recording",
    "find_layout",
    "open_source",
    "replay",
    "synthesize",
    "together",
    "write_csv",
]
