"""Checking a Kinect's set-up, link by link."""

import math
import sys
from contextlib import closing
from pathlib import Path

import click

from ...device import Frame
from ...device.kinect import KinectSettings
from ...device.kinect.child import messages
from ...device.kinect.framing import Framer, Tracked
from ...device.kinect.links import BrokenLinkError
from ..options import common as options
from ..output.formatting import count
from ..output.terminal import say


@click.command()
@click.argument(
    "recording", metavar="[FILE.mkv]", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@options.group("settings", KinectSettings, **options.KINECT)
def doctor(recording: Path | None, settings: KinectSettings) -> None:
    """Check a Kinect's set-up, and say how to mend it.

    A recording can take the camera's place. The exit status is 1 if a check fails.
    """
    try:
        frame = _first_frame(settings, recording)
    except BrokenLinkError as error:
        _row("FAILED", error.link, error.problem)
        if error.log:
            say("", "The last of its log:", *(f"  {line}" for line in error.log))
        say("", error.advice)
        sys.exit(1)
    _row("ok", "frame", f"{count(len(frame.bodies), 'person', 'people')} in view; {_tilt(frame)}")
    say("", f"All is well. Give the same options to `posewords serve --source {recording or 'kinect'}`.")


def _first_frame(settings: KinectSettings, recording: Path | None) -> Frame:
    with closing(messages(settings, recording)) as heard:
        for message in heard:
            if isinstance(message, Tracked):
                return Framer("kinect").frame(message, elapsed=0)
            _row("ok", *message)
    raise BrokenLinkError("recording", f"{recording}: it holds no depth image")


def _row(verdict: str, link: str, detail: str) -> None:
    say(f"{verdict:<7}{link:<11}{detail}")


def _tilt(frame: Frame) -> str:
    if frame.up is None:
        return "no accelerometer, so give --tilt unless the camera is level"
    down = round(math.degrees(math.atan2(-frame.up[2], math.hypot(*frame.up[:2]))))
    return f"the depth camera looks {abs(down)} degrees {'up' if down < 0 else 'down'}"
