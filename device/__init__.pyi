from .formats.mcap_file import Recorder
from .kinect import KinectSettings
from .labels import labelled_frames, read_labels
from .layouts import find_layout
from .playback import Excerpt, replay
from .saving import save
from .skeleton import JOINTS, Body, Frame, InputError, Pose
from .source import Source, open_source
from .synthetic import synthesize, together

__all__ = [
    "JOINTS", "Body", "Excerpt", "Frame", "InputError", "KinectSettings", "Pose", "Recorder", "Source",
    "find_layout", "labelled_frames", "open_source", "read_labels", "replay", "save", "synthesize", "together",
]  # fmt: skip
