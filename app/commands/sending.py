"""Sending a running service frames."""

from collections.abc import Iterator
from typing import Any

import click

from ...device import Frame, InputError, open_source
from ...models.events import Event
from ...stream import Client, End, Gap, Restart, Sender, ServiceError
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
    """Push a recording, or kinect, to a running service."""
    with (
        playing.played(playing.excerpt(open_source(source, **reading), part), speed) as frames,
        Client(**address, topics=[End.topic]) as client,
        Sender(**address) as sender,
    ):
        early: list[Event] = []
        sent = sender.stream(_listening(frames, client, early))
        while sent:
            event = early.pop() if early else client.receive(wait=0.2)
            if isinstance(event, End) and event.sensor in sent:
                _confirm(event, sent.pop(event.sensor), client)
            elif isinstance(event, Gap | Restart):
                raise ServiceError("the service restarted or fell behind, so frames may have been lost", "lost")


def _listening(frames: Iterator[Frame], client: Client, trouble: list[Event]) -> Iterator[Frame]:
    """Read the client's events now and then, or a lossless service would come to wait for us as we wait for it."""
    for number, frame in enumerate(frames, 1):
        yield frame
        while number % 1000 == 0 and (event := client.receive()):
            if isinstance(event, Restart):
                trouble.append(event)


def _confirm(end: End, sent: int, client: Client) -> None:
    if end.frames < sent:
        cause = end.error or client.status().last_error or "another sender uses that name"
        raise InputError(f"the service took {end.frames:,} of {count(sent, 'frame')} from {end.sensor}: {cause}")
    note(f"The service took {count(sent, 'frame')} from {end.sensor}.")
