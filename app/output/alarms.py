"""Stored alarms in words."""

from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo

from ...models.teaching.interface import Reply
from .formatting import alarm_in_words
from .tables import aligned, say_csv
from .terminal import note, say, say_json
from .times import duration, local

_COLUMNS = (
    "id", "start", "end", "seconds", "kind", "sensor", "body", "open", "novelty", "description", "nearest", "name",
    "difference", "acknowledged", "normal", "named", "has_clip",
)  # fmt: skip


def what_happened(alarm: Reply) -> str:
    return alarm_in_words(*(alarm[key] for key in ("kind", "description", "nearest", "name", "difference")))


def standing(alarm: Reply) -> str:
    """What a person has said of an alarm."""
    if alarm["named"] is not None:
        return f"named {alarm['named']}"
    return "normal" if alarm["normal"] else "new" if alarm["acknowledged"] is None else "acknowledged"


def lasted(alarm: Reply) -> str:
    return duration(alarm["seconds"]) + " so far" * alarm["open"]


def alarm_table(alarms: Sequence[Reply], when: Callable[[float], str]) -> Iterator[str]:
    rows = [
        (each["id"], when(each["utc"]), lasted(each), each["sensor"], each["body"], standing(each), what_happened(each))
        for each in alarms
    ]
    if rows:
        yield from aligned([("id", "began", "lasted", "sensor", "body", "state", "what"), *rows], "><><<<<")


def say_alarms(alarms: Sequence[Reply], total: int, form: str, zone: tzinfo | None, if_none: str) -> None:
    if form == "csv":
        say_csv(_COLUMNS, (_csv_row(alarm, zone) for alarm in alarms))
    elif form == "json":
        say_json(*alarms)
    else:
        say(*list(alarm_table(alarms, lambda utc: f"{local(utc, zone):%Y-%m-%d %H:%M:%S}")) or [if_none])
        if total > len(alarms):
            note(f"These are {len(alarms):,} of {total:,}; --count shows more.")


def _csv_row(alarm: Reply, zone: tzinfo | None) -> Reply:
    times = {"start": alarm["utc"], "end": alarm["utc"] + alarm["seconds"], "acknowledged": alarm["acknowledged"]}
    return alarm | {key: None if utc is None else local(utc, zone) for key, utc in times.items()}
