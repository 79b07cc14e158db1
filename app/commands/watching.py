"""Commands that follow a running service in the terminal: its events, and its health."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

import click

from ...stream import Client, ServiceTimeout, Status
from ...stream.protocol import TOPICS, event_fields
from ..options import common as options
from ..output.formatting import HEADINGS, NOTABLE_TOPICS, count, problems, sensor_cells, tell
from ..output.tables import aligned
from ..output.terminal import note, say, say_json

_UNREADY = {
    "not ready": "no alarms yet: people have been in view for only {seconds:,.0f} s",
    "provisional": "{seconds:,.0f} s of people in view are too few to keep to {false_alarms:g} false alarms a day",
}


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


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the whole status as one line of JSON.")
@options.connecting
def status(as_json: bool, address: dict[str, Any]) -> None:
    """Show each sensor's rate, latency, drops and errors.

    Latency runs from taking a frame to publishing its events: the mean and the worst of the last second. `behind` is
    how long frames waited before that.
    """
    with Client(**address, topics=()) as client:
        health = client.status()
    if as_json:
        say_json(event_fields(health) | {"instance": client.instance})
        return
    say(*_summary(health, f"{client.host}:{client.port}"), "", *_table(health))
    if found := list(problems(health)):
        say("", *found)


def _print_events(client: Client, until_end: bool, as_json: bool) -> None:
    """Print events, and outlast a restart of the service unless there is an end to wait for."""
    gone = False
    while True:
        try:
            for event in client.events(until_end=until_end):
                gone = False
                if as_json:
                    say_json({"topic": event.topic, **event_fields(event), "age": round(event.age, 3)})
                else:
                    say(tell(event, sensor=True) + (f"  ({event.age:.0f} s ago)" if event.age > client.max_age else ""))
            return
        except ServiceTimeout:
            if until_end:
                raise
            if not gone:
                note("The service is not answering. Waiting for it to come back.")
            gone = True


def _summary(status: Status, address: str) -> Iterator[str]:
    mode = "frozen" if status.frozen else "learning"
    yield f"service    {address}, up {timedelta(seconds=round(status.uptime))}, {mode}, {status.load:.0%} busy"
    yield f"model      {count(status.clusters, 'activity', 'activities')}, {count(status.episodes, 'stored episode')}"
    yield f"frames     {status.frames:,} recognized, {status.dropped:,} dropped, {status.rejected:,} rejected"
    yield f"events     {sum(status.published.values()):,} published, {count(status.stalls, 'stall')} of a subscriber"
    if (ready := status.readiness) and ready["state"] in _UNREADY:
        yield f"unfamiliar {_UNREADY[ready['state']].format(**ready)}"
    elif ready:
        yield f"unfamiliar expect {ready['expected']:g} false alarms a day; {ready['false_alarms']:g} are allowed"
    if status.unacknowledged:
        yield f"alarms     {status.unacknowledged:,} not acknowledged; `posewords alarms` lists them"
    if recording := status.recording:
        yield f"recording  {recording['path']}: {recording['frames']:,} written, {recording['dropped']:,} dropped"


def _table(status: Status) -> Iterator[str]:
    if not status.sensors:
        yield "No sensor has sent a frame."
        return
    rows = [HEADINGS, *(sensor_cells(name, sensor) for name, sensor in status.sensors.items())]
    yield from aligned(rows, "<<".ljust(len(HEADINGS), ">"))
