"""Mirror images of summaries, and whether a person has sorted the two sides apart."""

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from ..postures.summaries import BLOCKS
from ..postures.vocabulary import Vocabulary

TWINS = 0.4  # sides are apart if a group's mirror image is this much nearer to something else than to the group


class Mirror:
    """Gives the summary that an episode would have had, had it been done with the other side."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        (sources, flips), still = vocabulary.mirror(), np.zeros(vocabulary.size, bool)
        self._sources = np.concatenate([sources + n * vocabulary.size for n in range(BLOCKS)])
        self._signs = np.where(np.concatenate([flips, still, flips, flips]), -1, 1).astype(np.float32)
        self._offsets = np.concatenate([flips, still, still, still]).astype(np.float32)

    def __call__(self, summaries: Floats) -> Floats:
        return summaries.take(self._sources, axis=-1) * self._signs + self._offsets


def to_turn(own: Floats, mirrors: Floats) -> NDArray[np.bool_]:
    """Which rows to mirror, so that all use the side that most do."""
    lopsided = own - mirrors
    lean = lopsided @ lopsided[np.argmax((lopsided * lopsided).sum(axis=1))]
    for _ in range(3):
        lean = lopsided @ (np.sign(lean) @ lopsided)
    return lean < 0 if np.mean(lean < 0) <= 0.5 else lean > 0


def sorted_apart(centre: Floats, mirror: Floats, others: Floats) -> bool:
    """Whether any of the `others`, which do not belong in a group, is much like its mirror image."""
    return bool((((others - mirror) ** 2).sum(axis=1) < TWINS * ((centre - mirror) ** 2).sum()).any())
