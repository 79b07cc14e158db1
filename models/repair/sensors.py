"""Keeps what the repairs have learned of each sensor, while the kernel works on one sensor at a time."""

from ..compiling import Records
from .steps import SensorState

MOST_SENSORS = 1024  # beyond so many, the one that was heard longest ago is forgotten


class SensorStates:
    """`current` is an array of the one SensorState that the kernel reads and writes."""

    def __init__(self, current: Records) -> None:
        self._current, self._sensor, self._stated = current, None, False
        self._others: dict[str, Records] = {}

    def select(self, sensor: str, stated: bool) -> None:
        """The next skeletons are this sensor's. `stated` says whether its vertical is given."""
        if sensor != self._sensor:
            if self._sensor is not None:
                self._others[self._sensor] = self._current.copy()
            self._current[:] = self._others.pop(sensor) if sensor in self._others else SensorState.array()
            if len(self._others) > MOST_SENSORS:
                del self._others[next(iter(self._others))]
        elif stated == self._stated:
            return
        self._sensor, self._stated, self._current["stated"] = sensor, stated, stated

    def forget(self, sensor: str) -> None:
        self._others.pop(sensor, None)
        if sensor == self._sensor:
            self._sensor = None
