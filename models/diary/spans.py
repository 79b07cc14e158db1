"""Sets of time, as sorted lists of spans that do not touch. Times are whole milliseconds, so that sums are exact."""

from bisect import bisect_right
from collections.abc import Iterable

Span = tuple[int, int]


def united(spans: Iterable[Span], bridge: int = 0) -> list[Span]:
    """Any spans as a set. Gaps no longer than `bridge` are filled."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if end > start:
            extend(joined, start, end, bridge)
    return joined


def extend(spans: list[Span], start: int, end: int, bridge: int = 0) -> None:
    """Add a span that begins no earlier than the set's last."""
    if not spans or start > spans[-1][1] + bridge:
        spans.append((start, end))
    elif end > spans[-1][1]:
        spans[-1] = spans[-1][0], end


def inside(spans: list[Span], since: int, until: int) -> list[Span]:
    found = []
    for index in range(bisect_right(spans, since, key=lambda span: span[1]), len(spans)):
        start, end = spans[index]
        if start >= until:
            break
        found.append((max(start, since), min(end, until)))
    return found


def without(spans: list[Span], holes: list[Span]) -> list[Span]:
    found = []
    for start, end in spans:
        edges = [start, *(edge for hole in inside(holes, start, end) for edge in hole), end]
        found += [(first, last) for first, last in zip(edges[::2], edges[1::2], strict=True) if first < last]
    return found


def length(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)
