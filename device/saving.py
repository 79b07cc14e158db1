"""Writes a whole source to a file of one of our two formats: all of it, or nothing."""

from collections.abc import Iterable
from pathlib import Path

from .files import replacing
from .formats.mcap_file import Recorder
from .formats.plain_csv import write_csv
from .skeleton import Frame, InputError


def save(frames: Iterable[Frame], path: str | Path, *, overwrite: bool = False) -> int:
    """Write frames as MCAP or plain CSV, as the path's ending says. Returns how many there were."""
    path = Path(path)
    write = {".mcap": _write_mcap, ".csv": write_csv}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"{path}: expected a name that ends in .mcap or .csv")
    with replacing(path, overwrite) as draft:
        if not (written := write(frames, draft)):
            raise InputError(f"{path}: expected at least one frame to write, got none")
    return written


def _write_mcap(frames: Iterable[Frame], path: Path) -> int:
    with Recorder(path) as recorder:
        for frame in frames:
            recorder.write(frame)
    return recorder.frames
