"""Where teaching is carried out, in the thread that owns the recognizer and without ever making it wait.

An operation is a generator. It yields a Future whenever it needs the disk, a worker or more frames, and is resumed with
the result. Anything may have changed by then, so it looks things up again, and makes all its changes in one go.
It yields None to let frames through in the middle of a long job.
"""

import logging
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from copy import copy
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from ..detectors.taught.classifier import QUICK, THOROUGH
from ..events import Event
from ..online.clusters import Rows
from ..online.recognizer import Recognizer
from ..online.training import Trainer
from ..sorting.sorter import Sorter
from ..storage.store import finished
from .edits import Edit
from .worker import Inline, Worker, WorkerError

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Steps = Generator[Future | None, Any, Result]


class OperationRunner:
    """With `wake`, the arithmetic runs in other processes, and `wake` is called from any thread when `advance` is due.

    What there is to announce gathers in `events`.
    """

    def __init__(self, recognizer: Recognizer, wake: Callable[[], None] | None = None) -> None:
        self.recognizer, self.model = recognizer, recognizer.model
        self.events: list[Event] = []
        self.waiting: dict[Steps, tuple[Future, Future]] = {}  # for each operation: what it awaits, and its outcome
        self.erasures = 0  # of examples. A lesson that was begun before one is thrown away.
        self._wake, host = wake, Worker if wake else Inline
        make_trainer = partial(Trainer, self.model.featurizer)
        self._quick, self._thorough = host(make_trainer, 10), host(make_trainer, 19)
        self._sorter = host(partial(Sorter, self.model.featurizer.vocabulary), 3)
        self._settler = host(partial(import_module, "..offline.settling", __package__), 10)  # SciPy loads only there
        self._touched: set[int] | None = None  # episodes of which the sorter has not heard; None for all
        self._training: dict[int, Future] = {}

    def start(self, steps: Steps[Result]) -> Future[Result]:
        outcome: Future[Result] = Future()
        self._resume(steps, None, outcome)
        return outcome

    def advance(self) -> None:
        """Go on with every operation whose wait is over."""
        for steps, (awaited, outcome) in list(self.waiting.items()):
            if awaited.done():
                del self.waiting[steps]
                self._resume(steps, awaited, outcome)

    def warm_up(self) -> None:
        """Start a worker now, so that the first lesson does not wait for it."""
        if self._wake and not self._quick.running:
            self._quick.call("warm_up", tuple)

    def rest(self) -> None:
        """Let idle workers go, with all their memory."""
        for worker in (self._quick, self._thorough, self._settler):
            worker.rest()
        if self._sorter.rest():
            self._forget_sorter()

    def close(self) -> None:
        for worker in (self._quick, self._thorough, self._sorter, self._settler):
            worker.close()
        self._forget_sorter()

    @contextmanager
    def editing(self, what: str) -> Iterator[Edit]:
        """Check everything first: an edit that has begun must not fail."""
        edit = Edit(self.model)
        yield edit
        edit.finish(what)
        self.events += edit.events

    def settle(self) -> Steps[None]:
        """After a change: set the recognizer to learn it, and wait until it is on disk."""
        self.model.reconsider()
        if self._wake:
            self.model.lesson_due = False
            self._train(QUICK)
        yield self.model.save(wait=False)

    def ask(self, method: str, *arguments: object) -> Steps[Any]:
        """Bring the sorter up to date, and put a question to it."""
        model = self.model
        ids = list(model.stored if self._touched is None else self._touched)
        self._touched = model.archive.watchers[self] = set()
        names = {entry.id: entry.name for entry in model.table.by_id.values() if entry.name is not None}

        def news() -> tuple:
            episodes = {id: copy(episode) for id in ids if (episode := model.stored.get(id))}
            summaries = model.summaries(episodes)
            return [episodes[id] for id in summaries], summaries, [id for id in ids if id not in summaries], names

        try:
            yield self._sorter.call("update", news)
            return (yield self._sorter.call(method, lambda: arguments))
        except WorkerError:
            self._forget_sorter()
            raise

    def descriptors(self, clusters: list[list[int]]) -> Steps[list[Rows]]:
        """For each list of episodes, the descriptors of a cluster that had seen only those."""
        radius, clips = self.model.table.radius(), self.model.clips
        return (
            yield self._quick.call("descriptors", lambda: ([list(clips(ids).values()) for ids in clusters], radius))
        )

    def settled(self, ids: list[int]) -> Steps[dict[int, int]]:
        """The cluster in which each of these episodes belongs, now that all are known."""
        model, entries = self.model, self.model.table.by_id.values()
        named, pinned = {e.id for e in entries if e.name is not None}, {e.id for e in entries if e.pinned}

        def gather() -> tuple:
            episodes = [copy(episode) for id in ids if (episode := model.stored.get(id))]
            summaries = model.summaries(ids)
            return model.featurizer.vocabulary, [e for e in episodes if e.id in summaries], summaries, named, pinned

        return (yield self._settler.call("settle_episodes", gather))

    def _forget_sorter(self) -> None:
        self._touched = None
        self.model.archive.watchers.pop(self, None)

    def _train(self, effort: int) -> None:
        if effort not in self._training or self._training[effort].done():
            self._training[effort] = self.start(self._lessons(effort))

    def _lessons(self, effort: int) -> Steps[None]:
        """Learn until the examples stop changing: first quickly, so that a change shows at once, and then well."""
        model, worker, learned = self.model, self._quick if effort == QUICK else self._thorough, None
        try:
            while (model.syllabus(effort), self.erasures) != learned and model.syllabus().key != model.lesson_key:
                syllabus, whole, erasures = model.syllabus(effort), model.syllabus(), self.erasures
                learned = syllabus, erasures
                try:
                    taught = (yield worker.call("train", model.material(syllabus))) if syllabus.examples else None
                except KeyError:  # an example went before its skeletons were read
                    if whole == model.syllabus():
                        raise
                    continue
                wanted = erasures == self.erasures and (effort == QUICK or whole == model.syllabus())
                if wanted and model.syllabus().key != model.lesson_key:
                    model.install(syllabus, taught)
        except Exception:
            log.exception("a lesson could not be learned")
        else:
            if effort == QUICK:
                self._train(THOROUGH)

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
