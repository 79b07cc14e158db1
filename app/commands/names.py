"""Commands that shape a name: showing it, setting how it fires, and saying where it must not."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from ... import models
from ...device import InputError
from ...models.teaching.interface import Which
from ...stream import Client
from ..options import common as options
from ..options.playing import open_recording
from ..options.target import Target, chosen, cluster_option, contents, every_page, which
from ..output.formatting import count, label, reviewed, settings_in_words
from ..output.terminal import note, say, say_json
from .searching import episode_table

_body = click.option(
    "--body",
    type=which,
    metavar="ID|moving",
    help="Whom to watch if several are in view: an id, or whoever moves most.",
)
_countdown = click.option(
    "--countdown", type=options.Whole(0, 60), help="Seconds in which to get ready.  [default: 3 at a terminal]"
)
_OTHER_HAND = {"yes": True, "no": False, "auto": "auto", None: None}


@click.command()
@click.argument("words", metavar="NAME", nargs=-1, required=True)
@click.option("--seconds", type=options.Number(0.5, 15), default=5.0, help="How long to watch.")
@_body
@click.option("--sensor", metavar="NAME", help="Through which sensor, if several see someone.")
@options.as_json("change")
@options.connecting
@_countdown
@click.option("--ask", is_flag=True, help="Say what was seen, and ask whether to keep it.")
def demonstrate(
    words: tuple[str, ...], seconds: float, body: int | str | None, sensor: str | None, as_json: bool,
    address: dict[str, Any], countdown: int | None, ask: bool,
) -> None:  # fmt: skip
    """Teach a running service what someone does for the next seconds.

    Ctrl-C cancels it.
    """
    with Client(**address, topics=()) as client:
        with _cancellable(seconds, countdown):
            take = client.demonstrate(" ".join(words), seconds, body=body, sensor=sensor, keep=False)
            for line in reviewed(f"Body {take['body']}", take) if ask or not as_json else ():
                (note if as_json else say)(line)
            if ask and not click.confirm("Keep it?", default=not take.warnings, err=True):
                client.cancel(take["take"])
                note("Nothing was taught.")
                return
        take.keep()
    if as_json:
        say_json(contents(take))
    else:
        say(f"Taught {label(take['cluster'], take['name'])} from episode {take['episodes'][0]}.")


@click.command()
@options.as_json("change")
@options.connecting
def cancel(as_json: bool, address: dict[str, Any]) -> None:
    """Stop the demonstrations that a service is watching."""
    with Client(**address, topics=()) as client:
        reply = client.cancel()
    say_json(contents(reply)) if as_json else say("Cancelled." if reply["cancelled"] else "Nothing is under way.")


@click.command()
@click.argument("group", metavar="NAME", type=which)
@click.option("--kind", type=options.choice("gesture", "lasting", "auto"), help="Each time a start, or one for all.")
@click.option("--sensitivity", type=options.Number(0.25, 4), help="Higher fires more readily. It begins at 1.")
@click.option("--hold", type=options.Number(0, 60), metavar="SECONDS", help="How long it is held before it starts.")
@click.option("--cooldown", type=options.Number(0, 3600), metavar="SECONDS", help="The least between a body's starts.")
@click.option("--other-hand", type=options.choice("yes", "no", "auto"), help="Whether its mirror image counts.")
@options.as_json("change")
@chosen
def configure(group: Which, other_hand: str | None, as_json: bool, target: Target, **given: Any) -> None:
    """Set how a name fires, or show it.

    Only what you give is changed. With auto, the choice is made from the name's examples.
    """
    given["other_hand"] = _OTHER_HAND[other_hand]
    with target.open("write" if any(value is not None for value in given.values()) else "read") as teacher:
        reply = teacher.configure(group, **given)
    words = f"{label(reply['cluster'], reply['name'])}: {settings_in_words(reply['settings'])}"
    say_json(contents(reply)) if as_json else say(words)


@click.command()
@click.argument("group", metavar="NAME", type=which)
@click.option("--remove", type=options.EPISODE, metavar="ID", multiple=True, help="Take this example out of it.")
@options.as_json("example, or for the change")
@chosen
def examples(group: Which, remove: tuple[int, ...], as_json: bool, target: Target) -> None:
    """List a name's examples, or remove one."""
    with target.open("write" if remove else "read") as teacher:
        cards, _ = every_page(teacher.episodes, "episodes", {"cluster": group, "state": "placed"}, None)
        if strangers := set(remove) - {card["id"] for card in cards}:
            raise InputError(f"episode {min(strangers)}: it is not among the examples of {group}")
        reply = teacher.unplace(remove) if remove else None
    if as_json:
        for row in [contents(reply)] if reply else cards:
            say_json(row)
    elif reply:
        removed, left = len(reply["episodes"]), len(cards) - len(reply["episodes"])
        say(f"Removed {count(removed, 'example')}; {cards[0]['name']} has {left} left. `posewords undo` takes it back.")
    elif cards:
        say(*episode_table(cards, "seen by", [card["sensor"] or "a recording" for card in cards]))
    else:
        say(f"{label(group) if isinstance(group, int) else group} has no examples.")


@click.command()
@click.argument("episode", type=options.EPISODE, required=False)
@cluster_option("--group", "The latest start of this name, and not of any.")
@options.as_json("change")
@chosen
def wrong(episode: int | None, group: Which | None, as_json: bool, target: Target) -> None:
    """Say that a start was wrong, so that the like does not fire.

    Without an EPISODE, it is a running service's latest start of a name.
    """
    with target.open("write") as teacher:
        reply = teacher.wrong(episode, group=group)
    words = f"Episode {reply['episodes'][0]} was not {label(reply['cluster'], reply['name'])}."
    say_json(contents(reply)) if as_json else say(words if reply["step"] else f"{words} That was known already.")


@click.command()
@click.argument("files", metavar="[RECORDING]...", nargs=-1)
@click.option("--seconds", type=options.Number(0.5, 15), help="How long to watch.  [default: 5]")
@_body
@_countdown
@options.as_json("change")
@chosen
@options.mounting
@options.reading
def nothing(
    files: tuple[str, ...], seconds: float | None, body: int | str | None, countdown: int | None, as_json: bool,
    target: Target, mounting: dict[str, Any], reading: dict[str, Any],
) -> None:  # fmt: skip
    """Say that no name is in recordings, or in what someone does next.

    It is kept with the odds and ends, so that the like does not fire. Without a RECORDING, a running service watches
    someone for some seconds, through the --sensor if several see someone.
    """
    if files and (seconds, body, countdown) != (None, None, None):
        raise click.UsageError("--seconds, --body and --countdown are for watching, and do not go with a RECORDING.")
    if target.model and not files:
        raise click.UsageError("Give a RECORDING. Only a running service can watch someone.")
    clips = [clip for file in files for clip in models.clips_of(open_recording(file, reading), **mounting).values()]
    with target.open("write") as teacher:
        if files:
            reply = teacher.nothing(clips)
        else:
            with _cancellable(seconds or 5, countdown):
                reply = teacher.nothing(seconds=seconds, body=body, sensor=reading["sensor"])
    words = f"Set {reply['seconds']:,.1f} s aside as nothing, in {count(len(reply['episodes']), 'episode')}."
    say_json(contents(reply)) if as_json else say(words)


@contextmanager
def _cancellable(seconds: float, countdown: int | None) -> Iterator[None]:
    """Count down to watching. A script gets no countdown unless it asks for one."""
    try:
        for left in range(3 * sys.stderr.isatty() if countdown is None else countdown, 0, -1):
            note(f"Get ready: {left}")
            time.sleep(1)
        note(f"Watching for {seconds:g} s.")
        yield
    except (KeyboardInterrupt, click.Abort):
        note("Cancelled.")
        raise
