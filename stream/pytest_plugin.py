"""The `rehearse` fixture. pytest loads this in every run, so the rest of posewords is imported only when it is used."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .rehearsal import Rehearsal


@pytest.fixture
def rehearse() -> Iterator[Callable[..., "Rehearsal"]]:
    """Starts a posewords Rehearsal, given the same arguments, and closes it after the test."""
    from .rehearsal import Rehearsal

    with ExitStack() as rehearsals:

        def start(*arguments: Any, **options: Any) -> Rehearsal:
            return rehearsals.enter_context(Rehearsal(*arguments, **options))

        yield start
