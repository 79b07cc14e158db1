"""Commands that list alarms, show what set one off, and answer it."""

from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Any

import click

from ...device import InputError
from ...models.episodes import Clip
from ...models.teaching.interface import Reply, Teaching
from ..options import common as options
from ..options import moments
from ..options.target import Target, chosen, contents, every_page
from ..output.alarms import lasted, say_alarms, standing, what_happened
from ..output.formatting import count, label
from ..output.terminal import compile_first, say, say_json
from ..output.times import local
from .searching import write_clip

_SHOWN = 20
_SLIGHT = ("barely moving", "slowly")  # a tracker's noise makes these come and go
_alarm = click.argument("id", metavar="ALARM", type=options.EPISODE)


class _ListingGroup(click.Group):
    """Lists, unless the first word is another command."""

    ignore_unknown_options = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args or ["list"])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        return super().resolve_command(ctx, args if args and not args[0].startswith("-") else ["list", *args])


@click.group(cls=_ListingGroup)
def alarms() -> None:
    """List falls and other alarms, replay one, or answer it.

    Without a command it lists them, with the options of `posewords alarms list`.
    """


@alarms.command("list")
@moments.span
@click.option("--sensor", metavar="NAME", help="Only those of this sensor.")
@click.option("--unacknowledged", is_flag=True, help="Only those that no one has answered.")
@click.option(
    "--count", "most", type=options.Whole(1), help=f"How many.  [default: {_SHOWN}, or all with --csv or --json]"
)
@options.as_json_or_csv("alarm")
@chosen
def list_(most: int | None, form: str, zone: tzinfo | None, target: Target, **filters: Any) -> None:
    """List the alarms, the newest first."""
    with target.open() as teacher:
        found, total = every_page(teacher.alarms, "alarms", filters, most or (_SHOWN if form == "text" else None))
    say_alarms(found, total, form, zone, "No alarm matches." if any(filters.values()) else "No alarm is stored.")


@alarms.command()
@_alarm
@options.page
@options.overwrite
@moments.zone
@chosen
def replay(id: int, page: Path | None, overwrite: bool, zone: tzinfo | None, target: Target) -> None:
    """Tell what the person did, from a little before an alarm. --page draws it."""
    with target.open() as teacher:
        alarm, clip = _with_clip(teacher, id)
    if page:
        from ..report.alarms import alarm_page
        from ..report.frame import write_page

        write_page(page, alarm_page(alarm, clip, zone), overwrite, [target.model])
        return
    when = f"{local(alarm['utc'], zone):%Y-%m-%d %H:%M:%S}"
    say(f"Alarm {id} ({standing(alarm)}): {what_happened(alarm)}")
    say(f"{alarm['sensor']}, body {alarm['body']}, at {when}, for {lasted(alarm)}", "", *_postures(clip, alarm["lead"]))


@alarms.command()
@_alarm
@options.out
@options.overwrite
@chosen
def export(id: int, out: Path, overwrite: bool, target: Target) -> None:
    """Write an alarm's skeletons as OUT.mcap or OUT.csv."""
    with target.open() as teacher:
        alarm, clip = _with_clip(teacher, id)
    write_clip(alarm, clip, out, overwrite)


@alarms.command()
@click.argument("ids", metavar="[ALARM]...", type=options.EPISODE, nargs=-1)
@click.option("--everything", "--all", is_flag=True, help="All that no one has answered.")
@options.as_json("change")
@chosen
def acknowledge(ids: tuple[int, ...], everything: bool, as_json: bool, target: Target) -> None:
    """Say that alarms have been seen to. Nothing is learned."""
    if everything == bool(ids):
        raise click.UsageError("Give either an ALARM or --everything.")
    with target.open("write") as teacher:
        reply = teacher.acknowledge(ids or None, everything=everything)
    say_json(contents(reply)) if as_json else say(f"Acknowledged {count(len(reply['episodes']), 'alarm')}.")


@alarms.command()
@_alarm
@options.as_json("change")
@chosen
def normal(id: int, as_json: bool, target: Target) -> None:
    """Say that what set off an alarm is normal. Even a frozen model learns this."""
    with target.open("write") as teacher:
        reply = teacher.normal(id)
    say_json(contents(reply)) if as_json else say(f"Alarm {id} now counts as normal. `posewords undo` takes that back.")


@alarms.command()
@_alarm
@click.argument("words", metavar="NAME", nargs=-1, required=True)
@options.as_json("change")
@chosen
def name(id: int, words: tuple[str, ...], as_json: bool, target: Target) -> None:
    """Say that it is normal, and teach it as an example of a name."""
    with target.open("write") as teacher:
        reply = teacher.normal(id, " ".join(words))
    told = f"Alarm {id} now counts as normal, and is an example of {label(reply['cluster'], reply['name'])}."
    say_json(contents(reply)) if as_json else say(told)


def _with_clip(teacher: Teaching, id: int) -> tuple[Reply, Clip]:
    if not (found := teacher.alarms(ids=[id])["alarms"]):
        raise InputError(f"alarm: expected an id that `posewords alarms` lists, got {id}")
    if not found[0]["has_clip"]:
        raise InputError(f"alarm {id}: its skeletons are no longer stored")
    return found[0], teacher.clip(id)


def _postures(clip: Clip, lead: float) -> Iterator[str]:
    """A line for each change in the words, at most two a second. Times count from the alarm's start."""
    from ...device import Body, Frame
    from ...models import Posture, Recognizer

    compile_first()
    recognizer = Recognizer(frozen=True, moving=clip.moving)
    recognizer.postures = True
    times = (clip.times - lead).tolist()
    due, said = times[0], None
    for event in recognizer.run(Frame("clip", t, [Body(1, each)]) for t, each in zip(times, clip.joints, strict=True)):
        if isinstance(event, Posture) and event.time >= due:
            marked = {part for part in event.description.split(", ") if not part.endswith(_SLIGHT)}
            if marked != said:
                due, said = event.time + 0.5, marked
                yield f"{event.time:+7.1f} s  {event.description}"
    yield f"{times[-1]:+7.1f} s  the skeletons end"
