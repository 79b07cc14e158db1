"""Microsoft's body tracker 1.1 through ctypes, fed with pyk4a's captures."""

import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_int32, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from ..supervised.job import BrokenLinkError
from .settings import TRACKERS

Person = tuple[int, list[list[float]], list[int]]  # an id, 32 positions in millimetres and 32 confidence levels

FOR_EVER = -1
_OK, _TIMEOUT = 0, 2
_NO_ID = 0xFFFFFFFF
_JOINT = np.dtype([("position", "f4", 3), ("orientation", "f4", 4), ("confidence", "i4")])  # k4abt_joint_t


class _Configuration(ctypes.Structure):
    _fields_ = (("orientation", c_int32), ("mode", c_int32), ("gpu", c_int32), ("model", c_char_p))


_FUNCTIONS = {  # the result's type, then the arguments'
    "tracker_create": (c_int32, c_void_p, _Configuration, POINTER(c_void_p)),
    "tracker_enqueue_capture": (c_int32, c_void_p, c_void_p, c_int32),
    "tracker_pop_result": (c_int32, c_void_p, POINTER(c_void_p), c_int32),
    "tracker_shutdown": (None, c_void_p),
    "tracker_destroy": (None, c_void_p),
    "frame_get_num_bodies": (c_uint32, c_void_p),
    "frame_get_body_id": (c_uint32, c_void_p, c_uint32),
    "frame_get_body_skeleton": (c_int32, c_void_p, c_uint32, c_void_p),
    "frame_get_device_timestamp_usec": (c_uint64, c_void_p),
    "frame_release": (None, c_void_p),
}
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


def declare(library: ctypes.CDLL) -> None:
    """Give the library's functions their types."""
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(library, f"k4abt_{name}", None)
        if function is None:
            raise BrokenLinkError("libraries", f"{library._name} is no body tracker: it lacks k4abt_{name}")
        function.restype, function.argtypes = result, arguments


class Tracker:
    """Captures go in, and their results come out in the same order. A process can hold only one tracker."""

    def __init__(self, library: ctypes.CDLL, calibration: Any, mode: str, model: Path) -> None:
        self._library, self._handle = library, c_void_p()
        address = _capsule_pointer(calibration._calibration_handle, b"pyk4a calibration handle")
        configuration = _Configuration(mode=TRACKERS.index(mode), model=os.fsencode(model))
        if library.k4abt_tracker_create(address, configuration, byref(self._handle)) != _OK:
            raise BrokenLinkError("tracker", f"the body tracker did not start in mode {mode}")

    def put(self, capture: Any, milliseconds: int) -> bool:
        """Whether there was room. The tracker takes a reference of its own to the capture."""
        cell = _capsule_pointer(capture._capture_handle, b"pyk4a capture handle")
        handle = c_void_p.from_address(cell)
        return _in_time(self._library.k4abt_tracker_enqueue_capture(self._handle, handle, milliseconds))

    def take(self, milliseconds: int) -> tuple[float, list[Person]] | None:
        """The time and the people of the oldest result, if one is ready in time."""
        library, frame = self._library, c_void_p()
        if not _in_time(library.k4abt_tracker_pop_result(self._handle, byref(frame), milliseconds)):
            return None
        try:
            bodies, joints = [], np.zeros(32, _JOINT)
            for index in range(library.k4abt_frame_get_num_bodies(frame)):
                id = library.k4abt_frame_get_body_id(frame, index)
                if id != _NO_ID and library.k4abt_frame_get_body_skeleton(frame, index, joints.ctypes.data) == _OK:
                    bodies.append((id, joints["position"].tolist(), joints["confidence"].tolist()))
            return library.k4abt_frame_get_device_timestamp_usec(frame) / 1e6, bodies
        finally:
            library.k4abt_frame_release(frame)

    def close(self) -> None:
        """Free the tracker, and the captures that it still holds."""
        self._library.k4abt_tracker_shutdown(self._handle)
        self._library.k4abt_tracker_destroy(self._handle)


def _in_time(result: int) -> bool:
    if result not in (_OK, _TIMEOUT):
        raise BrokenLinkError("tracker", "the body tracker failed on a capture")
    return result == _OK
