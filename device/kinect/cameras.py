"""Captures and the vertical from pyk4a 1.5.0, live or from a file, with guards against its defects."""

import ctypes
import math
from collections.abc import Callable, Iterator
from typing import Any

from ..supervised.job import BrokenLinkError
from .gravity import Gravity

_WAIT_MILLISECONDS = 1000
_TIMEOUTS = 3  # in a row, before a camera counts as dead


class _Vertical:
    """Gravity, fed with the IMU's samples and read in the depth camera's axes."""

    def __init__(self, pyk4a: Any, calibration: Any) -> None:
        parts = pyk4a.CalibrationType
        self._gyro_to_accel, _ = calibration.get_extrinsic_parameters(parts.GYRO, parts.ACCEL)
        self._accel_to_depth, _ = calibration.get_extrinsic_parameters(parts.ACCEL, parts.DEPTH)
        self._gravity, self._time = Gravity(), -math.inf
        self._no_sample = (pyk4a.K4AException, EOFError)

    def read(self, next_sample: Callable[[], Any], until: float = math.inf) -> list[float] | None:
        """The vertical, after taking samples up to that time or until there are no more."""
        try:
            while self._time < until:
                sample = next_sample()
                self._time = sample["acc_timestamp"] / 1e6
                turning = (self._gyro_to_accel @ sample["gyro_sample"]).tolist()
                self._gravity.add(self._time, sample["acc_sample"], turning)
        except self._no_sample:
            _restore_none_reference()
        up = self._gravity.up()
        if up is None or not 0.9 < math.hypot(*(up := self._accel_to_depth @ up)) < 1.1:  # an uncalibrated IMU
            return None
        return up.tolist()


class Camera:
    """A connected camera. Iterating starts it, and gives each capture with its `up`."""

    def __init__(self, pyk4a: Any, index: int) -> None:
        count = pyk4a.connected_device_count()
        if index >= count:
            found = f"there is no --device {index}: they count from 0, and {count} found"
            raise BrokenLinkError("device", found if count else "no camera is connected")
        config = pyk4a.Config(
            color_resolution=pyk4a.ColorResolution.OFF,
            depth_mode=pyk4a.DepthMode.NFOV_UNBINNED,
            camera_fps=pyk4a.FPS.FPS_30,
            synchronized_images_only=False,
        )
        # Despite its name, thread_safe only holds the GIL during each wait.
        self._pyk4a, self._device = pyk4a, pyk4a.PyK4A(config, index, thread_safe=False)
        self.name = f"camera {index} of {count} connected"
        try:
            self._device.open()
            self.calibration = self._device.calibration
        except pyk4a.K4AException:
            self.close()
            raise BrokenLinkError("device", f"camera {index} is connected but does not open") from None

    def __iter__(self) -> Iterator[tuple[Any, list[float] | None]]:
        device, vertical, timeouts = self._device, _Vertical(self._pyk4a, self.calibration), 0
        try:
            device.start()
        except self._pyk4a.K4AException:
            raise BrokenLinkError("frame", "the camera opens but does not start") from None
        while timeouts < _TIMEOUTS:
            try:
                capture = device.get_capture(_WAIT_MILLISECONDS)
            except self._pyk4a.K4ATimeoutException:
                timeouts += 1
                continue
            except self._pyk4a.K4AException:
                raise BrokenLinkError("device", "the camera was disconnected") from None
            timeouts = 0
            if _has_depth(capture):
                yield capture, vertical.read(lambda: device.get_imu_sample(0))
        raise BrokenLinkError("frame", f"the camera sent nothing for {_TIMEOUTS * _WAIT_MILLISECONDS / 1000:g} s")

    def close(self) -> None:
        """Let other programs have the camera."""
        if self._device.opened:  # or else stop() crashes
            self._device.stop()


class Playback:
    """An .mkv file, with the interface of Camera."""

    def __init__(self, pyk4a: Any, path: str) -> None:
        self._pyk4a, self._file, self.name = pyk4a, pyk4a.PyK4APlayback(path, thread_safe=False), path
        try:
            self._file.open()
            self.calibration = self._file.calibration
        except pyk4a.K4AException:
            raise BrokenLinkError("recording", f"{path}: not an Azure Kinect recording, or cut short") from None
        if not (self._file.configuration["depth_track_enabled"] and self._file.configuration["ir_track_enabled"]):
            raise BrokenLinkError("recording", f"{path}: recorded without depth")

    def __iter__(self) -> Iterator[tuple[Any, list[float] | None]]:
        file, vertical = self._file, _Vertical(self._pyk4a, self.calibration)
        while True:
            try:
                capture = file.get_next_capture()
            except EOFError:
                return
            except self._pyk4a.K4AException:
                raise BrokenLinkError("recording", f"{self.name}: damaged before its end") from None
            if not _has_depth(capture):
                continue
            if file.configuration["imu_track_enabled"]:
                yield capture, vertical.read(file.get_next_imu_sample, capture.depth_timestamp_usec / 1e6)
            else:
                yield capture, None

    def close(self) -> None:
        """Close the file."""
        self._file.close()


def _has_depth(capture: Any) -> bool:
    if capture.depth is None or capture.ir is None:
        _restore_none_reference()
        return False
    return True


def _restore_none_reference() -> None:
    """pyk4a loses a reference to None whenever it has nothing to give. Python 3.11 aborts when they run out."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(None))
