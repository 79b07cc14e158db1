"""A robot's main function, blocking or asyncio, run in a thread until its rehearsal closes."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..client.asynchronous import AsyncClient
from ..client.blocking import Client


class _Stopped(BaseException):
    """Like KeyboardInterrupt, it passes a program's `except Exception`."""


class Program:
    """Calls `main(client)`, once the client has been given to `attach`. What either raises is given to `fail`."""

    def __init__(
        self, main: Callable[[Any], Any], options: dict[str, Any], attach: Callable[[Any], object],
        fail: Callable[[BaseException], object],
    ) -> None:  # fmt: skip
        self._main, self._options, self._attach, self._fail = main, options, attach, fail
        self._attached, self._stopping = threading.Event(), False
        self._task: asyncio.Task[Any] | None = None
        self.thread = threading.Thread(target=self._run, name="posewords-robot", daemon=True)
        self.thread.start()
        self._attached.wait()

    def stop(self) -> None:
        """Cancel a coroutine now. A function is stopped when it next asks for an event."""
        self._stopping = True
        if self._task:
            with suppress(RuntimeError):  # it has returned, and its loop is closed
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    def _run(self) -> None:
        try:
            if inspect.iscoroutinefunction(self._main):
                asyncio.run(self._await_main())
            else:
                self._call_main()
        except BaseException as error:
            if not (self._stopping and isinstance(error, _Stopped | asyncio.CancelledError)):
                self._fail(error)
        finally:
            self._attached.set()

    async def _await_main(self) -> None:
        self._task = asyncio.current_task()
        async with AsyncClient(**self._options) as client:
            self._attach(client)
            self._attached.set()
            await self._main(client)

    def _call_main(self) -> None:
        def stop_if_asked() -> None:
            if self._stopping:
                raise _Stopped
            note_idle()

        with Client(**self._options) as client:
            self._attach(client)
            note_idle, client._on_idle = client._on_idle, stop_if_asked
            self._attached.set()
            if inspect.iscoroutine(result := self._main(client)):
                result.close()
                raise TypeError("the program returned a coroutine: launch the `async def` itself, or a partial of it")
