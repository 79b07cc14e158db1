"""Dates and times in ISO 8601, read alike on every Python. That of 3.10 knows only the form that it writes itself."""

import sys
from datetime import datetime, timezone, tzinfo

if sys.version_info >= (3, 11):
    _parse = datetime.fromisoformat
else:
    from backports.datetime_fromisoformat import datetime_fromisoformat as _parse  # pyright: ignore[reportMissingImports]


def iso_seconds(text: str, zone: tzinfo | None = timezone.utc) -> float:
    """Seconds since 1970 of a time, which is in `zone` unless it names its own. Raises ValueError."""
    moment = _parse(text)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
