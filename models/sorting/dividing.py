"""Which half of a split gets each episode whose skeletons are no longer kept."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection

from ..catalog.records import EpisodeRecord

MOST_DIVIDED = 2000  # the latest; frames wait while they are moved
_NEAR = 30.0  # seconds


def leaving_with(unstored: list[EpisodeRecord], stored: list[EpisodeRecord], leaving: Collection[int]) -> list[int]:
    """An estimate: each goes with the same person's nearest stored episode, or else they are dealt in proportion."""
    starts = defaultdict(list)
    for episode in sorted(stored, key=lambda episode: episode.start):
        starts[episode.sensor, episode.body].append((episode.start, episode.utc, episode.id in leaving))
    share = sum(episode.id in leaving for episode in stored) / max(len(stored), 1)
    chosen, owed = [], 0.5
    for episode in unstored:
        own = starts[episode.sensor, episode.body]
        at = bisect_left(own, (episode.start,))
        gaps = [
            (max(abs(start - episode.start), abs(utc - episode.utc)), leaves)
            for start, utc, leaves in own[max(at - 1, 0) : at + 1]
        ]
        gap, leaves = min(gaps, default=(_NEAR, False))
        if gap >= _NEAR:
            leaves, owed = divmod(owed + share, 1)
        if leaves:
            chosen.append(episode.id)
    return chosen
