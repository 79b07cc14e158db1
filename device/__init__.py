"""Where skeletons come from. Files, sensors and the synthetic generator all yield the same frames."""

from .replay import replay
from .skeleton import JOINTS, Body, Frame, InputError, Pose
from .source import Source

__all__ = ["JOINTS", "Body", "Frame", "InputError", "Pose", "Source", "replay"]
