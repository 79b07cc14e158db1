"""Teaching without a service."""

from collections.abc import Iterable, Iterator
from concurrent.futures import wait
from typing import Any

from ...device.skeleton import Frame, InputError
from ..events import Event
from ..model import Model
from ..online.recognizer import Recognizer
from .interface import Reply, Teaching
from .operations import operate
from .runner import OperationRunner

MOST_EVENTS = 10_000


class Teacher(Teaching):
    """Teaches a model, or the model of a recognizer that is at work. The next frame is judged with what was taught.

    `demonstrate` and `nothing` watch the `frames` that the recognizer has yet to take. `events` gathers what a service
    would have published meanwhile, up to the latest 10,000.

    >>> from posewords.device import synthesize
    >>> from posewords.models import clips_of
    >>> model = Model()
    >>> for name in ("wave", "clap"):
    ...     [clip] = clips_of(synthesize([(name, 4)])).values()
    ...     _ = Teacher(model).teach(name, clip)
    >>> [clip] = clips_of(synthesize([("clap", 3)], seed=1)).values()
    >>> model.classify(clip).name
    'clap'
    """

    def __init__(self, pupil: Model | Recognizer, frames: Iterable[Frame] = ()) -> None:
        self._runner = OperationRunner(Recognizer(pupil) if isinstance(pupil, Model) else pupil)
        self._frames: Iterator[Frame] = iter(frames)
        self._events: list[Event] = []

    @property
    def events(self) -> list[Event]:
        return self._events

    def command(self, op: str, **arguments: Any) -> Reply:
        runner = self._runner
        live = op == "demonstrate" or (op == "nothing" and arguments.get("clips") is None)
        try:
            if live and not runner.recognizer.bodies():
                self._watch()
            outcome = runner.start(operate(runner, op, arguments))
            while not outcome.done():
                if live and runner.recognizer.bookkeeper.capturing():
                    self._watch()
                else:
                    wait([awaited for awaited, _ in runner.waiting.values()])
                runner.advance()
            return outcome.result()
        finally:
            runner.abandon()
            self._events += runner.take_events()
            del self._events[:-MOST_EVENTS]

    def _watch(self) -> None:
        if (frame := next(self._frames, None)) is None:
            raise InputError("the frames ran out before the demonstration was over")
        self._events += self._runner.recognizer.update(frame)
