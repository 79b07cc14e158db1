"""Sending a running service frames."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from ...device import Frame, InputError, open_source
from ...device.source import camera_name
from ...models.events import Event
from ...stream import Client, End, Gap, Restart, Sender, ServiceError, ServiceTimeout
from ..options import common as options
from ..options import playing
from ..output.formatting import count
from ..output.terminal import note


@click.command()
@click.argument("source")
@options.speed
@playing.looping
@options.connecting
@options.reading
def send(source: str, speed: float, part: dict[str, Any], address: dict[str, Any], reading: dict[str, Any]) -> None:
    """Push a recording, webcam or kinect to a running service."""
    camera = camera_name(source, reading["kinect"])
    if camera and not reading["sensor"]:  # the service may get a camera from each of several hosts
        reading = reading | {"sensor": f"{camera}@{socket.gethostname()}"}
    with (
        playing.played(playing.excerpt(open_source(source, **reading), part), speed) as frames,
        Client(**address, topics=[End.topic]) as client,
        Sender(**address) as sender,
    ):
        early: list[Event] = []
        sender.on_link(
            lost=lambda: note("The link to the service is lost. Frames are kept until it is back."),
            restored=lambda: note("The link to the service is back."),
        )
        counts = sender.stream(_listening(frames, client, early))
        sender.flush()
        sent = {sender.renamed.get(name, name): number for name, number in counts.items()}
        while sent:
            event = early.pop() if early else client.receive(wait=0.2)
            if isinstance(event, End) and event.sensor in sent:
                _confirm(event, sent.pop(event.sensor), client)
            elif isinstance(event, Restart):
                raise ServiceError("the service restarted, so frames may have been lost", "lost")
            elif isinstance(event, Gap):  # the ends went with a lost link
                sensors = client.status().sensors
                early += [End(name, sensors.get(name, {}).get("frames", 0)) for name in sent]


def _listening(frames: Iterator[Frame], client: Client, trouble: list[Event]) -> Iterator[Frame]:
    """Read the client's events now and then, or a lossless service would come to wait for us as we wait for it."""
    for number, frame in enumerate(frames, 1):
        yield frame
        with suppress(ServiceTimeout):  # the sender tells of a lost link
            while number % 1000 == 0 and (event := client.receive()):
                if isinstance(event, Restart):
                    trouble.append(event)


def _confirm(end: End, sent: int, client: Client) -> None:
    if end.frames < sent:
        cause = end.error or client.status().last_error or "it was overloaded"
        raise InputError(f"the service took {end.frames:,} of {count(sent, 'frame')} from {end.sensor}: {cause}")
    note(f"The service took {count(sent, 'frame')} from {end.sensor}.")
