"""Where skeletons come from. Files, sensors and the synthetic generator all yield the same frames."""

from .layouts import find_layout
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
    "Pose",
    "Source",
    "demo_recording",
    "find_layout",
    "open_source",
    "replay",
    "synthesize",
    "together",
    "write_csv",
]
