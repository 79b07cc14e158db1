"""Finds the frames in a JSON file, in JSON lines, or in a folder with a file for each. They are decoded one by one."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import DecodeError, Raw
from msgspec.json import Decoder, decode

from ..files import open_text
from ..skeleton import InputError
from .json_people import FRAMES, MAX_DEPTH, fields_of, natural

MAX_BYTES = 2**31
MAX_FRAME_BYTES = 2**22

_NUMBER = re.compile(r"^\d{1,19}\.\d{1,19}$|\d{1,19}(?=_keypoints)|\d{1,19}(?=\D*$)")
_ONE_FRAME = {"people", "bodies", "bodylist", "instances"}
_PARTS = Decoder(list[Raw] | dict[str, Raw])
_PICTURE = re.compile(rb'"image_id"\s*:\s*"?([^",}]*)')


class Record(NamedTuple):
    """A frame, or one person's part of it. `number` is that in its file's name, its picture's name, or its key."""

    place: str
    text: Callable[[], Raw]
    number: float | None = None
    clip: str = ""

    def value(self) -> Any:
        return _decoded(self.text())


def frames_in(path: Path) -> tuple[list[Record], dict[str, Any]]:
    """The records, and the fields that stand beside them, such as the frame rate."""
    if path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() == ".json" and file.name[0] != "."]
        files = [file for file in files if _NUMBER.search(file.stem) and file.is_file()]
        return _by_name([(file.stem, Record(file.name, partial(_whole, file))) for file in files]), {}
    parts, name, beside = _values(path), "frames", {}
    for _ in range(MAX_DEPTH if len(parts) == 1 else 0):
        [whole] = parts
        if not _has_parts(whole) or not (inner := _PARTS.decode(whole)):
            return [], beside
        if isinstance(inner, list):
            parts = inner
            break
        if sum(bool(re.fullmatch(r"(?i)(person|body|track|id)\W?_?\d+", key)) for key in inner) > 1:
            raise InputError("expected frames that hold people, got frames for each person; save each person apart")
        if all(_NUMBER.search(key) and not re.match("(?i)person|body|track|id|.*[23]d$", key) for key in inner):
            return _by_name([(key, Record(f"{name}[{key[:40]!r}]", raw.copy)) for key, raw in inner.items()]), beside
        if _ONE_FRAME & fields_of(inner).keys():
            break
        name = _with_frames(inner)
        parts = [inner.pop(name)]
        for key, value in fields_of({k: _decoded(raw) for k, raw in inner.items() if len(raw) < 2**17}).items():
            beside |= fields_of(value) | {key: value}
    records = [Record(f"{name[:40]}[{index}]", raw.copy) for index, raw in enumerate(parts)]
    if parts and _PICTURE.search(parts[0]):  # AlphaPose lists pictures in the order in which it met them
        pictures = [match[1].decode() if (match := _PICTURE.search(raw)) else "" for raw in parts]
        records = _by_name([(name.rsplit(".", 1)[0], each) for name, each in zip(pictures, records, strict=True)])
    return records, beside


def _has_parts(text: Raw) -> bool:
    return memoryview(text)[0] in b"[{"


def _with_frames(fields: dict[str, Raw]) -> str:
    """The key that says so, or else that of the longest value."""
    said = [key for key, raw in fields.items() if key.lower().replace("_", "") in FRAMES and _has_parts(raw)]
    return max(said or fields, key=lambda key: len(fields[key]))


def _by_name(named: list[tuple[str, Record]]) -> list[Record]:
    """In natural order. Names that differ in more than a frame's number are of several clips, if frames follow on."""
    keys = {name: _clip_and_number(name) for name, _ in named}
    several = len({clip for clip, _ in keys.values()}) > 1
    if several and 2 * sum(b == (a[0], a[1] + 1) for a, b in pairwise(sorted(keys.values()))) < len(keys):
        keys, several = {name: ("", index) for index, name in enumerate(sorted(keys, key=natural))}, False
    named.sort(key=lambda pair: keys[pair[0]])
    return [each._replace(number=keys[name][1], clip=f"/{keys[name][0]}" * several) for name, each in named]


def _clip_and_number(name: str) -> tuple[str, float]:
    match = _NUMBER.search(name)
    if not match:
        return name, 0
    return (name[: match.start()].rstrip("_-. ") + name[match.end() :].removeprefix("_keypoints")), float(match[0])


def _whole(file: Path) -> Raw:
    values = _values(file, MAX_FRAME_BYTES)
    if len(values) != 1:
        raise InputError(f"expected one frame of JSON, got {len(values)}")
    return values[0]


def _values(path: Path, most: int = MAX_BYTES) -> list[Raw]:
    """A file's JSON values, checked but not yet decoded. Python writes NaN and Infinity, which are read as null."""
    if (size := path.stat().st_size) > most:
        raise InputError(f"expected at most {most:,} bytes of JSON, got {size:,}; split the recording")
    data = bytearray()
    with open_text(path) as file:
        for block in iter(partial(file.read, 2**20), ""):
            data += block.encode()
    for word in (b"NaN", b"-Infinity", b"Infinity"):
        if word in data:
            data = re.sub(word + rb"(?=\s*[,\]}])", b"null", data)
    with _json_errors(data):
        return Decoder(Raw).decode_lines(data)


def _decoded(text: Raw) -> Any:
    if len(text) > MAX_FRAME_BYTES:
        raise InputError(f"expected a frame of at most {MAX_FRAME_BYTES:,} bytes, got {len(text):,}")
    with _json_errors(None):
        return decode(text)


@contextmanager
def _json_errors(data: bytes | bytearray | None) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError("expected JSON of ordinary depth, got hundreds of levels") from None
    except DecodeError as error:
        problem, _, at = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
        line = data and data.count(b"\n", 0, int(at[:-1] or len(data))) + 1
        raise InputError(f"line {line}: " * bool(line) + f"expected JSON: {problem[:100].lower()}") from None
