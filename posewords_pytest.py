"""The `rehearse` fixture. pytest loads this in every run, so the rest of posewords is imported only when it is used.

It stands outside the package: without a top-level module, pytest would take users' own `app` or `models` for ours.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from posewords.stream import Rehearsal


@pytest.fixture
def rehearse() -> Iterator[Callable[..., "Rehearsal"]]:
    """Starts a posewords Rehearsal, given the same arguments, and closes it after the test."""
    from posewords.stream import Rehearsal

    with ExitStack() as rehearsals:

        def start(*arguments: Any, **options: Any) -> Rehearsal:
            return rehearsals.enter_context(Rehearsal(*arguments, **options))

        yield start


def pytest_assertrepr_compare(op: str, left: Any, right: Any) -> list[str] | None:
    """Says in words why two transcripts are unequal."""
    module = sys.modules.get("posewords.stream.rehearsing.transcript")
    if op == "==" and module and isinstance(left, module.Transcript) and isinstance(right, module.Transcript):
        return ["the transcripts differ, taking the right one as expected", *module.why_unequal(left, right)]
    return None
