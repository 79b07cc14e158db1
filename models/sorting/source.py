"""Episodes' summaries for the sorter, which fetches them as it needs them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from ..postures.summaries import BLOCKS
from ..postures.vocabulary import Vocabulary

AT_A_TIME = 250  # episodes that are fetched and unpacked together

Fetch = Callable[[list[int]], Mapping[int, bytes]]


class SummarySource:
    """It holds none until it is told to `keep` them. An episode that has just gone reads as unseen, and is `gone`."""

    def __init__(self, vocabulary: Vocabulary, fetch: Fetch) -> None:
        self._fetch, self._unseen = fetch, np.full(BLOCKS * vocabulary.size, np.nan, "<f2").tobytes()
        self._kept: dict[int, bytes] = {}
        self.keep = False
        self.gone: set[int] = set()

    def of(self, ids: Sequence[int]) -> list[bytes]:
        return [summary for _, summaries in self.in_parts(ids) for summary in summaries]

    def in_parts(self, ids: Sequence[int]) -> Iterator[tuple[Sequence[int], list[bytes]]]:
        """Some of the ids at a time, with their summaries, so that memory does not grow with their number."""
        for own in (ids[first : first + AT_A_TIME] for first in range(0, len(ids), AT_A_TIME)):
            lacking = [id for id in own if id not in self._kept]
            found = self._fetch(lacking) if lacking else {}
            self.gone.update(id for id in lacking if id not in found)
            if self.keep:
                self._kept |= found
            yield own, [self._kept.get(id) or found.get(id, self._unseen) for id in own]

    def forget(self, ids: Iterable[int]) -> None:
        """These have changed, or are known to have gone."""
        for id in ids:
            self._kept.pop(id, None)
            self.gone.discard(id)
