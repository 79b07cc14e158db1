"""The command that erases what is stored about people."""

import sys
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from typing import Any

import click

from ...device import InputError
from ...models.teaching.interface import Reply
from ..options import common as options
from ..options.moments import span
from ..options.target import Target, chosen, contents
from ..output.formatting import count
from ..output.terminal import note, say, say_json
from ..output.times import duration

_NOTHING = "Nothing that is stored fits, so nothing was erased."


@click.command()
@click.argument("episodes", metavar="[EPISODE]...", type=options.EPISODE, nargs=-1)
@click.option("--sensor", metavar="NAME", help="Only what this sensor saw.")
@click.option("--body", metavar="ID", help="Only the person with this id.")
@span
@click.option("--everything", is_flag=True, help="All episodes, events and clusters.")
@click.option("--keep-taught", is_flag=True, help="Spare the episodes that a person placed, taught or rejected.")
@click.option("--preview", is_flag=True, help="Show what would be erased, and erase nothing.")
@click.option("--yes", is_flag=True, help="Erase without asking, as a script must.")
@options.as_json("change")
@chosen
def erase(
    episodes: tuple[int, ...], preview: bool, yes: bool, as_json: bool, zone: tzinfo | None, target: Target,
    **choice: Any,
) -> None:  # fmt: skip
    """Erase what is stored about people, for good.

    It shows the episodes, alarms, events and names that fit all that you give, and asks. Neither this nor anything
    before it can be undone.
    """
    narrowed = bool(episodes) or any(choice[key] is not None for key in ("sensor", "body", "since", "until"))
    if choice["everything"] == narrowed:
        raise click.UsageError("Give either --everything, or any of EPISODE, --sensor, --body, --since and --until.")
    with target.open() as teacher:
        reply = teacher.preview_erase(episodes or None, **choice)
    if preview:
        say_json(contents(reply)) if as_json else say(*_asked_for(choice, zone), *_summary(reply, zone, done=False))
        return
    if not yes:
        for line in (*_asked_for(choice, zone), *_summary(reply, zone, done=False)):
            note(line)
        if not (sys.stdin and sys.stdin.isatty()):
            raise InputError("nothing was erased, since there is no terminal at which to ask; give --yes")
        if not click.confirm("Erase for good?", err=True):
            note("Nothing was erased.")
            sys.exit(1)
    with target.open("write") as teacher:
        reply = teacher.erase(episodes or None, **choice)
    say_json(contents(reply)) if as_json else say(*_summary(reply, zone, done=True))


def _asked_for(choice: dict[str, Any], zone: tzinfo | None) -> list[str]:
    ends = [f"{key} {_date(choice[key], zone)}" for key in ("since", "until") if choice[key] is not None]
    return [f"Looking at the time {' and '.join(ends)}."] if ends else []


def _summary(reply: Reply, zone: tzinfo | None, done: bool) -> Iterator[str]:
    if not any(reply[key] for key in ("episodes", "shortened", "events", "forgotten", "averaged", "alarms", "in_view")):
        yield _NOTHING if done else "No episode or event that is stored fits."
    else:
        parts = f", a part of {count(len(reply['shortened']), 'longer one')}" if reply["shortened"] else ""
        erased = f"{count(len(reply['episodes']), 'episode')}{parts} and {count(reply['events'], 'event')}"
        forgotten = count(len(reply["forgotten"]), "cluster")
        yield f"Erased {erased}, and forgot {forgotten}." if done else f"This erases {erased}, and forgets {forgotten}."
    if reply["first"] is not None:
        length = timedelta(seconds=round(reply["seconds"]))
        yield f"  Seen from {_date(reply['first'], zone)} to {_date(reply['last'], zone)}, for {length} in all"
    details = {
        "Alarms": len(reply["alarms"]),
        "Time in view that leaves the diary": reply["in_view"] and duration(reply["in_view"]),
        "Sensors": reply["sensors"],
        "Taught examples among them": reply["examples"],
        "Names that are forgotten": reply["forgotten_names"],
        "Names that stay without examples": reply["without_examples"],
        "Clusters that keep their averages, since they also learned elsewhere": reply["averaged"],
        "Sensors that are still sending": reply.get("live"),
        "The service's recording, which stays": reply.get("recording"),
    }
    for heading, value in details.items():
        if value:
            yield f"  {heading}: {', '.join(map(str, value)) if isinstance(value, list) else value}"
    yield "Recordings, exports, reports and backups are not erased."


def _date(utc: float, zone: tzinfo | None) -> str:
    try:
        return f"{datetime.fromtimestamp(utc, zone):%a %Y-%m-%d %H:%M:%S}"
    except (ValueError, OverflowError, OSError):
        return f"UTC {utc:g}"
