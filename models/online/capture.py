"""Recording the next seconds of one body, for a demonstration."""

from collections.abc import Iterable
from concurrent.futures import Future

from ...device.skeleton import BodyId, InputError
from .track import Capture, Track


def begin(tracks: Iterable[Track], seconds: float, body: BodyId | None, sensor: str | None) -> Future[Capture]:
    """Start to capture the one body that fits. Its id may be given as text."""
    fitting = [t for t in tracks if sensor in (None, t.sensor) and (body is None or str(body) == str(t.body))]
    if not fitting:
        raise InputError("nobody is in view" if body is None and sensor is None else "no such body is in view")
    if len(fitting) > 1:
        whom = ", ".join(f"body {track.body} of {track.sensor}" for track in fitting[:6])
        raise InputError(f"{len(fitting)} people are in view ({whom}): say which body, or which sensor")
    [track] = fitting
    if track.capture:
        raise InputError(f"body {track.body} is already demonstrating")
    track.capture = Capture(track.sensor, track.body, track.last_seen, track.last_seen + seconds)
    return track.capture.done


def finish(track: Track, lost: bool = False) -> None:
    capture, track.capture = track.capture, None
    assert capture is not None
    if lost and track.last_seen < capture.end - 0.1:
        capture.done.set_exception(InputError(f"body {track.body} was lost before the demonstration was over"))
    else:
        capture.clip = track.clip(capture.start, capture.end)
        capture.done.set_result(capture)
