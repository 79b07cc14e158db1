"""Keeps what was stamped while the host's clock was briefly behind from expiring as if it were that old."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from ...device import clock

_MOST = 100


class Setback(NamedTuple):
    """The clock went back from `was` to `became`. Whatever has one of the `ids` or a higher one is from after that."""

    was: float
    became: float
    ids: dict[str, int]


class Setbacks:
    """`saved` is an earlier `dumps`, and `ids` are the next of each kind."""

    def __init__(self, saved: str, ids: Mapping[str, int]) -> None:
        self._known, self._ids = [Setback(*each) for each in json.loads(saved)], dict(ids)

    def follow(self, trusted: clock.TrustedClock, ids: Mapping[str, int], seconds: float) -> dict[str, int]:
        """After each reading of the clock. Gives, by kind, the first id that is younger than so many seconds."""
        now = trusted.utc
        if trusted.set_back_from is not None and len(self._known) < _MOST:
            self._known.append(Setback(trusted.set_back_from, now, self._ids))
        self._ids = dict(ids)

        def has_held(setback: Setback) -> bool:
            """Then the error was in the time before it."""
            return trusted.leap is None and setback.became + clock.PATIENCE < now < setback.was

        self._known = [each for each in self._known if each.was >= now - seconds and not has_held(each)]
        return {
            kind: self._known[0].ids.get(kind, 1) for kind in ("episode", "presence", "event", "step") if self._known
        }

    def dumps(self) -> str:
        return json.dumps(self._known)
