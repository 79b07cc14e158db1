"""Checking a camera's set-up, link by link."""

import math
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import click

from ...device import InputError, KinectSettings
from ...device.camera.sources import camera_job, webcam_of
from ...device.kinect.sources import is_kinect, kinect_job
from ...device.source import tracker_of
from ...device.supervised import upright
from ...device.supervised.child import messages
from ...device.supervised.job import BrokenLinkError, Job, Tracked
from ..options import common as options
from ..output.formatting import count
from ..output.terminal import say


@click.command()
@click.argument("recording", metavar="[SOURCE]", required=False)
@click.option("--source", metavar="SOURCE", help="The same as SOURCE.")
@click.option("--pose-model", **options.POSE_MODEL)
@options.group("settings", KinectSettings, **options.KINECT)
def doctor(recording: str | None, source: str | None, pose_model: Path | None, settings: KinectSettings) -> None:
    """Check a camera's set-up, and say how to mend it.

    SOURCE is webcam, webcam:1, kinect, a video or a Kinect's .mkv file. The default is kinect if pyk4a is installed
    or a Kinect's option is given, and otherwise webcam. The exit status is 1 if a check fails.
    """
    source = recording or source or ("kinect" if find_spec("pyk4a") or settings != KinectSettings() else "webcam")
    try:
        seen = _first_result(_job(source, settings, pose_model), source)
        _check_vertical(seen)
    except BrokenLinkError as error:
        _row("FAILED", error.link, error.problem)
        if error.log:
            say("", "The last of its log:", *(f"  {line}" for line in error.log))
        say("", error.advice)
        sys.exit(1)
    _row("ok", "frame", f"{count(len(seen.people), 'person', 'people')} in view; {_tilt(seen)}")
    say("", f"All is well. Give the same options to `posewords serve --source {source}`.")


def _job(source: str, settings: KinectSettings, pose_model: Path | None) -> Job:
    tracker, device = tracker_of(source), webcam_of(source)
    if tracker is None:
        raise InputError(f"{source}: expected a camera or its pictures; `posewords info` checks a file of skeletons")
    if tracker == "kinect":
        return kinect_job(None if is_kinect(source) else Path(source), settings)
    return camera_job(Path(source) if device is None else device, device is not None, pose_model)


def _first_result(job: Job, source: str) -> Tracked:
    with closing(messages(job)) as heard:
        for message in heard:
            if isinstance(message, Tracked):
                return message
            _row("ok", *message)
    raise BrokenLinkError("recording", f"{source}: it holds no depth image", job.links["recording"])


def _check_vertical(seen: Tracked) -> None:
    if seen.up is None or not upright.is_upside_down(seen.up):
        return
    votes = upright.votes(seen.up, seen.people.values())
    if votes < 0:
        raise BrokenLinkError("vertical", upright.INVERTED, upright.ADVICE)
    if votes == 0:
        problem = "the accelerometer says that the camera is upside down, and nobody stands in view to confirm it"
        raise BrokenLinkError("vertical", problem, f"If it is, stand in view and try again. {upright.ADVICE}")


def _row(verdict: str, link: str, detail: str) -> None:
    say(f"{verdict:<7}{link:<11}{detail}")


def _tilt(seen: Tracked) -> str:
    if seen.up is None:
        return "no accelerometer tells the camera's tilt"
    down = round(math.degrees(math.atan2(-seen.up[2], math.hypot(*seen.up[:2]))))
    hanging = "is upside down and " if upright.is_upside_down(seen.up) else ""
    return f"the depth camera {hanging}looks {abs(down)} degrees {'up' if down < 0 else 'down'}"
