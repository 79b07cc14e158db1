"""Commands by which a person changes what a model file or a running service knows."""

from collections.abc import Callable
from datetime import datetime

import click

from ...models.teaching.interface import Reply, Which
from ..options import common as options
from ..options.target import Target, chosen, cluster_option, contents, which
from ..output.formatting import count, label
from ..output.terminal import say, say_json

_cluster = click.argument("cluster", type=which)
_step = click.argument("step", type=options.Whole(1, 2**62), required=False)
_episodes = click.argument("episodes", metavar="EPISODE...", type=options.EPISODE, nargs=-1, required=True)


def _shared(command: Callable[..., None]) -> Callable[..., None]:
    return options.as_json("change")(chosen(command))


def _report(reply: Reply, as_json: bool, sentence: str) -> None:
    """`sentence` may speak of the reply's {cluster} and {episodes}, and holds no text of a user's."""
    if as_json:
        say_json(contents(reply))
        return
    if reply["step"] is None:
        say(reply["message"])
        return
    ids = reply["episodes"]
    episodes = f"episode {ids[0]}" if len(ids) == 1 else count(len(ids), "episode")
    say(sentence.format(cluster=label(reply["cluster"], reply["name"]), episodes=episodes))


@click.command()
@_cluster
@click.argument("words", metavar="NAME", nargs=-1)
@click.option("--remove", is_flag=True, help="Take the cluster's name away.")
@_shared
def name(cluster: Which, words: tuple[str, ...], remove: bool, as_json: bool, target: Target) -> None:
    """Name a cluster, given by its id or its present name.

    A few of its recent episodes become the examples of a group. A name that is in use joins the two.
    """
    if remove == bool(words):
        raise click.UsageError("Give either a NAME or --remove.")
    with target.open("write") as teacher:
        reply = teacher.name(cluster, None if remove else " ".join(words))
    _report(reply, as_json, "Took the name from {cluster}." if remove else "It is now {cluster}.")


@click.command()
@_episodes
@click.argument("group", type=which)
@_shared
def place(episodes: tuple[int, ...], group: Which, as_json: bool, target: Target) -> None:
    """Put episodes in a group. A new name makes a new group."""
    with target.open("write") as teacher:
        reply = teacher.place(episodes, group)
    _report(reply, as_json, "Placed {episodes} in {cluster}.")


@click.command()
@_episodes
@_shared
def unplace(episodes: tuple[int, ...], as_json: bool, target: Target) -> None:
    """Make episodes unsorted again."""
    with target.open("write") as teacher:
        reply = teacher.unplace(episodes)
    _report(reply, as_json, "Made {episodes} unsorted.")


@click.command()
@_episodes
@cluster_option("--group", "The group in which they do not belong.  [default: any]")
@_shared
def reject(episodes: tuple[int, ...], group: Which | None, as_json: bool, target: Target) -> None:
    """Say that episodes do not belong in a group, or in any."""
    with target.open("write") as teacher:
        reply = teacher.reject(episodes, group)
    _report(reply, as_json, "Set {episodes} aside." if group is None else "Rejected {episodes} from {cluster}.")


@click.command()
@click.argument("group", type=which, required=False)
@click.option("--confidence", type=options.Number(0, 1), default=0.8, help="The least that a suggestion must have.")
@_shared
def accept(group: Which | None, confidence: float, as_json: bool, target: Target) -> None:
    """Place every confident suggestion, for one group or for all."""
    with target.open("write") as teacher:
        reply = teacher.accept(group, confidence)
    _report(reply, as_json, "Placed {episodes}.")


@click.command()
@_cluster
@click.argument("into", type=which)
@_shared
def combine(cluster: Which, into: Which, as_json: bool, target: Target) -> None:
    """Make two clusters one. INTO keeps its id, and its name if it has one."""
    with target.open("write") as teacher:
        reply = teacher.combine(cluster, into)
    _report(reply, as_json, "Combined it with {cluster}.")


@click.command()
@_cluster
@click.argument("episodes", metavar="[EPISODE]...", type=options.EPISODE, nargs=-1)
@click.option("--name", help="A name for the new cluster.")
@_shared
def split(cluster: Which, episodes: tuple[int, ...], name: str | None, as_json: bool, target: Target) -> None:
    """Move some of a cluster's episodes to a new cluster.

    Those given are moved, or else the smaller of its two natural halves.
    """
    with target.open("write") as teacher:
        reply = teacher.split(cluster, episodes or None, name)
    _report(reply, as_json, "Moved {episodes} to the new {cluster}.")


@click.command()
@_cluster
@_shared
def forget(cluster: Which, as_json: bool, target: Target) -> None:
    """Remove a cluster. Its episodes stay, unsorted."""
    with target.open("write") as teacher:
        reply = teacher.forget(cluster)
    _report(reply, as_json, "Forgot {cluster}. `posewords undo` brings it back.")


@click.command()
@_step
@_shared
def undo(step: int | None, as_json: bool, target: Target) -> None:
    """Take back the last change, whoever made it.

    Given the id of a STEP, as `posewords steps` lists it, it refuses if that is no longer the last.
    """
    with target.open("write") as teacher:
        reply = teacher.undo(step)
    say_json(contents(reply)) if as_json else say(f"Undid {reply['undone']}.")


@click.command()
@_step
@_shared
def redo(step: int | None, as_json: bool, target: Target) -> None:
    """Make again the change that was undone last.

    Given the id of a STEP, it refuses if that is another. A new change ends all redoing.
    """
    with target.open("write") as teacher:
        reply = teacher.redo(step)
    say_json(contents(reply)) if as_json else say(f"Redid {reply['redone']}.")


@click.command()
@options.as_json("step")
@chosen
def steps(as_json: bool, target: Target) -> None:
    """List the changes that can be undone or redone, the oldest first."""
    with target.open() as teacher:
        found = teacher.steps()
    for step in found:
        when, state = datetime.fromtimestamp(step["utc"]), " (undone)" * step["undone"]
        say_json(step) if as_json else say(f"{step['id']:>4}  {when:%Y-%m-%d %H:%M}  {step['description']}{state}")
    if not found and not as_json:
        say("There is nothing to undo or redo.")
