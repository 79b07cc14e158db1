"""Writes plain CSV, our own format: `time`, `body`, then `<joint>_x`, `_y`, `_z`. joint_table.py reads it."""

import csv
import logging
import math
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path

from ..skeleton import JOINTS, Body, Frame, InputError, is_flat
from .cells import to_cell

log = logging.getLogger(__name__)

COORDINATES = tuple(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")
CONFIDENCES = tuple(f"{joint}_confidence" for joint in JOINTS)


def write_csv(frames: Iterable[Frame], path: Path) -> int:
    """Writes one sensor's frames as plain CSV, to a tenth of a millimetre. `up` and `pose` are not kept.

    Confidence is written if the first body has it, and z unless that body is flat. Returns how many frames there were.
    """
    frames = iter(frames)
    opening = []
    for frame in frames:
        opening.append(frame)
        if frame.bodies:
            break
    confident = any(body.confidence is not None for frame in opening for body in frame.bodies)
    flat = any(is_flat(body.joints) for frame in opening for body in frame.bodies)
    coordinates = [name for name in COORDINATES if not (flat and name.endswith("_z"))]
    header = ["time", "body", *coordinates, *(CONFIDENCES if confident else ())]
    written, placed = 0, False
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for previous, frame in pairwise(chain(opening[:1], opening, frames)):
            _check_order(path, previous, frame)
            if flat and any((abs(body.joints[:, 2]) > 0).any() for body in frame.bodies):
                raise InputError(f"{path.name}: plain CSV that begins in 2D cannot go on in 3D; write .mcap")
            for cells in [_cells(body, confident, flat) for body in frame.bodies] or [[]]:
                writer.writerow([round(frame.time, 6), *cells] + [""] * (len(header) - 1 - len(cells)))
            written, placed = written + 1, placed or bool(frame.up or frame.pose)
    if placed:
        log.warning("plain CSV does not keep the sensor's up and pose, so labels may differ; .mcap keeps them")
    return written


def _check_order(path: Path, previous: Frame, frame: Frame) -> None:
    if frame.sensor != previous.sensor:
        problem = f"plain CSV holds one sensor, got {previous.sensor} and {frame.sensor}"
        raise InputError(f"{path.name}: {problem}; name one with --sensor, or write .mcap")
    if frame.time < previous.time:
        problem = f"plain CSV needs times in order, got {frame.time} after {previous.time}"
        raise InputError(f"{path.name}: {problem}; take a part with --start and --end, or write .mcap")


def _cells(body: Body, confident: bool, flat: bool) -> list[object]:
    values = body.joints[:, : 2 if flat else 3].ravel().tolist()
    if confident and body.confidence is not None:
        values += body.confidence.tolist()
    return [to_cell(body.id), *("" if math.isnan(value) else f"{value:.4f}" for value in values)]
