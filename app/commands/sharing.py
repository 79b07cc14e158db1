"""Giving one robot's taught names to another, through a model file that holds nothing else."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

from ...device import InputError
from ...device.files import replacing
from ...models.teaching.interface import Reply, Which
from ..options import common as options
from ..options.target import Target, chosen, contents, which
from ..output.formatting import count
from ..output.terminal import note, say, say_json


@click.group()
def names() -> None:
    """Export the taught names alone, or import those of another robot."""


@names.command()
@options.out
@click.argument("only", metavar="[NAME]...", type=which, nargs=-1)
@click.option("--odds-and-ends", is_flag=True, help="Also the skeletons that were set aside as nothing.")
@options.overwrite
@options.as_json("export")
@chosen
def export(
    out: Path, only: tuple[Which, ...], odds_and_ends: bool, overwrite: bool, as_json: bool, target: Target
) -> None:
    """Write all names or some, with their settings, examples and wrong starts.

    OUT is a model file that does not say who was seen, when or by which sensor.
    """
    if Path(f"{out.resolve()}.lock").exists() or (target.model and target.model.resolve() == out.resolve()):
        raise InputError(f"{out}: a model has been kept under this name; give another")
    with replacing(out, overwrite) as draft:
        with target.open() as source:
            exported = source.export_names(only or None, odds_and_ends=odds_and_ends)
        with replace(target, model=draft).open("create") as file:
            file.import_names(exported)
    summary = _summary(exported)
    if as_json:
        say_json(summary)
        return
    wrong = f" and {count(summary['wrong'], 'wrong start')}" if summary["wrong"] else ""
    say(f"Wrote {', '.join(summary['names'])} to {out}, with {count(summary['examples'], 'example')}{wrong}.")
    if summary["odds_and_ends"]:
        say(f"It also holds {count(summary['odds_and_ends'], 'episode')} set aside as nothing.")
    if summary["withheld"]:
        kept = f"Kept back {count(summary['withheld'], 'episode')} set aside as nothing"
        note(f"{kept}, so the names may fire more readily elsewhere; --odds-and-ends includes them.")
    _note_bare(exported)


@names.command("import")
@click.argument("file", type=options.FILE)
@click.argument("only", metavar="[NAME]...", type=which, nargs=-1)
@click.option(
    "--existing",
    type=options.choice("join", "replace", "skip"),
    default="join",
    help="Whether a name that is here already gains the examples, is replaced, or is left as it is.",
)
@options.as_json("change")
@chosen
def import_(
    file: Path, only: tuple[Which, ...], existing: Literal["join", "replace", "skip"], as_json: bool, target: Target
) -> None:
    """Take all names or some from an export, or from any model file.

    It is one step for `undo`, and a second time it changes nothing.
    """
    with replace(target, model=file).open() as source:
        exported = source.export_names(only or None, odds_and_ends=True)
    with target.open("create") as teacher:
        reply = teacher.import_names(exported, existing=existing)
    if as_json:
        say_json(contents(reply))
        return
    lists = {
        "added": "Added {}.",
        "existing": "Replaced {}." if existing == "replace" else "Joined {} with what was here.",
        "skipped": "Skipped {}, which it has already.",
    }
    if reply["step"]:
        say(*(words.format(", ".join(reply[key])) for key, words in lists.items() if reply[key]))
        removed = f", and took out {count(len(reply['removed']), 'example')}" if reply["removed"] else ""
        say(f"Took {count(len(reply['episodes']), 'episode')}{removed}. `posewords undo` takes it back.")
    else:
        say("Nothing changed: it has these names already.")
    if reply["own_settings"]:
        note(f"Kept the settings made here of {', '.join(reply['own_settings'])}; --existing replace takes the file's.")
    _note_bare(exported)


def _summary(exported: Reply) -> Reply:
    episodes = exported["episodes"]
    return {
        "names": [each["name"] for each in exported["names"]],
        "examples": sum(each["placed"] and each["name"] is not None for each in episodes),
        "wrong": sum(bool(each["rejected"]) for each in episodes),
        "odds_and_ends": sum(each["placed"] and each["name"] is None for each in episodes),
        "withheld": exported["withheld"],
        "without_examples": exported["without_examples"],
    }


def _note_bare(exported: Reply) -> None:
    if exported["without_examples"]:
        note(f"Left out {', '.join(exported['without_examples'])}, for lack of examples.")
