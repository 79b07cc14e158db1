"""Running the service, and sending it frames."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import click

from ..device import Frame, InputError, open_source
from ..models.events import Event
from ..stream import Client, End, Gap, Restart, Sender, ServiceError
from ..stream.protocol import EVENTS, FRAMES, HOST, MAX_PORT, PORT
from . import options, playing
from .console import console_beside
from .console.command import listening
from .story import count
from .terminal import compile_first, note, on_interrupt


@click.command()
@click.option("--source", metavar="SRC", help="A recording, or kinect. Frames from the network are taken as well.")
@options.model("The model file, made if absent. Without one, nothing is written.")
@click.option("--host", default=HOST, help="The address to listen on. Anyone who can reach it is trusted.")
@click.option("--port", type=click.IntRange(0, MAX_PORT), default=PORT, help="The first of three; 0 finds free ones.")
@click.option("--record", type=click.Path(dir_okay=False, path_type=Path), help="Record every frame to this MCAP file.")
@playing.max_size
@playing.keep
@click.option("--lossless", is_flag=True, help="For tests: make frames wait for a slow subscriber, and drop no event.")
@click.option("--console", is_flag=True, help="Also serve the web console, and print its address.")
@listening
@options.speed
@playing.looping
@options.learning
@options.granularity
@options.mounting
@options.reading
def serve(
    source: str | None,
    path: Path | None,
    host: str,
    port: int,
    record: Path | None,
    max_size: float | None,
    keep: int | None,
    lossless: bool,
    console: bool,
    listening: tuple[str, int | None],
    speed: float,
    part: dict[str, Any],
    granularity: int | None,
    learning: dict[str, Any],
    mounting: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Run the service: frames in, events out, until Ctrl-C."""
    if record is None and (max_size or keep):
        raise click.UsageError("--max-size and --keep need --record, the file to record to.")
    if not console and listening != (HOST, None):
        raise click.UsageError("--console-host and --console-port need --console.")
    if source is None and any(part.values()):
        raise click.UsageError("--start, --end and --loop need --source, the recording to replay.")
    frames = None if source is None else playing.excerpt(open_source(source, **reading), part)
    if learning["frozen"] and path is not None and not path.exists():
        raise InputError(f"--model: expected an existing model to serve frozen, but there is no {path}")
    from ..models import Model, Recognizer
    from ..stream import Service

    with (
        playing.new_recorder(record, max_size, keep) if record else nullcontext() as recorder,
        Model(path, write=path is not None, granularity=granularity) as model,
        ExitStack() as stack,
    ):
        compile_first()
        logging.getLogger("posewords").setLevel(logging.INFO)
        recognizer = Recognizer(model, **learning, **mounting)
        service = Service(recognizer, port=port, host=host, lossless=lossless, recorder=recorder)
        service.desk.warm_up()
        address = console and stack.enter_context(console_beside(service.port, host, *listening))
        with on_interrupt(service.stop):
            first = service.port
            note(f"Serving on {host}:{first} (commands), {first + FRAMES} (frames) and {first + EVENTS} (events).")
            known = count(len(model.clusters()), "activity", "activities")
            note(f"Model {path} knows {known}." if path else "Without --model, what is learned will not be kept.")
            if recorder:
                note(f"Recording to {recorder.path}.")
            if address:
                note(f"Console at {address}")
            if frames is not None:
                service.feed(frames, speed)
            service.run()
    note(f"Stopped, and saved {path}." if path else "Stopped.")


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
