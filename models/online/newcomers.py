"""Keeps a tracker whose ids change in every frame from making the recognizer follow each of them."""

from ...device.skeleton import BodyId

AT_ONCE, EACH_SECOND = 64, 8.0  # newcomers to one sensor who are followed from their first frame


class Newcomers:
    """Beginning to follow a body costs about ten frames. When too many come, one must stay for a second frame."""

    def __init__(self) -> None:
        self._allowed, self._time = float(AT_ONCE), 0.0
        self._waiting: set[BodyId] = set()  # from the latest frame that had newcomers
        self._waited: set[BodyId] = set()  # from the one before

    def welcomes(self, body: BodyId, time: float) -> bool:
        if time != self._time:
            self._allowed = min(self._allowed + EACH_SECOND * abs(time - self._time), AT_ONCE)
            self._time, self._waited, self._waiting = time, self._waiting, set()
        if body in self._waited:
            return True
        if self._allowed >= 1:
            self._allowed -= 1
            return True
        if len(self._waiting) < AT_ONCE**2:  # or a clock that stands still would fill it
            self._waiting.add(body)
        return False
