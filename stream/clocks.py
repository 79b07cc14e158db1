"""Reading another host's steady clock on our own, without assuming that the two agree."""

import math
from dataclasses import dataclass

DRIFT = 0.001  # the most by which one clock may gain on another, in seconds a second


@dataclass(slots=True)
class PeerClock:
    """The quickest message so far sets the offset between the clocks. Any other was late by the difference."""

    _offset: float = math.inf  # our reading less theirs
    _noted: float = 0.0

    def note(self, theirs: float, before: float, after: float = -math.inf) -> None:
        """Their clock read `theirs` at some moment between `after` and `before` on ours.

        Only a round trip gives an `after`. It corrects for a clock that stood still while its host was suspended.
        """
        drifted = self._offset + DRIFT * (before - self._noted)
        self._offset, self._noted = max(min(drifted, before - theirs), after - theirs), before

    def since(self, theirs: float, now: float) -> float:
        """The seconds from that reading of their clock until `now` on ours."""
        return max(now - theirs - self._offset, 0.0)
