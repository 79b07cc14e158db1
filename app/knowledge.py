"""Commands that show what a model file or a running service knows."""

from datetime import datetime
from typing import Any

import click

from ..device import InputError
from ..models.teaching.arguments import checked_name
from . import options
from .story import cluster_table, count, label
from .subject import Subject, chosen, which
from .terminal import say, say_json

_BAR = 20  # characters for a relevance of 1


@click.command()
@options.as_json("activity")
@chosen
def clusters(as_json: bool, subject: Subject) -> None:
    """List the activities that a service or a model knows."""
    with subject.open() as teacher:
        known = teacher.clusters()
    if as_json:
        for cluster in known:
            say_json(cluster)
    else:
        for line in cluster_table(known):
            say(line)


@click.command()
@click.argument("activities", metavar="[ACTIVITY]...", nargs=-1)
@click.option("--top", type=click.IntRange(1), default=6, help="How many features to show for each activity.")
@options.as_json("activity")
@chosen
def explain(activities: tuple[str, ...], top: int, as_json: bool, subject: Subject) -> None:
    """Say what sets each activity apart.

    Give ids or names to choose among them. Beside each feature is its relevance, from 0 to 1.
    """
    with subject.open() as teacher:
        known = teacher.clusters()
    if not known and not activities and not as_json:
        say("No activities are known yet.")
    for cluster in [_find(activity, known) for activity in activities] or known:
        features = dict(list(cluster["features"].items())[:top])
        if as_json:
            say_json(cluster | {"features": features})
        else:
            _show(cluster, features)


def _find(activity: str, known: list[dict[str, Any]]) -> dict[str, Any]:
    wanted = which(activity)
    wanted = checked_name(wanted).casefold() if isinstance(wanted, str) else wanted
    for cluster in known:
        if wanted in (cluster["id"], cluster["name"] and cluster["name"].casefold()):
            return cluster
    raise InputError(f"activity: expected an id or a name that `posewords clusters` lists, got {activity!r}")


def _show(cluster: dict[str, Any], features: dict[str, float]) -> None:
    say(f"{label(cluster['id'], cluster['name'])}: {cluster['description']}")
    if cluster.get("difference"):
        say(f"  unlike {label(cluster['nearest'])}, its nearest: {cluster['difference']}")
    last = cluster["last_seen"]
    when = "" if last is None else f", last at {datetime.fromtimestamp(last):%Y-%m-%d %H:%M:%S}"
    if cluster["examples"]:
        say(f"  taught by {count(cluster['examples'], 'example')}")
    say(f"  seen for {cluster['seconds']:.1f} s in {count(cluster['episodes'], 'episode')}{when}")
    for name, relevance in features.items():
        say(f"  {relevance:5.2f} {'#' * round(_BAR * relevance):<{_BAR}} {name}")
    say()
