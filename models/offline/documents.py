"""Recordings as documents: stretches of a few seconds, whose words are the postures of the trunk and each limb."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from ..episodes import MOST_FRAMES, Clip
from ..postures.featurizer import WORD_ANGLES, Featurizer, view_of
from ..postures.kernels import GAP_SECONDS
from ..postures.smoothing import FEWEST_SEEN, smoothed_features
from ..postures.summaries import summarize

WORD_GRANULARITY = 7  # finer words would seldom repeat from one person to the next
_PARTS = [part for part in WORD_ANGLES if part != "body"]  # and whole-body words hardly ever do
_WHOLE, _SHORTEST, _LONGEST = 8.0, 3.0, 6.0  # seconds: a recording that is not cut, and the stretches of one that is
_CONTEXT = 1.5  # seconds compared on each side of a possible cut


class Document(NamedTuple):
    """Some `frames` of a clip, with their distinct `words` and `counts`, and one `moment` as it is seen live."""

    frames: slice
    start: float
    seconds: float
    summary: Floats
    words: NDArray[np.int64]
    counts: NDArray[np.int64]
    moment: Floats

    def cut(self, clip: Clip) -> Clip:
        """Its skeletons, few enough to store."""
        start, stop = self.frames.start, self.frames.stop
        chosen = slice(start, stop, -((start - stop) // MOST_FRAMES))
        return Clip(clip.times[chosen], clip.joints[chosen], clip.moving)


def documents_of(featurizer: Featurizer, clip: Clip) -> list[Document]:
    """Stretches in which too little of the body is seen are left out."""
    times = np.array(clip.times, np.float64)
    cells, shares = featurizer(times, clip.joints, view_of(moving=clip.moving))
    seen, found = (~np.isnan(shares)).mean(axis=1) >= FEWEST_SEEN, []
    for frames in _stretches(times, shares):
        own, visible = times[frames], np.flatnonzero(seen[frames])
        if len(visible) >= max(2, len(own) / 2) and own[-1] > own[0]:
            words = words_of(cells[frames], featurizer.granularity)
            moment = smoothed_features(own, shares[frames])[visible[len(visible) * 2 // 3]].copy()
            bag = np.unique(words[words >= 0], return_counts=True)
            when = float(own[0]), float(own[-1] - own[0])
            found.append(Document(frames, *when, summarize(own, shares[frames]), *bag, moment))
    return found


def words_of(cells: NDArray[np.int8], granularity: int) -> NDArray[np.int64]:
    """(frames, parts) of words as numbers; -1 for a part with an unseen joint."""
    coarse = ((cells + 0.5) * WORD_GRANULARITY // granularity).astype(np.int64)
    columns = []
    for number, angles in enumerate(WORD_ANGLES[part] for part in _PARTS):
        code = coarse[:, angles] @ WORD_GRANULARITY ** np.arange(len(angles))
        columns.append(np.where((cells[:, angles] < 0).any(axis=1), -1, code * len(_PARTS) + number))
    return np.stack(columns, axis=1)


def spelled(word: int) -> str:
    """Such as `left_arm 3.3.4.3`: the part, and the cell of each of its angles."""
    code, part = word // len(_PARTS), _PARTS[word % len(_PARTS)]
    cells = (code // WORD_GRANULARITY**place % WORD_GRANULARITY for place in range(len(WORD_ANGLES[part])))
    return f"{part} {'.'.join(map(str, cells))}"


def _stretches(times: NDArray[np.float64], shares: Floats) -> Iterator[slice]:
    """Cut at gaps, and where the features change most, so that few stretches straddle two activities."""
    steps = np.diff(times)
    breaks = np.flatnonzero((steps > GAP_SECONDS) | (steps < 0)) + 1
    for start, stop in pairwise([0, *breaks.tolist(), len(times)]):
        while start < stop and times[stop - 1] - times[start] > _WHOLE:
            end = start + int(np.searchsorted(times[start:stop], times[start] + _LONGEST + _CONTEXT))
            cut = start + _sharpest(times[start:end] - times[start], shares[start:end])
            yield slice(start, cut)
            start = cut
        yield slice(start, stop)


def _sharpest(times: NDArray[np.float64], shares: Floats) -> int:
    sums = np.pad(np.nancumsum(shares, axis=0), ((1, 0), (0, 0)))
    cuts = np.flatnonzero((times >= _SHORTEST) & (times <= _LONGEST))
    first, last = np.searchsorted(times, times[cuts] - _CONTEXT), np.searchsorted(times, times[cuts] + _CONTEXT)
    before = (sums[cuts] - sums[first]) / np.maximum(cuts - first, 1)[:, None]
    after = (sums[last] - sums[cuts]) / (last - cuts)[:, None]
    return int(cuts[((after - before) ** 2).sum(axis=1).argmax()])
