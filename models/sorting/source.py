"""Episodes' summaries for the sorter, which fetches them as it needs them."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from ..postures.summaries import BLOCKS
from ..postures.vocabulary import Vocabulary

AT_A_TIME = 500  # episodes that are fetched and unpacked together

Fetch = Callable[[list[int]], Mapping[int, bytes]]


class SummarySource:
    """It holds none of them. An episode that has just gone reads as unseen, and is noted in `gone`."""

    def __init__(self, vocabulary: Vocabulary, fetch: Fetch) -> None:
        self._fetch, self._unseen = fetch, np.full(BLOCKS * vocabulary.size, np.nan, "<f2").tobytes()
        self.gone: set[int] = set()

    def of(self, ids: Sequence[int]) -> list[bytes]:
        return [summary for _, summaries in self.in_parts(ids) for summary in summaries]

    def in_parts(self, ids: Sequence[int]) -> Iterator[tuple[list[int], list[bytes]]]:
        """Some of the ids at a time, with their summaries, so that memory does not grow with their number."""
        for own in (list(ids[first : first + AT_A_TIME]) for first in range(0, len(ids), AT_A_TIME)):
            found = self._fetch(own)
            self.gone.update(id for id in own if id not in found)
            yield own, [found.get(id, self._unseen) for id in own]
