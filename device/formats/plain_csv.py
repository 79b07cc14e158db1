"""Writes plain CSV, our own format: `time`, `body`, then `<joint>_x`, `_y`, `_z`. joint_table.py reads it."""

import csv
import math
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from ..skeleton import JOINTS, Body, Frame, InputError
from .text_files import to_cell

COORDINATES = tuple(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")
CONFIDENCES = tuple(f"{joint}_confidence" for joint in JOINTS)


def write_csv(frames: Iterable[Frame], path: str | Path) -> None:
    """Writes one sensor's frames as plain CSV, to a tenth of a millimetre. `up` and `pose` are not kept.

    Confidence is written if the first body has it.
    """
    frames = iter(frames)
    opening = []
    for frame in frames:
        opening.append(frame)
        if frame.bodies:
            break
    confident = any(body.confidence is not None for frame in opening for body in frame.bodies)
    header = ["time", "body", *COORDINATES, *(CONFIDENCES if confident else ())]
    try:
        with Path(path).open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(header)
            for frame in chain(opening, frames):
                for cells in [_cells(body, confident) for body in frame.bodies] or [[]]:
                    writer.writerow([round(frame.time, 6), *cells] + [""] * (len(header) - 1 - len(cells)))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def _cells(body: Body, confident: bool) -> list[object]:
    values = body.joints.ravel().tolist()
    if confident and body.confidence is not None:
        values += body.confidence.tolist()
    return [to_cell(body.id), *("" if math.isnan(value) else f"{value:.4f}" for value in values)]
