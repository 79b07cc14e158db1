"""Commands that find stored episodes: by search, by suggestion, and one to write out."""

from collections.abc import Iterator
from datetime import timezone, tzinfo
from pathlib import Path
from typing import Any

import click

from ...device import Body, Frame, InputError, save
from ...models.episodes import Clip
from ...models.teaching.interface import Reply, Which
from ...stream import ServiceError
from ..options import common as options
from ..options.moments import span
from ..options.target import PAGE, Target, chosen, cluster_option, every_page, which
from ..output.alarms import say_alarms
from ..output.formatting import count, label
from ..output.tables import say_csv
from ..output.terminal import note, plain, say, say_json
from ..output.times import local

_SHOWN = 20
_FALL_WORDS = ("fall", "falls", "fell", "fallen", "falling")
_COLUMNS = (
    "id", "utc", "seconds", "cluster", "name", "state", "sensor", "body", "start", "description", "local_start",
    "local_end",
)  # fmt: skip


@click.command()
@click.argument("words", nargs=-1)
@click.option("--like", type=options.EPISODE, metavar="EPISODE", help="The most like this episode come first.")
@span
@cluster_option("--cluster", "Only those of this activity.")
@click.option(
    "--state", type=options.choice("unsorted", "placed", "aside"),
    help="Only those that no one has sorted, that are in a group, or that belong in none.",
)  # fmt: skip
@click.option(
    "--count", "most", type=options.Whole(1), help=f"How many.  [default: {_SHOWN}, or all with --csv or --json]"
)
@options.as_json_or_csv("episode")
@chosen
def episodes(
    words: tuple[str, ...], most: int | None, form: str, zone: tzinfo | None, target: Target, **filters: Any
) -> None:
    """Search the stored episodes, or list them as CSV.

    WORDS are such as "hand at head". The best match comes first, or else the newest.
    """
    filters["words"] = " ".join(words) or None
    most = most or (_SHOWN if form == "text" else None)
    with target.open() as teacher:
        try:
            cards, total = every_page(teacher.episodes, "episodes", filters, most)
        except (InputError, ServiceError) as error:
            if isinstance(error, TimeoutError) or (filters["words"] or "").lower() not in _FALL_WORDS:
                raise
            note("Falls are kept as alarms, not as episodes. `posewords alarms` lists and replays them.")
            found, _ = every_page(teacher.alarms, "alarms", {key: filters[key] for key in ("since", "until")}, None)
            found = [each for each in found if each["kind"] != "unfamiliar"]
            say_alarms(found[:most], len(found), form, zone, "No fall is stored of that time.")
            return
    if form == "csv":
        say_csv(_COLUMNS, (_csv_row(card, zone) for card in cards))
    elif form == "json":
        say_json(*cards)
    elif not cards:
        say("No episode matches." if any(value is not None for value in filters.values()) else "No episode is stored.")
    else:
        say(*episode_table(cards, "activity", [_belonging(card) for card in cards], zone))
        if total > len(cards):
            note(f"These are {len(cards):,} of {total:,}; --count shows more.")


@click.command()
@click.argument("group", type=which, required=False)
@click.option("--count", "most", type=options.Whole(1, PAGE), default=10, help="How many for each group.")
@options.as_json("group")
@chosen
def suggest(group: Which | None, most: int, as_json: bool, target: Target) -> None:
    """List the unsorted episodes that best fit a group, or each."""
    with target.open() as teacher:
        reply = teacher.suggest(group, most)
    if as_json:
        for each in reply["groups"]:
            say_json(each | {key: reply[key] for key in ("sorted_by", "weights")})
        return
    if not reply["groups"]:
        say("There are no groups yet. `posewords name` or `posewords place` makes one.")
    for each in reply["groups"]:
        cards, title = each["episodes"], f"{label(each['cluster'], each['name'])}, {count(each['examples'], 'example')}"
        if cards:
            say(f"{title}:", *episode_table(cards, "confidence", [f"{card['confidence']:10.2f}" for card in cards]), "")
        else:
            say(f"{title}: nothing to suggest", "")
    if words := reply["sorted_by"]:
        say(f"{words[0].upper()}{words[1:]}.")


@click.command()
@click.argument("episode", type=options.EPISODE)
@options.out
@options.overwrite
@chosen
def export(episode: int, out: Path, overwrite: bool, target: Target) -> None:
    """Write a stored episode's or an alarm's skeletons as OUT.mcap or OUT.csv."""
    with target.open() as teacher:
        if not (cards := teacher.alarms(ids=[episode])["alarms"] or teacher.episodes(ids=episode)["episodes"]):
            raise InputError(f"episode: expected an id that `posewords episodes` or `alarms` lists, got {episode}")
        clip = teacher.clip(episode)
    write_clip(cards[0], clip, out, overwrite)


def write_clip(card: Reply, clip: Clip, out: Path, overwrite: bool) -> None:
    """An episode keeps its sensor's clock, and an alarm gets seconds since 1970."""
    utc = card["utc"] - card.get("lead", 0)
    frames = (
        Frame(card["sensor"], card.get("start", utc) + time, [Body(card["body"], skeleton)], utc=utc + time)
        for time, skeleton in zip(clip.times.tolist(), clip.joints, strict=True)
    )
    note(f"Wrote {count(save(frames, out, overwrite=overwrite), 'frame')} to {out}.")
    if clip.moving:
        note("Its sensor was moving and gave no pose: replay it with --moving.")


def _csv_row(card: Reply, zone: tzinfo | None) -> Reply:
    start, end = local(card["utc"], zone), local(card["utc"] + card["seconds"], zone)
    return card | {"utc": start.astimezone(timezone.utc).replace(tzinfo=None), "local_start": start, "local_end": end}


def _belonging(card: Reply) -> str:
    if card["state"] == "aside":
        return "set aside"
    if card["state"] == "placed":
        return f"placed in {card['name']}"
    likely = next((group for group in card["likely"] if group["confidence"] >= 0.5), None)
    hint = f", likely {likely['name']}" if likely and likely["cluster"] != card["cluster"] else ""
    return label(card["cluster"], card["name"]) + hint


def episode_table(cards: list[Reply], heading: str, column: list[str], zone: tzinfo | None = None) -> Iterator[str]:
    column = [plain(cell) for cell in column]
    width = max(len(heading), *map(len, column))
    yield f"{'id':>6}  {'began':19}  seconds  {heading:{width}}  description"
    for card, cell in zip(cards, column, strict=True):
        when = f"{local(card['utc'], zone):%Y-%m-%d %H:%M:%S}  {card['seconds']:7.1f}"
        yield f"{card['id']:6}  {when}  {cell:{width}}  {card['description']}"
