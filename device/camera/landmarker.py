"""MediaPipe's pose landmarker, through its Tasks API. For the child process only."""

import importlib
import os
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from ..skeleton import shown
from ..supervised.job import BrokenLinkError
from .people import Landmarks, Picture

# How sure the model must be that it still sees its person. At MediaPipe's 0.5, it lets go of people on the floor.
_PRESENCE = 0.2


def environment() -> dict[str, str]:
    """For the child. MediaPipe posts usage figures to Google through libcurl, and has no setting against that.

    libcurl gives up on a proxy of an unknown kind before it looks up any name or connects anywhere.
    """
    variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return variables | dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), "none://none")


def load(name: str) -> Any:
    """A module of the extra `camera`."""
    try:
        return importlib.import_module(name)
    except (ImportError, OSError) as error:
        raise BrokenLinkError("mediapipe", f"{name} does not load: {shown(error)}") from None


class PoseLandmarker:
    """Follows one person."""

    def __init__(self, model: Path) -> None:
        self._mediapipe, self._milliseconds = load("mediapipe"), -1
        tasks = self._mediapipe.tasks
        try:
            options = tasks.vision.PoseLandmarkerOptions(
                tasks.BaseOptions(model_asset_buffer=model.read_bytes()),
                tasks.vision.RunningMode.VIDEO,
                min_pose_presence_confidence=_PRESENCE,
            )
            self._task = tasks.vision.PoseLandmarker.create_from_options(options)
        except OSError as error:  # its native library is loaded only now
            link = "model" if error.filename else "mediapipe"
            raise BrokenLinkError(link, f"MediaPipe does not start: {shown(error)}") from None
        except (RuntimeError, ValueError):
            raise BrokenLinkError("model", f"{model}: not a pose model for MediaPipe, or cut short") from None
        weakref.finalize(self, self._task.close)  # left to Python's exit, it fails, and that hides any real error

    def __call__(self, picture: Picture, time: float) -> Landmarks | None:
        self._milliseconds = max(self._milliseconds + 1, round(1000 * time))  # MediaPipe refuses a repeated time
        image = self._mediapipe.Image(self._mediapipe.ImageFormat.SRGB, np.ascontiguousarray(picture))
        result = self._task.detect_for_video(image, self._milliseconds)
        if not result.pose_landmarks:
            return None
        world = np.array([(each.x, each.y, each.z) for each in result.pose_world_landmarks[0]])
        seen = np.array([(each.x, each.y, each.visibility) for each in result.pose_landmarks[0]], float)
        return Landmarks(world, seen[:, :2], seen[:, 2]) if np.isfinite(seen[:, :2]).all() else None
