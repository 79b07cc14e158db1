import math
from typing import Annotated, Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta, Struct

from posewords.device import InputError
from posewords.models.validation import checked


class Example(Struct, forbid_unknown_fields=True):
    times: Annotated[list[float], Meta(min_length=2)]
    joints: bytes = b""
    moving: bool = False


def operation(
    owner,
    name: str | None,
    count: Annotated[int, Meta(ge=1, le=500)] = 10,
    since: float | None = None,
    cluster: int | str = 1,
    state: Literal["placed", "aside"] = "placed",
    ids: list[int] | None = None,
    examples: list[Example] | None = None,
    words: Annotated[str, Meta(max_length=3)] = "",
    keep_taught: bool = False,
):
    return locals()


def call(strict=False, **arguments):
    return checked(operation, {"name": "wave"} | arguments, "owner", strict=strict)


def test_none_stands_for_a_default_and_other_arguments_are_ignored():
    assert call(name=None, count=None, colour="red", owner="another") == operation("owner", None)
    assert call(examples=[{"times": [0, 1], "moving": None}])["examples"] == [Example([0.0, 1.0])]


def test_numpy_values_arrive_as_pythons():
    got = call(count=np.int64(3), since=np.float32(0.5), ids=np.arange(2), keep_taught=np.True_, name=np.str_("a"))
    assert repr(got) == repr(operation("owner", "a", 3, 0.5, ids=[0, 1], keep_taught=True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 501}, "count: expected an integer <= 500, got 501"),
        ({"cluster": True}, "cluster: expected an integer or text, got True"),
        ({"since": True}, "since: expected a number or nil, got True"),
        ({"since": math.nan}, "since: expected a finite number, got nan"),
        ({"state": "lost"}, "state: expected placed or aside, got 'lost'"),
        ({"ids": 3}, "ids: expected a list or nil, got 3"),
        ({"ids": [1, 2.5]}, "ids[1]: expected an integer, got 2.5"),
        ({"words": "long"}, "words: expected text of length <= 3, got 'long'"),
        ({"keep_taught": 1}, "keep_taught: expected true or false, got 1"),
        ({"examples": [3]}, "examples[0]: expected a map, got 3"),
        ({"examples": [{}]}, "examples[0].times: expected a value, got nothing"),
        ({"examples": [{"times": [0, -math.inf]}]}, "examples[0].times[1]: expected a finite number, got -inf"),
        ({"examples": [{"times": [0, 1], "joints": "AAAA"}]}, "examples[0].joints: expected bytes, got 'AAAA'"),
    ],
)
def test_a_refusal_gives_the_field_what_was_expected_and_what_came(arguments, message):
    with pytest.raises(InputError) as caught:
        call(**arguments)
    assert str(caught.value) == message


def test_an_argument_without_a_default_must_be_present_even_if_it_may_be_none():
    with pytest.raises(InputError, match=r"^name: expected a value, even if it is nil, got nothing$"):
        checked(operation, {}, "owner")


def test_strictness_names_a_mistyped_argument_and_the_nearest_right_one():
    assert call(strict=True, keep_taught=True, colour=None)["keep_taught"]
    with pytest.raises(InputError, match=r"^keeptaught: no such argument; did you mean keep_taught\?"):
        call(strict=True, keeptaught=True)
    with pytest.raises(InputError, match=r"^examples\[0\]: contains unknown field movng$"):
        call(examples=[{"times": [0, 1], "movng": True}])


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.just("\udc80"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["times", "joints", "a\n", 1]), inner),
    max_leaves=6,
)


@given(st.sampled_from([*call(), "a\nb"]), anything)
def test_any_value_is_taken_or_refused_in_one_short_line(name, value):
    try:
        outcome = call(strict=True, **{name: value})
    except InputError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert outcome.startswith(name[0])
        assert "\n" not in outcome
        assert len(outcome) < 300
    else:
        assert math.isfinite(outcome["since"] or 0)
        assert type(outcome["count"]) is int
