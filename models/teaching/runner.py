"""Where teaching is carried out, in the thread that owns the recognizer and without ever making it wait.

An operation is a generator. It yields a Future whenever it needs the disk, a worker or more frames, and is resumed with
the result. Anything may have changed by then, so it looks things up again, and makes all its changes in one go.
It yields None to let frames through in the middle of a long job.
"""

from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from time import monotonic
from typing import Any, TypeVar

from ..detectors.cluster_table import Rows
from ..detectors.training import Trainer
from ..episodes import Clip
from ..events import Event
from ..model import state_of
from ..occurrences import unacknowledged
from ..online.recognizer import Recognizer
from ..sorting.sorter import Sorter
from ..storage.store import finished
from ..transaction import Transaction
from .learner import Learner
from .worker import Inline, Worker, WorkerError

_UPLOAD_PATIENCE = 60.0  # seconds
_SENT_AT_A_TIME = 1000  # episodes, since no frame is taken while they are pickled

Result = TypeVar("Result")
Steps = Generator[Future | None, Any, Result]


class OperationRunner:
    """With `wake`, the arithmetic runs in other processes, and any thread calls `wake` when `advance` is due."""

    def __init__(self, recognizer: Recognizer, wake: Callable[[], None] | None = None) -> None:
        self.recognizer, self.state = recognizer, (state := state_of(recognizer.model))
        self.catalog, self.log = state.catalog, state.log
        self.waiting: dict[Steps, tuple[Future, Future]] = {}  # for each operation: what it awaits, and its outcome
        self.uploads: dict[str | None, tuple[list, int]] = {}  # the parts so far of each `teach`, and their frames
        self._events: list[Event] = []
        self._wake, host = wake, Worker if wake else Inline
        self._trainer = host(partial(Trainer, state.featurizer), 10, frugal=True)
        self._sorter = host(partial(Sorter, state.featurizer.vocabulary), 3)
        self._settler = host(partial(import_module, "..offline.settling", __package__), 10)  # SciPy loads only there
        self._last_started = 0.0
        self.learner: Learner | None = None
        if wake and isinstance(self._trainer, Worker):
            self.learner = Learner(state.classifier, self._trainer, wake)
            state.classifier.delegate()
        self.learn()

    def start(self, steps: Steps[Result]) -> Future[Result]:
        outcome: Future[Result] = Future()
        self._last_started = monotonic()
        self._resume(steps, None, outcome)
        return outcome

    def advance(self) -> None:
        """Go on with every operation whose wait is over."""
        self.learn()
        for steps, (awaited, outcome) in list(self.waiting.items()):
            if awaited.done():
                del self.waiting[steps]
                self._resume(steps, awaited, outcome)

    def abandon(self) -> None:
        """Stop the operations that are waiting."""
        while self.waiting:
            self.waiting.popitem()[0].close()

    def take_events(self) -> list[Event]:
        """What there is to announce."""
        events, self._events = self._events + self.recognizer.bookkeeper.take_pending(), []
        return events

    def unacknowledged(self) -> int:
        """How many alarms wait for a person."""
        return unacknowledged(self.state)

    def revision(self) -> int:
        """It rises whenever a record changes, or names have been learned."""
        return self.catalog.revision + self.state.classifier.installs

    def warm_up(self) -> None:
        """Start a worker now, so that the first training does not wait for it."""
        if self.learner:
            self.learner.warm_up()

    def rest(self) -> None:
        """Let idle workers and abandoned uploads go, with all their memory, and retry learning that failed."""
        self.learn()
        for worker in (self._trainer, self._settler):
            worker.rest()
        if self._sorter.rest():
            self._forget_sorter()
        if monotonic() - self._last_started > _UPLOAD_PATIENCE:
            self.uploads.clear()

    def close(self) -> None:
        for worker in (self._trainer, self._sorter, self._settler):
            worker.close()
        self._forget_sorter()
        if self.learner:
            self.state.classifier.delegated = False

    @contextmanager
    def editing(self, description: str | None) -> Iterator[Transaction]:
        with Transaction(self.state, description) as edit:
            yield edit
        self._events = self.take_events() + edit.events

    def learn(self) -> None:
        """With workers, have them train the classifier, so that no frame waits for it."""
        if self.learner:
            self.state.classifier.due = False
            self.learner.advance()

    def settle(self) -> Steps[None]:
        """After a change: begin to learn it, and wait until it is on disk and the worker that learns has started."""
        self.learn()
        yield self.state.save(thorough=False)
        if self.learner:
            yield self.learner.started

    def ask(self, method: str, *arguments: object) -> Steps[Any]:
        """Bring the sorter up to date, and put a question to it."""
        catalog, names = self.catalog, self.catalog.names()
        changed = catalog.watchers.get(self)
        ids = sorted(catalog.stored if changed is None else (id for kind, id in changed if kind == "episode"))
        catalog.watchers[self] = set()

        def news(ids: list[int]) -> tuple:
            episodes = {id: episode for id in ids if (episode := catalog.stored.get(id))}
            summaries = self.state.clips.summaries(episodes)
            return [episodes[id] for id in summaries], summaries, [id for id in ids if id not in summaries], names

        try:
            parts = [ids[first : first + _SENT_AT_A_TIME] for first in range(0, len(ids) + 1, _SENT_AT_A_TIME)]
            if changed is None:
                self._sorter.call("clear", tuple)  # a process may hold a part of what was sent when another ended
            yield from [self._sorter.call("update", partial(news, part)) for part in parts]
            return (yield self._sorter.call(method, lambda: arguments))
        except WorkerError:
            self._forget_sorter()
            raise

    def descriptors(self, clusters: list[list[int]], replaced: Mapping[int, Clip] | None = None) -> Steps[list[Rows]]:
        """For each list of episodes, the descriptors of a cluster that had seen only those, some `replaced`."""
        radius, read, instead = self.state.table.radius(), self.state.clips.read, replaced or {}

        def gather() -> tuple:
            return [[instead.get(id, clip) for id, clip in read(ids).items()] for ids in clusters], radius

        self.warm_up()
        return (yield self._trainer.call("descriptors", gather))

    def settled(self, ids: list[int]) -> Steps[dict[int, int]]:
        """The cluster in which each of these episodes belongs, now that all are known."""
        state, episodes = self.state, [self.catalog.stored[id] for id in ids]
        named, pinned = set(self.catalog.names()), {id for id, label in self.catalog.clusters.items() if label.pinned}

        def gather() -> tuple:
            summaries = state.clips.summaries(ids)
            return state.featurizer.vocabulary, [e for e in episodes if e.id in summaries], summaries, named, pinned

        return (yield self._settler.call("settle_episodes", gather))

    def _forget_sorter(self) -> None:
        self.catalog.watchers.pop(self, None)

    def _resume(self, steps: Steps, awaited: Future | None, outcome: Future) -> None:
        try:
            while awaited is None or awaited.done():
                error = awaited and awaited.exception()
                awaited = steps.throw(error) if error else steps.send(awaited and awaited.result())
                if awaited is None:
                    awaited = finished()
                    break
        except StopIteration as end:
            outcome.set_result(end.value)
        except Exception as error:
            outcome.set_exception(error)
        else:
            self.waiting[steps] = awaited, outcome
            if wake := self._wake:
                awaited.add_done_callback(lambda _: wake())
