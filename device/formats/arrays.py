"""NumPy's .npy and .npz files, of frames, perhaps people, joints and values. Nothing is unpickled."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..files import located
from ..skeleton import InputError, shown
from .reader import Hints, Person, Reading, Sample, Shape, by_shape

MAX_BYTES = 2**31  # of an .npz file's arrays, which are unpacked into memory
MAX_PEOPLE = 32

_EXPECTED = "expected one array of numbers, shaped (frames, joints, values) or (frames, people, joints, values)"
_OBJECTS = "Python objects, which are never unpickled; save plain numbers with numpy.save(path, numpy.array(x, float))"


def find(path: Path, hints: Hints) -> list[Reading]:
    with path.open("rb") as file:
        opening = file.read(512)
    if not (opening.startswith(b"\x93NUMPY") or (opening.startswith(b"PK\3\4") and b".npy" in opening)):
        return []
    with located(path):
        arrays = _load(path)
        fitting = [name for name, array in arrays.items() if not _is_scores(name) and _views(array, hints)]
        fitting = [name for name in fitting if re.search("(?i)3d|world", name)] or fitting
        if len(fitting) != 1:
            got = [f"{name} {'of ' + _OBJECTS if each is None else each.shape}" for name, each in arrays.items()]
            raise InputError(f"{_EXPECTED}, with the joints of a known --layout, got {', '.join(got)[:400]}")
    points = arrays[fitting[0]]
    beside = {name.lower(): each for name, each in arrays.items() if each is not None and each.dtype.kind in "fiu"}
    scores = next((each for name, each in beside.items() if _is_scores(name) and each.shape == points.shape[:-1]), None)
    if scores is not None:
        points = np.concatenate([points, scores[..., None]], axis=-1)
    fps = next((each.item() for name, each in beside.items() if "fps" in name and each.size == 1), 0)
    readings = []
    for view, shape in _views(points, hints):
        times = next((each for name, each in beside.items() if "time" in name and each.shape == view.shape[:1]), None)
        samples, clock = partial(_samples, view, shape, times), "frames" if times is None else "unknown"
        readings.append(Reading(shape.layout, samples, clock, fps if 0 < fps < 1e4 else None, by_order=True))
    return readings


def _is_scores(name: str) -> bool:
    return bool(re.search("(?i)score|conf|visib", name))


def _load(path: Path) -> dict[str, Any]:
    """The arrays by name, with None for those of objects."""
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"an array": np.asarray(loaded)}
        with loaded:
            if sum(each.file_size for each in loaded.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES:,} bytes; save it as .npy, which may be of any size")
            arrays = {}
            for name in loaded.files:
                try:
                    arrays[shown(name)] = np.asarray(loaded[name])
                except ValueError as error:
                    if "allow_pickle" not in str(error):
                        raise
                    arrays[shown(name)] = None
            return arrays
    except Exception as error:  # NumPy lets through whatever zipfile, zlib or its parser of headers raises
        if "Python objects" in str(error):
            return {"an array": None}
        raise InputError(f"expected a NumPy file, but it cannot be read: {shown(error)}") from None


def _views(array: Any, hints: Hints) -> list[tuple[Any, Shape]]:
    """Each way to see an array as (frames, people, joints, values). Frames are taken to outnumber people."""
    if array is None or array.dtype.kind not in "fiu" or not array.size or not 2 <= array.ndim <= 4:
        return []
    views = [array, array.swapaxes(-1, -2)] if array.ndim == 3 else [array] * (array.ndim == 4)
    if array.ndim == 4 and len(array) <= 3 and array.shape[3] <= 2:  # ST-GCN's (values, frames, joints, people)
        views.append(array.transpose(1, 3, 2, 0))
    for values in range(2, 6) if array.ndim < 4 else ():
        with suppress(ValueError):
            views.append(array.reshape(*array.shape[:-1], -1, values))
    views = [view[:, None] if view.ndim == 3 else view for view in views]
    views = [view.swapaxes(0, 1) if view.shape[1] > len(view) else view for view in views]
    views = [view for view in views if view.shape[1] <= MAX_PEOPLE]
    return [(view, shape) for view in views for shape in by_shape(view.shape[2], view.shape[3], hints)]


def _samples(view: Any, shape: Shape, times: Any) -> Iterator[Sample]:
    for index, frame in enumerate(view):
        with np.errstate(invalid="ignore", over="ignore"):  # a signalling NaN is a blank, like any other
            people = [Person(None, *shape.split(rows)) for rows in frame.astype(np.float64)]
        yield Sample(index if times is None else float(times[index]), people, f"frame {index}")
