"""Following a running service in the terminal."""

import sys
from contextlib import suppress
from typing import Any

import click

from ...stream import Client, ServiceTimeout
from ...stream.protocol import TOPICS, event_fields
from ..options import common as options
from ..output.formatting import NOTABLE_TOPICS, tell
from ..output.terminal import note, say, say_json


@click.command()
@click.option("--topic", "topics", type=click.Choice(list(TOPICS)), multiple=True, help="Print only these events.")
@click.option("--until-end", is_flag=True, help="Print events until a sensor's stream ends, then exit.")
@options.as_json("event")
@options.connecting
def watch(topics: tuple[str, ...], until_end: bool, as_json: bool, address: dict[str, Any]) -> None:
    """Show live what a running service sees, until Ctrl-C.

    With --topic, --until-end or --json, or into a pipe, it prints a line for each event instead.
    """
    live = sys.stdout.isatty() and not (topics or until_end or as_json)
    with (
        suppress(KeyboardInterrupt),
        Client(**address, topics=topics or (None if as_json else NOTABLE_TOPICS)) as client,
    ):
        if live:
            from ..output.dashboard import Dashboard

            Dashboard(client).show()
        else:
            note(f"Watching {client.host}:{client.port}.")
            _print_events(client, until_end, as_json)


def _print_events(client: Client, until_end: bool, as_json: bool) -> None:
    """Print events, and outlast a restart of the service unless there is an end to wait for."""
    gone = False
    while True:
        try:
            for event in client.events(until_end=until_end):
                gone = False
                if as_json:
                    say_json({"topic": event.topic, **event_fields(event)})
                else:
                    say(tell(event, sensor=True))
            return
        except ServiceTimeout:
            if until_end:
                raise
            if not gone:
                note("The service is not answering. Waiting for it to come back.")
            gone = True
