"""Writes a whole source to a file of one of our two formats: all of it, or nothing."""

import logging
import math
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from .formats.mcap_file import Recorder
from .formats.plain_csv import write_csv
from .skeleton import Frame, InputError

log = logging.getLogger(__name__)


def save(frames: Iterable[Frame], path: str | Path, *, overwrite: bool = False) -> int:
    """Write frames as MCAP or plain CSV, as the path's ending says. Returns how many there were."""
    path = Path(path)
    write = {".mcap": _write_mcap, ".csv": _write_csv}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"{path}: expected a name that ends in .mcap or .csv")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: the file exists; --overwrite replaces it")
    try:
        with tempfile.TemporaryDirectory(prefix=".posewords-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            if not (written := write(frames, draft)):
                raise InputError(f"{path}: expected at least one frame to write, got none")
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    return written


def _write_mcap(frames: Iterable[Frame], path: Path) -> int:
    with Recorder(path) as recorder:
        for frame in frames:
            recorder.write(frame)
    return recorder.frames


def _write_csv(frames: Iterable[Frame], path: Path) -> int:
    written = 0

    def checked() -> Iterator[Frame]:
        nonlocal written
        sensor, time, placed = None, -math.inf, False
        for frame in frames:
            if sensor not in (None, frame.sensor):
                problem = f"plain CSV holds one sensor, got {sensor} and {frame.sensor}"
                raise InputError(f"{path.name}: {problem}; name one with --sensor, or write .mcap")
            if frame.time < time:
                problem = f"plain CSV needs times in order, got {frame.time} after {time}"
                raise InputError(f"{path.name}: {problem}; take a part with --start and --end, or write .mcap")
            sensor, time, placed = frame.sensor, frame.time, placed or bool(frame.up or frame.pose)
            written += 1
            yield frame
        if placed:
            log.warning("plain CSV does not keep the sensor's up and pose, so labels may differ; .mcap keeps them")

    write_csv(checked(), path)
    return written
