"""The parent's side of one worker process. However the worker fails, the result is a BrokenLinkError."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from time import monotonic

from ..process import Child, Parent
from .job import BrokenLinkError, Job, Passed, Tracked

LINK_SECONDS = 30.0  # to load a library or open a camera
MODEL_SECONDS = 300.0  # for the tracker to start and give its first result: TensorRT compiles the model
FRAME_SECONDS = 10.0  # between later results
GRACE_SECONDS = 2.0  # to let go of the camera, before being killed

_POLL_SECONDS = 0.05


def check(job: Job) -> None:
    """Raise BrokenLinkError if the software or the recording is unfit. No camera is touched."""
    list(messages(job, track=False))


def messages(
    job: Job, stop: threading.Event | None = None, track: bool = True
) -> Generator[Passed | Tracked, None, None]:
    """What a new worker says, until its recording ends, `stop` is set or this is closed."""
    ahead, patience, stop = deque(job.links), LINK_SECONDS, stop or threading.Event()
    child = Child(_run, job.work, track, env=job.environment, grace=GRACE_SECONDS, keep_log=True)
    try:
        with child:  # closing it completes the log
            while message := _next(child, patience, stop):
                if isinstance(message, Passed):
                    ahead.popleft()
                    patience = MODEL_SECONDS if ahead[0] in ("tracker", "frame") else LINK_SECONDS
                else:
                    ahead[0], patience = "tracker", FRAME_SECONDS  # from here on, the likeliest to hang or crash
                yield message
        return
    except BrokenLinkError as error:
        link, problem = error.link, error.problem
    except TimeoutError:
        link, problem = ahead[0], f"the {job.owner}'s process hung for {patience:g} s"
    except EOFError:
        link, problem = ahead[0], f"the {job.owner}'s process crashed ({_cause_of_exit(child)})"
    raise BrokenLinkError(link, problem, job.links[link], tuple(child.log))


def _run(parent: Parent, work: Callable[[Parent, bool], None], track: bool) -> None:
    """In the child. The last message is None, or a BrokenLinkError."""
    try:
        work(parent, track)
        parent.send(None)
    except BrokenLinkError as error:
        parent.send(error)


def _next(child: Child, patience: float, stop: threading.Event) -> Passed | Tracked | None:
    deadline = monotonic() + patience
    while not stop.is_set():
        with suppress(TimeoutError):
            return child.receive(_POLL_SECONDS)
        if monotonic() > deadline:
            child.kill()
            raise TimeoutError
    return None


def _cause_of_exit(child: Child) -> str:
    status = child.returncode or 0
    if status < 0:
        return signal.strsignal(-status) or f"signal {-status}"
    return child.log[-1] if status == 1 and child.log else f"exit status {status}"  # 1 follows a traceback
