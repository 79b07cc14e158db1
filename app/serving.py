"""Running the service, and sending it frames."""

import logging
from pathlib import Path
from typing import Any

import click

from ..device import InputError, open_source, replay
from ..stream import Client, End, Gap, Restart, Sender, ServiceError
from ..stream.protocol import EVENTS, FRAMES, HOST, MAX_PORT, PORT
from . import options
from .story import count
from .terminal import compile_first, note, on_interrupt


@click.command()
@click.option("--source", metavar="SRC", help="A recording to replay. Frames from the network are taken as well.")
@options.model("The model file, made if absent. Without one, nothing is written.")
@click.option("--host", default=HOST, help="The address to listen on. Anyone who can reach it is trusted.")
@click.option("--port", type=click.IntRange(0, MAX_PORT), default=PORT, help="The first of three; 0 finds free ones.")
@options.speed
@options.learning
@options.granularity
@options.mounting
@options.reading
def serve(
    source: str | None,
    path: Path | None,
    host: str,
    port: int,
    speed: float,
    granularity: int | None,
    learning: dict[str, Any],
    mounting: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Run the service: frames in, events out, until Ctrl-C."""
    frames = None if source is None else open_source(source, **reading)
    if learning["frozen"] and path is not None and not path.exists():
        raise InputError(f"--model: expected an existing model to serve frozen, but there is no {path}")
    from ..models import Model, Recognizer
    from ..stream import Service

    with Model(path, write=path is not None, granularity=granularity) as model:
        compile_first()
        logging.getLogger("posewords").setLevel(logging.INFO)
        service = Service(Recognizer(model, **learning, **mounting), port=port, host=host)
        with on_interrupt(service.stop):
            first = service.port
            note(f"Serving on {host}:{first} (commands), {first + FRAMES} (frames) and {first + EVENTS} (events).")
            known = count(len(model.clusters()), "activity", "activities")
            note(f"Model {path} knows {known}." if path else "Without --model, what is learned will not be kept.")
            if frames is not None:
                service.feed(frames, speed)
            service.run()
    note(f"Stopped, and saved {path}." if path else "Stopped.")


@click.command()
@click.argument("source")
@options.speed
@options.connecting
@options.reading
def send(source: str, speed: float, address: dict[str, Any], reading: dict[str, Any]) -> None:
    """Push a recording's frames to a running service."""
    frames = open_source(source, **reading)
    with Client(**address, topics=[End.topic]) as client, Sender(**address) as sender:
        sent = sender.stream(replay(frames, speed))
        while sent:
            event = client.receive(wait=0.2)
            if isinstance(event, End) and event.sensor in sent:
                _confirm(event, sent.pop(event.sensor), client)
            elif isinstance(event, Gap | Restart):
                raise ServiceError("the service restarted or fell behind, so frames may have been lost", "lost")


def _confirm(end: End, sent: int, client: Client) -> None:
    if end.frames < sent:
        cause = end.error or client.status().last_error or "another sender uses that name"
        raise InputError(f"the service took {end.frames:,} of {count(sent, 'frame')} from {end.sensor}: {cause}")
    note(f"The service took {count(sent, 'frame')} from {end.sensor}.")
