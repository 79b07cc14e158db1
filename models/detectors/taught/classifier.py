"""What taught examples teach the recognizer: a learned distance, and a classifier for each group on top of it.

This is the hybrid of Basu et al., shaped for single frames. docs/teaching.md says where it departs from the paper.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ....device.skeleton import Floats
from ...lanes import LANES
from ...postures.featurizer import Featurizer
from ...postures.summaries import components
from ...sorting.assisted import Items, MetricLearner
from ..arrays import pack, unpack
from .augmenter import RATE, Augmenter, Example
from .byte_matrix import is_packed, packed
from .detector import BLOCKS, RbfClassifier
from .fitting import Recipe, fit

METHOD = 4  # raise this when the same examples would give another classifier
QUICK, THOROUGH = 3_000, 24_000  # the most histories to learn from
_MOTION = 1.8  # the gain of motion in a history, which tells what is beginning before the pose does
_SAY = 0.3  # that the metric learner has in the gains
_FEW = 5  # so few groups do as well with a classifier of a third of the size, which every tick must read
_ARRAYS = RbfClassifier._fields.index("width")  # the fields after them are stored as one more


_LIVE = Recipe(
    directions=112, descriptors=1200, noise=0.14, width=0.6, ridge=1e-5, radius=4.1, doubt=1.5, balance=0.0, least=0.5
)
_WHOLE = Recipe(directions=128, descriptors=2000, noise=0.2, width=1.0, ridge=1e-4, radius=3.0, doubt=1.95)


class TaughtClassifier(NamedTuple):
    """A classifier for the history at one frame, and one for the summary of a whole clip. It is never changed."""

    live: RbfClassifier
    whole: RbfClassifier

    @classmethod
    def blank(cls, size: int) -> "TaughtClassifier":
        """One that knows nothing, for a vocabulary of this size."""
        centre, nothing = np.zeros(BLOCKS * size + 1, np.float32), np.zeros((1, 1), np.float32)
        matrix, owners = packed(nothing), np.zeros(1, np.int64)
        rbf = RbfClassifier(centre, centre[1:], matrix, matrix, matrix, nothing[0], owners, nothing, 1.0, 1.0, 1.0)
        return cls(rbf, rbf)

    def read_only(self) -> "TaughtClassifier":
        for array in (*self.live[:_ARRAYS], *self.whole[:_ARRAYS]):
            np.asarray(array).setflags(write=False)
        return self

    def pack(self) -> bytes:
        return pack(array for rbf in self for array in (*rbf[:_ARRAYS], rbf[_ARRAYS:]))

    @classmethod
    def unpack(cls, blob: bytes, size: int, groups: int) -> "TaughtClassifier":
        arrays = unpack(blob, 2 * (_ARRAYS + 1))
        return cls(_load(arrays[: _ARRAYS + 1], size, groups), _load(arrays[_ARRAYS + 1 :], size, groups))


def _load(arrays: list[np.ndarray], size: int, groups: int) -> RbfClassifier:
    """The kernels check no bounds, so the arrays are checked here."""
    centre, gains, basis, metric, descriptors, lengths, owners, coefficients, numbers = arrays
    inputs, count, plain = BLOCKS * size, len(owners), (centre, gains, lengths, coefficients, owners, numbers)
    if not (
        [array.shape for array in plain] == [(inputs + 1,), (inputs,), (count,), (groups, count), (count,), (3,)]
        and [array.dtype for array in plain] == [*[np.float32] * 4, np.int64, np.float64]
        and all(map(is_packed, (basis, metric, descriptors)))
        and count <= LANES * len(descriptors)
        and set(owners.tolist()) <= set(range(-1, groups))
    ):
        raise ValueError("the classifier's arrays do not fit together")
    return RbfClassifier._make([*arrays[:_ARRAYS], *numbers.tolist()])


def effort_for(examples: Sequence[Example]) -> int:
    """How many histories are worth learning from."""
    return int(np.clip(10 * RATE * sum(example.clip.times[-1] for example in examples), QUICK / 2, THOROUGH))


def learn(featurizer: Featurizer, examples: Sequence[Example], effort: int = THOROUGH) -> TaughtClassifier:
    """Groups count from 0, and each has an example."""
    varied, effort = Augmenter(featurizer, examples, hasty=effort <= QUICK), min(effort, effort_for(examples))
    groups = max(int(varied.groups.max()) + 1, _FEW)
    live = _LIVE._replace(
        directions=min(16 * (groups - 1), _LIVE.directions),
        descriptors=min(effort // 12, 100 * groups, _LIVE.descriptors),
    )
    whole = _WHOLE._replace(descriptors=min(effort // 6, _WHOLE.descriptors))
    vocabulary = featurizer.vocabulary
    gains = _gains(varied, components(vocabulary))
    of_history = gains.reshape(4, -1)[[0, 0, 0, 1]].ravel()  # its averages count as a mean does, and then a spread
    of_history *= np.tile(vocabulary.per_cut(_MOTION if g.measure.motion else 1 for g in vocabulary.groups), BLOCKS)
    with threadpool_limits(1):  # on a busy machine, threads that wait for each other are many times slower
        return TaughtClassifier(fit(varied.histories(effort), of_history, live), fit(varied.wholes(), gains, whole))


def _gains(varied: Augmenter, columns: dict[str, NDArray[np.bool_]]) -> Floats:
    """The paper's metric, in part: what has not yet told groups apart may still tell the next activity from them."""
    items = Items({name: varied.summaries[:, own] for name, own in columns.items()})
    groups = {group: np.flatnonzero(varied.groups == group) for group in range(varied.groups.max() + 1)}
    alphas = MetricLearner().fit(items, groups, aside=np.flatnonzero(varied.groups < 0)).alphas
    return np.sqrt(1 - _SAY + _SAY * alphas @ np.array(list(columns.values()))).astype(np.float32)
