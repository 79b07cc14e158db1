"""Real MediaPipe on real videos. `make test-camera` runs these."""

from fractions import Fraction

import av
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def model(data, monkeypatch):
    monkeypatch.setenv("POSEWORDS_POSE_MODEL", str(path := data / "video/pose_landmarker_full.task"))
    return path


@pytest.fixture(scope="session")
def pictures(data):
    """A second of someone who stands, with their hands behind their head."""
    with av.open(data / "video/squat.mp4") as file:
        return [frame.to_ndarray(format="rgb24", width=270, height=480) for frame in file.decode(video=0)][:30]


@pytest.fixture
def film(tmp_path):
    """Writes pictures as a video, with these times in milliseconds and the `rotation` that a phone would note."""

    def write(name, pictures, times=None, rotation=0, **options):
        with av.open(tmp_path / name, "w", options=options) as file:
            stream = file.add_stream("mpeg4", 30, bit_rate=2_000_000)
            stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
            if rotation:
                stream.set_display_rotation(rotation)
            for number, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
                frame.pts = times[number] if times else 33 * number
                file.mux(stream.encode(frame))
            file.mux(stream.encode())
        return tmp_path / name

    return write
