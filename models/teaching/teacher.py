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


class Teacher(Teaching):
    """Teaches a model, or the model of a recognizer that is at work. The next frame is judged with what was taught.

    `demonstrate` watches the `frames` that the recognizer has yet to take. `events` gathers what a service would have
    published meanwhile.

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
        model = pupil if isinstance(pupil, Model) else pupil.model
        self._desk = OperationRunner(Recognizer(model) if isinstance(pupil, Model) else pupil)
        self._frames: Iterator[Frame] = iter(frames)

    @property
    def events(self) -> list[Event]:
        return self._desk.events

    def command(self, op: str, **arguments: Any) -> Reply:
        desk = self._desk
        if op == "demonstrate" and not desk.recognizer.bodies():
            self._watch()
        outcome = desk.start(operate(desk, op, arguments))
        while not outcome.done():
            if desk.recognizer.capturing():
                self._watch()
            else:
                wait([awaited for awaited, _ in desk.waiting.values()])
            desk.advance()
        return outcome.result()

    def _watch(self) -> None:
        recognizer = self._desk.recognizer
        if (frame := next(self._frames, None)) is None:
            for track in recognizer.capturing():
                track.capture = None
            self._desk.waiting.clear()
            raise InputError("the frames ran out before the demonstration was over")
        self._desk.events += recognizer.update(frame)
