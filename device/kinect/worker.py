"""The child process, in which the SDK may hang or crash. It writes one line of JSON for each message:

    ["passed", link, what was found]
    ["frame", time, bodies, up, captures dropped since the last frame]
    ["broken", link, problem]
    ["end"]

It stops when its standard input closes, so it never outlives its parent.
"""

import json
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from . import sdk
from .cameras import Camera, Playback
from .child import GRACE_SECONDS
from .links import BrokenLinkError
from .settings import KinectSettings
from .tracker import FOR_EVER, Tracker, declare

_IN_FLIGHT = 2  # captures in the tracker at once: enough to keep it busy, and more would only grow stale there
_PATIENCE_MILLISECONDS = 20  # for a result; under a frame's time, so that captures never pile up in the camera

Send = Callable[..., None]


def run(settings: KinectSettings, recording: str | None, track: bool, send: Send, stop: threading.Event) -> None:
    """Go along the chain, then track until the captures end or `stop` is set."""
    pyk4a = sdk.load_pyk4a(settings)
    send("passed", "pyk4a", str(Path(pyk4a.__file__).parent))
    library = sdk.load_tracker(settings)
    declare(library)
    send("passed", "libraries", library._name)
    model = sdk.find_model(settings)
    send("passed", "model", str(model))
    if recording is None and not track:
        return
    with closing(Camera(pyk4a, settings.device) if recording is None else Playback(pyk4a, recording)) as camera:
        send("passed", "device" if recording is None else "recording", camera.name)
        if not track:
            return
        with closing(Tracker(library, camera.calibration, settings.tracker, model)) as tracker:
            send("passed", "tracker", f"mode {settings.tracker}")
            if isinstance(camera, Camera):
                _track_newest(camera, tracker, send, stop)
            else:
                _track_all(camera, tracker, send, stop)


def _track_newest(camera: Camera, tracker: Tracker, send: Send, stop: threading.Event) -> None:
    ups: deque[list[float] | None] = deque()  # of the captures in the tracker
    dropped = 0
    for capture, up in camera:
        if stop.is_set():
            return
        if len(ups) < _IN_FLIGHT and tracker.put(capture, 0):
            ups.append(up)
        else:
            dropped += 1
        wait = _PATIENCE_MILLISECONDS
        while ups and (result := tracker.take(wait)):
            send("frame", *result, ups.popleft(), dropped)
            wait = dropped = 0


def _track_all(playback: Playback, tracker: Tracker, send: Send, stop: threading.Event) -> None:
    for capture, up in playback:
        if stop.is_set():
            return
        if tracker.put(capture, FOR_EVER) and (result := tracker.take(FOR_EVER)):
            send("frame", *result, up, 0)


def _watch(parent: int, stop: threading.Event) -> None:
    os.read(parent, 1)
    stop.set()
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def main() -> None:
    """Take the pipes out of the SDK's reach, since it logs to standard output, and run the job in the arguments."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    parent, messages, stop = os.dup(0), os.dup(1), threading.Event()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_watch, args=(parent, stop), daemon=True).start()
    settings, recording, track = json.loads(sys.argv[1])
    with suppress(BrokenPipeError), os.fdopen(messages, "w", encoding="ascii") as pipe:

        def send(*message: object) -> None:
            print(json.dumps(message), file=pipe, flush=True)

        try:
            run(KinectSettings(**settings), recording, track, send, stop)
            send("end")
        except BrokenLinkError as error:
            send("broken", error.link, error.problem)


if __name__ == "__main__":
    main()
