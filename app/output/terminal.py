"""Writing to the terminal, and hearing Ctrl-C. All output passes through here, so users' text stays text."""

import json
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from ... import models

INTERRUPTED = 130  # the exit status of a job that was cut short
_COMPILING = "Compiling the recognizer for this machine. This takes a moment, and is done once."

# Control characters, line separators, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_BEYOND_ASCII = re.compile("[^ -~]+")
_to_json = msgspec.json.Encoder(enc_hook=float).encode  # the hook is for NumPy's floats


def plain(text: object) -> str:
    """One line of text with anything that a terminal would obey spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(*lines: str) -> None:
    """Write lines of results, or else an empty line."""
    print(*map(plain, lines), sep="\n", flush=True)


def say_json(*rows: dict[str, Any]) -> None:
    """Write a line of JSON for each row, in ASCII, with null for the NaN and infinities that JSON lacks."""
    for row in rows:
        try:
            data = _to_json(row)
        except UnicodeEncodeError:  # a file's name need not be valid Unicode
            data = _to_json(json.loads(json.dumps(row, ensure_ascii=False).encode(errors="replace")))
        line = msgspec.json.format(data, indent=0).decode()
        print(_BEYOND_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], line), flush=True)


def note(line: str) -> None:
    """Write one line of progress, or a problem."""
    print(plain(line), file=sys.stderr, flush=True)


def compile_first() -> None:
    """Have the recognizer's kernels ready, and explain the wait if there is one."""
    # With its first kernel Numba loads SciPy's BLAS if it can, which ours never call. That takes 16 MB and 0.2 s.
    sys.modules.setdefault("scipy.linalg", None)  # pyright: ignore[reportArgumentType]
    try:
        models.warm_up(lambda: note(_COMPILING))
    finally:
        if sys.modules["scipy.linalg"] is None:
            del sys.modules["scipy.linalg"]


@contextmanager
def on_interrupt(*stops: Callable[[], object]) -> Iterator[None]:
    """Let a first Ctrl-C or SIGTERM call `stops`, so that work ends between frames. A second one interrupts."""

    def handle(*_: object) -> None:
        restore()
        for stop in stops:
            stop()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    previous = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in previous:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()
