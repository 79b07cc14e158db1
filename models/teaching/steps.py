"""What an operation is: a generator, which yields whenever frames may pass.

It yields a Future whenever it needs the disk, a worker or more frames, and is resumed with the result. Anything may
have changed by then, so it looks things up again. It yields None to let frames through in the middle of a long job.
A loop of small steps yields IF_DUE after each, which is as None if frames have waited for SLICE, and otherwise nothing.
"""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

from ..storage.store import finished

SLICE = 0.002  # seconds
IF_DUE = finished()

Item = TypeVar("Item")
Result = TypeVar("Result")
Steps = Generator[Future | None, Any, Result]


def for_each(items: Iterable[Item], work: Callable[[Item], Result]) -> Steps[list[Result]]:
    """The results, with frames passing in between. `items` must be something that frames do not change."""
    results = []
    for item in items:
        results.append(work(item))
        yield IF_DUE
    return results
