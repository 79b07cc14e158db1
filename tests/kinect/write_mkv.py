"""Records the stand-in camera with the real libk4arecord: `write_mkv.py CAMERA_LIBRARY OUT.mkv CAPTURES`."""

import ctypes
import os
import struct
import sys
from pathlib import Path

library, path, captures = sys.argv[1:]
ctypes.CDLL(library, ctypes.RTLD_GLOBAL)

import pyk4a  # noqa: E402  (only now does it find the stand-in first)

from posewords.device.kinect.tracker import _capsule_pointer  # noqa: E402


class Sample(ctypes.Structure):
    _fields_ = (("words", ctypes.c_uint64 * 6),)


config = pyk4a.Config(color_resolution=pyk4a.ColorResolution.OFF, synchronized_images_only=False)
camera, record = pyk4a.PyK4A(config), pyk4a.PyK4ARecord(path, config)
camera.start()
record.create()
sdk = ctypes.CDLL(pyk4a.k4a_module.__file__)
handle = ctypes.c_void_p.from_address(_capsule_pointer(record._handle, b"pyk4a record handle"))
calibration = Path(os.environ["STAND_IN"], "calibration.json").read_bytes()
assert not sdk.k4a_record_add_attachment(handle, b"calibration.json", calibration, ctypes.c_size_t(len(calibration)))
assert not sdk.k4a_record_add_imu_track(handle)
for _ in range(int(captures)):
    capture = camera.get_capture()
    record.write_capture(capture)
    time = capture.ir_timestamp_usec
    sample = Sample.from_buffer_copy(struct.pack("4fQ3fQ", 30, 0, 0, -9.81, time, 0, 0, 0, time))
    assert not sdk.k4a_record_write_imu_sample(handle, sample)
record.flush()
record.close()
camera.stop()
