"""The time by which stored data expires. It follows the host's clock, but not through a brief leap ahead."""

import logging
import time
from datetime import timedelta

log = logging.getLogger(__name__)

TOLERANCE = 60.0  # seconds by which the host's clock may step without being doubted
PATIENCE = 3600.0  # seconds for which it must keep to a greater leap before that is believed
_USUAL_PAUSE = 86_400.0  # seconds between two runs that are not worth a line in the log


class TrustedClock:
    """One thread calls `now`, and any may read `utc`, its latest answer.

    `saved` and `leap` are the `utc` and `leap` that an earlier run left. The time since then counts as a leap, since
    nothing tells it from an error. `leap` is the host's time when a leap that is still in doubt was first seen.
    `set_back_from` is the time just before the latest call, if that found the host's clock set back.
    """

    def __init__(self, saved: float | None = None, leap: float | None = None, *, quiet: bool = False) -> None:
        host, self._quiet = time.time(), quiet
        self.utc, self.leap = host if saved is None else saved, None
        self.set_back_from: float | None = None
        self._read = self._leap_seen = time.monotonic()
        if leap is not None and host >= leap + PATIENCE:  # it has held from one run to the next
            self.utc = leap
        elif leap is not None and host >= leap:
            self.leap, self._leap_seen = leap, self._read - (host - leap)
        self._logged_from = _USUAL_PAUSE

    def now(self) -> float:
        """Seconds since 1970, and never more than the host's clock says."""
        host, read = time.time(), time.monotonic()
        expected, self._read, self.set_back_from = self.utc + read - self._read, read, None
        if self.leap is not None:
            held = read - self._leap_seen
            if host < self.leap + held - TOLERANCE:
                self._warn("the host's clock has gone back from its leap, and nothing expired by it")
                self.leap = None
            elif held >= PATIENCE:
                expected, self.leap = self.leap + held, None
        if host < expected - TOLERANCE:
            self._warn(f"the host's clock has been set back by {_span(expected - host)}")
            self.set_back_from = expected
        if host <= expected + TOLERANCE:
            self.utc, self.leap = host, None
        else:
            if self.leap is None and host - expected > self._logged_from:
                self._warn(
                    f"the host's clock is {_span(host - expected)} past the last time that is known; "
                    f"nothing expires by it until it has held for {PATIENCE / 60:g} minutes"
                )
            if self.leap is None:
                self.leap, self._leap_seen = host, read
            self.utc = expected
        self._logged_from = 0.0
        return self.utc

    def _warn(self, message: str) -> None:
        if not self._quiet:
            log.warning(message)


def _span(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
