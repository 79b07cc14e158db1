"""One vector for a whole episode: each cut's mean, spread, trend and arch. Sorting and `classify` compare these."""

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from .vocabulary import Vocabulary

BLOCKS = 4


def summarize(times: NDArray[np.float64], cumulative: Floats) -> Floats:
    """(n,) and (n, cuts) to (4 * cuts,). A cut that was unseen for most of the time is NaN."""
    mean, count = cumulative.sum(axis=0) / len(times), np.full(cumulative.shape[1], len(times))
    offsets = cumulative - mean
    if np.isnan(mean).any():
        seen = ~np.isnan(cumulative)
        count = seen.sum(axis=0)
        mean = np.where(seen, cumulative, 0).sum(axis=0) / np.maximum(count, 1)
        offsets = np.where(seen, cumulative - mean, 0)
    along = 2 * (times - times[0]) / max(times[-1] - times[0], 1e-9) - 1
    shapes = np.stack([1.7 * along, 1.4 * np.cos(np.pi * along)]) / len(times)  # each of about unit length
    summary = np.vstack(
        [mean, np.sqrt((offsets**2).sum(axis=0) / np.maximum(count, 1)), shapes.astype(offsets.dtype) @ offsets]
    )
    summary[:, count <= count.max() / 2] = np.nan
    return summary.ravel().astype(np.float32)


def components(vocabulary: Vocabulary) -> dict[str, NDArray[np.bool_]]:
    """The columns of a summary, divided by part of the body and kind of feature. Each key completes "you sort by"."""
    parts = vocabulary.per_cut(f"the {group.measure.region}" for group in vocabulary.groups)
    posed = ~vocabulary.per_cut(group.measure.motion for group in vocabulary.groups)
    still = np.concatenate([posed, np.zeros((BLOCKS - 1) * vocabulary.size, bool)])
    found = {}
    for part in dict.fromkeys(parts.tolist()):
        columns, plural = np.tile(parts == part, BLOCKS), part.endswith("s")
        found[f"how {part} {'are' if plural else 'is'} held"] = columns & still
        found[f"what {part} {'do' if plural else 'does'}"] = columns & ~still
    return found
