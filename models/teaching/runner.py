"""Where teaching is carried out, in the thread that owns the recognizer and without ever making it wait.

`steps.py` says what an operation is. One may let frames through in the middle of an edit. Other operations, saves and
making room then wait for the edit's end, so it still applies whole or not at all. Frames go by the clusters as they
were, so it removes clusters only after its last pause.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic
from typing import Any

from ..catalog.records import EpisodeRecord
from ..detectors.cluster_table import Rows
from ..detectors.training import Trainer
from ..episodes import Clip
from ..events import Event
from ..model import state_of
from ..occurrences import unacknowledged
from ..online.recognizer import Recognizer
from ..postures.vocabulary import Vocabulary
from ..sorting.sorter import Sorter
from ..storage.store import finished
from ..transaction import Transaction
from .heap import give_back
from .learner import Learner
from .steps import IF_DUE, SLICE, Result, Steps
from .worker import Fetch, Inline, Worker, WorkerError

_UPLOAD_PATIENCE = 60.0  # seconds
_SENT_AT_A_TIME = 1000  # episodes, since no frame is taken while they are pickled


class OperationRunner:
    """With `wake`, the arithmetic runs in other processes, and any thread calls `wake` when `advance` is due.

    What people teach then also comes to count as normal between frames, and `caught_up` is done once it does.
    """

    def __init__(self, recognizer: Recognizer, wake: Callable[[], None] | None = None) -> None:
        self.recognizer, self.state = recognizer, (state := state_of(recognizer.model))
        self.catalog, self.log = state.catalog, state.log
        self.waiting: dict[Steps, tuple[Future, Future]] = {}  # for each operation: what it awaits, and its outcome
        self.uploads: dict[str | None, tuple[list, int]] = {}  # the parts so far of each `teach`, and their frames
        self._events: list[Event] = []
        self._wake, host = wake, Worker if wake else Inline
        vocabulary = state.featurizer.vocabulary
        self._trainer = host(partial(Trainer, state.featurizer), 10, frugal=True)
        self._sorter = host(partial(Sorter, vocabulary), 3, fetch=state.clips.summaries)
        self._settler = host(partial(_settler, vocabulary), 10, fetch=self._summarized)
        self._last_started = 0.0
        self._edit: Transaction | None = None
        self._alone: Steps | None = None  # the operation that has paused in a block of `alone`
        self._depth = 0  # of such blocks
        self.caught_up = self._asked = finished()
        self.learner: Learner | None = None
        if wake and isinstance(self._trainer, Worker):
            self.learner = Learner(state.classifier, self._trainer, wake)
            state.classifier.delegate()
            state.normal.catch_up()
        self.learn()

    def start(self, steps: Steps[Result]) -> Future[Result]:
        outcome: Future[Result] = Future()
        self._last_started = monotonic()
        if self._alone:
            self.waiting[steps] = finished(), outcome
        else:
            self._resume(steps, None, outcome)
        return outcome

    def advance(self) -> None:
        """Go on with every operation whose wait is over."""
        self.learn()
        for steps, (awaited, outcome) in list(self.waiting.items()):
            if awaited.done() and self._alone in (None, steps):
                del self.waiting[steps]
                self._resume(steps, awaited, outcome)

    def abandon(self) -> None:
        """Stop the operations that are waiting."""
        self._alone = self.state.end_of_edit = None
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
        """Let idle workers, abandoned uploads and freed memory go, and retry learning that failed."""
        self.learn()
        for worker in (self._trainer, self._settler):
            worker.rest()
        if self._sorter.rest():
            self._forget_sorter()
        if monotonic() - self._last_started > _UPLOAD_PATIENCE:
            self.uploads.clear()
        give_back()

    def close(self) -> None:
        self._end_edit()
        self.state.normal.due |= not self.caught_up.done()
        for worker in (self._trainer, self._sorter, self._settler):
            worker.close()
        self._forget_sorter()
        if self.learner:
            self.state.classifier.delegated = False

    @contextmanager
    def alone(self) -> Iterator[None]:
        """While the operation pauses in this block, only frames pass."""
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    @contextmanager
    def editing(self, description: str | None) -> Iterator[Transaction]:
        try:
            with self.alone(), Transaction(self.state, description) as edit:
                self._edit = edit
                yield edit
        finally:
            self._edit = None
        self._events = self.take_events() + edit.events

    def learn(self) -> None:
        """With workers, begin to learn what has been taught, so that no frame waits for it."""
        if self._alone:
            return
        if self.learner:
            self.state.classifier.due = False
            self.learner.advance()
        if self._wake and self.state.normal.due:
            next(catching_up := self.state.normal.catching_up())
            self.caught_up = Future()
            self.waiting[self._catch_up(catching_up)] = finished(), self.caught_up
            self._wake()

    def stage(self) -> Steps[None]:
        """After an edit: get its rows ready for the next save, which would otherwise hold up frames for all of them."""
        self.learn()
        with self.alone():
            for _ in self.state.staging():
                yield IF_DUE

    def settle(self) -> Steps[None]:
        """After a change: begin to learn it, and wait until it is on disk and the worker that learns has started."""
        yield from self.stage()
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
            return list(episodes.values()), [id for id in ids if id not in episodes], names

        try:
            parts = [ids[first : first + _SENT_AT_A_TIME] for first in range(0, len(ids) + 1, _SENT_AT_A_TIME)]
            if changed is None:
                self._sorter.call("clear", tuple)  # a process may hold a part of what was sent when another ended
            yield from [self._sorter.call("update", partial(news, part)) for part in parts]
            self._asked = self._sorter.call(method, lambda: arguments)
            return (yield self._asked)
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
        named, pinned = set(self.catalog.names()), {id for id, label in self.catalog.clusters.items() if label.pinned}
        return (yield self._settler.call("settle", lambda: (ids, named, pinned)))

    def _summarized(self, ids: list[int]) -> list[tuple[EpisodeRecord, bytes]]:
        """Any thread may ask."""
        summaries = self.state.clips.summaries(ids)
        return [(episode, summaries[id]) for id in summaries if (episode := self.catalog.stored.get(id))]

    def _forget_sorter(self) -> None:
        self.catalog.watchers.pop(self, None)

    def _catch_up(self, steps: Iterator[None]) -> Steps[None]:
        """Each step reads skeletons, so it waits until the disk is free. It also gives way to a person's question."""
        try:
            while True:
                while not self._asked.done():
                    with suppress(Exception):  # which is the question's own
                        yield self._asked
                while self.state.store.busy:
                    yield self.state.store.later(tuple)
                if next(steps, True):
                    return
                yield IF_DUE
        except Exception:
            self.state.normal.due = True
            raise

    def _end_edit(self) -> None:
        while steps := self._alone:
            self._resume(steps, *self.waiting.pop(steps))

    def _resume(self, steps: Steps, awaited: Future | None, outcome: Future) -> None:
        due, was_alone = monotonic() + SLICE, self._alone
        self._alone = self.state.end_of_edit = None
        if was_alone and self._edit:
            self._edit.go_on()
        try:
            while True:
                if awaited is None or awaited is IF_DUE:
                    awaited = next(steps)
                else:
                    awaited = steps.throw(error) if (error := awaited.exception()) else steps.send(awaited.result())
                if monotonic() >= due if awaited is IF_DUE else awaited is None or not awaited.done():
                    break
        except StopIteration as end:
            outcome.set_result(end.value)
        except Exception as error:
            outcome.set_exception(error)
        else:
            self._pause(steps, awaited or finished(), outcome)
        if was_alone and self._wake:  # for those that it kept waiting
            self._wake()

    def _pause(self, steps: Steps, awaited: Future, outcome: Future) -> None:
        self.waiting[steps] = awaited, outcome
        if self._depth:
            self._alone, self.state.end_of_edit = steps, self._end_edit
        if self._edit:
            self._edit.pause()
        if wake := self._wake:
            awaited.add_done_callback(lambda _: wake())


def _settler(vocabulary: Vocabulary, fetch: Fetch) -> Any:
    from ..offline.settling import Settler  # so that SciPy loads only where it is used

    return Settler(vocabulary, fetch)
