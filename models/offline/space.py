"""Episodes' summaries as feature vectors, in which one person's activity lies near another's."""

from collections.abc import Iterable

import numpy as np

from ...device.skeleton import Floats
from ..detectors.tuning import weights
from ..postures.vocabulary import Vocabulary

SAME = 0.27  # the cosine distance within which two descriptors are of one activity
_BLOCKS = (1.0, 2.0, 1.5, 1.5)  # what a summary's mean, spread, trend and arch count for
_FLOOR = 1.2  # an episode that is nearer than this to the average has no direction of its own


def unpacked(summaries: Iterable[bytes]) -> Floats:
    """Stored summaries, as rows."""
    return np.array([np.frombuffer(summary, "<f2") for summary in summaries], np.float32)


def vectors(vocabulary: Vocabulary, summaries: Floats) -> Floats:
    """The direction in which each summary departs from the average. People differ more in how far they go."""
    seen = ~np.isnan(summaries)
    offsets = np.nan_to_num(summaries - np.nansum(summaries, axis=0) / np.maximum(seen.sum(axis=0), 1, dtype="f4"))
    offsets *= np.outer(_BLOCKS, np.sqrt(weights(vocabulary)[: vocabulary.size])).ravel()
    rows = np.pad(offsets, ((0, 0), (0, 1)), constant_values=_FLOOR)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
