"""The whole pipeline on a built-in recording."""

import sys
from collections.abc import Sequence

import click

from ... import stream
from ...device import Frame, synthesize
from ...device.playback import Excerpt
from ...device.synthetic import demo_recording
from ...models import Episode, Event
from ...stream import Client, Sender
from ...stream.protocol import CONSOLE, HOST
from ..output.formatting import NOTABLE_TOPICS, cluster_table, count, is_notable, tell
from ..output.terminal import compile_first, say
from ..sidecar import sidecar
from .console import wait_for_interrupt

_WAVING = 9.0  # seconds into the recording, when the first person waves


@click.command()
def demo() -> None:
    """Find, explain and name the activities in a synthetic recording.

    Starts a service on free ports with no model and no labels, sends it the recording, and tells what a subscriber
    hears. Then it names one activity, and a new person does it. Nothing is written. On a terminal it then
    replays the recording to the web console, until Ctrl-C.
    """
    compile_first()
    frames = demo_recording()
    with (
        stream.Service(port=0) as service,
        sidecar("console", {"port": service.port}, HOST, service.port + CONSOLE) as address,
    ):
        _walk_through(service.port, frames, address)
        if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
            service.feed(Excerpt(frames, loop=True))
            wait_for_interrupt(f"The recording now plays in a loop. Watch and teach at {address} until Ctrl-C.")


def _walk_through(port: int, frames: Sequence[Frame], address: str) -> None:
    with Client(port, topics=NOTABLE_TOPICS) as client:
        seconds = frames[-1].time - frames[0].time
        say(f"Sending {seconds:.0f} s of synthetic skeletons to an untrained service on port {port}.")
        say(f"Console at {address}")
        heard = _play(client, frames)
        clusters = client.clusters()
        say(f"Without labels, it found {count(len(clusters), 'activity', 'activities')}:")
        say("", *cluster_table(clusters), "")
        wave = [e.cluster for e in heard if isinstance(e, Episode) and e.body == 1 and e.time <= _WAVING][-1]
        say(f"Now as if you typed `posewords name {wave} waving`, and then someone new came in:")
        client.name(wave, "waving")
        _play(client, synthesize([("stand", 3), ("wave", 4)], seed=3, body=3, height=1.55))
    say("Try your own: `posewords recognize FILE`, or `posewords serve --source FILE` with `posewords watch`.")


def _play(client: Client, frames: Sequence[Frame]) -> list[Event]:
    with Sender(client.port) as sender:
        sender.stream(frames)
    notable = list(filter(is_notable, client.events(until_end=True)))
    say("", *map(tell, notable), "")
    return notable
