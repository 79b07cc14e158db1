"""Strategies that spoil something valid a little, so that it gets past the first checks and meets the later ones."""

import math
import re

from hypothesis import settings
from hypothesis import strategies as st

EDGES = [
    None, True, 0, 1, -1, 2**31, 2**53 + 1, 2**63 - 1, -(2**63), 2**64 - 1, 0.5, 5e-324, 1e15, 1e39, -1e308, math.inf,
    -math.inf, math.nan, "", " ", "1", "\0", "a\nb", "é" * 300, "'; DROP TABLE clusters; --", "%s{0}", [], {}, [[]],
]  # fmt: skip
JSON = st.recursive(
    st.sampled_from(EDGES) | st.integers(-3, 12) | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
ANYTHING = JSON | st.binary(max_size=200)

WORDS = [
    *'",;\t \n\r\0#:.-\ufeff{}[]=\\', "", "nan", "inf", "-inf", "0", "-1", "1e308", "-1e308", "1e-320", "1e30",
    "9" * 19, "9" * 400, "9" * 5000, "0x" + "f" * 5000, "1,234", "1_0", "٣", "²", "1 2 3", "END", "null", "true",
    '"\\ud800"', "time", "head_x", "99:99:99", "9" * 400 + ":00:00", "0001-01-01T00:00+23:59", "x" * 300, "[" * 5000,
    "a." * 5000, "," * 5000,
]  # fmt: skip
BYTES = [b"", b"\0", b"\xff", b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0" * 4096]
_PLACE = st.integers(0, 63) | st.integers(0, 2**20)  # the beginning decides most


def examples(quick):
    """Settings for so many examples in the quick run, and in proportion in a long one."""
    return settings(max_examples=quick * settings().max_examples // settings.get_profile("quick").max_examples)


@st.composite
def changed(draw, value, others=ANYTHING):
    """A copy of nested maps and lists in which one part is dropped, repeated or replaced."""
    if not isinstance(value, dict | list) or not value:
        return draw(others)
    copy, key = value.copy(), draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    match draw(st.integers(0, 7)):
        case 5:
            copy[key] = draw(others)
        case 6:
            del copy[key]
        case 7 if isinstance(copy, list):
            copy += [copy[key]] * draw(st.sampled_from([1, 70]))
        case _:
            copy[key] = draw(changed(value[key], others))
    return copy


@st.composite
def damaged(draw, data):
    """Bytes with a few stretches overwritten, lost or added, and perhaps cut off."""
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        at, new = draw(_PLACE) % (len(data) + 1), draw(st.binary(max_size=4) | st.sampled_from(BYTES))
        data[at : at + draw(st.sampled_from([len(new)] * 5 + [0, 9, len(data)]))] = new
    return bytes(data)


@st.composite
def mistyped(draw, text):
    """Text, as bytes, in which a few words or lines are wrong, or one word is wrong wherever it comes."""
    for _ in range(draw(st.integers(1, 3))):
        lines = text.splitlines(keepends=True) or [""]
        row, new = draw(_PLACE) % len(lines), draw(st.sampled_from(WORDS) | st.text(max_size=4))
        words = re.split(r"([^\w.+-])", lines[row])
        at = draw(_PLACE) % len(words)
        match draw(st.integers(0, 5)):
            case 3:
                lines[row] *= draw(st.sampled_from([0, 2, 120]))
            case 4:
                lines = lines[row:] if draw(st.booleans()) else lines[: row + 1]
            case 5 if words[at]:
                lines = [line.replace(words[at], new, 1) for line in lines]
            case _:
                lines[row] = "".join([*words[:at], new, *words[at + 1 :]])
        text = "".join(lines)[:200_000]
    return text.encode()
