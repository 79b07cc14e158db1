"""Methods that are written once, as coroutines, and serve both blocking and asyncio programs.

A coroutine that awaits nothing which suspends runs to its end in one step, without an event loop. So a class whose
waits block can `finish` the very coroutines that another class, whose waits suspend, leaves to asyncio.
"""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Awaited:
    """In a class that inherits this, each `call` is the coroutine function that it was written as."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in dir(cls):
            if written := getattr(getattr(cls, name, None), "as_written", None):
                setattr(cls, name, written)


class Call(Protocol[P, T_co]):
    """How type checkers and editors see a `call`."""

    def as_written(self, instance: Any, /, *arguments: P.args, **options: P.kwargs) -> Coroutine[Any, Any, T_co]:
        """The coroutine itself, for one call to await another."""
        ...

    @overload
    def __get__(self, instance: Awaited, owner: type, /) -> Callable[P, Coroutine[Any, Any, T_co]]: ...
    @overload
    def __get__(self, instance: None, owner: type, /) -> "Call[P, T_co]": ...
    @overload
    def __get__(self, instance: object, owner: type, /) -> Callable[P, T_co]: ...


def call(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Call[P, T]:
    """Make a coroutine method an ordinary one, except in a class that is `Awaited`."""

    @functools.wraps(method)
    def blocking(self: object, /, *arguments: P.args, **options: P.kwargs) -> T:
        return finish(method(self, *arguments, **options))

    vars(blocking)["as_written"] = method
    return cast(Call[P, T], blocking)


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    coroutine.close()
    raise RuntimeError(f"{coroutine.__qualname__} needs an event loop")
