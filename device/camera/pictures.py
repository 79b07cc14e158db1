"""Pictures from a video, by PyAV, or from a webcam, by OpenCV. For the child process only."""

import math
import threading
from collections.abc import Iterator
from pathlib import Path
from time import monotonic, sleep
from typing import Any, NamedTuple

import numpy as np

from ..supervised.job import BrokenLinkError
from .landmarker import load
from .people import Picture

_LONGEST_SIDE = 1280  # pixels; the model sees each person at 256
_SHORTFALL = 0.5  # seconds by which a whole video may end before its header says
_SILENT_SECONDS = 5.0  # before a webcam counts as dead
_WEBCAM_RATE = 30.0


class Shot(NamedTuple):
    """A picture, its time in seconds after the first, and how many were dropped since the last."""

    picture: Picture
    time: float
    dropped: int = 0


class Video:
    """Every picture of a file, turned as a player would show it."""

    def __init__(self, path: Path) -> None:
        self._av, self._path = load("av"), path
        # PyAV 19 takes any bytes in a title. Python 3.10 and 3.11 get an older one, which has to be told to.
        lenient = {"metadata_errors": "replace"} if int(self._av.__version__.partition(".")[0]) < 19 else {}
        try:  # a playlist can pass for a video, and must not reach the network
            self._file = self._av.open(str(path.absolute()), options={"protocol_whitelist": "file"}, **lenient)
        except self._av.FFmpegError:
            raise BrokenLinkError("recording", f"{path}: not a video, or cut short") from None
        self._stream = self._file.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            raise BrokenLinkError("recording", f"{path}: it holds no video that can be decoded")
        self.name = f"{path}, {self._stream.codec_context.width} by {self._stream.codec_context.height}"

    def __iter__(self) -> Iterator[Shot]:
        first, time, step = None, None, 1 / float(self._stream.guessed_rate or _WEBCAM_RATE)
        # Two steps take half the time of one, and each is slow to set up.
        scaler, converter = (self._av.video.reformatter.VideoReformatter() for _ in range(2))
        try:
            for frame in self._decoded():
                time = frame.time if frame.time is not None else 0.0 if time is None else time + step
                first = time if first is None else first
                width = frame.width * float(self._stream.sample_aspect_ratio or 1)
                scale = 1 / math.ceil(max(width, frame.height) / _LONGEST_SIDE)
                size = max(round(width * scale), 1), max(round(frame.height * scale), 1)
                small = scaler.reformat(frame, *size, interpolation="AREA")
                picture = converter.reformat(small, format="rgb24", interpolation="POINT").to_ndarray()
                yield Shot(np.rot90(picture, round(frame.rotation / 90)), time - first)
        except (self._av.FFmpegError, EOFError):
            reached = 0.0 if time is None or first is None else time - first
            raise BrokenLinkError("recording", f"{self._path}: cut short or damaged after {reached:.1f} s") from None
        if first is None:
            raise BrokenLinkError("recording", f"{self._path}: it holds no picture")

    def _decoded(self) -> Iterator[Any]:
        """Raises EOFError if the file ends early, which FFmpeg takes for an ordinary end."""
        end, whole = 0.0, True
        for packet in self._file.demux():  # the sound too, which may go on for longer
            if packet.pts is not None or packet.dts is not None:
                stamp = packet.dts if packet.pts is None else packet.pts
                end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream is self._stream:
                whole = not packet.is_corrupt if packet.size else whole
                yield from packet.decode()
        if not whole or 0 < end < (self._file.duration or 0) / self._av.time_base - _SHORTFALL:
            raise EOFError

    def close(self) -> None:
        """Close the file."""
        self._file.close()


class Webcam:
    """The newest picture of a camera. A thread reads them all, so that none grows stale in the driver's queue.

    `device` is its number or its path. A video takes a camera's place at its own pace, and is unplugged at its end.
    """

    def __init__(self, device: int | Path) -> None:
        self._cv2, self.name = load("cv2"), f"webcam {device}"
        absent = isinstance(device, Path) and not device.exists()
        self._capture = self._cv2.VideoCapture()
        if absent or not self._capture.open(device if isinstance(device, int) else str(device.absolute())):
            raise BrokenLinkError("device", f"{self.name} is not connected, or does not open")
        is_file = isinstance(device, Path) and device.is_file()
        self._pause = 1 / max(self._capture.get(self._cv2.CAP_PROP_FPS), 1.0) if is_file else 0.0
        self._changed, self._reader = threading.Condition(), threading.Thread(target=self._read, daemon=True)
        self._newest: Shot | None = None
        self._ended = False

    def __iter__(self) -> Iterator[Shot]:
        self._reader.start()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._newest or self._ended, _SILENT_SECONDS)
                shot, self._newest = self._newest, None
            if shot is None and self._ended:
                raise BrokenLinkError("device", f"{self.name} was disconnected, or another program has it")
            if shot is None:
                raise BrokenLinkError("frame", f"{self.name} sent nothing for {_SILENT_SECONDS:g} s")
            yield shot._replace(picture=self._cv2.cvtColor(shot.picture, self._cv2.COLOR_BGR2RGB))

    def _read(self) -> None:
        began = due = monotonic()
        while not self._ended:
            sleep(max(0.0, (due := due + self._pause) - monotonic()))
            taken, picture = self._capture.read()
            with self._changed:
                if taken:
                    self._newest = Shot(picture, monotonic() - began, self._newest.dropped + 1 if self._newest else 0)
                self._ended |= not taken
                self._changed.notify()

    def close(self) -> None:
        """Let other programs have the camera. If its driver is stuck, the end of this process does that."""
        with self._changed:
            self._ended = True
        if self._reader.is_alive():
            self._reader.join(1.0)
        if not self._reader.is_alive():
            self._capture.release()
