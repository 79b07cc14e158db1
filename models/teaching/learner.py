"""Has a worker keep a service's classifier in step with the examples, and try again when that fails."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic
from typing import NamedTuple

from ..classifier_cache import ClassifierCache
from ..detectors.taught.classifier import QUICK, THOROUGH
from ..detectors.training import TrainingSet
from ..storage.store import finished
from .worker import Interrupted, Worker

log = logging.getLogger(__name__)

RETRY_SECONDS = (0, 1, 2, 4, 8, 15, 30, 60)  # after each failure in a row; the last is repeated
PATIENCE = 300.0  # seconds without an answer, after which a worker first counts as hung
_START_PATIENCE = 3.0  # seconds for which answers wait for the worker to start


class _Job(NamedTuple):
    wanted: TrainingSet
    examples: tuple[TrainingSet, int]  # as they were when it began
    outcome: Future


class Learner:
    """It learns each change twice: first quickly, so that it shows at once, and then well, unless another comes.

    `error` says why the last attempt failed, until one succeeds. `ready` is set once it has first had nothing left to
    learn, or has first failed. Only the thread that owns the recognizer may call it, and the worker wakes that thread.
    """

    def __init__(self, cache: ClassifierCache, worker: Worker, wake: Callable[[], None]) -> None:
        self._cache, self._worker, self._wake = cache, worker, wake
        worker.patience = PATIENCE
        self.error: str | None = None
        self.ready = threading.Event()
        self._job: _Job | None = None
        self._learned_quickly = self._failed_on = None
        self._failures, self._retry_at = 0, 0.0
        self.started: Future[None] = finished()  # done unless the worker is starting, or has taken too long to
        self._starting: tuple[Future, float] = self.started, 0.0  # its first call, and until when to wait for that

    def warm_up(self) -> None:
        """Start the worker if it is not running."""
        if self._worker.died:
            if not self.error:
                log.warning("the process that learns taught names has ended, so another is started")
            self._worker.release()
        if not self._worker.running:
            self._starting = self._worker.call("warm_up", tuple), monotonic() + _START_PATIENCE
            self.started = Future() if self.started.done() else self.started
            self._starting[0].add_done_callback(lambda _: self._wake())

    def advance(self) -> None:
        """Put what has been learned in use, and begin whatever is due."""
        if not self.started.done() and (self._starting[0].done() or monotonic() > self._starting[1]):
            self.started.set_result(None)
        if self._job and self._job.outcome.done():
            job, self._job = self._job, None
            self._finish(job)
        if self._job:
            if self._job.examples != self._examples():
                self._worker.interrupt()
        elif self._cache.current or not self._cache.training_set().examples:
            if not self._cache.current:
                self._cache.install(self._cache.training_set(), None)
            if self.error:
                log.info("the taught names are learned now")
            self.error, self._failures = None, 0
            self.ready.set()
        elif monotonic() >= self._retry_at or self._examples() != self._failed_on:
            self._begin(THOROUGH if self._learned_quickly == self._examples() else QUICK)

    def _examples(self) -> tuple[TrainingSet, int]:
        return self._cache.training_set(), self._cache.erasures

    def _begin(self, effort: int) -> None:
        self.warm_up()
        wanted = self._cache.training_set(effort)
        outcome = self._worker.call("train", self._cache.material(wanted), interruptible=effort == THOROUGH)
        self._job = _Job(wanted, self._examples(), outcome)
        outcome.add_done_callback(lambda _: self._wake())

    def _finish(self, job: _Job) -> None:
        cache, quick, same = self._cache, job.wanted.effort == QUICK, job.examples == self._examples()
        try:
            trained = job.outcome.result()
            if job.examples[1] == cache.erasures and (quick or same) and not cache.current:
                cache.install(job.wanted, trained)
                self._learned_quickly = job.examples if quick else None
        except Interrupted:
            pass
        except Exception as error:
            if same or not isinstance(error, KeyError):  # or else an example went before its skeletons were read
                self._fail(error, job)

    def _fail(self, error: Exception, job: _Job) -> None:
        wait = RETRY_SECONDS[min(self._failures, len(RETRY_SECONDS) - 1)]
        self._failures, self._failed_on, self._retry_at = self._failures + 1, job.examples, monotonic() + wait
        self.error = "there is not enough memory" if isinstance(error, MemoryError) else str(error) or repr(error)
        log.error("the taught names could not be learned: %s; the next attempt is in %d s", self.error, wait)
        log.debug("learning failed", exc_info=error)
        self.ready.set()
