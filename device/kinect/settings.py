"""Which camera to use, and how to track it."""

from dataclasses import dataclass
from pathlib import Path

from ..skeleton import InputError, brief

TRACKERS = ("gpu", "cpu", "cuda", "tensorrt", "directml")  # in the order of k4abt_tracker_processing_mode_t


@dataclass(frozen=True)
class KinectSettings:
    """`device` counts connected cameras from 0, and `tracker` says where the body tracker computes.

    `tracker_model` is its .onnx file. That and the two libraries are looked for in their usual places unless given.
    """

    device: int = 0
    tracker: str = "gpu"
    tracker_model: str | Path | None = None
    k4a_library: str | Path | None = None
    k4abt_library: str | Path | None = None

    @property
    def sensor(self) -> str:
        """The camera's name unless it is given one, which differs from those of the host's other cameras."""
        return f"kinect-{self.device}" if self.device else "kinect"

    def __post_init__(self) -> None:
        if not isinstance(self.device, int) or self.device < 0:
            raise InputError(f"device: expected a whole number from 0, got {brief(self.device)}")
        if self.tracker not in TRACKERS:
            raise InputError(f"tracker: expected one of {', '.join(TRACKERS)}, got {brief(self.tracker)}")
