"""Names' templates, one by one, and laid out together for the kernels and the model file."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....device.skeleton import Floats
from ...compiling import aligned
from ...lanes import LANES, in_blocks
from .. import arrays
from .features import MOTION, RATE, REST, SIZE
from .matching import FLOOR, Name, Template, Templates


class Shape(NamedTuple):
    """One template, with a row for each frame."""

    frames: Floats
    weights: Floats
    scale: float
    ordered: bool
    rival: bool = False

    def costs_to(self, features: Floats) -> Floats:
        """Of each frame."""
        return np.sqrt((self.weights * (self.frames - features) ** 2).sum(axis=1) + FLOOR)


class Learned(NamedTuple):
    gesture: bool
    shapes: list[Shape]
    both_hands: bool = True
    threshold: float = 1.0


def assemble(names: Sequence[Learned]) -> Templates:
    shapes = [shape for name in names for shape in name.shapes]
    ends = np.cumsum([len(shape.frames) for shape in shapes], dtype=int)
    templates = Template.array(len(shapes), end=ends, first=ends - [len(shape.frames) for shape in shapes])
    for field in ("ordered", "rival", "scale"):
        templates[field] = [getattr(shape, field) for shape in shapes]
    records, first = Name.array(len(names)), 0
    for record, name in zip(records, names, strict=True):
        own = [shape for shape in name.shapes if shape.ordered == name.gesture and not shape.rival]
        frames, weights = (np.concatenate(arrays) for arrays in list(zip(*own, strict=True))[:2])
        record.gesture, record.both_hands, record.threshold = name.gesture, name.both_hands, name.threshold
        record.first, record.end = first, (first := first + len(name.shapes))
        record.weights, record.seconds = weights.mean(axis=0), len(frames) / len(own) / RATE
        squared = ((frames - REST) ** 2).mean(axis=0) * record.weights
        record.reach, record.vigour = squared.sum() + FLOOR, squared[MOTION].sum() + FLOOR
    none = np.empty((0, SIZE), np.float32)
    frames, weights = (in_blocks(np.concatenate([none, *(shape[field] for shape in shapes)])) for field in (0, 1))
    begun, counted, scales = np.concatenate([none[:, 0], *map(_begun, shapes)]), weights.any(axis=2), np.sqrt(weights)
    rows = aligned(np.stack([scales, scales * frames], axis=2)[counted].astype(np.float32))
    features, ends = counted.nonzero()[1].astype(np.uint8), counted.sum(axis=1, dtype=np.int64).cumsum()
    return Templates(rows, features, ends, begun.astype(np.float32), templates, records)


def unpack(blob: bytes, names: int) -> Templates:
    """The kernels check no bounds, so this does."""
    stored = zip(arrays.unpack(blob, len(Templates._fields)), assemble([]), strict=True)
    known = Templates._make(aligned(array.view(like.dtype)) for array, like in stored)
    columns, own = len(known.begun), known.templates
    sound = known.frames.shape == (len(known.features), 2, LANES) and bool((known.features < SIZE).all())
    sound &= columns <= LANES * len(known.ends) and bool(((known.ends >= 0) & (known.ends <= len(known.frames))).all())
    sound &= len(known.names) == names
    sound &= bool(((own["first"] >= 0) & (own["first"] + own["ordered"] < own["end"]) & (own["end"] <= columns)).all())
    if not (sound and ((known.names["first"] >= 0) & (known.names["end"] <= len(own))).all()):
        raise ValueError("the templates' arrays do not fit together")
    return known


def _begun(shape: Shape) -> Floats:
    """A body is on its way once it has followed the start of a path much better than rest does."""
    if shape.rival or not shape.ordered:
        return np.zeros(len(shape.frames), np.float32)
    counts = np.arange(1, len(shape.frames) + 1)
    return np.minimum(shape.scale * counts, 0.6 * shape.costs_to(REST).cumsum()) * (counts > 5)
