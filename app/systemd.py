"""Tells systemd that the service is ready, alive or stopping, by the protocol of sd_notify(3)."""

import logging
import math
import os
import socket
from time import monotonic

log = logging.getLogger(__name__)

# systemd advises twice. With more, a long step of the service has most of the period, whenever it begins.
_FEEDS_IN_A_PERIOD = 10


class Notifier:
    """It takes systemd's variables out of the environment, so that no child has them. Without them it is silent.

    Nothing that it does waits or raises.
    """

    def __init__(self) -> None:
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        microseconds, pid = os.environ.pop("WATCHDOG_USEC", ""), os.environ.pop("WATCHDOG_PID", str(os.getpid()))
        watched = microseconds.isdecimal() and int(microseconds) > 0 and pid == str(os.getpid())
        self._interval = int(microseconds) / 1e6 / _FEEDS_IN_A_PERIOD if watched else 0.0
        self._due = 0.0 if watched else math.inf
        self._ready = self._failing = False

    def alive(self) -> None:
        """For the serving loop to call often. The first call says that the service is ready."""
        self._ready = self._ready or self._send("READY=1")
        if monotonic() >= self._due and self._send("WATCHDOG=1"):
            self._due = monotonic() + self._interval

    def stopping(self) -> None:
        """From now on, the unit's timeout for stopping applies instead of its watchdog."""
        self._ready, self._due = True, math.inf
        self._send("STOPPING=1")

    def _send(self, message: str) -> bool:
        """Whether that is dealt with. systemd's queue may be full for a moment."""
        if not self._address:
            return True
        try:
            if self._address[0] not in "/@" or not hasattr(socket, "AF_UNIX"):
                raise OSError("expected a Unix socket, as a path or a name that begins with @")
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                line.setblocking(False)
                line.sendto(message.encode(), "\0" + self._address[1:] if self._address[0] == "@" else self._address)
        except OSError as error:
            if not self._failing:
                log.warning("systemd cannot be told %s at NOTIFY_SOCKET %s: %s", message, self._address, error)
            self._failing = True
        else:
            self._failing = False
        return not self._failing
