"""Watching the next seconds of someone who is in view, and the operation `cancel`."""

import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, suppress

import numpy as np

from ...device.skeleton import JOINTS, BodyId, InputError
from ..online.track import Capture, Track
from ..recent import Watched
from ..repair.furniture import FURNITURE
from ..validation import within
from . import twins
from .interface import Reply
from .runner import OperationRunner
from .steps import Steps

LONGEST = 15.0  # seconds; a body's buffer of skeletons holds a little more
CHECK_SECONDS, STILL_CHECKS = 1.0, 6  # on the host's clock; longer than a silent sensor takes to be lost
_SLOWEST = 0.01  # of real time; a clock that is slower stands still
_BLOCK = 0.2  # seconds over which a tracker's jitter is taken out
_SHOULDERS = [JOINTS.index("left_shoulder"), JOINTS.index("right_shoulder")]


class Cancelled(InputError):
    code = "cancelled"


def watch(
    runner: OperationRunner, seconds: float, body: BodyId | None, sensor: str | None, take: str | None,
    name: str | None = None,
) -> Steps[Watched]:  # fmt: skip
    """The body "moving" is whoever moves most in these seconds, of those who are in view when they begin."""
    within("seconds", seconds, 0.5, LONGEST)
    within("take", len(take or ""), 0, 100)
    bookkeeper, whom = runner.recognizer.bookkeeper, [(body, sensor)]
    seen = [track for track in bookkeeper.tracks() if sensor in (None, track.sensor)]
    if body == "moving" and all(track.body != body for track in seen):
        free = [track for track in seen if not track.capture and track.verdict != FURNITURE]
        whom = [(track.body, track.sensor) for track in free] or [(None, sensor)]
    with ExitStack() as stack:
        captures = [stack.enter_context(bookkeeper.capture(seconds, *each)) for each in whom]
        watched = [(track, shown) for track in seen if (shown := track.capture) and shown in captures]
        for shown in captures:
            shown.take, shown.name = take, name
        before = {shown: twins.just_found(runner.state, track) for track, shown in watched}
        runner.warm_up()
        for track, shown in watched:
            yield from _until_over(track, shown)
        stopped = [shown for shown in captures if shown.seen is None]  # cancelled or erased, so `clip` raises
        shown = stopped[0] if stopped else max(captures, key=_movement)
        clip, [track] = shown.clip(), [track for track, own in watched if own is shown]
        spawned = shown.spawned + twins.found_earlier(runner.state, track, shown, before[shown])
        return Watched(clip, shown.sensor, shown.body, shown.utc, shown.episodes, spawned)


def cancel(runner: OperationRunner, take: str | None = None) -> Steps[Reply]:
    tracks, takes = runner.recognizer.bookkeeper.tracks(), runner.state.recent.takes
    stopped = [shown for track in tracks if (shown := track.capture) and take in (None, shown.take)]
    for shown in stopped:
        shown.finish(Cancelled("it was cancelled, and nothing was taught"))
    dropped = [takes.pop(id) for id in list(takes) if take in (None, id)]
    yield None
    return {"cancelled": bool(stopped or dropped)}


def _until_over(track: Track, shown: Capture) -> Steps[None]:
    still = 0
    while not shown.done.done():
        before = track.last_seen
        yield from _wait(shown.done, CHECK_SECONDS)
        still = still + 1 if track.last_seen - before < _SLOWEST * CHECK_SECONDS else 0
        if still == STILL_CHECKS and not shown.done.done():
            raise InputError(f"the clock of {shown.sensor} stands still at {track.last_seen:g} s; nothing was taught")


def _wait(done: Future, seconds: float) -> Steps[None]:
    """Until it is done, or for so many seconds."""
    either: Future[None] = Future()

    def wake(*_: object) -> None:
        with suppress(InvalidStateError):
            either.set_result(None)

    timer = threading.Timer(seconds, wake)
    timer.daemon = True
    timer.start()
    done.add_done_callback(wake)
    try:
        yield either
    finally:
        timer.cancel()


def _movement(shown: Capture) -> float:
    """The metres that the busiest joint covers against the shoulders, so that crossing the room is not counted."""
    if shown.seen is None or len(shown.seen.times) < 2:
        return 0.0
    times, joints, _ = shown.seen
    offsets = joints - joints[:, _SHOULDERS].mean(axis=1, keepdims=True)
    blocks = np.split(offsets, np.flatnonzero(np.diff(times // _BLOCK)) + 1)
    path = np.array([np.median(block, axis=0) for block in blocks])
    return float(np.nansum(np.linalg.norm(np.diff(path, axis=0), axis=2), axis=0).max())
