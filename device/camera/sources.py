"""Opens a webcam or a video, and tells their names and files from others."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from ..skeleton import Frame, InputError, brief
from ..supervised.child import check
from ..supervised.framing import recorded_frames
from ..supervised.job import BrokenLinkError, Job
from . import pose_model
from .landmarker import environment
from .worker import run

log = logging.getLogger(__name__)

SUFFIXES = {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".mpg", ".mpeg", ".ts",
            ".mts", ".m2ts", ".gif", ".h264", ".mjpeg"}  # fmt: skip
# MP4 and QuickTime, Matroska and WebM, and AVI.
_OPENINGS = re.compile(rb"\0...ftyp|\x1a\x45\xdf\xa3|RIFF....AVI ", re.DOTALL)
_KEPT_FRAMES = 54_000  # of a video, for the next reading: half an hour at 30 a second

_INSTALL = "Install the extra: `pip install 'posewords[camera]'`, or `pip install '.[camera]'` in a checkout."
# In the order in which they are tried. "recording" takes the place of "device" for a video.
_ADVICE = {
    "mediapipe": "On Debian or Ubuntu, MediaPipe needs `apt install libegl1 libgles2 libgl1 libglib2.0-0`.",
    "model": pose_model.ADVICE,
    "device": "Plug it in, close other programs that use it, or try another number, as in webcam:1. Linux needs you "
    "in the group video; macOS and Windows need the camera allowed in their privacy settings.",
    "recording": "Give a whole video, or with --end the part before any damage.",
    "tracker": "Check that the pose model is MediaPipe's, and that memory is not short.",
    "frame": "Try the camera or the video in another program.",
}


def webcam_of(name: str | Path) -> int | Path | None:
    """The number or the path in "webcam", "webcam:1" or "webcam:/dev/video2". None for any other name."""
    kind, colon, device = name.partition(":") if isinstance(name, str) else ("", "", "")
    if kind.lower() != "webcam":
        return None
    if colon and re.fullmatch(r"|-\d+|\d{3,}", device := device.strip()):
        raise InputError(f"expected a webcam's number from 0 to 99 or its path, as in webcam:1, got {brief(name)}")
    return int(device or 0) if re.fullmatch(r"\d*", device) else Path(device).expanduser()


def webcam_sensor(device: int | Path) -> str:
    """The camera's name unless it is given one, which differs from those of the host's other cameras."""
    return f"webcam-{device.stem if isinstance(device, Path) else device}" if device else "webcam"


def is_video(path: Path, opening: bytes) -> bool:
    """Whether a file that begins so is meant to be a video."""
    return bool(_OPENINGS.match(opening)) or path.suffix.lower() in SUFFIXES


def camera_job(source: int | Path, live: bool, model: str | Path | None, turns: int = 0) -> Job:
    """Tracking a webcam if `live`, or else a video. The pose model is downloaded if need be."""
    if missing := [name for name in ("mediapipe", "av") if not find_spec(name)]:
        problem = f"{'a webcam' if live else f'{source}: a video'} needs {missing[0]}, which is not installed"
        raise BrokenLinkError("mediapipe", problem, _INSTALL)
    links = {link: advice for link, advice in _ADVICE.items() if link != ("recording" if live else "device")}
    work = partial(run, source, live, pose_model.find_pose_model(model), turns)
    return Job("webcam" if live else "video", work, links, environment())


class TrackedVideo:
    """A video's frames. Tracking is slow, so they are kept for whoever reads them again."""

    def __init__(self, path: Path, sensor: str, job: Job) -> None:
        check(job)
        self._path, self._sensor, self._job = path, sensor, job
        self._kept: list[Frame] = []
        self._whole = False

    def __iter__(self) -> Iterator[Frame]:
        whole, kept = self._whole, self._kept.copy()
        yield from kept
        if whole:
            return
        count, anyone = len(kept), any(frame.bodies for frame in kept)
        with closing(recorded_frames(self._job, self._sensor)) as frames:
            for frame in islice(frames, count, None):  # tracked from the start again, to give the same ids
                if count == len(self._kept) < _KEPT_FRAMES:
                    self._kept.append(frame)
                count, anyone = count + 1, anyone or bool(frame.bodies)
                yield frame
        self._whole = count == len(self._kept)
        if not anyone:
            log.warning("%s: nobody was found in this video; if it is on its side, give --roll", self._path)
