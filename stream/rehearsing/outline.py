"""The part of a transcript that is stored: what happened to whom and when. It is written, read and compared here."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from ...device import InputError
from ...device.files import file_errors, open_text, replacing
from ...models.events import Anomaly, Episode, Event, Furniture, Pointing, Presence, Unusual

FORMAT, VERSION = "posewords transcript", 1
MAX_FILE = 20_000_000  # characters, which is about 200,000 entries
_DIGITS = 3  # of a time
_ROUNDING = 1e-6
_SAME_OCCASION = 2.0  # seconds within which a thing is said to have moved, and not to be missing and unexpected

_Kept = Episode | Anomaly | Pointing | Unusual | Presence | Furniture


class Entry(msgspec.Struct, omit_defaults=True):
    """Something that was announced at `time`. An episode or an alarm that is over has the time of its `end` too."""

    time: float
    sensor: str
    body: int | str
    topic: str
    what: str
    end: float | None = None


class _Head(msgspec.Struct):
    format: str
    version: int


class _File(_Head):
    entries: list[Entry]


def entries(events: Iterable[Event]) -> list[Entry]:
    found: list[Entry] = []
    begun: dict[int, Entry] = {}
    for event in events:
        if not isinstance(event, _Kept):
            continue
        time = round(event.time, _DIGITS)
        if isinstance(event, Episode | Anomaly) and event.id in begun and event.state == "ended":
            begun.pop(event.id).end = time
            continue
        found.append(Entry(time, event.sensor, event.body, event.topic, _what(event)))
        if isinstance(event, Episode | Anomaly):
            begun[event.id] = found[-1]
    return found


def _what(event: _Kept) -> str:
    match event:
        case Episode():
            return event.name or f"cluster {event.cluster}"
        case Pointing():
            return event.side
        case Presence():
            return event.state
        case Furniture():
            return "furniture" if event.furniture else "person"
        case _:
            return event.kind


def write(path: Path, found: list[Entry]) -> None:
    """One entry to a line, so that a change reads well in version control."""
    lines = b",\n".join(b"  " + msgspec.json.format(msgspec.json.encode(entry), indent=0) for entry in found)
    head = f'{{"format": "{FORMAT}", "version": {VERSION}, "entries": [\n'.encode()
    with file_errors(path):
        if path.is_file() and path.stat().st_size and FORMAT not in _text(path):
            raise InputError(f"{path}: the file exists and is no transcript, so it is not replaced")
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, overwrite=True) as draft:
        draft.write_bytes(head + lines + b"\n]}\n")


def read(path: Path) -> list[Entry]:
    text = _text(path)
    try:
        head = msgspec.json.decode(text, type=_Head)
        if (head.format, head.version) == (FORMAT, VERSION):
            return msgspec.json.decode(text, type=_File).entries
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: expected a stored transcript: {error}") from None
    raise InputError(f"{path}: expected a {FORMAT} of version {VERSION}, got {head.format[:40]!r} {head.version}")


def _text(path: Path) -> str:
    with open_text(path) as file:
        if len(text := file.read(MAX_FILE + 1)) > MAX_FILE:
            raise InputError(f"{path}: expected a transcript of at most {MAX_FILE:,} characters")
    return text


def differences(expected: list[Entry], heard: list[Entry], tolerance: float) -> list[str]:
    """In the order of time. Whatever differs by no more than the tolerance is set aside first."""

    def near(one: float | None, other: float | None) -> bool:
        return one is other if one is None or other is None else abs(one - other) <= tolerance + _ROUNDING

    sides: dict[tuple, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for side, found in enumerate((expected, heard)):
        for entry in found:
            sides[entry.sensor, entry.body, entry.topic][side].append(entry)
    told: list[tuple[float, str]] = []
    for old, new in sides.values():
        _take_pairs(old, new, lambda a, b: a.what == b.what and near(a.time, b.time) and near(a.end, b.end))
        for a, b in _take_pairs(old, new, lambda a, b: a.what == b.what and _overlap(a, b)):
            shifts = [_shift("came", a.time, b.time)] * (not near(a.time, b.time))
            shifts += [_shift("ended", a.end, b.end)] * (not near(a.end, b.end))
            told.append((b.time, f"{_whose(b)}: {_named(b)} {', and '.join(shifts)}."))
        for a, b in _take_pairs(old, new, lambda a, b: near(a.time, b.time)):
            told.append((b.time, f"{_whose(b)}: {_named(b)} came {_when(b)}, in place of {_named(a)} {_when(a)}."))
        told += [(a.time, f"{_whose(a)}: {_named(a)} was expected {_when(a)}, and did not come.") for a in old]
        told += [(b.time, f"{_whose(b)}: {_named(b)} came {_when(b)}, and was not expected.") for b in new]
    return [sentence for _, sentence in sorted(told)]


def _take_pairs(old: list[Entry], new: list[Entry], fit: Callable[[Entry, Entry], bool]) -> list[tuple[Entry, Entry]]:
    """Remove each expected entry for which a heard one fits, together with the first that does."""
    pairs, left = [], []
    for entry in old:
        if (index := next((index for index, other in enumerate(new) if fit(entry, other)), None)) is None:
            left.append(entry)
        else:
            pairs.append((entry, new.pop(index)))
    old[:] = left
    return pairs


def _overlap(one: Entry, other: Entry) -> bool:
    ends = [entry.time if entry.end is None else entry.end for entry in (one, other)]
    return max(one.time, other.time) <= min(ends) + _SAME_OCCASION


def _shift(verb: str, expected: float | None, heard: float | None) -> str:
    if heard is None:
        return f"did not end, which it should at {expected:.2f} s"
    if expected is None:
        return f"ended at {heard:.2f} s, which it should not"
    way = "later" if heard > expected else "earlier"
    return f"{verb} at {heard:.2f} s, {abs(heard - expected):.3g} s {way} than expected"


def _whose(entry: Entry) -> str:
    return f"Body {entry.body} of {entry.sensor}"


def _named(entry: Entry) -> str:
    return f"{entry.topic} {entry.what!r}"


def _when(entry: Entry) -> str:
    return f"at {entry.time:.2f} s" if entry.end is None else f"from {entry.time:.2f} to {entry.end:.2f} s"
