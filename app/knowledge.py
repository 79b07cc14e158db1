"""Commands that show what a model file or a running service knows."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from ..device import InputError
from ..stream import Client
from . import options
from .story import cluster_table, count, label
from .terminal import say, say_json

_BAR = 20  # characters for a relevance of 1

_model = options.model("Read this model file instead of asking a running service.")


@click.command()
@_model
@options.as_json("activity")
@options.connecting
def clusters(path: Path | None, as_json: bool, address: dict[str, Any]) -> None:
    """List the activities that a service or a model knows."""
    known = _known(path, address)
    if as_json:
        for cluster in known:
            say_json(cluster)
    else:
        for line in cluster_table(known):
            say(line)


@click.command()
@click.argument("activities", metavar="[ACTIVITY]...", nargs=-1)
@_model
@click.option("--top", type=click.IntRange(1), default=6, help="How many features to show for each activity.")
@options.as_json("activity")
@options.connecting
def explain(activities: tuple[str, ...], path: Path | None, top: int, as_json: bool, address: dict[str, Any]) -> None:
    """Say what sets each activity apart.

    Give ids or names to choose among them. Beside each feature is its relevance, from 0 to 1.
    """
    known = _known(path, address)
    if not known and not activities and not as_json:
        say("No activities are known yet.")
    for cluster in [_find(activity, known) for activity in activities] or known:
        features = dict(list(cluster["features"].items())[:top])
        if as_json:
            say_json(cluster | {"features": features})
        else:
            _show(cluster, features)


def _known(path: Path | None, address: dict[str, Any]) -> list[dict[str, Any]]:
    if path is None:
        with Client(**address, topics=()) as client:
            return client.clusters()
    from ..models import Model

    with Model(path) as model:
        return [asdict(cluster) for cluster in model.clusters()]


def _find(activity: str, known: list[dict[str, Any]]) -> dict[str, Any]:
    for cluster in known:
        if activity in (str(cluster["id"]), cluster["name"]):
            return cluster
    raise InputError(f"activity: expected an id or a name that `posewords clusters` lists, got {activity!r}")


def _show(cluster: dict[str, Any], features: dict[str, float]) -> None:
    say(f"{label(cluster['id'], cluster['name'])}: {cluster['description']}")
    if cluster.get("difference"):
        say(f"  unlike {label(cluster['nearest'])}, its nearest: {cluster['difference']}")
    last = cluster["last_seen"]
    when = "" if last is None else f", last at {datetime.fromtimestamp(last):%Y-%m-%d %H:%M:%S}"
    say(f"  seen for {cluster['seconds']:.1f} s in {count(cluster['episodes'], 'episode')}{when}")
    for name, relevance in features.items():
        say(f"  {relevance:5.2f} {'#' * round(_BAR * relevance):<{_BAR}} {name}")
    say()
