"""Who sends each stream. Two senders never feed one stream, and a message that is sent again is taken once."""

import logging
from itertools import count

from ..protocol import MAX_SENSORS, MAX_TEXT, Stamp
from .peers import NO_CONNECTION, Connection, PingingPeers
from .sensors import Origin, Sensor

log = logging.getLogger(__name__)

MAX_SENDERS = 4 * MAX_SENSORS  # that are remembered
RECONNECT = 1.0  # seconds of quiet, after which a new connection may be a sender without an id that has come back


class Senders:
    def __init__(self, sensors: dict[str, Sensor], peers: PingingPeers) -> None:
        self._sensors, self._peers = sensors, peers
        self._origins: dict[object, Origin] = {}

    def find(self, key: object, now: float) -> Origin:
        """The sender with this id, or the connection with this descriptor, or the local source that this stands for."""
        if (origin := self._origins.get(key)) is None:
            if len(self._origins) >= MAX_SENDERS:
                del self._origins[min(self._origins, key=lambda other: self._origins[other].heard)]
            origin = self._origins[key] = Origin(identified=isinstance(key, str))
        origin.heard = now
        return origin

    def admit(self, stamp: Stamp, descriptor: int, now: float) -> Origin | None:
        """Who sent a message, or None if it has been taken already."""
        origin = self.find(stamp.sender or descriptor, now)
        if descriptor != NO_CONNECTION and (origin.connection is None or origin.connection.descriptor != descriptor):
            origin.connection = Connection(descriptor)
            if stamp.sender is not None:
                self._peers.carries(stamp.sender, origin.connection)
        if stamp.sender is not None and stamp.seq is not None:
            if stamp.seq <= origin.taken:
                return None
            origin.taken = stamp.seq
        if stamp.sender is not None and stamp.sent is not None:
            origin.clock.note(stamp.sent, now)
        return origin

    def stream_name(self, origin: Origin, given: str, now: float) -> str:
        """The name that it gave, unless another sender is using that."""
        name = origin.renamed.get(given, given)
        sensor = self._sensors.get(name)
        if sensor is not None and sensor.origin is origin and sensor.state != "ended":
            return name
        if name != given and sensor is not None and sensor.state == "ended":  # a new stream tries its own name again
            del origin.renamed[given]
            name = given
        if self._in_use(name, origin, now):
            names = (f"{given[: MAX_TEXT - 5]}#{number}" for number in count(2))
            name = origin.renamed[given] = next(each for each in names if not self._in_use(each, origin, now))
            if len(origin.renamed) > MAX_SENSORS:
                del origin.renamed[next(iter(origin.renamed))]
            log.warning("a second sender uses the name %s, so its stream is called %s", given, name)
        return name

    def forget_closed(self, now: float) -> None:
        """Forget the connections that have closed, whose descriptors will be used again."""
        for key, origin in list(self._origins.items()):
            if origin.connection is not None and not origin.connection.open:
                origin.connection = Connection(NO_CONNECTION)
                if not origin.identified and now - origin.heard > RECONNECT:  # its last frames may be queued till then
                    del self._origins[key]

    def _in_use(self, name: str, newcomer: Origin, now: float) -> bool:
        sensor = self._sensors.get(name)
        if sensor is None or sensor.state == "ended":
            return False
        owner = sensor.origin
        if owner is None:
            return bool(sensor.health) and newcomer.connection is not None  # a camera of our own that is starting
        if owner.connection is None:
            return True
        distinct = owner.identified or newcomer.identified or now - sensor.heard < RECONNECT
        return distinct and sensor.state == "live" and owner.connection.open
